//! What a trace holds, as plain data. Times are nanoseconds of `CLOCK_BOOTTIME` unless they say
//! otherwise.

mod definitions;
mod records;
mod summary;

pub use definitions::{Agent, Api, Definitions, Domain, Kernel, Process, Queue};
pub use records::{
    Barrier, BarrierKind, Call, Direction, Dispatch, Mark, MemoryCopy, Packet, Range,
};
pub use summary::{Counter, Damage, DamageKind, Ending, InFlight, Ledger, Losses, Summary};
