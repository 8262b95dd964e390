//! Dispatch records. Encoder and decoder both predict each dispatch from the last one of the same
//! kernel and the last one on the same queue, and a record holds only the fields that differ.

use super::bytes::{ByteReader, ByteWriter, MAX_UINT};
use super::record::Record;
use crate::model::{Dispatch, Flags};

// A dispatch record starts with a mask, in which each of these bits says that a group of fields
// follows. The commonest groups have the low seven bits, so that the mask usually takes one byte.
const QUEUE: u32 = 1;
const ORDER: u32 = 1 << 1;
const CORRELATION: u32 = 1 << 2;
const SIGNAL: u32 = 1 << 3;
const MODE: u32 = 1 << 4;
const GRID_X: u32 = 1 << 5;
const GRID_YZ: u32 = 1 << 6;
const GROUP: u32 = 1 << 7;
const CALLER: u32 = 1 << 8;
const RANGE: u32 = 1 << 9;

/// The most numbers that a dispatch record has, its mask included.
const MAX_FIELDS: usize = 25;
/// How many kernels and how many queues the encoder remembers at a time.
const KERNELS: usize = 512;
const QUEUES: usize = 64;
/// Signals are aligned to 64 bytes, so a handle is rotated right by this many bits before it is
/// stored. That makes the difference between two handles a smaller number.
const SIGNAL_SHIFT: u32 = 6;

/// The fields that a kernel's next dispatch is predicted to share with its last one.
#[derive(Clone, Copy, Default)]
struct KernelPrediction {
    kernel: u32,
    flags: Flags,
    header: u16,
    setup: u16,
    workgroup: [u16; 3],
    grid: [u32; 3],
    lds: u32,
    scratch: u32,
    stack: u32,
}

/// The values from a queue's last dispatch, from which its next one is predicted.
#[derive(Clone, Copy, Default)]
struct QueuePrediction {
    queue: u32,
    thread: u32,
    stream: u32,
    sequence: u64,
    id: u64,
    id_step: u64,
    correlation: u64,
    correlation_step: u64,
    range: u64,
    /// The queue's last completion signal other than 0, rotated right by `SIGNAL_SHIFT` bits.
    signal: u64,
    submit_ns: u64,
    end_ns: u64,
}

/// What the encoder and the decoder both remember of the chunk's dispatches so far.
///
/// The tables are on the heap, because one of the program's threads may have too small a stack for
/// them.
pub struct State {
    kernels: Box<[KernelPrediction; KERNELS]>,
    queues: Box<[QueuePrediction; QUEUES]>,
    kernel: u32,
    queue: u32,
}

fn table<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
    let table = vec![T::default(); N].try_into();
    table.unwrap_or_else(|_| unreachable!("it has N entries"))
}

impl Default for State {
    fn default() -> Self {
        Self {
            kernels: table(),
            queues: table(),
            kernel: 0,
            queue: 0,
        }
    }
}

impl State {
    /// Reads the entries of these kernels, to bring them into the cache.
    #[inline]
    pub fn touch(&self, kernels: impl Iterator<Item = u32>) {
        let entries = kernels.map(|kernel| &self.kernels[kernel as usize % KERNELS]);
        std::hint::black_box(entries.fold(0, |all, it| all ^ it.kernel ^ it.stack ^ it.grid[0]));
    }

    /// Returns the predictions for a kernel and for a queue. If either is not in its table, its
    /// entry starts as a copy of the entry that the previous record used.
    #[inline(always)]
    fn select(&mut self, kernel: u32, queue: u32) -> (&mut KernelPrediction, &mut QueuePrediction) {
        let (by_kernel, by_queue) = (kernel as usize % KERNELS, queue as usize % QUEUES);
        if self.kernels[by_kernel].kernel != kernel {
            self.kernels[by_kernel] = KernelPrediction {
                kernel,
                ..self.kernels[self.kernel as usize % KERNELS]
            };
        }
        if self.queues[by_queue].queue != queue {
            self.queues[by_queue] = QueuePrediction {
                queue,
                ..self.queues[self.queue as usize % QUEUES]
            };
        }
        (self.kernel, self.queue) = (kernel, queue);
        (&mut self.kernels[by_kernel], &mut self.queues[by_queue])
    }
}

