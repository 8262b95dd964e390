//! The copy and fill kernels of ROCr and of HIP, and what their arguments mean in each release.

use super::Violation;
use super::elf::CodeObject;
use super::work::{Condition, Effect, Strided, Test, Word, Work};
use crate::memory::{BadAddress, PAGE, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blit {
    RuntimeCopyAligned,
    RuntimeCopyUnaligned,
    RuntimeFill,
    /// HIP 5's copy kernel. Its arguments are two pointers, an offset for each, a count and a
    /// remainder.
    CopyWithOffsets,
    /// The copy kernel of HIP 6 and later. Its arguments are two pointers and a length.
    Copy,
    CopyAligned,
    CopyRect,
    CopyRectAligned,
    /// HIP 5's fill kernel. It takes a pointer for each element size, of which only one is set.
    FillByPointers,
    /// The fill kernel of HIP 6 and later. It takes one pointer, the element size and the end
    /// address.
    Fill,
    Fill2D,
    StreamWrite,
    StreamWait,
}

/// The longest fill pattern that OpenCL allows.
const LONGEST_PATTERN: u64 = 128;

impl Blit {
    /// Recognises one of ROCr's own copy and fill kernels by its descriptor at `address`. These
    /// kernels have no symbols, and differ only in the numbers of registers that they ask for.
    pub fn of_runtime(view: View<'_>, address: u64) -> Option<(&'static str, Self)> {
        let start = [0, 8, 16].map(|offset| view.read64(address + offset));
        if !address.is_multiple_of(PAGE) || start != [Ok(0), Ok(0), Ok(256)] {
            return None;
        }
        let resources = view.read32(address + 48).ok()?;
        match (resources & 0x3f, resources >> 6 & 0xf) {
            (2, 3) => Some(("<copy aligned>", Self::RuntimeCopyAligned)),
            (2, 2) => Some(("<copy unaligned>", Self::RuntimeCopyUnaligned)),
            (1, 2) => Some(("<fill>", Self::RuntimeFill)),
            _ => None,
        }
    }

    /// Recognises HIP's or OpenCL's built-in kernel `__amd_rocclr_{name}`. Returns `None` for a
    /// kernel that moves none of the program's data.
    pub(super) fn of_hip_or_opencl(
        view: View<'_>,
        name: &str,
        object: &CodeObject,
    ) -> Result<Option<Self>, Violation> {
        // HIP 5 and HIP 6 give their built-in kernels the same names but different arguments. The
        // size of the fill kernel's arguments tells which release this is.
        let is_hip5 = || {
            let fill = object.find(view, "__amd_rocclr_fillBufferAligned.kd");
            match fill.and_then(|descriptor| view.read32(descriptor + 8).ok()) {
                Some(120 | 320) => Ok(true),
                Some(40 | 296) => Ok(false),
                size => Err(Violation::Protocol(format!(
                    "this release's __amd_rocclr_{name} is not modelled \
                     (its fill kernel has {size:?} bytes of arguments)"
                ))),
            }
        };
        Ok(Some(match name {
            "copyBuffer" if is_hip5()? => Self::CopyWithOffsets,
            "copyBuffer" => Self::Copy,
            "copyBufferAligned" => Self::CopyAligned,
            "copyBufferRect" => Self::CopyRect,
            "copyBufferRectAligned" => Self::CopyRectAligned,
            "fillBufferAligned" if is_hip5()? => Self::FillByPointers,
            "fillBufferAligned" => Self::Fill,
            "fillBufferAligned2D" => Self::Fill2D,
            "streamOpsWrite" => Self::StreamWrite,
            "streamOpsWait" => Self::StreamWait,
            "initHeap" | "gwsInit" => return Ok(None),
            _ => {
                return Err(Violation::Protocol(format!(
                    "__amd_rocclr_{name} is not modelled"
                )));
            }
        }))
    }

    /// Reads the kernel's arguments from the GPU address `arguments`, and returns the copy, fill,
    /// store or wait that they ask for.
    pub fn decode(self, view: View<'_>, arguments: u64) -> Result<Work, BadAddress> {
        let a = |index: u64| view.read64(arguments + 8 * index);
        let low = |index| Ok(a(index)? & 0xffff_ffff);
        let at = |base: u64, index: u64, size: u64| base.wrapping_add(index.wrapping_mul(size));
        let copy = |from, to, len| Effect::Copy {
            from: Strided::contiguous(from),
            to: Strided::contiguous(to),
            extent: [len, 1, 1],
        };
        let pattern = |address, len: u64| {
            let mut bytes = vec![0; len.clamp(1, LONGEST_PATTERN) as usize];
            view.read_into(address, &mut bytes).map(|()| bytes)
        };
        let fill = |to, len, pattern| Effect::Fill {
            to: Strided::contiguous(to),
            extent: [len, 1, 1],
            pattern,
        };
        // Some fill kernels take four pointers, for elements of 1, 2, 4 and 8 bytes. This finds the
        // widest that is set, and the size of its elements.
        let widest = || {
            let index = (1..4)
                .rev()
                .find(|&index| a(index).is_ok_and(|p| p != 0))
                .unwrap_or(0);
            Ok((a(index)?, 1 << index))
        };
        let stream_word = || {
            Ok(if a(0)? != 0 {
                Word::Narrow(a(0)?)
            } else {
                Word::Wide(a(1)?)
            })
        };
        let effect = match self {
            Self::RuntimeCopyAligned => copy(a(0)?, a(1)?, a(8)?.wrapping_sub(a(0)?)),
            Self::RuntimeCopyUnaligned => copy(a(0)?, a(1)?, a(4)?.wrapping_sub(a(0)?)),
            Self::RuntimeFill => fill(
                a(0)?,
                a(2)?.wrapping_sub(a(0)?),
                pattern(arguments + 24, 4)?,
            ),
            Self::CopyWithOffsets => {
                let len = match low(5)? {
                    8 => a(4)?,
                    remainder => at(remainder, a(4)?.saturating_sub(1), 4),
                };
                copy(at(a(0)?, a(2)?, 1), at(a(1)?, a(3)?, 1), len)
            }
            Self::Copy => copy(a(0)?, a(1)?, a(2)?),
            Self::CopyAligned => {
                let size = if low(5)? == 16 { 16 } else { 4 };
                copy(
                    at(a(0)?, a(2)?, size),
                    at(a(1)?, a(3)?, size),
                    at(0, a(4)?, size),
                )
            }
            Self::CopyRect | Self::CopyRectAligned => {
                // A rectangular copy's two pointers are followed by three vectors of four words,
                // aligned to 32 bytes: the source's layout, the destination's layout and the size.
                let size = match self {
                    Self::CopyRect => 1,
                    _ if a(15)? == 16 => 16,
                    _ => 4,
                };
                let rows = |pointer, vector| {
                    let pitches = [at(0, a(vector)?, size), at(0, a(vector + 1)?, size)];
                    Ok(Strided {
                        start: at(a(pointer)?, a(vector + 2)?, size),
                        pitches,
                    })
                };
                Effect::Copy {
                    from: rows(0, 4)?,
                    to: rows(1, 8)?,
                    extent: [at(0, a(12)?, size), a(13)?, a(14)?],
                }
            }
            Self::FillByPointers => {
                let (base, size) = widest()?;
                let len = low(5)? * size;
                fill(
                    at(base, a(6)?, size),
                    at(0, a(7)?, len),
                    pattern(a(4)?, len)?,
                )
            }
            Self::Fill => {
                let len = low(2)? * (a(2)? >> 32);
                fill(a(0)?, a(3)?.wrapping_sub(a(0)?), pattern(a(1)?, len)?)
            }
            Self::Fill2D => {
                let (base, size) = widest()?;
                Effect::Fill {
                    to: Strided {
                        start: at(base, a(6)?, size),
                        pitches: [at(0, a(9)?, size), 0],
                    },
                    extent: [at(0, a(7)?, size), a(8)?, 1],
                    pattern: pattern(a(4)?, low(5)? * size)?,
                }
            }
            Self::StreamWrite => Effect::Store {
                word: stream_word()?,
                value: a(2)?,
            },
            Self::StreamWait => {
                let test = [Test::AtLeast, Test::Equal, Test::AnyBit, Test::NotAllBits]
                    [a(3)? as usize & 3];
                return Ok(Work::until(Condition {
                    word: stream_word()?,
                    test,
                    value: a(2)?,
                    mask: a(4)?,
                }));
            }
        };
        Ok(Work::transfer(effect))
    }
}
