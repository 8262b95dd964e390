//! Writes a random script, in the language that `tests/programs/differential.cpp` describes.
//!
//! A script is a series of rounds. In each, threads take steps at the same time, and the program
//! then checks the state that the model has reached. No step undoes another, and each waits only for
//! steps that were written before it. So every order of the threads ends, and in the same state.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;

use super::model::{Gpu, Kernel, Packet, Queue, Work};
use super::style::{Make, Role, Room, Style, pick};

/// The most kernels that are held at once. The software GPU runs only so many of one queue.
const MOST_HELD: usize = 100;

pub struct Script {
    pub seed: u64,
    pub text: String,
    /// How many kernels the script sees start.
    pub kernels: u64,
}

/// Adds a line to a generator's script.
macro_rules! say {
    ($generator:expr, $($line:tt)*) => {
        writeln!($generator.text, $($line)*).expect("a string takes any text")
    };
}

struct Signal {
    make: Make,
    role: Role,
    /// How many more packets may be given the signal.
    places: i64,
    /// Whether a barrier depends on the signal, which must then stay at 0 once it is there.
    awaited: bool,
    /// The value that the program last saw or set.
    seen: i64,
}

/// What the program knows of one of its queues.
#[derive(Default)]
struct Producer {
    size: usize,
    /// Whether the queue is of the type for one producer, which must ring in order.
    single: bool,
    /// Batches that are reserved, and will be written in a later step.
    unwritten: Vec<Range<usize>>,
    /// Whether the queue waits for a kernel to ring its doorbell. The host leaves it alone meanwhile.
    left_to_a_kernel: bool,
    /// Set while a tracer may not have noticed the last plain store to the doorbell. It has, once the
    /// packet at this index is seen to be taken.
    plain_store: Option<usize>,
    /// Whether a thread writes to the queue in this round.
    in_use: bool,
    /// The packets below this index were written before this round.
    written: usize,
    /// The program has seen that the packets below this index were taken.
    seen_taken: usize,
}

struct Generator {
    rng: Rng,
    style: Style,
    text: String,
    gpu: Gpu,
    signals: Vec<Signal>,
    producers: Vec<Producer>,
    /// For each kernel, whether the program has seen it start.
    seen_started: Vec<bool>,
    /// The thread that takes the next step.
    thread: usize,
}

pub fn generate(seed: u64) -> Script {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator {
        style: Style::new(&mut rng),
        rng,
        text: format!("script {seed}\n"),
        gpu: Gpu::default(),
        signals: Vec::new(),
        producers: Vec::new(),
        seen_started: Vec::new(),
        thread: 0,
    };
    generator.whole_script();
    Script {
        seed,
        text: generator.text,
        kernels: generator.seen_started.iter().filter(|&&seen| seen).count() as u64,
    }
}

impl Generator {
    fn chance(&mut self, share: f64) -> bool {
        self.rng.f64() < share
    }

    fn whole_script(&mut self) {
        for _ in 0..self.rng.usize(1..=3) {
            self.create_queue();
        }
        for _ in 0..self.rng.usize(3..=16) {
            for _ in 0..self.rng.usize(1..=4) {
                self.thread = self.rng.usize(..self.style.threads);
                match self.rng.u8(..10) {
                    0..=4 => self.submit(),
                    5 if self.style.kernels_ring => self.submit_for_a_kernel_to_ring(),
                    5 | 6 => _ = self.write_late(),
                    _ => _ = self.unblock(),
                }
            }
            self.check();
        }
        // A few scripts destroy their queues with work left in them.
        if self.chance(0.9) {
            self.finish_all_work();
        }
        say!(self, "end");
    }

    fn finish_all_work(&mut self) {
        while self.write_late() || self.unblock() {
            self.check();
        }
        for id in 0..self.producers.len() {
            let queue = &self.gpu.queues[id];
            assert!(queue.taken == queue.packets.len() && queue.running.is_empty());
            self.look(id);
        }
    }

    fn create_queue(&mut self) {
        let size = pick(&mut self.rng, &[64, 64, 64, 128]);
        let single = self.style.threads == 1 && self.chance(0.3);
        let kind = if single { "single" } else { "multi" };
        say!(self, "queue {size} {kind}");
        self.gpu.queues.push(Queue::default());
        self.producers.push(Producer {
            size,
            single,
            ..Producer::default()
        });
    }