impl Record for Dispatch {
    type State = State;

    #[inline(always)]
    fn max_len(&self) -> usize {
        MAX_FIELDS * MAX_UINT
    }

    #[inline(always)]
    fn encode(&self, state: &mut State, out: &mut ByteWriter<'_>) {
        let same_queue = self.queue == state.queue;
        let (by_kernel, by_queue) = state.select(self.kernel, self.queue);
        let id_step = self.id.wrapping_sub(by_queue.id);
        let correlation_step = self.correlation.wrapping_sub(by_queue.correlation);
        let bit = |bit: u32, differs: bool| if differs { bit } else { 0 };
        let mask = bit(QUEUE, !same_queue)
            | bit(
                ORDER,
                self.sequence != by_queue.sequence.wrapping_add(1) || id_step != by_queue.id_step,
            )
            | bit(CORRELATION, correlation_step != by_queue.correlation_step)
            | bit(SIGNAL, self.signal != 0)
            | bit(
                MODE,
                (self.flags, self.header, self.setup)
                    != (by_kernel.flags, by_kernel.header, by_kernel.setup),
            )
            | bit(GRID_X, self.grid[0] != by_kernel.grid[0])
            | bit(
                GRID_YZ,
                (self.grid[1], self.grid[2]) != (by_kernel.grid[1], by_kernel.grid[2]),
            )
            | bit(
                GROUP,
                (self.workgroup, self.lds, self.scratch)
                    != (by_kernel.workgroup, by_kernel.lds, by_kernel.scratch),
            )
            | bit(
                CALLER,
                (self.thread, self.stream) != (by_queue.thread, by_queue.stream),
            )
            | bit(RANGE, self.range != by_queue.range);

        out.uint(mask);
        out.uint(self.kernel);
        if mask & QUEUE != 0 {
            out.uint(self.queue);
        }
        if mask & ORDER != 0 {
            out.delta(self.sequence, by_queue.sequence);
            out.delta(self.id, by_queue.id);
        }
        if mask & CORRELATION != 0 {
            out.delta(self.correlation, by_queue.correlation);
        }
        if mask & SIGNAL != 0 {
            let signal = self.signal.rotate_right(SIGNAL_SHIFT);
            out.delta(signal, by_queue.signal);
            by_queue.signal = signal;
        }
        if mask & MODE != 0 {
            out.uint(self.flags.bits());
            out.uint(self.header);
            out.uint(self.setup);
            (by_kernel.flags, by_kernel.header, by_kernel.setup) =
                (self.flags, self.header, self.setup);
        }
        if mask & GRID_X != 0 {
            out.uint(self.grid[0]);
        }
        if mask & GRID_YZ != 0 {
            out.uint(self.grid[1]);
            out.uint(self.grid[2]);
        }
        if mask & GROUP != 0 {
            self.workgroup.iter().for_each(|&size| out.uint(size));
            out.uint(self.lds);
            out.uint(self.scratch);
            (by_kernel.workgroup, by_kernel.lds, by_kernel.scratch) =
                (self.workgroup, self.lds, self.scratch);
        }
        if mask & CALLER != 0 {
            out.delta(self.thread.into(), by_queue.thread.into());
            out.uint(self.stream);
            (by_queue.thread, by_queue.stream) = (self.thread, self.stream);
        }
        if mask & RANGE != 0 {
            out.delta(self.range, by_queue.range);
            by_queue.range = self.range;
        }
        out.delta(self.submit_ns, by_queue.submit_ns);
        out.delta(self.start_ns, self.submit_ns.max(by_queue.end_ns));
        out.uint(self.end_ns.wrapping_sub(self.start_ns));
        // The stack has no bit in the mask. It is there if the record goes on.
        if self.stack != by_kernel.stack {
            out.delta(self.stack.into(), by_kernel.stack.into());
            by_kernel.stack = self.stack;
        }

        by_kernel.grid = self.grid;
        (by_queue.sequence, by_queue.id, by_queue.id_step) = (self.sequence, self.id, id_step);
        (by_queue.correlation, by_queue.correlation_step) = (self.correlation, correlation_step);
        (by_queue.submit_ns, by_queue.end_ns) = (self.submit_ns, self.end_ns);
    }
}

