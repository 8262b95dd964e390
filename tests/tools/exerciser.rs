//! A tool that exercises the part of the Rust API which the variable `EXERCISE` names. It prints
//! `KEY=VALUE` lines on stdout, as the test programs do.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{env, panic, thread};

use aqltap::aql::{Packet, Scope};
use aqltap::{
    Barrier, CodeObject, Completion, Gate, Interceptor, Queue, Setup, Stack, Submission, now_ns,
};

fn stack() -> Stack {
    let exercise = env::var("EXERCISE").expect("EXERCISE is set");
    let (name, detail) = exercise.split_once(':').unwrap_or((&exercise, ""));
    let stack = Stack::new();
    match name {
        "events" => stack.with(Events),
        "time" => stack.with(Times),
        "hold" => stack.with(Holds {
            defer: false,
            gate: Mutex::default(),
        }),
        "defer" => stack.with(Holds {
            defer: true,
            gate: Mutex::default(),
        }),
        "pace" => stack.with(Paces::default()),
        "raw" => stack.with(Raw),
        "random" => (0..4).fold(stack, |stack, place| stack.with(Random::new(detail, place))),
        "panic" => {
            assert!(detail != "stack", "in the stack");
            stack
                .with(Panics {
                    place: detail.into(),
                    gate: Gate::new(),
                })
                .with(Times)
        }
        _ => panic!("no such exercise"),
    }
}

aqltap::export_tool!(stack: stack());

/// An interceptor that prints each event it is told of, and counts each queue's dispatches in its
/// state for that queue.
struct Events;

impl Interceptor<u64> for Events {
    fn on_load(&self, _: &mut Setup) {
        println!("event=load");
    }
    fn on_packet(&self, packet: &mut Submission<u64>) {
        *packet.state() += u64::from(packet.kernel().is_some());
    }
    fn on_queue_created(&self, queue: &Queue, _: &mut u64) {
        println!(
            "event=queue {} of {} on {} {}",
            queue.id(),
            queue.size(),
            queue.gpu().name(),
            queue.gpu().index()
        );
    }
    fn on_queue_destroyed(&self, queue: &Queue, dispatches: &mut u64) {
        println!("event=queue {} gone after {dispatches}", queue.id());
    }
    fn on_code_loaded(&self, code: &CodeObject) {
        let lds = code
            .kernels()
            .iter()
            .find(|kernel| kernel.name() == "uses_lds");
        println!("event=code with LDS {}", lds.unwrap().static_lds_bytes());
    }
    fn on_code_unloaded(&self, _: &CodeObject) {
        println!("event=code gone");
    }
    fn on_unload(&self) {
        println!("unloaded=1");
    }
    fn on_exit(&self) {
        println!("event=exit");
    }
}

/// An interceptor that asks for every packet's times, with the packet's index as the tag, and
/// prints the times of each dispatch.
struct Times;

impl Interceptor for Times {
    fn on_packet(&self, packet: &mut Submission) {
        packet.time(packet.index());
    }
    fn on_completion(&self, done: &Completion) {
        let thread = std::fs::read_to_string("/proc/thread-self/comm").unwrap();
        assert_eq!(thread, "aqltap-callback\n");
        if let Some(kernel) = done.kernel() {
            let [start, end] = [done.start_ns(), done.end_ns()].map(Option::unwrap_or_default);
            println!(
                "timed={} {} {start} {end} {}",
                done.queue().id(),
                done.tag(),
                kernel.name()
            );
        }
    }
}

/// An interceptor that keeps the dispatches of all queues waiting behind one gate, which another
/// thread opens a little later.
struct Holds {
    defer: bool,
    gate: Mutex<Option<Gate>>,
}

impl Interceptor for Holds {
    fn on_packet(&self, packet: &mut Submission) {
        if packet.kernel().is_none() {
            return;
        }
        let mut gate = self.gate.lock().unwrap();
        let gate = gate.get_or_insert_with(|| {
            let gate = Gate::new();
            let theirs = gate.clone();
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(40));
                println!("opened={}", now_ns());
                theirs.open();
            });
            gate
        });
        if !self.defer {
            packet.hold(gate);
        } else if packet.defer(gate).is_err() {
            println!("cannot_defer=1");
        }
    }
}

/// An interceptor that keeps each dispatch back on the host until the previous dispatch has
/// finished.
#[derive(Default)]
struct Paces(Mutex<HashMap<(u32, u64), Gate>>);

impl Interceptor<Option<Gate>> for Paces {
    fn on_packet(&self, packet: &mut Submission<Option<Gate>>) {
        if packet.kernel().is_some() {
            let next = Gate::new();
            self.0
                .lock()
                .unwrap()
                .insert((packet.queue().id(), packet.index()), next.clone());
            packet.time(packet.index());
            if let Some(gate) = packet.state().replace(next) {
                packet.defer(&gate).unwrap();
            }
        }
    }
    fn on_completion(&self, done: &Completion) {
        self.0
            .lock()
            .unwrap()
            .remove(&(done.queue().id(), done.tag()))
            .unwrap()
            .open();
    }
}

