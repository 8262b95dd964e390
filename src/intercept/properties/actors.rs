//! A chain of interceptors in Rust and in C: the real one, and its model.

use std::sync::{Arc, Mutex};

use super::callbacks;
use super::script::{self, Ran, Script, Scripted, tag};
use crate::aql::Packet;
use crate::ffi::scripted::{Callback, Plan, Way, with_callbacks};
use crate::{Gate, Stack};

#[derive(Clone, Debug)]
pub enum Actor {
    Rust(Script),
    C(Vec<Plan>),
}

/// Callbacks in C that follow each other share a row, as those of `AQLTAP_TOOLS` do.
pub fn stack(actors: &[Actor], way: Way, gates: &Arc<Mutex<Vec<Gate>>>) -> Stack {
    let (mut stack, mut row) = (Stack::new(), Vec::new());
    for (place, actor) in actors.iter().enumerate() {
        let gates = gates.clone();
        match actor.clone() {
            Actor::Rust(script) => {
                stack = stack.with(Scripted {
                    place,
                    script,
                    gates,
                })
            }
            Actor::C(plans) => {
                row.push(Callback {
                    plans,
                    tag: Box::new(move |seen, write| tag(place, seen, write)),
                    gates,
                    seen: 0.into(),
                });
                if !matches!(actors.get(place + 1), Some(Actor::C(_))) {
                    stack = with_callbacks(stack, std::mem::take(&mut row), way);
                }
            }
        }
    }
    stack.mute();
    stack
}

/// Each in turn rewrites the whole stream.
pub fn model(stream: &[Packet], actors: &[Actor]) -> Vec<Ran> {
    let stream = stream.iter().copied().map(Ran::plain).collect();
    let rewrite = |stream, (place, actor): (usize, &Actor)| match actor {
        Actor::Rust(script) => script::model(stream, place, script),
        Actor::C(plans) => callbacks::model(stream, place, plans),
    };
    actors.iter().enumerate().fold(stream, rewrite)
}
