//! Model checks of the own ring. loom runs the real doorbell, relay and rings under every
//! interleaving, and reports any access to a packet's body that the orderings do not protect.

use std::sync::Arc;
use std::time::Instant;

use loom::thread;

use super::doorbell::Doorbell;
use super::program::{NOT_RUNG, ProgramRing, QueueMemory};
use super::ring::{RealRing, RingEntry};
use crate::aql::{Header, Kind, Packet, Signal};
use crate::intercept::Writer;
use crate::os::WrappingSlice;
use crate::os::sync::atomic::AtomicU64;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::sync::model_check;
use crate::queue::SubmitCallback;
use crate::queue::origins::Origins;

/// A model of an HSA queue, with the memory orderings that the specification asks for. The
/// producer's acquire-load of the read index pairs with the consumer's release-store of it. The
/// write index only reserves entries, so it is moved with relaxed ordering.
struct Ring {
    entries: Vec<RingEntry>,
    write: AtomicU64,
    read: AtomicU64,
    /// One more than the last index that the doorbell was rung with. The doorbell's release-store
    /// pairs with the acquire-load by which a test checks this.
    rung: AtomicU64,
}

impl Ring {
    fn new(size: usize) -> &'static Self {
        let entries = (0..size).map(|_| RingEntry::empty()).collect();
        let [write, read, rung] = [0; 3].map(AtomicU64::new);
        Box::leak(Box::new(Self {
            entries,
            write,
            read,
            rung,
        }))
    }

    /// Submits a packet as a program does, but does not ring the doorbell. The packet carries
    /// `number` as its completion signal, so that a test can recognise it. Returns the packet's
    /// index. The caller knows that there is room.
    fn produce(&self, number: u64) -> u64 {
        let index = self.write.fetch_add(1, Relaxed);
        let mut packet = Packet::barrier(Header::new(Kind::BARRIER_AND));
        packet.set_signal(Signal::new(number).unwrap());
        // SAFETY: this thread has reserved the index, and the packet that was there is done.
        unsafe {
            WrappingSlice::of(&self.entries)
                .at(index)
                .write_body(&packet)
        };
        WrappingSlice::of(&self.entries).at(index).publish(&packet);
        index
    }

    /// Takes the next packet if its header is valid, and returns the number that it carries. Like a
    /// GPU, this does not wait for the doorbell.
    fn consume(&self) -> Option<u64> {
        let index = self.read.load(Relaxed);
        // SAFETY: in each test, only one thread at a time consumes from a ring.
        let packet = unsafe { WrappingSlice::of(&self.entries).at(index).take() }?;
        self.read.store(index + 1, Release);
        packet.completion_signal()
    }

    fn consume_all(&self) -> Vec<u64> {
        std::iter::from_fn(|| self.consume()).collect()
    }
}

impl RealRing for &Ring {
    fn entries(&self) -> WrappingSlice<&[RingEntry]> {
        WrappingSlice::of(&self.entries)
    }
    fn read_index(&self) -> u64 {
        self.read.load(Acquire)
    }
    fn write_index(&self) -> u64 {
        self.write.load(Relaxed)
    }
    fn reserve(&self, from: u64, to: u64) -> bool {
        self.write
            .compare_exchange(from, to, Relaxed, Relaxed)
            .is_ok()
    }
    fn ring_doorbell(&self, last_index: u64) {
        self.rung.store(last_index + 1, Release);
    }
}

/// A submit callback that writes each packet a given number of times.
struct Repeat(usize);

impl SubmitCallback for Repeat {
    fn submit(&mut self, packet: &Packet, _: u64, writer: &mut Writer) {
        (0..self.0).for_each(|_| _ = writer.write(packet));
    }
}

