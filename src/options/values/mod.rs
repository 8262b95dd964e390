//! The values of the stock tool's variables, as people type them.

mod limits;
mod pattern;
mod periods;
mod rules;

pub use limits::{CuMask, GroupName, Percent, Ranges, Size};
pub(crate) use pattern::KernelNames;
pub use pattern::Pattern;
pub use periods::{Periods, Unit};
pub use rules::{Action, MOST_RULES, Rule};
