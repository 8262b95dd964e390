//! Says where an address lies in or beside a buffer, and where that buffer came from.

use aqltap_trace::model::{Definitions, Pointee};
use aqltap_trace::names::decode;
use serde::Serialize;

use super::NAME;
use crate::text::{bytes, ns, shorten};

/// The buffer that an address lies in or beside.
#[derive(Debug, Serialize)]
pub struct Buffer {
    /// Its first byte, in hexadecimal.
    pub address: String,
    /// Its size.
    pub bytes: u64,
    /// What sort of memory it is.
    pub kind: &'static str,
    /// From its first byte to the address. Beside the buffer, this is negative or at least its size.
    pub offset: i64,
    /// The innermost range in which it was allocated.
    pub range: Option<String>,
    /// Who allocated it, under `--stacks`.
    pub caller: Option<String>,
    /// How long before it had been freed, if it had.
    pub freed_ns: Option<u64>,
    /// Who freed it, under `--stacks`.
    pub freed_by: Option<String>,
    /// All this as a phrase, such as `4 KiB past the end of 256 MiB of device memory at …`.
    pub text: String,
}

/// `at_ns` is when the address was looked up.
pub fn describe(definitions: &Definitions, pointee: &Pointee, at_ns: u64) -> Buffer {
    let (address, buffer) = (pointee.address, &pointee.buffer);
    let caller_of = |stack| Some(definitions.stacks.caller(stack)?.to_string());
    let (caller, freed_by) = (caller_of(buffer.stack), caller_of(buffer.freed_stack));
    let range = (!pointee.range.is_empty()).then(|| decode(&pointee.range).into_owned());
    let freed_ns = (buffer.freed_ns != 0).then(|| at_ns.saturating_sub(buffer.freed_ns));
    let owner = buffer
        .agent
        .and_then(|node| definitions.agents.get(&node)?.gpu_index);

    let mut text = match address {
        _ if address == buffer.address => "at the start of".into(),
        _ if address == buffer.end() => "just past the end of".into(),
        _ if address < buffer.address => format!("{} before", bytes(buffer.address - address)),
        _ if address < buffer.end() => format!("{} into", bytes(address - buffer.address)),
        _ => format!("{} past the end of", bytes(address - buffer.end())),
    };
    let (size, kind) = (bytes(buffer.bytes), buffer.kind.name());
    text += &format!(" {size} of {kind} at {:#x}", buffer.address);
    text.extend(owner.map(|index| format!(" on GPU {index}")));
    let phrase = |word: &str, name: &Option<String>| {
        let name = name.as_ref();
        name.map_or_else(String::new, |name| {
            format!(" {word} {}", shorten(name, NAME))
        })
    };
    if caller.is_some() || range.is_some() {
        text += &format!(
            ", allocated{}{}",
            phrase("at", &caller),
            phrase("inside", &range)
        );
    }
    if let Some(ago) = freed_ns {
        text += &format!(", freed {} earlier{}", ns(ago), phrase("at", &freed_by));
    }
    Buffer {
        address: format!("{:#x}", buffer.address),
        bytes: buffer.bytes,
        kind,
        offset: address.wrapping_sub(buffer.address) as i64,
        range,
        caller,
        freed_ns,
        freed_by,
        text,
    }
}
