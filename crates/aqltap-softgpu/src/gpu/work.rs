//! What a dispatch does and how long it takes.

use std::sync::atomic::Ordering;

use super::kernel::{Kernel, Model};
use super::signal;
use crate::clock::{Nanos, TICK};
use crate::memory::{BadAddress, View};
use crate::packet::Raw;

/// The modelled time that every kernel or copy takes, however little it does.
const OVERHEAD: Nanos = 2_000;
/// The most modelled time that the size of a kernel's grid, or of a copy, can add.
const LONGEST: Nanos = 100_000_000;
const BYTES_PER_NANOSECOND: u64 = 25;

/// The address of a 32-bit or a 64-bit word. Kernels reach words with sequentially consistent
/// atomics, which pair with whatever ordering the host program uses on them.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    Narrow(u64),
    Wide(u64),
}

#[derive(Clone, Copy, Debug)]
pub enum Test {
    AtLeast,
    Equal,
    AnyBit,
    NotAllBits,
}

/// What a kernel that polls memory is waiting for.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub word: Word,
    pub test: Test,
    pub value: u64,
    pub mask: u64,
}

impl Condition {
    fn at_least(address: u64, value: u32) -> Self {
        Self {
            word: Word::Narrow(address),
            test: Test::AtLeast,
            value: value.into(),
            mask: u64::MAX,
        }
    }

    pub fn holds(&self, view: View<'_>) -> Result<bool, BadAddress> {
        let (seen, width) = match self.word {
            Word::Narrow(address) => (
                view.word32(address)?.load(Ordering::SeqCst).into(),
                u32::MAX.into(),
            ),
            Word::Wide(address) => (view.word64(address)?.load(Ordering::SeqCst), u64::MAX),
        };
        let (value, mask) = (self.value & width, self.mask & width);
        Ok(match self.test {
            Test::AtLeast => seen & mask >= value,
            Test::Equal => seen & mask == value,
            Test::AnyBit => seen & mask & value != 0,
            Test::NotAllBits => (seen | value) & mask != mask,
        })
    }
}

/// The source or the destination of a copy in up to three dimensions: its start address, and the
/// bytes from one row to the next and from one slice to the next.
#[derive(Clone, Copy, Debug)]
pub struct Strided {
    pub start: u64,
    pub pitches: [u64; 2],
}

impl Strided {
    pub fn contiguous(start: u64) -> Self {
        Self {
            start,
            pitches: [0; 2],
        }
    }

    fn addresses(self, [_, rows, slices]: [u64; 3]) -> impl Iterator<Item = u64> {
        (0..slices).flat_map(move |slice| {
            let first = self.start.wrapping_add(slice.wrapping_mul(self.pitches[1]));
            (0..rows).map(move |row| first.wrapping_add(row.wrapping_mul(self.pitches[0])))
        })
    }
}

/// A change that a kernel or a copy engine makes to memory. An `extent` gives the bytes in a row,
/// the rows in a slice, and the number of slices.
#[derive(Debug)]
pub enum Effect {
    Add {
        address: u64,
        value: u32,
    },
    Store {
        word: Word,
        value: u64,
    },
    /// A store to a signal or a doorbell. The queue raises the signal's event afterwards.
    Signal {
        handle: u64,
        value: u64,
    },
    Copy {
        from: Strided,
        to: Strided,
        extent: [u64; 3],
    },
    Fill {
        to: Strided,
        extent: [u64; 3],
        pattern: Vec<u8>,
    },
}

impl Effect {
    pub fn apply(&self, view: View<'_>) -> Result<(), BadAddress> {
        match *self {
            Self::Add { address, value } => {
                _ = view.word32(address)?.fetch_add(value, Ordering::SeqCst)
            }
            Self::Store {
                word: Word::Narrow(address),
                value,
            } => view.word32(address)?.store(value as u32, Ordering::SeqCst),
            Self::Store {
                word: Word::Wide(address),
                value,
            } => view.word64(address)?.store(value, Ordering::SeqCst),
            Self::Signal { handle, value } => {
                signal::value_word(view, handle)?.store(value, Ordering::SeqCst)
            }
            Self::Copy { from, to, extent } => {
                for (from, to) in from.addresses(extent).zip(to.addresses(extent)) {
                    view.copy(from, to, extent[0])?;
                }
            }
            Self::Fill {
                to,
                extent,
                ref pattern,
            } => {
                for to in to.addresses(extent) {
                    view.fill(to, extent[0], pattern)?;
                }
            }
        }
        Ok(())
    }

