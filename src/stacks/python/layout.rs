//! Where each version of CPython keeps what we read, in bytes from the start of each structure.
//!
//! Up to 3.12 the offsets are those of the version's headers. From 3.13 on, the interpreter lists
//! its own, for debuggers, at the start of `_PyRuntime`.

use super::lines::LineTable;

/// How a thread's frames are tied to the native calls of the function that runs bytecode.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Calls {
    /// Each call runs one frame.
    OneFrameEach,
    /// Each call has a record on the native stack. The thread's state points to the innermost, and each to the
    /// one before it at `previous`. A call runs frames up to one whose flag at `is_entry` is set,
    /// or only one frame if there is no such flag.
    Recorded {
        innermost: usize,
        previous: usize,
        is_entry: Option<usize>,
    },
    /// Each call puts a frame of its own on the native stack, below those that it runs. The byte at
    /// `owner` marks that frame.
    EntryFrames { owner: usize },
}

/// The least value of a frame's `owner` that marks it as the interpreter's own.
pub(super) const OWNED_BY_INTERPRETER: u8 = 3;

/// How a frame says which instruction it is running.
#[derive(Clone, Copy)]
pub(super) enum Instruction {
    /// An `int` at this offset, which counts in units of this many bytes.
    Index(usize, usize),
    /// A pointer at this offset, into the bytecode that starts at `bytecode` in the code object.
    Pointer { at: usize, bytecode: usize },
    /// As `Pointer`, but into one of the copies of the bytecode that a free-threaded build makes.
    /// The code object points to their list at `copies`, and the frame has an index at `which`.
    IntoCopy {
        at: usize,
        which: usize,
        copies: usize,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// In the thread's state: the pointer to the innermost frame. If there is a second offset, the
    /// first leads to a structure that has the pointer there.
    pub innermost: (usize, Option<usize>),
    pub calls: Calls,
    // In a frame:
    pub previous: usize,
    pub code: usize,
    pub instruction: Instruction,
    // In a code object:
    pub name: usize,
    pub file: usize,
    pub first_line: usize,
    pub lines: (usize, LineTable),
    /// In `bytes` and `str`: the length.
    pub length: usize,
    /// In `bytes`: the data.
    pub bytes: usize,
    /// In `str`: the word of flags, and the bit in it at which the size of a character starts. The
    /// three bits of that are followed by "the characters follow" and "they are ASCII".
    pub flags: (usize, u32),
    /// In `str`: where the characters follow if they are ASCII, and where if they are not.
    pub characters: (usize, usize),
}

const V3_9: Layout = Layout {
    innermost: (24, None),
    calls: Calls::OneFrameEach,
    previous: 24,
    code: 32,
    instruction: Instruction::Index(104, 1),
    name: 112,
    file: 104,
    first_line: 40,
    lines: (120, LineTable::Steps),
    length: 16,
    bytes: 32,
    flags: (32, 2),
    characters: (48, 72),
};

const V3_10: Layout = Layout {
    calls: Calls::Recorded {
        innermost: 48,
        previous: 8,
        is_entry: None,
    },
    instruction: Instruction::Index(96, 2),
    lines: (120, LineTable::Spans),
    ..V3_9
};

const V3_11: Layout = Layout {
    innermost: (56, Some(8)),
    calls: Calls::Recorded {
        innermost: 56,
        previous: 16,
        is_entry: Some(68),
    },
    previous: 48,
    code: 32,
    instruction: Instruction::Pointer {
        at: 56,
        bytecode: 184,
    },
    name: 120,
    file: 112,
    first_line: 72,
    lines: (136, LineTable::Locations),
    ..V3_9
};

const V3_12: Layout = Layout {
    innermost: (56, Some(0)),
    calls: Calls::EntryFrames { owner: 70 },
    previous: 8,
    code: 0,
    instruction: Instruction::Pointer {
        at: 56,
        bytecode: 192,
    },
    first_line: 68,
    characters: (40, 56),
    ..V3_11
};

impl Layout {
    /// The layout of Python 3.`minor`. `listed` gives the word with an index in `_Py_DebugOffsets`.
    pub(super) fn of(minor: u64, listed: impl Fn(usize) -> usize) -> Option<Self> {
        // The indices of `current_frame`, `previous`, `filename`, the `ob_size` of `bytes` and `state`.
        // The other words that we need follow one of those.
        let [thread, frame, code, bytes, text] = match minor {
            9 => return Some(V3_9),
            10 => return Some(V3_10),
            11 => return Some(V3_11),
            12 => return Some(V3_12),
            13 => [23, 29, 35, 65, 68],
            14 => [26, 32, 40, 75, 78],
            15 => [26, 40, 48, 87, 90],
            _ => return None,
        };
        if listed(0).to_le_bytes() != *b"xdebugpy" {
            return None;
        }
        // From 3.14 on, a free-threaded build has bytecode for each thread, and wider flags in `str`.
        let has_copies = listed(2) != 0 && minor >= 14;
        let at = listed(frame + 2);
        Some(Self {
            innermost: (listed(thread), None),
            calls: Calls::EntryFrames {
                owner: listed(frame + 4),
            },
            previous: listed(frame),
            code: listed(frame + 1),
            instruction: match has_copies {
                true => Instruction::IntoCopy {
                    at,
                    which: listed(frame + 6),
                    copies: listed(code + 9),
                },
                false => Instruction::Pointer {
                    at,
                    bytecode: listed(code + 8),
                },
            },
            name: listed(code + 1),
            file: listed(code),
            first_line: listed(code + 4),
            lines: (listed(code + 3), LineTable::Locations),
            length: listed(bytes),
            bytes: listed(bytes + 1),
            flags: (listed(text), if has_copies { 8 } else { 2 }),
            characters: (listed(text + 2), listed(text + 2) + 16),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_is_too_old_or_too_new_or_lists_no_offsets_has_no_layout() {
        let cookie = usize::from_le_bytes(*b"xdebugpy");
        assert!([8, 16].iter().all(|&v| Layout::of(v, |_| cookie).is_none()));
        assert!(Layout::of(13, |_| 0).is_none());
    }
}
