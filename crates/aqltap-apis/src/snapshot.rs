//! A call's arguments as bytes, taken in the process and printed anywhere.
//!
//! A snapshot holds each argument in turn, and then the result. Numbers and pointers are little
//! endian, with no padding. A pointer to a string or to an output comes with a tag byte that says
//! whether its target could be read, and then with the target's bytes.

use std::fmt::{self, Write};

use crate::Function;
use crate::kind::{self, Kind, Members};

/// The most bytes of a string argument that are kept.
const MAX_TEXT: usize = 256;

/// The tag for a pointer whose target is not in the snapshot: the pointer was null or unreadable,
/// or the call has not written there.
const UNREAD: u8 = 0;
/// The tag for a pointer whose whole target follows in the snapshot.
const WHOLE: u8 = 1;
/// The tag for a string of which only the start is in the snapshot, because it went on past
/// [`MAX_TEXT`] or into unreadable memory.
const CUT: u8 = 2;

/// Copies from an address that may be invalid, and returns how many bytes it could. It may stop
/// after a zero byte if `text` is set.
pub type Peek = fn(address: u64, into: &mut [u8], text: bool) -> usize;

struct Encoder<'a> {
    bytes: &'a mut Vec<u8>,
    peek: Peek,
    outputs: bool,
}

/// Appends a snapshot of a call to `bytes`. Outputs are read only once the call has succeeded.
///
/// # Safety
/// `arguments` points to `function`'s record, and `result`, if any, to what it returned.
pub unsafe fn take(
    function: &Function,
    arguments: *const u8,
    result: Option<*const u8>,
    peek: Peek,
    bytes: &mut Vec<u8>,
) {
    // SAFETY: the caller promises that `arguments` points to the record that the function's
    // parameters describe, and `result` to a value of the function's result type.
    unsafe {
        let is_status = matches!(function.result, Kind::Enum(_));
        let outputs = result.is_some_and(|result| !is_status || function.result_bits(result) == 0);
        let mut encoder = Encoder {
            bytes,
            peek,
            outputs,
        };
        encoder.members(function.parameters, arguments);
        if let Some(result) = result {
            encoder.value(function.result, result);
        }
    }
}

impl Encoder<'_> {
    /// # Safety
    /// `base` must point to a struct, or a record of arguments, that `members` describes.
    unsafe fn members(&mut self, members: Members, base: *const u8) {
        for member in members.list {
            // SAFETY: the caller promises that `base` points to a struct with these members, so
            // each member's offset leads to a value of its kind, or for an output to a pointer.
            unsafe {
                let at = base.add(member.offset.into());
                if member.is_output {
                    self.output(member.kind, at);
                } else {
                    self.value(member.kind, at);
                }
            }
        }
    }

    /// # Safety
    /// `at` must point to a value of the type that `kind` describes.
    unsafe fn value(&mut self, kind: Kind, at: *const u8) {
        if let Kind::Struct(index) = kind {
            // SAFETY: the caller promises that `at` points to a value of this struct type.
            return unsafe { self.members(Members::of_struct(index), at) };
        }
        // SAFETY: the caller promises that `at` points to a value of this kind. It is not a struct,
        // so it has no padding, and all its bytes are initialised.
        let own = unsafe { std::slice::from_raw_parts(at, kind.size()) };
        self.bytes.extend_from_slice(own);
        let address = number(own);
        match kind {
            Kind::Text if address != 0 => self.text(address),
            Kind::TextOut if address != 0 && self.outputs => self.text(address),
            Kind::Text | Kind::TextOut => self.bytes.push(UNREAD),
            _ => {}
        }
    }

    /// # Safety
    /// `at` must point to a pointer. That pointer itself may be null or invalid.
    unsafe fn output(&mut self, kind: Kind, at: *const u8) {
        // SAFETY: the caller promises that `at` points to a pointer. Only that pointer is read
        // here, not its target.
        let address = unsafe { at.cast::<u64>().read() };
        self.bytes.extend_from_slice(&address.to_le_bytes());
        let mut copy = [0; 64];
        let copy = &mut copy[..kind.size()];
        let whole = address != 0 && self.outputs && (self.peek)(address, copy, false) == copy.len();
        self.bytes.push(if whole { WHOLE } else { UNREAD });
        if whole {
            // SAFETY: the local buffer `copy` has just been filled with all the bytes of a value of
            // this kind.
            unsafe { self.value(kind, copy.as_ptr()) }
        }
    }

    fn text(&mut self, address: u64) {
        let mut copy = [0; MAX_TEXT + 1];
        let read = (self.peek)(address, &mut copy, true);
        let (tag, length) = match copy[..read].iter().position(|&byte| byte == 0) {
            Some(length) => (WHOLE, length),
            None if read == 0 => return self.bytes.push(UNREAD),
            None => (CUT, read.min(MAX_TEXT)),
        };
        self.bytes.push(tag);
        self.bytes.extend_from_slice(&(length as u16).to_le_bytes());
        self.bytes.extend_from_slice(&copy[..length]);
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Prints `name(parameter=value, …) = result`. An output is shown in brackets.
#[derive(Clone, Copy, Debug)]
pub struct Printed<'a> {
    /// The function called.
    pub function: &'a Function,
    /// From [`take`], or empty if arguments were not recorded. Damaged bytes print as `?`.
    pub snapshot: &'a [u8],
    /// The bits that the call returned, or `None` if it has not.
    pub result: Option<u64>,
}