    fn create_signal(&mut self, role: Role) -> usize {
        let make = match role {
            // The software GPU takes any other signal that is shared so for a tracer's mistake.
            Role::Shared => Make::Interrupt,
            _ => pick(&mut self.rng, &self.style.makes),
        };
        let several = self.rng.i64(2..=7);
        let (value, places) = match role {
            Role::Gate => (1, 0),
            Role::Single => (1, 1),
            Role::CountedDown => (several, several),
            Role::CountedUp => (0, several),
            Role::Shared => (1, several),
        };
        let id = self.signals.len();
        say!(self, "signal {id} {} {value}", make.word());
        self.gpu.values.push(value);
        self.signals.push(Signal {
            make,
            role,
            places,
            awaited: false,
            seen: value,
        });
        id
    }

    fn any_signal(&mut self, wanted: impl Fn(&Signal) -> bool) -> Option<usize> {
        let ids = (0..self.signals.len()).filter(|&id| wanted(&self.signals[id]));
        self.rng.choice(Vec::from_iter(ids))
    }

    /// Returns a signal for one more packet to complete.
    fn completion_signal(&mut self, role: Role) -> usize {
        let has_fired = |signal: &Signal| role == Role::Single && signal.seen == 0;
        let used = self.any_signal(|signal| {
            signal.role == role && !signal.awaited && (signal.places > 0 || has_fired(signal))
        });
        let used = used.filter(|_| self.chance(0.8));
        let id = used.unwrap_or_else(|| self.create_signal(role));
        let signal = &mut self.signals[id];
        if role == Role::CountedUp || signal.places == 0 {
            let verb = match role {
                Role::CountedUp => "count_up",
                _ => "reset",
            };
            say!(self, "{verb} {id}");
            signal.seen += 1;
            self.gpu.values[id] += 1;
        }
        signal.places = (signal.places - 1).max(0);
        id
    }

    /// Returns a signal that will fall to 0 and stay there, with no help from any later packet.
    fn dependency(&mut self) -> usize {
        let used = self.any_signal(|signal| signal.places == 0 && signal.role != Role::Shared);
        let used = used.filter(|_| self.chance(0.75));
        let id = used.unwrap_or_else(|| self.create_signal(Role::Gate));
        self.signals[id].awaited = true;
        id
    }

    fn held_kernels(&self) -> Vec<usize> {
        Vec::from_iter((0..self.gpu.kernels.len()).filter(|&id| self.gpu.kernels[id].held))
    }

    /// Makes a kernel or a barrier. `blocking` is the share of them that may have to wait.
    fn random_work(&mut self, blocking: f64) -> Work {
        let blocks = self.chance(blocking);
        if self.chance(0.75) {
            let held = blocks && self.held_kernels().len() < MOST_HELD;
            let started = false;
            self.gpu.kernels.push(Kernel { held, started });
            self.seen_started.push(false);
            return Work::Kernel(self.gpu.kernels.len() - 1);
        }
        if !blocks {
            return Work::And(Vec::new());
        }
        let count = pick(&mut self.rng, &[1, 1, 2, 3, 5]);
        let signals = (0..count).map(|_| self.dependency()).collect();
        match self.rng.bool() {
            true => Work::And(signals),
            false => Work::Or(signals),
        }
    }

    fn add_packet(&mut self, queue: usize, work: Work, signal: Option<usize>) {
        let ordered = self.chance(self.style.ordered);
        let text = match &work {
            Work::Kernel(id) if self.gpu.kernels[*id].held => format!("kernel {id} held"),
            Work::Kernel(id) => format!("kernel {id} quick"),
            Work::And(signals) => format!("and{}", spaced(signals)),
            Work::Or(signals) => format!("or{}", spaced(signals)),
            Work::Ring { queue, index } => format!("ring {queue} {index}"),
        };
        let packets = &mut self.gpu.queues[queue].packets;
        say!(
            self,
            "packet {queue} {} {} {} {text}",
            packets.len(),
            if ordered { "ordered" } else { "unordered" },
            signal.map_or(-1, |id| id as i64),
        );
        packets.push(Packet {
            work,
            ordered,
            signal,
            written: false,
        });
    }

    /// How many more packets the host can submit to the queue without waiting for a later step.
    fn free_slots(&self, id: usize) -> usize {
        let (producer, queue) = (&self.producers[id], &self.gpu.queues[id]);
        let taken = match self.style.rooms[..] {
            [Room::Known] => producer.seen_taken,
            _ => queue.taken,
        };
        match producer.left_to_a_kernel {
            true => 0,
            false => taken + producer.size - queue.packets.len(),
        }
    }

