//! Seeing each call of an API function, through wrappers that are generated from the headers.

mod call;
mod correlation;
mod entries;
mod mapped;
pub(crate) mod peek;
pub(crate) mod streams;
pub(crate) mod wrappers;

pub use call::{Call, Phase, Selection, on_call};