/// An interceptor that edits raw packets. It runs each `alpha` dispatch three times, and shrinks
/// the grid of each `beta` dispatch to one workgroup.
struct Raw;

impl Interceptor for Raw {
    fn on_packet(&self, packet: &mut Submission) {
        let original = *packet.packet();
        let mut bytes = *original.as_bytes();
        // SAFETY: both kernels are empty, so it is harmless to repeat them or change their grids.
        // The test submits them without completion signals, so no signal is completed twice.
        unsafe {
            match packet.kernel().map(|kernel| kernel.name()).as_deref() {
                Some("alpha") => {
                    packet.insert_raw_before(original);
                    packet.insert_raw_after(original);
                }
                Some("beta") => {
                    bytes[12..24]
                        .copy_from_slice([8u32, 4, 2].map(u32::to_le_bytes).as_flattened());
                    packet.replace(Packet::from_bytes(bytes));
                }
                _ => {}
            }
        }
    }
}

/// An interceptor that treats each packet in a random way, chosen from the actions that do not
/// change a program's results.
#[derive(Default)]
struct Random {
    seed: (String, u32),
    /// The gates that are holding packets back. Each is keyed by the tag of a timed barrier, and is
    /// opened when that barrier completes.
    gates: Mutex<HashMap<u64, Gate>>,
    asked: AtomicU64,
    told: AtomicU64,
}

impl Random {
    fn new(seed: &str, place: u32) -> Self {
        Self {
            seed: (seed.into(), place),
            ..Self::default()
        }
    }
}

impl Interceptor<u64> for Random {
    fn on_packet(&self, packet: &mut Submission<u64>) {
        *packet.state() += 1;
        let mut hasher = DefaultHasher::new();
        (&self.seed, *packet.state()).hash(&mut hasher);
        let tag = || self.asked.fetch_add(1, Relaxed);
        match hasher.finish() % 24 {
            0 | 1 => packet.time(tag()),
            2 => packet.insert_before(Barrier::new()),
            3 => packet.insert_after(Barrier::new().timed(tag())),
            4 => packet.insert_before(Barrier::new().unordered().timed(tag())),
            5 => packet.widen_fences(Scope::System, Scope::System),
            6 => packet.set_barrier(),
            7 => packet.hold(&Gate::new()),
            choice @ (8 | 9) => {
                let (tag, gate) = (tag(), Gate::new());
                self.gates.lock().unwrap().insert(tag, gate.clone());
                packet.insert_before(Barrier::new().timed(tag));
                if choice == 8 || packet.defer(&gate).is_err() {
                    packet.hold(&gate);
                }
            }
            _ => {}
        }
    }
    fn on_completion(&self, done: &Completion) {
        self.told.fetch_add(1, Relaxed);
        // Removing the gate from the map drops its last clone, and that opens the gate.
        self.gates.lock().unwrap().remove(&done.tag());
    }
    fn on_exit(&self) {
        println!(
            "asked={}\ntold={}",
            self.asked.load(Relaxed),
            self.told.load(Relaxed)
        );
    }
}

/// An interceptor that panics in the callback which `place` names. Before a panic in `on_packet` or
/// `on_completion`, it holds a packet behind a gate that it never opens, so the program hangs
/// unless aqltap opens the gate.
struct Panics {
    place: String,
    gate: Gate,
}

#[derive(Default)]
struct PanicsOnDrop(bool);

impl Drop for PanicsOnDrop {
    fn drop(&mut self) {
        assert!(!self.0, "in drop");
    }
}

impl Panics {
    fn at(&self, place: &str) {
        assert!(self.place != place, "in {place}");
    }
}

impl Interceptor<PanicsOnDrop> for Panics {
    fn on_load(&self, _: &mut Setup) {
        self.at("on_load");
    }
    fn on_packet(&self, packet: &mut Submission<PanicsOnDrop>) {
        match (self.place.as_str(), packet.index()) {
            ("on_packet", 2) | ("on_completion", 4) => packet.hold(&self.gate),
            ("on_completion", 1) => packet.time(0),
            ("on_packet", 5) => {
                packet.insert_before(Barrier::new().until(&self.gate));
                packet.skip();
                packet.insert_after(Barrier::new());
                self.at("on_packet");
            }
            ("on_packet", 6..) => println!("called_again=1"),
            _ => {}
        }
    }
    fn on_completion(&self, _: &Completion) {
        self.at("on_completion");
    }
    fn on_queue_created(&self, _: &Queue, state: &mut PanicsOnDrop) {
        // Make the queue's state panic when it is dropped. If a callback has panicked already, that
        // second panic must not abort the process.
        state.0 = ["drop", "on_queue_created", "on_queue_destroyed"].contains(&&*self.place);
        self.at("on_queue_created");
    }
    fn on_queue_destroyed(&self, _: &Queue, _: &mut PanicsOnDrop) {
        self.at("on_queue_destroyed");
    }
    fn on_code_loaded(&self, _: &CodeObject) {
        self.at("on_code_loaded");
    }
    fn on_code_unloaded(&self, _: &CodeObject) {
        self.at("on_code_unloaded");
    }
    fn on_exit(&self) {
        self.at("on_exit");
    }
}
