//! The values of the stock tool's variables, as people type them.

mod limits;
mod numbers;
mod pattern;
mod periods;
mod rules;

pub use limits::{CuMask, GroupName, Percent, Ranges, Size};
pub use numbers::Numbers;
pub(crate) use pattern::KernelNames;
pub use pattern::Pattern;
pub use periods::{Periods, Unit};
pub use rules::{Action, MOST_RULES, Rule};
