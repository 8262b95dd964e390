//! Holds the kernels of low-priority queues back while a high-priority queue has kernels in flight.
//! The high one may be waiting for a low one, so none is held for over `PRIORITY_PATIENCE_MS`.
#![forbid(unsafe_code)]
use aqltap::{Completion, Gate, Interceptor, Priority, Submission};
use std::{env, sync::Mutex, time::Duration};

struct Scheduler {
    patience: Duration,
    /// How many urgent kernels are in flight, and the gates that wait for those.
    urgent: Mutex<(u64, Vec<Gate>)>,
}

impl Interceptor for Scheduler {
    fn on_packet(&self, packet: &mut Submission) {
        let (in_flight, gates) = &mut *self.urgent.lock().unwrap();
        match packet.kernel().map(|_| packet.queue().priority()) {
            Some(Priority::High) => {
                *in_flight += 1;
                packet.time(0);
            }
            Some(Priority::Low) if *in_flight > 0 => {
                gates.drain(..gates.partition_point(Gate::is_open));
                packet.hold(gates.push_mut(Gate::with_deadline(self.patience)));
            }
            _ => {}
        }
    }
    fn on_completion(&self, _: &Completion) {
        self.on_completions_missed(1);
    }
    fn on_completions_missed(&self, count: u64) {
        let (in_flight, gates) = &mut *self.urgent.lock().unwrap();
        *in_flight -= count;
        if *in_flight == 0 {
            gates.drain(..).for_each(|gate| gate.open());
        }
    }
}

fn scheduler(patience_ms: u64) -> Scheduler {
    let (patience, urgent) = (Duration::from_millis(patience_ms), Mutex::default());
    Scheduler { patience, urgent }
}

aqltap::export_tool!(scheduler(match env::var("PRIORITY_PATIENCE_MS") {
    Ok(text) => text.parse().expect("PRIORITY_PATIENCE_MS is a number"),
    Err(_) => 100,
}));
