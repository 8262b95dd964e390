//! A call stack, as a tool sees it.

use std::fmt;

use aqltap_trace::model::Owner;

use super::table::Table;
use crate::link::{self, Ask};

/// The call stack that launched a packet. Equal stacks are equal values.
///
/// It prints one line for each frame outside ROCm, innermost first. A frame of Python's prints as
/// `FUNCTION (FILE:LINE)`. A native one prints as `PATH+0xOFFSET`, which `addr2line -e PATH OFFSET`
/// turns into a line, because aqltap reads no symbols inside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallStack(u32);

impl CallStack {
    /// The stack that has this id, which is none for 0 or if stacks are not kept for tools.
    pub(crate) fn with_id(id: u32) -> Option<Self> {
        (id != 0 && super::are_kept()).then_some(Self(id))
    }

    pub(crate) fn id(self) -> u32 {
        self.0
    }
}

impl fmt::Display for CallStack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Ok((_, text)) = link::ask_for(Ask::StackText(self.0)) {
            return f.write_str(&String::from_utf8_lossy(&text));
        }
        let frames = super::alone(|| Some(Table::of_this_process()?.frames(self.0)));
        for frame in frames.iter().flatten() {
            match frame.owner {
                Owner::Rocm => {}
                _ if frame.binary.is_empty() => writeln!(f, "{frame}")?,
                _ => writeln!(f, "{}+{:#x}", frame.binary, frame.offset)?,
            }
        }
        Ok(())
    }
}
