//! A copy engine (SDMA): a ring of commands of varying length, run one after another.
//!
//! Its indices and its doorbell count bytes. The runtime builds signal handling out of polls,
//! atomics, fences and traps, so the engine itself knows nothing of signals.

use std::sync::atomic::{AtomicU64, Ordering};

use super::machine::{QueueRequest, Shared};
use super::work::{Effect, Rows, Word};
use super::{Violation, bad};
use crate::clock::{Counter, Nanos, next_tick};
use crate::config::Config;
use crate::memory::View;

/// The longest command, in 32-bit words.
const LONGEST: usize = 13;
/// The most commands to run before the next queue gets its turn.
const TURN: usize = 256;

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
    /// The command that begins `w`, and its length in words.
    fn decode(w: &[u32; LONGEST]) -> Option<(Self, u32)> {
        let wide = |at: usize| u64::from(w[at]) | u64::from(w[at + 1]) << 32;
        let bits =
            |at: usize, shift: u32, count: u32| u64::from(w[at] >> shift & ((1 << count) - 1));
        let address = wide(1);
        Some(match (w[0] as u8, (w[0] >> 8) as u8) {
            (0, _) => (Self::Nothing, 1 + bits(0, 16, 14) as u32),
            (1, 0) => {
                let (from, to) = (Rows::one(wide(3)), Rows::one(wide(5)));
                (
                    Self::Transfer(Effect::Copy {
                        from,
                        to,
                        extent: [bits(1, 0, 30) + 1, 1, 1],
                    }),
                    7,
                )
            }
            (1, 4) => {
                let element = 1 << bits(0, 29, 3);
                let rows = |at: usize| Rows {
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
            (5, _) => (
                Self::Fence(Effect::Store {
                    word: Word::Narrow(address),
                    value: w[3].into(),
                }),
                4,
            ),
            (6, _) => (
                Self::Trap {
                    event: bits(1, 0, 28) as u32,
                },
                2,
            ),
            // A poll of a register flushes a cache.
            (8, _) if w[0] >> 31 == 0 => (Self::Nothing, 6),
            (8, _) if bits(0, 28, 3) == 3 => (
                Self::Poll {
                    address,
                    value: w[3],
                    mask: w[4],
                },
                6,
            ),
            (10, _) if bits(0, 25, 7) == 47 => (
                Self::Add {
                    address,
                    value: wide(3),
                },
                8,
            ),
            (11, _) => {
                let (extent, pattern) =
                    ([(bits(4, 2, 28) + 1) * 4, 1, 1], w[3].to_le_bytes().into());
                (
                    Self::Transfer(Effect::Fill {
                        to: Rows::one(address),
                        extent,
                        pattern,
                    }),
                    5,
                )
            }
            (13, 2) => (Self::Timestamp { address }, 3),
            (17, _) => (Self::Nothing, 5),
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
    /// Where the engine is on its modelled timeline.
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
        // Relaxed: no producer knows of this doorbell until the ioctl returns.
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
        for _ in 0..TURN {
            if self.read >= self.rung {
                // Acquire: pairs with the runtime's release of the doorbell, after its commands.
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
            // Release: pairs with the runtime's load, before it reuses that part of the ring.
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

    /// Gives whether the command is done.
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
                if !shared.has_come(end) {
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
            // The event may have gone with its signal, and then nobody waits on it.
            Command::Trap { event } => _ = shared.events.raise(event),
            Command::Poll {
                address,
                value,
                mask,
            } => {
                // Acquire: pairs with the release of whoever set the signal.
                if view.word32(address).map_err(bad)?.load(Ordering::Acquire) & mask != value {
                    return Ok(false);
                }
                self.catch_up(shared);
            }
            // Release: pairs with the waiter's acquire, for the data and the stamps.
            Command::Add { address, value } => {
                _ = view
                    .word64(address)
                    .map_err(bad)?
                    .fetch_add(value, Ordering::AcqRel)
            }
            Command::Timestamp { address } => {
                // Relaxed: the atomic or fence that follows publishes it.
                view.word64(address)
                    .map_err(bad)?
                    .store(self.counter.at(self.time), Ordering::Relaxed);
            }
        }
        Ok(true)
    }
}
