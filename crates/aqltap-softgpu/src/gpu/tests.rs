//! Tests of the packet processor with no runtime and no thread, on a clock that the tests advance
//! themselves.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use super::machine::{Machine, QueueRequest};
use super::work::Effect;
use crate::clock::Nanos;
use crate::config::Config;

const RING: u64 = 0x1_0000;
const QUEUE: u64 = 0x1_1000;
const KERNEL: u64 = 0x1_2040;
const SIGNALS: u64 = 0x1_3000;
const EPOCH: Nanos = 1_000_000;
const SECOND: Nanos = 1_000_000_000;
const ORDERED: u64 = 0x100;

thread_local!(static NOW: Cell<Nanos> = const { Cell::new(EPOCH) });

/// A test's GPU, with one profiled queue of 64 slots whose kernels each take 10 µs.
struct Rig {
    machine: Machine,
    doorbell: &'static AtomicU64,
    written: u64,
}

fn signal(number: u64) -> u64 {
    SIGNALS + 128 * number
}

fn kernel(flags: u64, completion: u64) -> [u64; 8] {
    [
        1 << 48 | 1 << 32 | 1 << 16 | flags | 2,
        1 << 32 | 1,
        1 << 32 | 1,
        0,
        KERNEL,
        0,
        0,
        signal(completion),
    ]
}

fn barrier(flags: u64, dependency: u64, completion: u64) -> [u64; 8] {
    [flags | 3, dependency, 0, 0, 0, 0, 0, signal(completion)]
}

impl Rig {
    fn new(variables: &[(&str, &str)]) -> Self {
        let variables = [variables, &[("KERNEL_NS", "10000"), ("PREFETCH", "1")]].concat();
        let config = Box::leak(Box::new(Config::with(&variables).unwrap()));
        let mut machine = Machine::new(config, Box::leak(Box::default()));
        machine.shared.clock = || NOW.get();
        NOW.set(EPOCH);
        machine.memory.map_zeroed(RING, 0x4000, 1);
        let doorbells = &*vec![AtomicU64::new(0)].leak();
        let mut rig = Self {
            machine,
            doorbell: &doorbells[0],
            written: 0,
        };
        (0..64).for_each(|slot| rig.set(RING + 64 * slot, 1));
        for number in 0..32 {
            rig.set(signal(number), 1);
            rig.set(signal(number) + 8, 1);
        }
        rig.set(KERNEL + 16, 64);
        rig.set(QUEUE + 176, 8 << 32);
        let request = QueueRequest {
            gpu: 0,
            ring: RING,
            ring_bytes: 4096,
            read_index: QUEUE + 128,
            active: true,
            priority: 7,
            exception: None,
            doorbells,
        };
        rig.machine.create_queue(&request).unwrap();
        rig
    }

    fn set(&self, address: u64, value: u64) {
        self.machine
            .memory
            .view(0)
            .word64(address)
            .unwrap()
            .store(value, SeqCst);
    }

    fn get(&self, address: u64) -> u64 {
        self.machine.memory.view(0).read64(address).unwrap()
    }

    fn write(&mut self, packet: [u64; 8]) {
        let slot = RING + 64 * (self.written % 64);
        (0..)
            .zip(packet)
            .for_each(|(index, word)| self.set(slot + 8 * index, word));
        self.written += 1;
        self.set(QUEUE + 56, self.written);
    }

    fn submit(&mut self, packets: &[[u64; 8]]) {
        packets.iter().for_each(|&packet| self.write(packet));
        self.doorbell.store(self.written - 1, SeqCst);
    }

    /// Sets the test's clock to `time` after its start, and lets the packet processor do all that
    /// is due by then.
    fn at(&mut self, time: Nanos) -> Result<(), String> {
        NOW.set(EPOCH + time);
        while self.machine.round()?.progressed {}
        Ok(())
    }

    fn is_done(&self, number: u64) -> bool {
        self.get(signal(number) + 8) == 0
    }

    /// The start and end timestamps in a signal, in nanoseconds after the start of the test's
    /// clock.
    fn times(&self, number: u64) -> [Nanos; 2] {
        let counter = self.machine.shared.config.counter(0);
        let period = 1_000_000 / u64::from(counter.kilohertz());
        [32, 40].map(|offset| (self.get(signal(number) + offset) - counter.at(EPOCH)) * period)
    }