    fn any_queue_with_room(&mut self, wanted: impl Fn(usize, &Producer) -> bool) -> Option<usize> {
        let ids = (0..self.producers.len())
            .filter(|&id| self.free_slots(id) > 0 && wanted(id, &self.producers[id]));
        self.rng.choice(Vec::from_iter(ids))
    }

    /// Makes random packets for a queue that has room, and reserves their slots.
    fn reserve_batch(&mut self, queue: usize) -> Range<usize> {
        let free = self.free_slots(queue);
        let count = match self.chance(self.style.long) {
            true => self.rng.usize(1..=2 * free).min(free),
            false => self.rng.usize(1..=4).min(free),
        };
        for _ in 0..count {
            let work = self.random_work((1.5 / count as f64).min(0.6));
            let role = pick(&mut self.rng, &self.style.roles);
            let signal = (self.chance(self.style.signalled)).then(|| self.completion_signal(role));
            self.add_packet(queue, work, signal);
        }
        self.reserve(queue, count)
    }

    /// Reserves the slots of the last `count` packets that were added to the queue.
    fn reserve(&mut self, queue: usize, count: usize) -> Range<usize> {
        let first = self.gpu.queues[queue].packets.len() - count;
        let (thread, way) = (self.thread, pick(&mut self.rng, &self.style.reserves));
        say!(self, "on {thread} reserve {queue} {first} {count} {way}");
        first..first + count
    }

    fn write(&mut self, queue: usize, batch: Range<usize>) {
        let producer = &mut self.producers[queue];
        producer.in_use = true;
        let replaced = batch.end.saturating_sub(producer.size);
        let way = match pick(&mut self.rng, &self.style.rooms) {
            Room::Known if replaced <= producer.seen_taken => None,
            // A slot's header is also invalid before the previous packet is written there.
            Room::Header if replaced <= producer.written => Some("header"),
            Room::Index(way) => Some(way),
            Room::Known | Room::Header => Some("scacquire"),
        };
        let (thread, first, count) = (self.thread, batch.start, batch.len());
        if let Some(way) = way {
            say!(self, "on {thread} room {queue} {first} {count} {way}");
        }
        say!(self, "on {thread} write {queue} {first} {count}");
        for packet in &mut self.gpu.queues[queue].packets[batch] {
            packet.written = true;
        }
    }

    fn note_ring(&mut self, queue: usize, index: usize, is_plain: bool) {
        let producer = &mut self.producers[queue];
        if is_plain || producer.plain_store.is_some() {
            // If another ring announces the packet too, its being taken shows nothing.
            let is_alone = is_plain && !producer.in_use && index >= self.gpu.queues[queue].rung;
            producer.plain_store = Some(if is_alone { index } else { usize::MAX });
        }
    }

    fn write_and_ring(&mut self, queue: usize, batch: Range<usize>) {
        let index = batch.end - 1;
        let way = pick(&mut self.rng, &self.style.rings);
        self.note_ring(queue, index, matches!(way, "pointer" | "info"));
        self.write(queue, batch);
        say!(self, "on {} ring {queue} {index} {way}", self.thread);
        self.gpu.ring(queue, index);
        self.advance();
    }

    fn submit(&mut self) {
        let Some(queue) = self.any_queue_with_room(|_, _| true) else {
            return;
        };
        let batch = self.reserve_batch(queue);
        if !self.producers[queue].single && self.chance(0.1) {
            self.producers[queue].unwritten.push(batch);
        } else {
            self.write_and_ring(queue, batch);
        }
    }

    /// Writes a batch that was reserved earlier, and that later ones may have passed. Returns
    /// whether there was one.
    fn write_late(&mut self) -> bool {
        let has_one = |producer: &Producer| !producer.unwritten.is_empty();
        let Some(queue) = self.producers.iter().position(has_one) else {
            return false;
        };
        let unwritten = &mut self.producers[queue].unwritten;
        let batch = unwritten.swap_remove(self.rng.usize(..unwritten.len()));
        self.write_and_ring(queue, batch);
        true
    }

