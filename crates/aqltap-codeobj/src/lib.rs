//! Reads AMDGPU code objects and inserts instructions into their kernels.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let rules = "--wait-after-memory --kernel gemm --sites 0..40".parse()?;
//! let input = std::fs::read("kernels.co")?;
//! let patched = aqltap_codeobj::patch(&input, &rules)?;
//! for site in &patched.sites {
//!     println!("{} at {:#x}", site.function, site.address);
//! }
//! std::fs::write("patched.co", &patched.bytes)?;
//! # Ok(()) }
//! ```
//!
//! No byte of the input changes its address: new code goes into an appended segment. Rules add only
//! waits, nops and traps, so registers, arguments and metadata stay as they were.
//!
//! The `files` feature adds offload bundles, host libraries and kernel metadata.

#![forbid(unsafe_code)]

mod code_object;
mod elf;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod isa;
mod patch;
mod rules;
mod target;

pub use code_object::{CodeObject, Function, file_name};
pub use error::{Error, Result};
pub use isa::{Class, Instruction};
pub use patch::{Moved, Patched, Route, Site, patch};
pub use rules::Rules;
pub use target::Target;
