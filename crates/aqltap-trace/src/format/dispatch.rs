//! Dispatch records: only what differs from the kernel's and the queue's last dispatch.

use super::bytes::{In, MAX_UINT, Out};
use super::record::Record;
use crate::model::{Dispatch, Flags};

// The bits of the mask, in the order of their fields. The first seven fit in one byte.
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

const SHAPES: usize = 512;
const QUEUES: usize = 64;
/// Signals lie 64 bytes apart.
const SIGNAL_SHIFT: u32 = 6;

/// What is expected of a kernel's next dispatch.
#[derive(Clone, Copy, Default)]
struct Shape {
    kernel: u32,
    flags: Flags,
    header: u16,
    setup: u16,
    workgroup: [u16; 3],
    grid: [u32; 3],
    lds: u32,
    scratch: u32,
}

/// What is expected of a queue's next dispatch.
#[derive(Clone, Copy, Default)]
struct Line {
    queue: u32,
    thread: u32,
    stream: u32,
    sequence: u64,
    id: u64,
    id_step: u64,
    correlation: u64,
    correlation_step: u64,
    range: u64,
    /// The last signal other than 0, rotated.
    signal: u64,
    submit_ns: u64,
    end_ns: u64,
}

/// What encoder and decoder both remember of the chunk so far.
///
/// The tables are on the heap, since a thread of the application's may have too small a stack.
pub struct State {
    shapes: Box<[Shape; SHAPES]>,
    lines: Box<[Line; QUEUES]>,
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
            shapes: table(),
            lines: table(),
            kernel: 0,
            queue: 0,
        }
    }
}

impl State {
    /// A kernel or queue that is not remembered starts from the previous record's.
    #[inline(always)]
    fn select(&mut self, kernel: u32, queue: u32) -> (&mut Shape, &mut Line) {
        let (shape, line) = (kernel as usize % SHAPES, queue as usize % QUEUES);
        if self.shapes[shape].kernel != kernel {
            self.shapes[shape] = Shape {
                kernel,
                ..self.shapes[self.kernel as usize % SHAPES]
            };
        }
        if self.lines[line].queue != queue {
            self.lines[line] = Line {
                queue,
                ..self.lines[self.queue as usize % QUEUES]
            };
        }
        (self.kernel, self.queue) = (kernel, queue);
        (&mut self.shapes[shape], &mut self.lines[line])
    }
}

impl Record for Dispatch {
    type State = State;

    #[inline(always)]
    fn max_len(&self) -> usize {
        24 * MAX_UINT
    }

    #[inline(always)]
    fn encode(&self, state: &mut State, out: &mut Out<'_>) {
        let same_queue = self.queue == state.queue;
        let (shape, line) = state.select(self.kernel, self.queue);
        let id_step = self.id.wrapping_sub(line.id);
        let correlation_step = self.correlation.wrapping_sub(line.correlation);
        let bit = |bit: u32, differs: bool| if differs { bit } else { 0 };
        let mask = bit(QUEUE, !same_queue)
            | bit(
                ORDER,
                self.sequence != line.sequence.wrapping_add(1) || id_step != line.id_step,
            )
            | bit(CORRELATION, correlation_step != line.correlation_step)
            | bit(SIGNAL, self.signal != 0)
            | bit(
                MODE,
                (self.flags, self.header, self.setup) != (shape.flags, shape.header, shape.setup),
            )
            | bit(GRID_X, self.grid[0] != shape.grid[0])
            | bit(
                GRID_YZ,
                (self.grid[1], self.grid[2]) != (shape.grid[1], shape.grid[2]),
            )
            | bit(
                GROUP,
                (self.workgroup, self.lds, self.scratch)
                    != (shape.workgroup, shape.lds, shape.scratch),
            )
            | bit(
                CALLER,
                (self.thread, self.stream) != (line.thread, line.stream),
            )
            | bit(RANGE, self.range != line.range);

        out.uint(mask);
        out.uint(self.kernel);
        if mask & QUEUE != 0 {
            out.uint(self.queue);
        }
        if mask & ORDER != 0 {
            out.delta(self.sequence, line.sequence);
            out.delta(self.id, line.id);
        }
        if mask & CORRELATION != 0 {
            out.delta(self.correlation, line.correlation);
        }
        if mask & SIGNAL != 0 {
            let signal = self.signal.rotate_right(SIGNAL_SHIFT);
            out.delta(signal, line.signal);
            line.signal = signal;
        }
        if mask & MODE != 0 {
            out.uint(self.flags.bits());
            out.uint(self.header);
            out.uint(self.setup);
            (shape.flags, shape.header, shape.setup) = (self.flags, self.header, self.setup);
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
            (shape.workgroup, shape.lds, shape.scratch) = (self.workgroup, self.lds, self.scratch);
        }
        if mask & CALLER != 0 {
            out.delta(self.thread.into(), line.thread.into());
            out.uint(self.stream);
            (line.thread, line.stream) = (self.thread, self.stream);
        }
        if mask & RANGE != 0 {
            out.delta(self.range, line.range);
            line.range = self.range;
        }
        out.delta(self.submit_ns, line.submit_ns);
        out.delta(self.start_ns, self.submit_ns.max(line.end_ns));
        out.uint(self.end_ns.wrapping_sub(self.start_ns));

        shape.grid = self.grid;
        (line.sequence, line.id, line.id_step) = (self.sequence, self.id, id_step);
        (line.correlation, line.correlation_step) = (self.correlation, correlation_step);
        (line.submit_ns, line.end_ns) = (self.submit_ns, self.end_ns);
    }
}