    /// Writes a batch to one queue, and submits to another a kernel that rings for it.
    ///
    /// The batch must not run before that. But whoever polls a doorbell, the software GPU included,
    /// has to assume that a ring which it finds has replaced one for all packets written by then. So
    /// the queue must be one whose earlier rings have all been found.
    fn submit_for_a_kernel_to_ring(&mut self) {
        let is_quiet = |_, producer: &Producer| {
            !producer.in_use && producer.unwritten.is_empty() && producer.plain_store.is_none()
        };
        let Some(queue) = self.any_queue_with_room(is_quiet) else {
            return;
        };
        let Some(parent) = self.any_queue_with_room(|id, _| id != queue) else {
            return;
        };
        let batch = self.reserve_batch(queue);
        let index = batch.end - 1;
        self.note_ring(queue, index, true);
        self.write(queue, batch);
        self.producers[queue].left_to_a_kernel = true;
        // The kernel's signal tells the program when the doorbell is the host's again.
        let signal = self.completion_signal(Role::Single);
        self.add_packet(parent, Work::Ring { queue, index }, Some(signal));
        let batch = self.reserve(parent, 1);
        self.write_and_ring(parent, batch);
    }

    /// Releases a few kernels and opens a few gates, in any order. Returns whether there were any.
    fn unblock(&mut self) -> bool {
        let is_shut = |&id: &usize| self.signals[id].role == Role::Gate && self.gpu.values[id] != 0;
        let gates = Vec::from_iter((0..self.signals.len()).filter(is_shut));
        let kernels = self.held_kernels();
        let all = gates.len() + kernels.len();
        let count = self.rng.usize(1..=1 + all / 3);
        for choice in self.rng.choose_multiple(0..all, count) {
            if let Some(&gate) = gates.get(choice) {
                say!(self, "on {} open {gate}", self.thread);
                self.gpu.values[gate] = 0;
            } else {
                self.release(kernels[choice - gates.len()]);
            }
        }
        self.advance();
        all > 0
    }

    fn release(&mut self, kernel: usize) {
        say!(self, "on {} release {kernel}", self.thread);
        self.gpu.kernels[kernel].held = false;
    }

    /// Lets the model run, and keeps the script out of the one state in which tracing may show.
    fn advance(&mut self) {
        self.gpu.settle();
        while let Some(kernel) = self.exempt_kernel() {
            self.release(kernel);
            self.gpu.settle();
        }
    }

    /// A running kernel that has the barrier bit and a counted or hand-built signal, and behind which
    /// a later packet has started. aqltap may put a barrier between the two, so the script releases
    /// the kernel before it waits for anything else.
    fn exempt_kernel(&self) -> Option<usize> {
        let is_counted_or_by_hand = |id: usize| {
            self.signals[id].role != Role::Single || self.signals[id].make == Make::ByHand
        };
        self.gpu.queues.iter().find_map(|queue| {
            let &(index, kernel) = queue.running.first()?;
            let packet = &queue.packets[index];
            let is_exempt = packet.ordered && packet.signal.is_some_and(is_counted_or_by_hand);
            (is_exempt && queue.taken > index + 1).then_some(kernel)
        })
    }

    /// Ends a round: runs its steps, and has the program check all that it can observe.
    fn check(&mut self) {
        say!(self, "run");
        let mut started = Vec::new();
        for (id, kernel) in self.gpu.kernels.iter().enumerate() {
            if kernel.started && !std::mem::replace(&mut self.seen_started[id], true) {
                started.push(id);
            }
        }
        say!(self, "started{}", spaced(&started));
        for (id, (signal, &value)) in self.signals.iter_mut().zip(&self.gpu.values).enumerate() {
            if signal.seen != value {
                signal.seen = value;
                say!(self, "value {id} {value}");
            }
        }
        for (id, (producer, queue)) in self.producers.iter_mut().zip(&self.gpu.queues).enumerate() {
            say!(self, "taken {id} {}", queue.taken);
            producer.left_to_a_kernel &= queue.rung < queue.packets.len();
            producer.written = queue.packets.iter().take_while(|p| p.written).count();
            producer.seen_taken = producer.seen_taken.max(queue.visibly_taken());
            producer
                .plain_store
                .take_if(|index| *index < producer.seen_taken);
            producer.in_use = false;
        }
        say!(self, "check");
        for id in 0..self.producers.len() {
            if self.chance(self.style.looks) {
                self.look(id);
            }
        }
    }

    fn look(&mut self, id: usize) {
        let way = match self.style.rooms.contains(&Room::Index("field")) && self.chance(0.2) {
            true => "field",
            false => pick(&mut self.rng, &["relaxed", "scacquire"]),
        };
        let seen_taken = &mut self.producers[id].seen_taken;
        say!(self, "look {id} {seen_taken} {way}");
        *seen_taken = self.gpu.queues[id].taken;
    }
}

/// The numbers, with a space before each.
fn spaced(numbers: &[usize]) -> String {
    String::from_iter(numbers.iter().map(|number| format!(" {number}")))
}
