//! Asks the memory ledger which buffer an address belongs to.

use std::ops::Range;

use aqltap_trace::make;
use aqltap_trace::model::{Argument, Pointee};

use crate::hsa::buffers;

/// An address is beside a buffer if it is no farther away than the buffer's size, or than this.
const LEAST_REACH: u64 = 2 << 20;
/// Where a buffer can lie. A word of a struct that is outside this is not looked up.
const ADDRESSES: Range<u64> = 1 << 16..1 << 57;
/// The most addresses of one dispatch that are looked up. Each look holds up allocations a little.
const MOST_LOOKS: usize = 128;

/// The buffer, live or lately freed, that `address` lies in or beside.
pub(super) fn in_or_beside(address: u64) -> Option<Pointee> {
    let (buffer, range) = buffers::near(address)?;
    let reach = buffer.bytes.max(LEAST_REACH);
    let around = buffer.address.saturating_sub(reach)..buffer.end().saturating_add(reach);
    around.contains(&address).then(|| {
        make!(Pointee {
            address,
            buffer,
            range: range.to_vec(),
        })
    })
}

/// Finds the buffers of one dispatch's arguments.
#[derive(Default)]
pub(super) struct Pointees {
    looks: usize,
}

impl Pointees {
    /// The buffer of a pointer. The metadata does not mark the pointers in any other value, so there
    /// each word that lies in a buffer is taken for one.
    pub(super) fn of(&mut self, value: &Argument) -> Vec<Pointee> {
        let words = value.bytes.as_chunks().0.iter();
        let addresses = words.map(|&word| u64::from_le_bytes(word));
        (addresses.filter(|address| ADDRESSES.contains(address)))
            .take(MOST_LOOKS - self.looks)
            .inspect(|_| self.looks += 1)
            .filter_map(in_or_beside)
            .filter(|found| value.is_pointer || found.buffer.holds(found.address))
            .collect()
    }
}
