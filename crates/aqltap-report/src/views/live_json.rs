//! Shows one frame of `aqltap top` as JSON.

use serde_json::{Value, json};

use crate::live::Frame;

impl Frame {
    /// The frame as one object, with every row and whole names.
    pub fn json(&self) -> Value {
        let gpus = self.gpus.iter().map(|((host, _, device), gpu)| {
            json!({
                "label": self.labels[*device], "host": host, "name": gpu.name,
                "interval_ns": gpu.frame_ns, "busy_ns": gpu.busy_ns,
                "busy_percent": 100.0 * gpu.busy_ns as f64 / gpu.frame_ns.max(1) as f64,
                "calls_per_second": gpu.rate, "depth": gpu.depth,
            })
        });
        let queues = self.queues.iter().map(|queue| {
            json!({
                "process": queue.process, "queue": queue.queue,
                "gpu": queue.gpu.map(|device| &self.labels[device]),
                "depth": queue.depth, "age_ns": queue.age_ns, "now": queue.now,
            })
        });
        let kernels = self.kernels.iter().map(|kernel| {
            json!({
                "name": kernel.name, "calls": kernel.calls, "calls_per_second": kernel.rate,
                "total_ns": kernel.ns, "mean_ns": kernel.finished_ns.checked_div(kernel.timed_calls),
            })
        });
        json!({
            "running": self.running, "paused": self.paused, "ended": self.ended, "lost": self.lost,
            "modelled_times": self.modelled, "errors": self.errors,
            "gpus": Vec::from_iter(gpus), "queues": Vec::from_iter(queues),
            "kernels": Vec::from_iter(kernels),
        })
    }
}
