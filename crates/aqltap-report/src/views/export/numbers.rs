//! Appends whole numbers to a buffer, as decimal text or as a varint.
//!
//! An export is mostly numbers. Their bytes are put together in a register and stored at once,
//! because a store for each byte, or a call to copy a few, takes several times as long.

/// Appends the lowest `length` bytes of `word`.
#[inline(always)]
fn put_low(bytes: &mut Vec<u8>, word: u64, length: usize) {
    let end = bytes.len() + length;
    bytes.extend_from_slice(&word.to_le_bytes());
    bytes.truncate(end);
}

/// The smallest number with nine digits.
const NINE_DIGITS: u64 = 100_000_000;
const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The eight digits of a number below [`NINE_DIGITS`], with the first in the lowest byte.
#[inline(always)]
fn digits(number: u64) -> u64 {
    // Each step divides all the lanes of a word at once, by multiplying, and halves their width.
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((pairs - 10 * tens) << 8)
}

#[inline(always)]
pub fn put_decimal(bytes: &mut Vec<u8>, number: u64) {
    match number {
        ..10 => bytes.push(b'0' + number as u8),
        _ => put_digits(bytes, number),
    }
}

/// Appends a number that is not 0.
fn put_digits(bytes: &mut Vec<u8>, number: u64) {
    if number < NINE_DIGITS {
        let digits = digits(number);
        let zeros = digits.trailing_zeros() as usize / 8;
        put_low(bytes, (digits | ASCII_ZEROS) >> (8 * zeros), 8 - zeros);
    } else {
        put_digits(bytes, number / NINE_DIGITS);
        put_low(bytes, digits(number % NINE_DIGITS) | ASCII_ZEROS, 8);
    }
}

#[inline(always)]
pub fn varint_len(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

/// Appends a number with seven bits in each byte, lowest first, as protobuf and Parquet have it.
/// Each byte but the last has its top bit set.
#[inline(always)]
pub fn put_varint(bytes: &mut Vec<u8>, number: u64) {
    const MORE: u64 = u64::from_le_bytes([0x80; 8]);
    if number < 0x80 {
        return bytes.push(number as u8);
    }
    let mut word = (number & 0x0fff_ffff) | ((number << 4) & 0x0fff_ffff_0000_0000);
    word = (word & 0x0000_3fff_0000_3fff) | ((word << 2) & 0x3fff_0000_3fff_0000);
    word = (word & 0x007f_007f_007f_007f) | ((word << 1) & 0x7f00_7f00_7f00_7f00);
    match varint_len(number) {
        length @ ..=8 => put_low(bytes, word | (MORE >> (72 - 8 * length)), length),
        length => {
            put_low(bytes, word | MORE, 8);
            // The top bit of a number is both the mark of a tenth byte and that byte's value.
            put_low(bytes, (number >> 56) | 0x100, length - 8);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_as_other_encoders_write_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = (0..64).map(|n| 1 << n).chain((0..20).map(|n| 10u64.pow(n)));
        let edges = edges.flat_map(|edge| [edge - 1, edge]).chain([u64::MAX]);
        let any = (0..6400).map(|n| random.u64(..) >> (n % 64));
        for number in edges.chain(any).chain((0..10_000).map(|n| n * 10_001)) {
            let (mut ours, mut theirs) = (Vec::new(), number.to_string().into_bytes());
            put_decimal(&mut ours, number);
            put_varint(&mut ours, number);
            prost::encoding::encode_varint(number, &mut theirs);
            assert_eq!(ours, theirs, "{number}");
        }
    }
}