/// A doorbell between a program's ring and a real one.
struct Proxy {
    soft: &'static Ring,
    real: &'static Ring,
    register: &'static AtomicU64,
    program: Arc<ProgramRing<&'static Ring>>,
    doorbell: &'static Doorbell<&'static Ring, Repeat>,
    /// Time stands still in a model, so that each run of it takes the same path.
    now: Instant,
}

impl Proxy {
    /// Makes rings of these `sizes`, with a callback that writes each packet `repeat` times.
    fn new(sizes: [usize; 2], repeat: usize) -> &'static Self {
        let [soft, real] = sizes.map(Ring::new);
        let register = &*Box::leak(Box::new(AtomicU64::new(NOT_RUNG)));
        let memory = QueueMemory {
            entries: WrappingSlice::of(&soft.entries),
            write: &soft.write,
            read: &soft.read,
            doorbell: register,
        };
        // No test notes an origin, so all runs of all models can share one table of them.
        static ORIGINS: std::sync::OnceLock<Arc<Origins>> = std::sync::OnceLock::new();
        let origins = ORIGINS.get_or_init(|| Arc::new(Origins::new(4)));
        let program = ProgramRing::new(memory, real, origins.clone());
        let doorbell = Doorbell::new(Box::leak(Box::default()));
        doorbell.connect(Some((program.clone(), Box::new(Repeat(repeat)))));
        Box::leak(Box::new(Self {
            soft,
            real,
            register,
            program,
            doorbell,
            now: Instant::now(),
        }))
    }

    /// Submits a packet that carries `number`, and rings through the hook. Returns its index.
    fn submit(&self, number: u64) -> u64 {
        let index = self.soft.produce(number);
        self.doorbell.ring(index.cast_signed());
        index
    }

    fn poll(&self) {
        self.doorbell.poll(self.now);
    }
}

#[test]
fn the_gpu_sees_whole_packets_in_order_while_a_backlog_drains() {
    model_check(|| {
        let proxy = Proxy::new([4, 2], 1);
        let gpu = thread::spawn(move || {
            let mut seen = Vec::new();
            while seen.len() < 3 {
                match proxy.real.consume() {
                    Some(number) => seen.push(number),
                    None => thread::yield_now(),
                }
            }
            seen
        });
        (1..=3).for_each(|number| _ = proxy.submit(number));
        while proxy.real.rung.load(Acquire) < 3 {
            assert!(proxy.doorbell.is_retrying());
            thread::yield_now();
            proxy.poll();
        }
        assert_eq!(gpu.join().unwrap(), [1, 2, 3]);
    });
}

#[test]
fn the_gpu_sees_whole_packets_of_a_batch() {
    model_check(|| {
        let proxy = Proxy::new([2, 4], 3);
        let gpu = thread::spawn(move || proxy.real.consume_all());
        proxy.submit(7);
        // The batch's first header is published last, so the GPU sees all of the batch or none of
        // it.
        let seen = gpu.join().unwrap();
        assert!(seen.is_empty() || seen == [7; 3], "{seen:?}");
        assert_eq!(proxy.real.rung.load(Acquire), 3);
    });
}

#[test]
fn no_ring_is_missed_among_a_call_a_plain_store_and_the_poller() {
    model_check(|| {
        let proxy = Proxy::new([2, 4], 1);
        let calling = thread::spawn(move || (proxy.submit(1), 1));
        let storing = thread::spawn(move || {
            let index = proxy.soft.produce(2);
            // Release: pairs with the poller's swap, as a ringer's store must.
            proxy.register.store(index, Release);
            (index, 2)
        });
        proxy.poll();
        let mut submitted = [calling, storing].map(|producer| producer.join().unwrap());
        proxy.poll();
        submitted.sort_unstable();
        assert_eq!(
            proxy.real.consume_all(),
            submitted.map(|(_, number)| number)
        );
        assert_eq!(proxy.real.rung.load(Acquire), 2);
    });
}

