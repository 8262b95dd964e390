//! Reproducible test data, and a stand-in for the tool library that drives a recorder.

use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::{Records, Trace};
use aqltap_trace::slot::{Slot, Tally, state};
use aqltap_trace::write::{Options, Recorder};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Relaxed, Release};

/// A seeded generator of random numbers, by the SplitMix64 algorithm.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    /// Returns a number that is often 0 or 1, so that the encoder's predictions are often right,
    /// and otherwise has any number of bits.
    pub fn any(&mut self) -> u64 {
        match self.below(8) {
            0..4 => self.below(2),
            4 => u64::MAX,
            _ => self.next() >> self.below(64),
        }
    }

    fn u32(&mut self) -> u32 {
        self.any() as u32
    }

    /// A stack's id, which is often 0. It draws no number, so that the records in the sample of version
    /// 1, which has no stacks, can still be made.
    fn stack(&self) -> u32 {
        (self.0 >> 48) as u32 * u32::from(self.0 & 0x100 == 0)
    }

    pub fn bytes(&mut self) -> Vec<u8> {
        let len = if self.below(200) == 0 {
            70_000 + self.below(70_000)
        } else {
            self.below(200)
        };
        (0..len).map(|_| self.next() as u8).collect()
    }

    pub fn dispatch(&mut self) -> Dispatch {
        make!(Dispatch {
            id: self.any(),
            queue: self.u32(),
            sequence: self.any(),
            kernel: self.u32(),
            thread: self.u32(),
            stream: self.u32(),
            correlation: self.any(),
            range: self.any(),
            stack: self.stack(),
            flags: Flags::from_bits_retain(self.u32()),
            header: (self.any() as u16) << 8 | 2,
            setup: self.any() as u16,
            workgroup: [(); 3].map(|()| self.any() as u16),
            grid: [(); 3].map(|()| self.u32()),
            lds: self.u32(),
            scratch: self.u32(),
            signal: self.any(),
            submit_ns: self.any(),
            start_ns: self.any(),
            end_ns: self.any(),
        })
    }

    pub fn barrier(&mut self) -> Barrier {
        make!(Barrier {
            queue: self.u32(),
            sequence: self.any(),
            kernel: self.u32(),
            thread: self.u32(),
            stream: self.u32(),
            correlation: self.any(),
            range: self.any(),
            stack: self.stack(),
            flags: Flags::from_bits_retain(self.u32()),
            header: (self.any() as u16) << 8 | [0, 3, 5][self.below(3) as usize],
            setup: self.any() as u16,
            words: [(); 5].map(|()| self.any()),
            signal: self.any(),
            submit_ns: self.any(),
            start_ns: self.any(),
            end_ns: self.any(),
        })
    }

    pub fn copy(&mut self) -> MemoryCopy {
        make!(MemoryCopy {
            id: self.next(),
            direction: Direction::ALL[self.below(5) as usize],
            bytes: self.any(),
            source: self.u32(),
            destination: self.u32(),
            stream: self.u32(),
            thread: self.u32(),
            correlation: self.any(),
            range: self.any(),
            stack: self.stack(),
            signal: self.any(),
            dependencies: [(); 5].map(|()| self.any()),
            submit_ns: self.any(),
            start_ns: self.any(),
            end_ns: self.any(),
            suspect: self.below(2) == 0,
        })
    }

    /// Returns `count` random records of each kind. A packet's range has the 48 bits that a slot holds.
    pub fn records(&mut self, count: u64) -> Records {
        let mut all = self.records_with_any_range(count);
        all.dispatches.iter_mut().for_each(|it| it.range >>= 16);
        all.barriers.iter_mut().for_each(|it| it.range >>= 16);
        all
    }

    pub fn records_with_any_range(&mut self, count: u64) -> Records {
        let mut all = Records::default();
        for id in 1..=count {
            all.dispatches.push(self.dispatch());
            all.barriers.push(self.barrier());
            all.copies.push(self.copy());
            let (thread, correlation, range, start_ns) =
                (self.u32(), self.any(), self.any(), self.any());
            let (domain, api, end_ns) = (Domain(self.any() as u8), self.u32(), self.any().max(1));
            let call = make!(Call {
                domain,
                api,
                thread,
                correlation,
                range,
                start_ns,
                end_ns,
                stack: self.stack(),
                result: self.any(),
                args: &[],
            });
            all.calls.push((call, self.bytes()));
            all.marks.push(make!(Mark {
                thread,
                correlation,
                range,
                at_ns: self.any(),
                text: self.bytes(),
            }));
            let (parent, detached, text) = (self.any(), self.below(2) == 0, self.bytes());
            all.ranges.push(make!(Range {
                id,
                parent,
                thread,
                correlation,
                detached,
                start_ns,
                end_ns,
                text,
            }));
        }
        all
    }
}

pub fn kernel(id: u32, name: impl Into<Vec<u8>>) -> Kernel {
    make!(Kernel {
        id,
        name: name.into(),
        address: 0x7f00_0000_0000 + 64 * u64::from(id),
        static_lds: 512,
        static_scratch: 16,
        kernarg_size: 24,
        vgprs: 32,
        accum_vgprs: 4,
        sgprs: 48,
        wave_size: 64,
    })
}

