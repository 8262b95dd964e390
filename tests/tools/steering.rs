//! A tool that reports queues' errors, and does what the variable `EXERCISE` names:
//!
//! - `schedule` raises the priority of `beta`'s queue, holds it for 30 ms, and gives it four compute units;
//! - `origin` prints each dispatch's stream and range;
//! - `records` skips `beta`, runs `alpha` twice, and adds to the trace in every way.
//!
//! It stacks a tracer, as a tool does that can also run by itself.

use std::time::Duration;

use aqltap::trace::{self, Counter, Label};
use aqltap::{Gate, Interceptor, Priority, Queue, Submission, Tracer, now_ns};

struct Steering(String);

impl Interceptor for Steering {
    fn on_packet(&self, packet: &mut Submission) {
        let Some(kernel) = packet.kernel() else {
            return;
        };
        match (self.0.as_str(), &*kernel.name()) {
            ("schedule", "beta") => schedule(packet),
            ("origin", _) => {
                let range = packet.range().unwrap_or("-".into());
                println!("origin={} {range}", packet.stream().unwrap());
            }
            ("records", "beta") => packet.skip(),
            ("records", "alpha") => {
                packet.annotate("=depth, \"in\"", -packet.index().cast_signed());
                packet.label(Label::new("looked at"));
                Counter::new("alphas", None).add(2);
                if packet.index() == 1 {
                    trace::note("the first alpha");
                }
                // SAFETY: the kernel is empty, and the test submits it without a signal.
                unsafe { packet.insert_raw_after(*packet.packet()) };
            }
            _ => {}
        }
    }

    fn on_queue_error(&self, queue: &Queue, status: u32) {
        println!("failed_handle={}\nstatus={status}", queue.handle());
    }
}

fn schedule(packet: &mut Submission) {
    let queue = packet.queue().clone();
    println!("seen_handle={}", queue.handle());
    println!("priority={}", queue.priority() as u32);
    queue.set_priority(Priority::High).unwrap();
    println!("priority={}", queue.priority() as u32);
    packet.before(move |_| {
        assert!(queue.set_compute_units(&[0]).is_err());
        queue.set_compute_units(&[0xf]).unwrap();
        let mask = queue.compute_units().unwrap();
        println!("mask={}", mask.iter().sum::<u32>());
    });
    println!("held={}", now_ns());
    let gate = Box::leak(Box::new(Gate::with_deadline(Duration::from_millis(30))));
    packet.hold(gate);
}

aqltap::export_tool!(Steering(std::env::var("EXERCISE").unwrap()), Tracer::new());
