//! Builds a real stack from a list of scripted interceptors in Rust and in C, and predicts what
//! that stack will do to a stream of packets.

use std::sync::{Arc, Mutex};

use super::c_tools::{self, Callback, Plan};
use super::callbacks;
use super::script::{self, Ran, Script, Scripted, tag};
use crate::aql::Packet;
use crate::intercept::{Gate, Stack};

/// One interceptor of a test's chain: the interface that it is written against, and its script.
#[derive(Clone, Debug)]
pub enum Actor {
    Rust(Script),
    C(Vec<Plan>),
}

pub fn stack(actors: &[Actor], guarded: bool, gates: &Arc<Mutex<Vec<Gate>>>) -> Stack {
    let mut stack = Stack::new();
    for (place, actor) in actors.iter().enumerate() {
        let gates = gates.clone();
        stack = match actor.clone() {
            Actor::Rust(script) => stack.with(Scripted {
                place,
                script,
                gates,
            }),
            Actor::C(plans) => {
                let callback = Callback {
                    plans,
                    tag: Box::new(move |seen, write| tag(place, seen, write)),
                    gates,
                    seen: 0.into(),
                };
                stack.with(c_tools::interceptor(callback, guarded))
            }
        };
    }
    stack.mute();
    stack
}

/// Predicts the packets that the GPU will get, by letting each interceptor's model in turn rewrite
/// the whole stream.
pub fn model(stream: &[Packet], actors: &[Actor]) -> Vec<Ran> {
    let stream = stream.iter().copied().map(Ran::plain).collect();
    let rewrite = |stream, (place, actor): (usize, &Actor)| match actor {
        Actor::Rust(script) => script::model(stream, place, script),
        Actor::C(plans) => callbacks::model(stream, place, plans),
    };
    actors.iter().enumerate().fold(stream, rewrite)
}
