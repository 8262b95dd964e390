//! The interceptors that come with aqltap. They reach packets, code and memory through the public
//! API, and share only plumbing with the rest: variables, threads, warnings, and the roctx
//! range of a packet.

#[cfg(feature = "built-in")]
pub(crate) mod kernel_match;
#[cfg(feature = "built-in")]
pub(crate) mod limits;
#[cfg(feature = "built-in")]
mod patcher;
#[cfg(feature = "built-in")]
pub mod rules;
#[cfg(feature = "built-in")]
pub(crate) mod selection;
#[cfg(feature = "built-in")]
mod stock;
mod tracer;

pub use tracer::Tracer;
