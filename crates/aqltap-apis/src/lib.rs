//! The HSA, HIP and roctx functions that aqltap traces, generated from ROCm's headers.
//!
//! Each has a [`Function`] that describes it, and a record of its arguments in [`args`]. Tool
//! authors reach them through `aqltap::api`.

pub mod coverage;
mod expand;
mod function;
mod kind;
pub mod snapshot;
#[doc(hidden)]
pub mod wrap;

pub use expand::{args, types};
pub use function::{Arguments, Domain, Function, Table};
