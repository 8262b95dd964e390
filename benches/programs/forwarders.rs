//! A tool of as many interceptors as `FORWARDERS` says, each of which only forwards.
#![forbid(unsafe_code)]

use aqltap::{Interceptor, Stack, Submission};

struct Forwarder;

impl Interceptor for Forwarder {
    fn on_packet(&self, packet: &mut Submission) {
        // An empty body would take the switch and the panic guard away with it.
        std::hint::black_box(packet);
    }
}

fn stack() -> Stack {
    let count = std::env::var("FORWARDERS").expect("FORWARDERS is set");
    let count: u32 = count.parse().expect("FORWARDERS is a number");
    (0..count).fold(Stack::new(), |stack, _| stack.with(Forwarder))
}

aqltap::export_tool!(stack: stack());
