//! Model checks of the own ring. loom runs the real relay, rings and lock under every
//! interleaving, and reports any access to a packet's body that the orderings do not protect.

use std::borrow::Borrow;

use loom::thread;

use super::combining_lock::CombiningLock;
use super::relay::{Left, Relay};
use super::ring::{ProgramRing, RealRing, RingEntry};
use crate::aql::{Header, Kind, Packet, Signal};
use crate::intercept::Writer;
use crate::os::WrappingSlice;
use crate::os::sync::atomic::AtomicU64;
use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::sync::model_check;
use crate::queue::SubmitCallback;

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
    /// index.
    fn produce(&self, number: u64) -> u64 {
        let index = self.write.fetch_add(1, Relaxed);
        while index >= self.read.load(Acquire) + self.entries.len() as u64 {
            thread::yield_now();
        }
        let mut packet = Packet::barrier(Header::new(Kind::BARRIER_AND));
        packet.set_signal(Signal::new(number).unwrap());
        // SAFETY: this thread has reserved the index, and has waited for the read index to pass it.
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
        let entries = WrappingSlice::of(&self.entries);
        let entry = entries.at(index);
        // SAFETY: in each test, only one thread at a time consumes from a ring. We have finished
        // with the packet before we invalidate its entry.
        let number = unsafe { entry.packet() }?.borrow().completion_signal();
        entry.invalidate();
        self.read.store(index + 1, Release);
        number
    }
}

impl ProgramRing for &Ring {
    fn entries(&self) -> WrappingSlice<&[RingEntry]> {
        WrappingSlice::of(&self.entries)
    }
    fn write_index(&self) -> u64 {
        self.write.load(Acquire)
    }
    fn set_read_index(&self, index: u64) {
        self.read.store(index, Release);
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

/// A relay behind a combining lock, put together as in the real `Doorbell`.
struct Proxy(CombiningLock<Option<Relay<&'static Ring, &'static Ring, Repeat>>>);

impl Proxy {
    fn new(soft: &'static Ring, real: &'static Ring, repeat: usize) -> &'static Self {
        let lock = CombiningLock::default();
        lock.replace(Some(Relay::new(
            soft,
            real,
            Box::new(Repeat(repeat)),
            Writer::default(),
        )));
        Box::leak(Box::new(Self(lock)))
    }

    /// Rings the doorbell for the packets below the index `rung`. Returns whether work is left for
    /// the retry thread.
    fn ring(&self, rung: u64) -> bool {
        self.0.run(rung, |relay, rung| {
            relay
                .as_mut()
                .is_some_and(|relay| relay.serve(rung) == Left::Work)
        })
    }
}

#[test]
fn the_gpu_sees_whole_packets_in_order_while_a_backlog_drains() {
    model_check(|| {
        let (soft, real) = (Ring::new(2), Ring::new(2));
        let proxy = Proxy::new(soft, real, 1);
        let gpu = thread::spawn(move || {
            let mut seen = Vec::new();
            while seen.len() < 3 {
                match real.consume() {
                    Some(number) => seen.push(number),
                    None => thread::yield_now(),
                }
            }
            seen
        });
        let mut more = false;
        for number in 1..=3 {
            more = proxy.ring(soft.produce(number) + 1);
        }
        while more {
            thread::yield_now();
            more = proxy.ring(0);
        }
        assert_eq!(gpu.join().unwrap(), [1, 2, 3]);
        assert_eq!(real.rung.load(Acquire), 3);
    });
}

#[test]
fn the_gpu_sees_whole_packets_of_a_batch() {
    model_check(|| {
        let (soft, real) = (Ring::new(2), Ring::new(4));
        let proxy = Proxy::new(soft, real, 3);
        let gpu = thread::spawn(move || std::iter::from_fn(|| real.consume()).collect::<Vec<_>>());
        assert!(!proxy.ring(soft.produce(7) + 1));
        // The batch's first header is published last, so the GPU sees all of the batch or none of
        // it.
        let seen = gpu.join().unwrap();
        assert!(seen.is_empty() || seen == [7; 3], "{seen:?}");
        assert_eq!(real.rung.load(Acquire), 3);
    });
}

#[test]
fn no_doorbell_is_missed_among_producers_and_the_retry_thread() {
    model_check(|| {
        let (soft, real) = (Ring::new(2), Ring::new(4));
        let proxy = Proxy::new(soft, real, 1);
        let producers = [1, 2].map(|number| {
            thread::spawn(move || {
                let index = soft.produce(number);
                ((index, number), proxy.ring(index + 1))
            })
        });
        let retried = proxy.ring(0);
        let mut results = producers.map(|producer| producer.join().unwrap());
        // The real retry thread makes another attempt only if some call to the doorbell said that
        // work was left, so the test does the same.
        if retried || results.iter().any(|&(_, more)| more) {
            assert!(!proxy.ring(0));
        }
        results.sort_unstable();
        let seen: Vec<_> = std::iter::from_fn(|| real.consume()).collect();
        assert_eq!(seen, results.map(|((_, number), _)| number));
        assert_eq!(real.rung.load(Acquire), 2);
    });
}

#[test]
fn an_entry_is_not_rewritten_while_the_relay_reads_it() {
    model_check(|| {
        let (soft, real) = (Ring::new(1), Ring::new(4));
        let proxy = Proxy::new(soft, real, 1);
        let first = soft.produce(1);
        let second = thread::spawn(move || proxy.ring(soft.produce(2) + 1));
        if proxy.ring(first + 1) | second.join().unwrap() {
            proxy.ring(0);
        }
        assert_eq!(
            std::iter::from_fn(|| real.consume()).collect::<Vec<_>>(),
            [1, 2]
        );
    });
}

#[test]
fn a_queue_can_be_destroyed_under_a_late_doorbell() {
    model_check(|| {
        let (soft, real) = (Ring::new(2), Ring::new(4));
        let proxy = Proxy::new(soft, real, 1);
        let late = thread::spawn(move || proxy.ring(soft.produce(1) + 1));
        assert!(proxy.0.replace(None).is_some());
        let written = real.write.load(Relaxed);
        late.join().unwrap();
        assert_eq!(
            real.write.load(Relaxed),
            written,
            "the real queue was used afterwards"
        );
    });
}
