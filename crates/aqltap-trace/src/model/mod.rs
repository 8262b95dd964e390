//! What a trace holds, as plain data. Times are nanoseconds of `CLOCK_BOOTTIME` unless they say
//! otherwise.
//!
//! Later releases add fields and variants, so other crates build these types with [`make!`](crate::make).

mod clock;
mod definitions;
mod faults;
mod flags;
mod memory;
mod records;
mod stacks;
mod summary;

pub use clock::ClockOffset;
pub use definitions::{
    Agent, Api, CodeLoad, Definitions, Domain, Hip, Kernel, Named, Note, Process, Queue, ToolUse,
};
pub use faults::{Argument, Arguments, Fault, FaultKind, Pointee};
pub use flags::Flags;
pub use memory::{
    Amount, Buffer, BufferKind, Holder, InventoryLine, MemoryAction, MemoryEvent, MemoryTotals,
};
pub use records::{
    Annotation, Barrier, BarrierKind, Call, Direction, Dispatch, Mark, MemoryCopy, Packet, Range,
};
pub(crate) use stacks::Symbol;
pub use stacks::{Binary, Caller, Frame, Owner, Place, Source, Stack, Stacks};
pub use summary::{Counter, Damage, DamageKind, Ending, InFlight, Ledger, Losses, Summary};

/// Builds one of the [`model`](crate::model)'s structs from some of its fields. The others keep their
/// defaults, or their values in the expression after `..`.
///
/// ```
/// use aqltap_trace::{make, model::Queue};
///
/// let first = make!(Queue { id: 1, size: 64 });
/// let second = make!(Queue { id: 2, ..first });
/// assert_eq!((second.id, second.size, second.cooperative), (2, 64, false));
/// ```
#[macro_export]
macro_rules! make {
    ($type:path { $($field:ident $(: $value:expr)?,)* ..$rest:expr }) => {{
        let mut made: $type = $rest;
        $(made.$field = $crate::make!(@value $field $($value)?);)*
        made
    }};
    ($type:path { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        $crate::make!($type { $($field $(: $value)?,)* ..<$type>::default() })
    };
    (@value $field:ident) => { $field };
    (@value $field:ident $value:expr) => { $value };
}
