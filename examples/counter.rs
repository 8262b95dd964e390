//! Counts kernel dispatches.
#![forbid(unsafe_code)]
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
struct Counter(AtomicU64);

impl aqltap::Interceptor for Counter {
    fn on_packet(&self, packet: &mut aqltap::Submission) {
        if packet.kernel().is_some() {
            self.0.fetch_add(1, Relaxed);
        }
    }
    fn on_exit(&self) {
        eprintln!("counter: {} dispatches", self.0.load(Relaxed));
    }
}

aqltap::export_tool!(Counter::default());
