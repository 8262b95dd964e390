//! A Rust tool whose interceptors only forward each packet. The variable `FORWARDERS` gives the
//! number of interceptors.
#![forbid(unsafe_code)]

use aqltap::{Interceptor, Stack, Submission};

struct Forwarder;

impl Interceptor for Forwarder {
    fn on_packet(&self, packet: &mut Submission) {
        // If this function were empty, the compiler could also remove what aqltap does around each
        // interceptor: the check that it is still enabled, and the catching of panics. The
        // benchmark exists to measure that work.
        std::hint::black_box(packet);
    }
}

fn stack() -> Stack {
    let count = std::env::var("FORWARDERS").expect("FORWARDERS is set");
    let count: u32 = count.parse().expect("FORWARDERS is a number");
    (0..count).fold(Stack::new(), |stack, _| stack.with(Forwarder))
}

aqltap::export_tool!(stack: stack());
