//! Encodes numbers and strings as bytes, and decodes them.
//!
//! A number of up to 7n bits takes n bytes, for n up to 8: it is shifted left by n, bit n-1 is set,
//! and the result is stored little-endian. A larger one is a zero byte and then 8 bytes. Unlike
//! LEB128, this needs no loop in either direction.

/// The most bytes that one encoded number takes.
pub const MAX_UINT: usize = 9;
/// A number is stored by writing a whole 8-byte word, so a buffer needs this many bytes after the
/// end of what is encoded into it.
pub const SPARE: usize = 8;

/// Encodes values into a slice of bytes. The caller must make the slice long enough for all of them
/// plus [`SPARE`] bytes, or encoding panics.
pub struct ByteWriter<'a> {
    pub bytes: &'a mut [u8],
    pub len: usize,
}

impl ByteWriter<'_> {
    /// Returns what `encode` writes, as a new vector. `room` is the most bytes that it may write.
    pub fn collect(room: usize, encode: impl FnOnce(&mut ByteWriter<'_>)) -> Vec<u8> {
        let mut bytes = vec![0; room + SPARE];
        let mut out = ByteWriter {
            bytes: &mut bytes,
            len: 0,
        };
        encode(&mut out);
        let len = out.len;
        bytes.truncate(len);
        bytes
    }

    #[inline(always)]
    pub fn uint(&mut self, value: impl Into<u64>) {
        let value = value.into();
        if value >> 56 == 0 {
            // The number takes one more byte for every 7 bits past its first. Multiplying by 37 and
            // shifting right by 8 is a fast way to divide by 7, and is exact for bit positions up
            // to 55.
            let extra = ((value | 1).ilog2() * 37) >> 8;
            let word = (value << 1 | 1) << extra;
            self.bytes[self.len..self.len + 8].copy_from_slice(&word.to_le_bytes());
            self.len += extra as usize + 1;
        } else {
            self.raw(&[0]);
            self.raw(&value.to_le_bytes());
        }
    }

    /// Stores `value - base`, so that a small difference of either sign is a small number.
    #[inline(always)]
    pub fn delta(&mut self, value: u64, base: u64) {
        let difference = value.wrapping_sub(base) as i64;
        self.uint(((difference << 1) ^ (difference >> 63)) as u64);
    }

    pub fn option(&mut self, value: Option<u32>) {
        self.uint(value.map_or(0, |v| u64::from(v) + 1));
    }

    #[inline]
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) {
        self.uint(bytes.as_ref().len() as u64);
        self.raw(bytes.as_ref());
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes[self.len..self.len + bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }
}

/// Decodes values from a slice of bytes. Reading past the end does not fail at once but gives
/// meaningless values, so a caller decodes a whole record and then asks [`ByteReader::overran`].
#[derive(Clone)]
pub struct ByteReader<'a> {
    /// The underlying bytes. They may go on past `end`, which lets us read most numbers with a
    /// single 8-byte load.
    bytes: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> ByteReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            at: 0,
            end: bytes.len(),
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.at >= self.end
    }

    #[inline(always)]
    pub fn overran(&self) -> bool {
        self.at > self.end
    }

    /// Returns `value`, or `None` if decoding it read past the end of the input.
    #[inline(always)]
    pub fn checked<T>(&self, value: T) -> Option<T> {
        (!self.overran()).then_some(value)
    }

    #[inline(always)]
    fn word(&self) -> u64 {
        match self.bytes.get(self.at..self.at + 8) {
            Some(bytes) => u64::from_le_bytes(bytes.try_into().unwrap_or_default()),
            None => little_endian(self.bytes.get(self.at..).unwrap_or_default()),
        }
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        let byte = self.word() as u8;
        self.at += 1;
        byte
    }

    #[inline(always)]
    pub fn uint(&mut self) -> u64 {
        let word = self.word();
        if word as u8 == 0 {
            self.at += 1;
            let word = self.word();
            self.at += 8;
            return word;
        }
        let len = word.trailing_zeros() + 1;
        self.at += len as usize;
        (word << (64 - 8 * len)) >> (64 - 7 * len)
    }

    #[inline(always)]
    pub fn u32(&mut self) -> u32 {
        self.uint() as u32
    }

    pub fn bool(&mut self) -> bool {
        self.uint() != 0
    }

    #[inline(always)]
    pub fn delta(&mut self, base: u64) -> u64 {
        let value = self.uint();
        base.wrapping_add((value >> 1) ^ (value & 1).wrapping_neg())
    }

    pub fn option(&mut self) -> Option<u32> {
        self.uint().checked_sub(1).map(|v| v as u32)
    }

    /// Returns a reader of the next `len` bytes, and skips them. If fewer remain, the returned
    /// reader is empty and this one counts as having overrun.
    #[inline(always)]
    pub fn take(&mut self, len: u64) -> Self {
        let at = self.at;
        if at > self.end || len > (self.end - at) as u64 {
            self.at = self.end + 1;
            return Self::new(&[]);
        }
        self.at += len as usize;
        Self {
            bytes: self.bytes,
            at,
            end: self.at,
        }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..self.end).unwrap_or_default()
    }

    #[inline]
    pub fn string(&mut self) -> &'a [u8] {
        let len = self.uint();
        self.take(len).rest()
    }

    pub fn text(&mut self) -> String {
        String::from_utf8_lossy(self.string()).into_owned()
    }

    /// Reads a count and then that many items. Each item must take at least one byte, so that a
    /// corrupt count ends at the end of the input.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let count = self.uint();
        (0..count)
            .map_while(|_| (!self.overran()).then(|| item(self)))
            .collect()
    }
}

/// Returns the first `limit` bytes, or all of them if there are fewer.
pub fn cut(bytes: &[u8], limit: usize) -> &[u8] {
    &bytes[..bytes.len().min(limit)]
}

/// Reads up to 8 bytes as a little-endian number.
#[inline(never)]
pub fn little_endian(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_takes_a_byte_for_every_seven_bits() {
        for bits in 1..=64_usize {
            for value in [1 << (bits - 1), u64::MAX >> (64 - bits)] {
                let bytes = ByteWriter::collect(MAX_UINT, |out| out.uint(value));
                assert_eq!(bytes.len(), bits.div_ceil(7).min(9));
                let mut input = ByteReader::new(&bytes);
                assert_eq!(input.uint(), value);
                assert!(input.is_empty() && !input.overran());
                let mut short = ByteReader::new(&bytes[..bytes.len() - 1]);
                short.uint();
                assert!(short.overran());
            }
        }
    }
}
