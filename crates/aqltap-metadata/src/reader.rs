//! Walks through the maps, arrays and values of a note.

use rmp::{Marker, decode};

/// A place in a note. Each method reads the value that is there, and returns `None` if that is of
/// another type or is cut short.
#[derive(Clone)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Starts at the beginning of a note's contents.
    pub fn new(note: &'a [u8]) -> Self {
        Self(note)
    }

    /// Reads a whole note. `kernel` must read the map that describes one kernel.
    pub fn kernels(&mut self, mut kernel: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.map(|reader, key| match key {
            b"amdhsa.kernels" => reader.array(&mut kernel),
            _ => reader.skip(),
        })
    }

    /// Reads a map. `value` is given each key, and must read that key's value.
    pub fn map(&mut self, mut value: impl FnMut(&mut Self, &[u8]) -> Option<()>) -> Option<()> {
        (0..decode::read_map_len(&mut self.0).ok()?).try_for_each(|_| {
            let key = self.string()?;
            value(self, key)
        })
    }

    /// Reads an array. `item` must read one item.
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..decode::read_array_len(&mut self.0).ok()?).try_for_each(|_| item(self))
    }

    /// Reads a number that is not negative.
    pub fn number(&mut self) -> Option<u64> {
        decode::read_int(&mut self.0).ok()
    }

    /// Reads true or false.
    pub fn boolean(&mut self) -> Option<bool> {
        decode::read_bool(&mut self.0).ok()
    }

    /// Reads a string.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let length = decode::read_str_len(&mut self.0).ok()?;
        self.0.split_off(..length as usize)
    }

    /// Reads a kernel's symbol, and returns it without `.kd`.
    pub fn symbol(&mut self) -> Option<&'a [u8]> {
        let symbol = self.string()?;
        Some(symbol.strip_suffix(b".kd").unwrap_or(symbol))
    }

    /// Skips one MessagePack value, with all that is nested in it. Every turn of the loop consumes
    /// at least one byte, so a hostile count cannot make it run for long.
    pub fn skip(&mut self) -> Option<()> {
        use Marker::*;
        let mut values = 1u64;
        while values > 0 {
            let input = &mut self.0;
            let (children, bytes) = match Marker::from_u8(*input.first()?) {
                FixArray(_) | Array16 | Array32 => {
                    (u64::from(decode::read_array_len(input).ok()?), 0)
                }
                FixMap(_) | Map16 | Map32 => (2 * u64::from(decode::read_map_len(input).ok()?), 0),
                FixStr(_) | Str8 | Str16 | Str32 => (0, decode::read_str_len(input).ok()?),
                Bin8 | Bin16 | Bin32 => (0, decode::read_bin_len(input).ok()?),
                FixPos(_) | FixNeg(_) | Null | True | False => (0, 1),
                U8 | I8 => (0, 2),
                U16 | I16 => (0, 3),
                U32 | I32 | F32 => (0, 5),
                U64 | I64 | F64 => (0, 9),
                _ => (0, decode::read_ext_meta(input).ok()?.size),
            };
            input.split_off(..bytes as usize)?;
            values = (values - 1).checked_add(children)?;
        }
        Some(())
    }
}