#[inline(always)]
pub fn decode(mut input: ByteReader<'_>, state: &mut State) -> Option<Dispatch> {
    let mask = input.u32();
    let kernel = input.u32();
    let queue = if mask & QUEUE != 0 {
        input.u32()
    } else {
        state.queue
    };
    let (by_kernel, by_queue) = state.select(kernel, queue);
    if mask & ORDER != 0 {
        by_queue.sequence = input.delta(by_queue.sequence);
        by_queue.id_step = input.delta(0);
    } else {
        by_queue.sequence = by_queue.sequence.wrapping_add(1);
    }
    by_queue.id = by_queue.id.wrapping_add(by_queue.id_step);
    if mask & CORRELATION != 0 {
        by_queue.correlation_step = input.delta(0);
    }
    by_queue.correlation = by_queue.correlation.wrapping_add(by_queue.correlation_step);
    let mut signal = 0;
    if mask & SIGNAL != 0 {
        by_queue.signal = input.delta(by_queue.signal);
        signal = by_queue.signal.rotate_left(SIGNAL_SHIFT);
    }
    if mask & MODE != 0 {
        (by_kernel.flags, by_kernel.header, by_kernel.setup) = (
            Flags::from_bits_retain(input.u32()),
            input.uint() as u16,
            input.uint() as u16,
        );
    }
    if mask & GRID_X != 0 {
        by_kernel.grid[0] = input.u32();
    }
    if mask & GRID_YZ != 0 {
        (by_kernel.grid[1], by_kernel.grid[2]) = (input.u32(), input.u32());
    }
    if mask & GROUP != 0 {
        by_kernel.workgroup = [
            input.uint() as u16,
            input.uint() as u16,
            input.uint() as u16,
        ];
        (by_kernel.lds, by_kernel.scratch) = (input.u32(), input.u32());
    }
    if mask & CALLER != 0 {
        (by_queue.thread, by_queue.stream) =
            (input.delta(by_queue.thread.into()) as u32, input.u32());
    }
    if mask & RANGE != 0 {
        by_queue.range = input.delta(by_queue.range);
    }
    by_queue.submit_ns = input.delta(by_queue.submit_ns);
    let start_ns = input.delta(by_queue.submit_ns.max(by_queue.end_ns));
    by_queue.end_ns = start_ns.wrapping_add(input.uint());
    if !input.is_empty() {
        by_kernel.stack = input.delta(by_kernel.stack.into()) as u32;
    }
    input.checked(Dispatch {
        id: by_queue.id,
        queue,
        sequence: by_queue.sequence,
        kernel,
        thread: by_queue.thread,
        stream: by_queue.stream,
        correlation: by_queue.correlation,
        range: by_queue.range,
        stack: by_kernel.stack,
        flags: by_kernel.flags,
        header: by_kernel.header,
        setup: by_kernel.setup,
        workgroup: by_kernel.workgroup,
        grid: by_kernel.grid,
        lds: by_kernel.lds,
        scratch: by_kernel.scratch,
        signal,
        submit_ns: by_queue.submit_ns,
        start_ns,
        end_ns: by_queue.end_ns,
    })
}