    /// How many bytes a copy or a fill writes. It is 0 for any other effect.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Copy { extent, .. } | Self::Fill { extent, .. } => {
                extent.iter().copied().fold(1, u64::saturating_mul)
            }
            _ => 0,
        }
    }

    pub fn duration(&self) -> Nanos {
        OVERHEAD + (self.bytes() / BYTES_PER_NANOSECOND).min(LONGEST)
    }
}

/// What a kernel that has started still has to do: take some time, perhaps wait for a word in
/// memory, and perhaps change memory.
#[derive(Debug)]
pub struct Work {
    /// The least time that the kernel takes. It takes longer if it also waits for a word in memory.
    pub duration: Nanos,
    pub until: Option<Box<Condition>>,
    /// The kernel's change to memory. It is made only when the kernel ends, so that a program which
    /// reads the result too early sees the old value.
    pub effect: Option<Box<Effect>>,
    /// An address that the kernel touches as it starts, and that is not mapped to its GPU.
    pub faults_at: Option<u64>,
}

impl Work {
    pub fn lasting(duration: Nanos) -> Self {
        Self {
            duration,
            until: None,
            effect: None,
            faults_at: None,
        }
    }

    pub fn until(condition: Condition) -> Self {
        Self {
            until: Some(Box::new(condition)),
            ..Self::lasting(TICK)
        }
    }

    pub fn transfer(effect: Effect) -> Self {
        let duration = effect.duration();
        Self {
            effect: Some(Box::new(effect)),
            ..Self::lasting(duration)
        }
    }

    /// Works out what a kernel will do. `fixed` is the user's choice of duration for kernels whose
    /// arguments do not set one; without it, the duration follows from the grid's size.
    #[inline]
    pub fn start(
        view: View<'_>,
        kernel: &Kernel,
        packet: &Raw,
        fixed: Option<Nanos>,
        compute_units: u32,
    ) -> Result<Self, BadAddress> {
        let arguments = packet.arguments();
        if arguments != 0 {
            view.mapping(arguments)?;
        }
        let plain = Self::lasting(fixed.unwrap_or_else(|| {
            let items = packet
                .grid()
                .map(u64::from)
                .into_iter()
                .fold(kernel.weight, u64::saturating_mul);
            OVERHEAD + (items / u64::from(16 * compute_units.max(1))).min(LONGEST)
        }));
        let pointer_and_word = || Ok((view.read64(arguments)?, view.read32(arguments + 8)?));
        Ok(match kernel.model {
            Model::Opaque => plain,
            Model::SpinNs => Self::lasting(view.read64(arguments)?),
            Model::WaitWord | Model::MeetWord => {
                let (address, value) = pointer_and_word()?;
                if kernel.model == Model::MeetWord {
                    Effect::Add { address, value: 1 }.apply(view)?;
                }
                Self::until(Condition::at_least(address, value))
            }
            Model::AddWord => {
                let (address, value) = pointer_and_word()?;
                Self {
                    effect: Some(Box::new(Effect::Add { address, value })),
                    ..plain
                }
            }
            Model::PokeWord => {
                let (words, index) = (view.read64(arguments)?, view.read64(arguments + 8)?);
                let address = words.wrapping_add(index.wrapping_mul(4));
                let faults_at = match (Effect::Add { address, value: 1 }).apply(view) {
                    Err(BadAddress::Unmapped(address)) => Some(address),
                    other => other.map(|()| None)?,
                };
                Self { faults_at, ..plain }
            }
            Model::StoreOrder => {
                let place = view
                    .word32(view.read64(arguments)?)?
                    .fetch_add(1, Ordering::SeqCst);
                view.word32(view.read64(arguments + 8)?)?
                    .store(place, Ordering::SeqCst);
                plain
            }
            Model::StoreSignal => {
                let (handle, value) = (view.read64(arguments)?, view.read64(arguments + 8)?);
                Self {
                    effect: Some(Box::new(Effect::Signal { handle, value })),
                    ..plain
                }
            }
            Model::FillWords | Model::CopyWords => {
                let to = Strided::contiguous(view.read64(arguments)?);
                let extent = [4 * u64::from(packet.grid()[0]), 1, 1];
                let effect = if kernel.model == Model::FillWords {
                    let pattern = view.read32(arguments + 8)?.to_le_bytes().into();
                    Effect::Fill {
                        to,
                        extent,
                        pattern,
                    }
                } else {
                    let from = Strided::contiguous(view.read64(arguments + 8)?);
                    Effect::Copy { from, to, extent }
                };
                Self {
                    effect: Some(Box::new(effect)),
                    ..plain
                }
            }
            Model::Blit(blit) => blit.decode(view, arguments)?,
        })
    }
}