    #[track_caller]
    fn stops_with(&mut self, words: &str) {
        let error = (0..4)
            .find_map(|seconds| self.at(seconds * SECOND).err())
            .expect("no stop");
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn times_chain_on_the_timeline_however_late_the_thread_runs() {
    let mut rig = Rig::new(&[]);
    rig.submit(&[kernel(ORDERED, 0), kernel(ORDERED, 1), kernel(0, 2)]);
    rig.at(0).unwrap();
    rig.at(SECOND).unwrap();
    assert_eq!(
        [0, 1, 2].map(|n| rig.times(n)),
        [[0, 10_000], [11_000, 21_000], [11_010, 21_010]]
    );
}

#[test]
fn nothing_starts_before_its_ring_or_ends_in_the_future() {
    let mut rig = Rig::new(&[]);
    rig.write(kernel(ORDERED, 0));
    rig.at(0).unwrap();
    rig.submit(&[]);
    rig.at(500).unwrap();
    rig.at(10_490).unwrap();
    assert!(!rig.is_done(0));
    rig.at(10_500).unwrap();
    assert_eq!(rig.times(0), [500, 10_500]);
}

#[test]
fn a_barrier_without_the_bit_waits_only_for_its_dependencies() {
    let mut rig = Rig::new(&[]);
    rig.submit(&[
        kernel(0, 0),
        barrier(0, 0, 1),
        barrier(0, signal(0), 2),
        kernel(0, 3),
    ]);
    rig.at(0).unwrap();
    rig.at(100).unwrap();
    assert_eq!(
        [0, 1, 2, 3].map(|n| rig.is_done(n)),
        [false, true, false, false]
    );
    rig.at(SECOND).unwrap();
    assert_eq!((rig.times(2)[1], rig.times(3)[0]), (10_010, 10_020));
}

#[test]
fn a_packet_that_nobody_rang_for_never_runs() {
    let mut rig = Rig::new(&[]);
    rig.submit(&[kernel(0, 0)]);
    rig.at(0).unwrap();
    rig.write(kernel(0, 1));
    (1..10).for_each(|seconds| rig.at(seconds * SECOND).unwrap());
    assert_eq!([0, 1].map(|n| rig.is_done(n)), [true, false]);
}

#[test]
fn a_ring_that_a_lower_one_hid_is_honoured_late() {
    let mut rig = Rig::new(&[]);
    rig.submit(&[kernel(0, 0), kernel(0, 1)]);
    rig.doorbell.store(0, SeqCst);
    for time in [0, 1_000_000, 100_000_000] {
        rig.at(time).unwrap();
    }
    assert_eq!([0, 1].map(|n| rig.is_done(n)), [true, false]);
    (1..4).for_each(|seconds| rig.at(seconds * SECOND).unwrap());
    assert!(rig.is_done(1));
}

#[test]
fn a_kernel_stores_through_the_pointer_in_a_doorbell_signal() {
    const DOORBELL_KIND: u64 = -1i64 as u64;
    let rig = Rig::new(&[]);
    let (handle, word) = (signal(0), signal(1) + 64);
    rig.set(handle, DOORBELL_KIND);
    rig.set(handle + 8, word);
    let store = Effect::Signal { handle, value: 41 };
    store.apply(rig.machine.memory.view(0)).unwrap();
    assert_eq!((rig.get(word), rig.get(handle + 8)), (41, word));
}

#[test]
fn a_stall_holds_running_kernels_and_shows_in_their_times() {
    let mut rig = Rig::new(&[]);
    rig.submit(&[kernel(ORDERED, 0), kernel(ORDERED, 1)]);
    rig.at(0).unwrap();
    rig.machine.set_stalled(1, true);
    rig.at(50_000).unwrap();
    assert!(!rig.is_done(0));
    rig.machine.set_stalled(1, false);
    rig.at(60_000).unwrap();
    rig.at(SECOND).unwrap();
    assert_eq!(
        [0, 1].map(|n| rig.times(n)),
        [[0, 60_000], [61_000, 71_000]]
    );
}

#[test]
fn odd_stamps_are_relative_to_the_previous_dispatch() {
    let mut rig = Rig::new(&[("INJECT", "touch@1,overlap@2,inside@4,reversed@5,zero@6")]);
    rig.submit(&[0, 1, 2, 3, 4, 5, 6].map(|n| kernel(ORDERED, n)));
    rig.at(0).unwrap();
    rig.at(SECOND).unwrap();
    let expected = [
        [10_000, 21_000],
        [20_973, 32_000],
        [33_000, 43_000],
        [35_500, 40_500],
        [65_000, 55_000],
    ];
    assert_eq!([1, 2, 3, 4, 5].map(|n| rig.times(n)), expected);
    assert!(rig.is_done(6));
    assert_eq!([32, 40].map(|offset| rig.get(signal(6) + offset)), [0, 0]);
}

#[test]
fn a_body_that_changes_under_a_valid_header_stops_the_gpu() {
    let mut rig = Rig::new(&[]);
    rig.write(kernel(0, 0));
    rig.at(0).unwrap();
    rig.set(RING + 56, signal(1));
    rig.submit(&[]);
    rig.stops_with("header valid before the body");
}

#[test]
fn a_consumed_body_cannot_be_used_again() {
    let mut rig = Rig::new(&[]);
    rig.submit(&[[3, 0, 0, 0, 0, 0, 0, 0]; 64]);
    rig.at(0).unwrap();
    rig.at(1000).unwrap();
    rig.set(RING, 3);
    rig.written += 1;
    rig.set(QUEUE + 56, 65);
    rig.submit(&[]);
    rig.stops_with("the body was not written");
}

#[test]
fn a_dependency_that_was_recycled_stops_the_gpu() {
    let mut rig = Rig::new(&[]);
    rig.set(signal(0) + 8, 0);
    rig.submit(&[kernel(0, 1), barrier(ORDERED, signal(0), 2)]);
    rig.at(0).unwrap();
    rig.set(signal(0) + 8, 1);
    rig.stops_with("signal recycled");
}

#[test]
fn a_dangling_signal_is_forgiven_only_if_the_runtime_shuts_down() {
    for shuts_down in [false, true] {
        let mut rig = Rig::new(&[]);
        rig.submit(&[kernel(0, 0)]);
        rig.at(0).unwrap();
        rig.set(signal(0), 0);
        rig.at(20_000).unwrap();
        if shuts_down {
            rig.machine.abandon_queues();
        }
        assert_eq!(rig.at(5 * SECOND).is_ok(), shuts_down);
    }
}
