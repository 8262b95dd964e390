//! A copy engine (SDMA): a ring of commands of varying length, run one after another.
//!
//! A copy engine's indices and doorbell count bytes, not packets. The runtime builds signal
//! handling out of poll, atomic, fence and trap commands, so the engine itself knows nothing of
//! signals.

use std::sync::atomic::{AtomicU64, Ordering};

use super::machine::{QueueRequest, Shared};
use super::work::{Effect, Strided, Word};
use super::{Violation, bad};
use crate::clock::{Counter, Nanos, next_tick};
use crate::config::Config;
use crate::memory::View;

/// The length of the longest SDMA command that is modelled, in 32-bit words.
const LONGEST: usize = 13;
/// The most commands that one copy engine runs before the packet processor moves on to the next
/// queue.
const MOST_PER_ROUND: usize = 256;

// The opcodes of SDMA commands, which are the low byte of a command's first word.
const NOP: u8 = 0;
const COPY: u8 = 1;
const FENCE: u8 = 5;
const TRAP: u8 = 6;
const POLL: u8 = 8;
const ATOMIC: u8 = 10;
const FILL: u8 = 11;
const TIMESTAMP: u8 = 13;
const CACHE_CONTROL: u8 = 17;

// The values by which an SDMA command selects a variant of its operation.
const COPY_LINEAR: u8 = 0;
const COPY_RECTANGLE: u8 = 4;
const TIMESTAMP_GLOBAL: u8 = 2;
const POLL_UNTIL_EQUAL: u64 = 3;
const ATOMIC_ADD_64: u64 = 47;

enum Command {
    Nothing,
    Transfer(Effect),
    Fence(Effect),
    Trap { event: u32 },
    Poll { address: u64, value: u32, mask: u32 },
    Add { address: u64, value: u64 },
    Timestamp { address: u64 },
}

impl Command {
    /// Decodes the SDMA command at the start of the words `w`, and returns it with its length in
    /// words.
    fn decode(w: &[u32; LONGEST]) -> Option<(Self, u32)> {
        let wide = |at: usize| u64::from(w[at]) | u64::from(w[at + 1]) << 32;
        let bits =
            |at: usize, shift: u32, count: u32| u64::from(w[at] >> shift & ((1 << count) - 1));
        let address = wide(1);
        Some(match (w[0] as u8, (w[0] >> 8) as u8) {
            (NOP, _) => (Self::Nothing, 1 + bits(0, 16, 14) as u32),
            (COPY, COPY_LINEAR) => {
                let (from, to) = (Strided::contiguous(wide(3)), Strided::contiguous(wide(5)));
                (
                    Self::Transfer(Effect::Copy {
                        from,
                        to,
                        extent: [bits(1, 0, 30) + 1, 1, 1],
                    }),
                    7,
                )
            }
            (COPY, COPY_RECTANGLE) => {
                let element = 1 << bits(0, 29, 3);
                let rows = |at: usize| Strided {
                    start: wide(at).wrapping_add(bits(at + 2, 0, 14) * element),
                    pitches: [bits(at + 3, 13, 19), bits(at + 4, 0, 28)]
                        .map(|pitch| (pitch + 1) * element),
                };
                let extent = [
                    (bits(11, 0, 14) + 1) * element,
                    bits(11, 16, 14) + 1,
                    bits(12, 0, 11) + 1,
                ];
                (
                    Self::Transfer(Effect::Copy {
                        from: rows(1),
                        to: rows(6),
                        extent,
                    }),
                    13,
                )
            }
            (FENCE, _) => (
                Self::Fence(Effect::Store {
                    word: Word::Narrow(address),
                    value: w[3].into(),
                }),
                4,
            ),
            (TRAP, _) => (
                Self::Trap {
                    event: bits(1, 0, 28) as u32,
                },
                2,
            ),
            // The runtime polls a register, as opposed to memory, only to flush a cache, and the
            // software GPU has no cache to flush.
            (POLL, _) if w[0] >> 31 == 0 => (Self::Nothing, 6),
            (POLL, _) if bits(0, 28, 3) == POLL_UNTIL_EQUAL => (
                Self::Poll {
                    address,
                    value: w[3],
                    mask: w[4],
                },
                6,
            ),
            (ATOMIC, _) if bits(0, 25, 7) == ATOMIC_ADD_64 => (
                Self::Add {
                    address,
                    value: wide(3),
                },
                8,
            ),
            (FILL, _) => {
                let (extent, pattern) =
                    ([(bits(4, 2, 28) + 1) * 4, 1, 1], w[3].to_le_bytes().into());
                (
                    Self::Transfer(Effect::Fill {
                        to: Strided::contiguous(address),
                        extent,
                        pattern,
                    }),
                    5,
                )
            }
            (TIMESTAMP, TIMESTAMP_GLOBAL) => (Self::Timestamp { address }, 3),
            (CACHE_CONTROL, _) => (Self::Nothing, 5),
            _ => return None,
        })
    }
}