#[inline(always)]
pub fn decode(mut input: In<'_>, state: &mut State) -> Option<Dispatch> {
    let mask = input.u32();
    let kernel = input.u32();
    let queue = if mask & QUEUE != 0 {
        input.u32()
    } else {
        state.queue
    };
    let (shape, line) = state.select(kernel, queue);
    if mask & ORDER != 0 {
        line.sequence = input.delta(line.sequence);
        line.id_step = input.delta(0);
    } else {
        line.sequence = line.sequence.wrapping_add(1);
    }
    line.id = line.id.wrapping_add(line.id_step);
    if mask & CORRELATION != 0 {
        line.correlation_step = input.delta(0);
    }
    line.correlation = line.correlation.wrapping_add(line.correlation_step);
    let mut signal = 0;
    if mask & SIGNAL != 0 {
        line.signal = input.delta(line.signal);
        signal = line.signal.rotate_left(SIGNAL_SHIFT);
    }
    if mask & MODE != 0 {
        (shape.flags, shape.header, shape.setup) = (
            Flags::from_bits_retain(input.u32()),
            input.uint() as u16,
            input.uint() as u16,
        );
    }
    if mask & GRID_X != 0 {
        shape.grid[0] = input.u32();
    }
    if mask & GRID_YZ != 0 {
        (shape.grid[1], shape.grid[2]) = (input.u32(), input.u32());
    }
    if mask & GROUP != 0 {
        shape.workgroup = [
            input.uint() as u16,
            input.uint() as u16,
            input.uint() as u16,
        ];
        (shape.lds, shape.scratch) = (input.u32(), input.u32());
    }
    if mask & CALLER != 0 {
        (line.thread, line.stream) = (input.delta(line.thread.into()) as u32, input.u32());
    }
    if mask & RANGE != 0 {
        line.range = input.delta(line.range);
    }
    line.submit_ns = input.delta(line.submit_ns);
    let start_ns = input.delta(line.submit_ns.max(line.end_ns));
    line.end_ns = start_ns.wrapping_add(input.uint());
    input.checked(Dispatch {
        id: line.id,
        queue,
        sequence: line.sequence,
        kernel,
        thread: line.thread,
        stream: line.stream,
        correlation: line.correlation,
        range: line.range,
        flags: shape.flags,
        header: shape.header,
        setup: shape.setup,
        workgroup: shape.workgroup,
        grid: shape.grid,
        lds: shape.lds,
        scratch: shape.scratch,
        signal,
        submit_ns: line.submit_ns,
        start_ns,
        end_ns: line.end_ns,
    })
}