/// Returns dispatch number `n`, counted from 0, of a regular workload on queue 1.
pub fn nth(n: u64) -> Dispatch {
    let submit_ns = 5_000_000_000 + 4_000 * n;
    make!(Dispatch {
        id: n + 1,
        queue: 1,
        sequence: n,
        kernel: 1 + (n % 7) as u32,
        thread: 4242,
        flags: Flags::RECORDED,
        header: 0x1502,
        setup: 1,
        workgroup: [256, 1, 1],
        grid: [256 * (1 + (n % 1000) as u32), 1, 1],
        submit_ns,
        start_ns: submit_ns + 900 + n % 97,
        end_ns: submit_ns + 3_000 + n % 89,
    })
}

/// Returns a dispatch as readers see it while it is in flight, without its start and end.
pub fn pending(dispatch: Dispatch) -> Packet {
    Packet::Dispatch(make!(Dispatch {
        start_ns: 0,
        end_ns: 0,
        ..dispatch
    }))
}

/// Fills a slot as the tool library does, by the HSA specification's layout of a packet. The fields
/// are stored Relaxed, and the Release store of the state publishes them to `scan::in_flight`.
pub fn publish(slot: &Slot, packet: &Packet) {
    // A dispatch and a barrier have these fields in common, but are of different types.
    macro_rules! store {
        ($p:ident, $first:expr, $middle:expr) => {{
            let first = u64::from($p.header) | u64::from($p.setup) << 16 | $first;
            let words = [&[first][..], &$middle, &[$p.correlation, $p.signal]].concat();
            for (to, word) in slot.packet.iter().zip(words) {
                to.store(word, Relaxed);
            }
            slot.queue.store($p.queue, Relaxed);
            slot.kernel.store($p.kernel, Relaxed);
            slot.thread.store($p.thread, Relaxed);
            slot.stream.store($p.stream, Relaxed);
            slot.sequence.store($p.sequence, Relaxed);
            (slot.context).store(Slot::range_and_stack($p.range, $p.stack), Relaxed);
            slot.submit_ns.store($p.submit_ns, Relaxed);
        }};
    }
    match packet {
        Packet::Barrier(b) => store!(b, 0, b.words),
        Packet::Dispatch(d) => {
            let [x, y, z] = d.workgroup.map(u64::from);
            let middle = [
                z | u64::from(d.grid[0]) << 32,
                u64::from(d.grid[1]) | u64::from(d.grid[2]) << 32,
                u64::from(d.scratch) | u64::from(d.lds) << 32,
                0x7f00_0000_0040,
                d.id,
            ];
            store!(d, x << 32 | y << 48, middle)
        }
    }
    slot.flags.store(Flags::RECORDED.bits(), Relaxed);
    slot.state.store(state::PENDING, Release);
}

/// Drives a recorder as the tool library does: it fills slots, counts dispatches and records them.
pub struct Tracer {
    pub recorder: &'static Recorder,
    pub tally: &'static Tally,
    free: Vec<&'static Slot>,
}

impl Tracer {
    /// Starts a recorder in `dir`. Its live segment is put in the same folder, so that removing the
    /// folder removes the segment too.
    pub fn start(dir: &Path, adjust: impl FnOnce(&mut Options)) -> Self {
        let mut options = Options::default();
        options.dir = dir.to_owned();
        options.segment_dir = Some(dir.to_owned());
        options.warn = Some(|text| eprintln!("warning: {text}"));
        adjust(&mut options);
        let recorder = Recorder::start(options).unwrap();
        Self {
            recorder,
            tally: recorder.tally(),
            free: Vec::new(),
        }
    }

    pub fn submit(&mut self, packet: &Packet) -> &'static Slot {
        if self.free.is_empty() {
            self.free.extend(self.recorder.slots());
        }
        let slot = self.free.pop().unwrap();
        publish(slot, packet);
        if let Packet::Dispatch(_) = packet {
            self.tally.seen.fetch_add(1, Release);
        }
        slot
    }

    pub fn finish(&mut self, slot: &'static Slot, packet: &Packet) {
        let (flags, start_ns, end_ns) = match packet {
            Packet::Dispatch(d) => (d.flags, d.start_ns, d.end_ns),
            Packet::Barrier(b) => (b.flags, b.start_ns, b.end_ns),
        };
        self.recorder
            .packets()
            .finished(slot, flags, start_ns, end_ns);
        slot.state.store(state::FREE, Release);
        self.free.push(slot);
    }

    pub fn run(&mut self, packet: Packet) {
        let slot = self.submit(&packet);
        self.finish(slot, &packet);
    }

    pub fn run_steady(&mut self, numbers: std::ops::Range<u64>) {
        numbers.for_each(|n| self.run(Packet::Dispatch(nth(n))));
    }

    pub fn trace(&self) -> Trace {
        Trace::open(self.recorder.path()).unwrap()
    }
}

/// Makes a ledger from its counts of dispatches seen, recorded, filtered, in flight and lost.
pub fn ledger([seen, recorded, filtered, in_flight, lost]: [u64; 5]) -> Ledger {
    make!(Ledger {
        seen,
        recorded,
        filtered,
        in_flight,
        lost,
    })
}

/// The shared-memory segment of a recorder that [`Tracer::start`] made in `dir`, unless it is gone.
pub fn segment_in(dir: impl AsRef<Path>) -> Option<PathBuf> {
    let mut entries = dir.as_ref().read_dir().unwrap().map(Result::unwrap);
    let segment = entries.find(|entry| entry.file_name().to_string_lossy().starts_with("aqltap-"));
    segment.map(|entry| entry.path())
}