#[test]
fn no_ring_is_missed_between_two_calls() {
    model_check(|| {
        let proxy = Proxy::new([2, 4], 1);
        let other = thread::spawn(move || (proxy.submit(1), 1));
        let mut submitted = [(proxy.submit(2), 2), other.join().unwrap()];
        // The poller calls the relay only if a ring has asked for that.
        proxy.poll();
        submitted.sort_unstable();
        assert_eq!(
            proxy.real.consume_all(),
            submitted.map(|(_, number)| number)
        );
    });
}

#[test]
fn a_packet_beyond_the_doorbell_is_not_read_while_its_header_is_ahead_of_its_body() {
    for by_plain_store in [false, true] {
        model_check(move || {
            let proxy = Proxy::new([2, 4], 1);
            let first = proxy.soft.produce(1);
            let copier = thread::spawn(move || {
                let packet = Packet::barrier(Header::new(Kind::BARRIER_AND));
                let entry = &proxy.soft.entries[proxy.soft.write.fetch_add(1, Relaxed) as usize];
                entry.publish(&packet);
                // SAFETY: this thread has reserved the entry, which has never been used.
                unsafe { entry.write_body(&packet) };
            });
            if by_plain_store {
                // Release: pairs with the poller's swap, as a ringer's store must.
                proxy.register.store(first, Release);
            } else {
                proxy.doorbell.ring(first.cast_signed());
            }
            proxy.poll();
            copier.join().unwrap();
            assert_eq!(proxy.real.rung.load(Acquire), 1);
        });
    }
}

#[test]
fn the_read_index_passes_a_packet_exactly_when_the_gpu_has_taken_all_that_it_became() {
    model_check(|| {
        let proxy = Proxy::new([1, 4], 2);
        let producer = thread::spawn(move || proxy.submit(1));
        let gpu = thread::spawn(move || proxy.real.consume_all());
        let before = proxy.real.read.load(Acquire);
        let index = proxy.program.read_index();
        let after = proxy.real.read.load(Acquire);
        assert!((before / 2..=after / 2).contains(&index));
        assert!(index == 0 || !proxy.soft.entries[0].first_word().is_valid());
        producer.join().unwrap();
        gpu.join().unwrap();
    });
}

#[test]
fn an_entry_that_is_reused_without_a_look_at_the_read_index_keeps_its_new_packet() {
    model_check(|| {
        let proxy = Proxy::new([1, 4], 1);
        proxy.submit(1);
        assert_eq!(proxy.real.consume(), Some(1));
        let poller = thread::spawn(move || proxy.poll());
        proxy.submit(2);
        poller.join().unwrap();
        proxy.poll();
        assert!(proxy.soft.entries[0].first_word().is_valid());
        assert_eq!(proxy.program.read_index(), 1);
        assert_eq!(proxy.real.consume_all(), [2]);
    });
}

#[test]
fn an_old_header_is_not_taken_for_a_packet_that_was_announced_early() {
    model_check(|| {
        let proxy = Proxy::new([1, 4], 1);
        proxy.submit(1);
        assert_eq!(proxy.real.consume(), Some(1));
        proxy.soft.write.fetch_add(1, Relaxed);
        let reader = thread::spawn(move || proxy.program.read_index());
        proxy.doorbell.ring(1);
        assert_eq!(reader.join().unwrap(), 1);
        assert_eq!(proxy.real.consume_all(), []);
    });
}

#[test]
fn a_queue_can_be_destroyed_under_a_late_ring_and_a_poll() {
    model_check(|| {
        let proxy = Proxy::new([2, 4], 1);
        let late = thread::spawn(move || proxy.submit(1));
        let poller = thread::spawn(move || proxy.poll());
        assert!(proxy.doorbell.connect(None).is_some());
        let written = proxy.real.write.load(Relaxed);
        late.join().unwrap();
        poller.join().unwrap();
        assert_eq!(
            proxy.real.write.load(Relaxed),
            written,
            "the real queue was used afterwards"
        );
    });
}
