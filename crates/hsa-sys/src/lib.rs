//! Types and API tables of the ROCm HSA runtime.
//!
//! No function is declared and nothing is linked: a tool calls through the tables that the runtime
//! hands it. The tables here are those of ROCm 6.3.3; [`layout`] finds their entries in the tables
//! of any other release.

#![no_std]

#[rustfmt::skip]
#[allow(missing_docs, non_camel_case_types, non_snake_case, non_upper_case_globals)]
#[allow(unsafe_op_in_unsafe_fn, clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings;
pub mod layout;
pub mod newer;

pub use bindings::*;