pub struct Engine {
    pub id: u32,
    pub gpu: u32,
    pub doorbell: &'static AtomicU64,
    pub halted: bool,
    ring: u64,
    ring_bytes: u64,
    read_index: u64,
    read: u64,
    rung: u64,
    /// The modelled time at which the copy engine can start its next command.
    time: Nanos,
    counter: Counter,
}

impl Engine {
    pub fn new(
        id: u32,
        request: &QueueRequest,
        doorbell: &'static AtomicU64,
        config: &Config,
    ) -> Self {
        // Relaxed: no producer knows of this doorbell until the ioctl that creates the queue has
        // returned.
        doorbell.store(0, Ordering::Relaxed);
        Self {
            id,
            gpu: request.gpu,
            doorbell,
            halted: false,
            ring: request.ring,
            ring_bytes: request.ring_bytes.max(4).into(),
            read_index: request.read_index,
            read: 0,
            rung: 0,
            time: 0,
            counter: config.counter(request.gpu),
        }
    }

    pub(super) fn serve(&mut self, view: View<'_>, shared: &mut Shared) -> Result<(), Violation> {
        for _ in 0..MOST_PER_ROUND {
            if self.read >= self.rung {
                // Acquire: pairs with the runtime's release of the doorbell, so that the commands
                // that it wrote before ringing are visible.
                self.rung = self.doorbell.load(Ordering::Acquire);
                if self.read >= self.rung {
                    break;
                }
                self.catch_up(shared);
                shared.round.expects_host = true;
            }
            let mut words = [0; LONGEST];
            for (word, offset) in words.iter_mut().zip((self.read..self.rung).step_by(4)) {
                *word = view
                    .read32(self.ring + offset % self.ring_bytes)
                    .map_err(bad("ring"))?;
            }
            let (command, len) = Command::decode(&words).ok_or_else(|| {
                Violation::Protocol(format!("the command {:#x} is not modelled", words[0]))
            })?;
            if !self.run(view, shared, command)? {
                break;
            }
            self.read += 4 * u64::from(len);
            // Release: pairs with the runtime's load of the read index, after which it may
            // overwrite the commands that have been run.
            view.word64(self.read_index)
                .map_err(bad("read index"))?
                .store(self.read, Ordering::Release);
            shared.round.progressed = true;
        }
        Ok(())
    }

    fn catch_up(&mut self, shared: &mut Shared) {
        self.time = self.time.max(next_tick(shared.read_clock()));
    }

    /// Runs one SDMA command. Returns false if the command has to wait, for its modelled end or for
    /// a word in memory, and must be tried again.
    fn run(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        command: Command,
    ) -> Result<bool, Violation> {
        let bad = bad("address");
        match command {
            Command::Nothing => {}
            Command::Transfer(effect) => {
                let (start, end) = (self.time, next_tick(self.time + effect.duration()));
                if !shared.is_due(end) {
                    return Ok(false);
                }
                effect.apply(view).map_err(bad)?;
                shared.log.note(format_args!(
                    "transfer\t{}\t{}\t{start}\t{end}",
                    self.gpu,
                    effect.bytes()
                ));
                self.time = end;
            }
            Command::Fence(effect) => effect.apply(view).map_err(bad)?,
            // Raising the event fails if it was destroyed together with its signal. That is
            // ignored, since then nobody waits for it.
            Command::Trap { event } => _ = shared.events.raise(event),
            Command::Poll {
                address,
                value,
                mask,
            } => {
                // Acquire: pairs with the release by the host or the queue that set the polled
                // signal, so that the data to be copied is visible.
                if view.word32(address).map_err(bad)?.load(Ordering::Acquire) & mask != value {
                    return Ok(false);
                }
                self.catch_up(shared);
            }
            // This addition completes a signal. Its release pairs with the acquire of the thread
            // that waits for the signal, which then sees the copied data and the timestamps. Its
            // acquire pairs with earlier changes to the signal.
            Command::Add { address, value } => {
                _ = view
                    .word64(address)
                    .map_err(bad)?
                    .fetch_add(value, Ordering::AcqRel)
            }
            Command::Timestamp { address } => {
                // Relaxed: the runtime follows a timestamp command with an atomic or fence command
                // that completes the signal, and that publishes the timestamp.
                view.word64(address)
                    .map_err(bad)?
                    .store(self.counter.at(self.time), Ordering::Relaxed);
            }
        }
        Ok(true)
    }
}
