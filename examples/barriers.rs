//! Puts a barrier that flushes the GPU's caches after every tenth kernel of each queue.
#![forbid(unsafe_code)]

use aqltap::aql::Scope;
use aqltap::{Barrier, Interceptor, Submission};

struct Injector {
    period: u64,
}

/// How many kernels one queue has dispatched. Each queue has its own count, so it needs no lock.
#[derive(Default)]
struct Dispatches(u64);

impl Interceptor<Dispatches> for Injector {
    fn on_packet(&self, packet: &mut Submission<Dispatches>) {
        if packet.kernel().is_none() {
            return;
        }
        packet.state().0 += 1;
        if packet.state().0.is_multiple_of(self.period) {
            packet.insert_after(Barrier::new().fences(Scope::System, Scope::System));
        }
    }
}

aqltap::export_tool!(Injector { period: 10 });
