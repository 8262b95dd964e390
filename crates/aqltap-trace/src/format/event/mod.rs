//! Barriers, calls, copies and markers. Each is a row of numbers, of which only those that differ
//! from the chunk's previous row are stored.

mod call;
mod copy;
mod marker;
mod packet;

pub use call::{CallRow, decode_call};
pub use copy::{CopyEvent, CopyRow, decode_copy};
pub use marker::{BorrowedMarker, Marker, MarkerRow, decode_marker};
pub use packet::{PacketRow, decode_packet};

use super::bytes::{In, MAX_UINT, Out};

/// A marker's text and a call's arguments are cut at this many bytes.
pub const MAX_TEXT: usize = 1 << 20;

/// The previous row.
pub struct Row<const N: usize>([u64; N]);

impl<const N: usize> Default for Row<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> Row<N> {
    const MAX_LEN: usize = (N + 1) * MAX_UINT;

    #[inline(always)]
    fn encode(&mut self, row: [u64; N], out: &mut Out<'_>) {
        let mask = (0..N).fold(0, |mask, i| mask | u32::from(row[i] != self.0[i]) << i);
        out.uint(mask);
        for (new, old) in row.into_iter().zip(&mut self.0) {
            if new != *old {
                out.delta(new, *old);
                *old = new;
            }
        }
    }

    #[inline(always)]
    fn decode(&mut self, input: &mut In<'_>) -> [u64; N] {
        let mask = input.uint();
        for (i, value) in self.0.iter_mut().enumerate() {
            if mask >> i & 1 != 0 {
                *value = input.delta(*value);
            }
        }
        self.0
    }
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