impl fmt::Display for Printed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            function,
            snapshot,
            result,
        } = *self;
        let mut printer = Printer {
            rest: snapshot,
            out,
        };
        write!(printer.out, "{}(", function.name())?;
        if snapshot.is_empty() && !function.parameters.list.is_empty() {
            printer.out.write_str("...")?;
        } else {
            printer.members(function.parameters)?;
        }
        printer.out.write_char(')')?;
        let Some(bits) = result.filter(|_| function.result.size() != 0) else {
            return Ok(());
        };
        printer.out.write_str(" = ")?;
        match function.result {
            _ if !snapshot.is_empty() => printer.value(function.result),
            Kind::Struct(_) => printer.out.write_str("{...}"),
            _ => printer.scalar(function.result, bits),
        }
    }
}

struct Printer<'a, 'b> {
    rest: &'a [u8],
    out: &'a mut fmt::Formatter<'b>,
}

impl<'a> Printer<'a, '_> {
    fn next(&mut self, length: usize) -> Option<&'a [u8]> {
        let split = self.rest.split_at_checked(length);
        self.rest = split.map_or(&[], |split| split.1);
        Some(split?.0)
    }

    fn members(&mut self, members: Members) -> fmt::Result {
        for (n, (name, member)) in members.named().enumerate() {
            let comma = if n == 0 { "" } else { ", " };
            write!(self.out, "{comma}{name}=")?;
            if member.is_output {
                self.output(member.kind)?;
            } else {
                self.value(member.kind)?;
            }
        }
        Ok(())
    }

    /// Reads the tag byte that says whether a pointer's target is in the snapshot.
    fn tag(&mut self) -> u8 {
        self.next(1).map_or(UNREAD, |tag| tag[0])
    }

    fn output(&mut self, kind: Kind) -> fmt::Result {
        let Some(address) = self.next(8).map(number) else {
            return self.out.write_char('?');
        };
        if self.tag() == UNREAD {
            return self.scalar(Kind::Address, address);
        }
        self.out.write_char('[')?;
        self.value(kind)?;
        self.out.write_char(']')
    }

    fn value(&mut self, kind: Kind) -> fmt::Result {
        if let Kind::Struct(index) = kind {
            self.out.write_char('{')?;
            self.members(Members::of_struct(index))?;
            return self.out.write_char('}');
        }
        let Some(bits) = self.next(kind.size()).map(number) else {
            return self.out.write_char('?');
        };
        let tag = match kind {
            Kind::Text | Kind::TextOut => self.tag(),
            _ => UNREAD,
        };
        if tag == UNREAD {
            return self.scalar(kind, bits);
        }
        let length = self.next(2).map(number);
        match length.and_then(|length| self.next(length as usize)) {
            Some(text) => write!(
                self.out,
                "{}{}",
                Quoted(text),
                if tag == CUT { "..." } else { "" }
            ),
            None => self.out.write_char('?'),
        }
    }

    fn scalar(&mut self, kind: Kind, bits: u64) -> fmt::Result {
        let out = &mut *self.out;
        match kind {
            Kind::Bool => write!(out, "{}", bits != 0),
            Kind::Int(bytes) => write!(
                out,
                "{}",
                (bits as i64) << (64 - 8 * bytes) >> (64 - 8 * bytes)
            ),
            Kind::Uint(_) => write!(out, "{bits}"),
            Kind::Float(4) => write!(out, "{:?}", f32::from_bits(bits as u32)),
            Kind::Float(_) => write!(out, "{:?}", f64::from_bits(bits)),
            Kind::Enum(index) => match kind::constant(index, bits) {
                Some(name) => out.write_str(name),
                None => write!(out, "{bits}"),
            },
            Kind::Handle => write!(out, "{bits:#x}"),
            _ if bits == 0 => out.write_str("NULL"),
            _ => write!(out, "{bits:#x}"),
        }
    }
}

/// Prints bytes in double quotes, on one line, with nothing that a terminal would obey.
#[derive(Clone, Copy, Debug)]
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                match c {
                    '\'' => out.write_char(c)?,
                    _ => write!(out, "{}", c.escape_debug())?,
                }
            }
            write!(out, "{}", chunk.invalid().escape_ascii())?;
        }
        out.write_char('"')
    }
}

#[cfg(test)]
mod tests;
