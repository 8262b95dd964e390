//! Reads the MessagePack note in which the compiler describes each kernel of a code object.
//!
//! The note is read as a stream, with no tree built from it, so neither deep nesting nor a large
//! size costs memory.

#![forbid(unsafe_code)]

mod parameters;
mod reader;

pub use parameters::{Parameter, ParameterKind, parameters};
pub use reader::Reader;

/// The owner's name in the ELF note.
pub const NOTE_NAME: &[u8] = b"AMDGPU";
/// The type of the ELF note, `NT_AMDGPU_METADATA`.
pub const NOTE_TYPE: u32 = 32;
