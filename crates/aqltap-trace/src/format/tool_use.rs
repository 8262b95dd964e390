//! The bytes of how a tool ran a kernel, which its definition and its totals both hold.

use super::bytes::{ByteReader, ByteWriter, MAX_UINT, cut};
use crate::model::ToolUse;

/// The name of a kernel that a tool has replaced is cut at this many bytes.
const MAX_REPLACED_NAME: usize = 4096;

pub fn room_for_use(tool_use: &Option<ToolUse>) -> usize {
    match tool_use {
        Some(ToolUse::InPlaceOf(name)) => 2 * MAX_UINT + name.len().min(MAX_REPLACED_NAME),
        other => usize::from(other.is_some()) * MAX_UINT,
    }
}

pub fn encode_use(tool_use: &Option<ToolUse>, out: &mut ByteWriter<'_>) {
    match tool_use {
        None => out.uint(0u8),
        Some(ToolUse::Injected) => out.uint(1u8),
        Some(ToolUse::Changed) => out.uint(2u8),
        Some(ToolUse::InPlaceOf(name)) => {
            out.uint(3u8);
            out.string(cut(name, MAX_REPLACED_NAME));
        }
    }
}

pub fn decode_use(input: &mut ByteReader<'_>) -> Option<ToolUse> {
    match input.uint() {
        1 => Some(ToolUse::Injected),
        2 => Some(ToolUse::Changed),
        3 => Some(ToolUse::InPlaceOf(input.string().to_vec())),
        _ => None,
    }
}
