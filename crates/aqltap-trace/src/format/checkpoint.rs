//! Checkpoints. A checkpoint holds the ledger and the packets in flight at one time. A file has
//! room for two, which are overwritten in turn. So checkpoints never make the file grow, one is
//! always whole, and they can be written even when the disk is full.

use super::bytes::{ByteReader, ByteWriter, little_endian};
use super::chunk::{NUMBER_BITS, checksum};
use super::event::{PreviousPacket, decode_packet};
use super::record::{self, MAIN, Record};
use super::{PerStream, stream};
use crate::model::{Ending, Packet};
use std::collections::BTreeMap;

pub const SIZE: usize = 4096;
pub const MAX_COUNTERS: usize = 128;
const MAX_DEPTHS: usize = 128;
/// A checkpoint starts with this many bytes, which hold the length and the checksum of the rest.
const PREFIX_LEN: usize = 8;

/// An ending is stored as a number whose low byte is its kind, and whose next byte is its status or
/// signal.
fn encode_ending(ending: Ending) -> u64 {
    let bytes = match ending {
        Ending::Running => [0, 0],
        Ending::Exited => [1, 0],
        Ending::CutShort => [2, 0],
        Ending::Left(status) => [3, status],
        Ending::Replaced => [4, 0],
        Ending::Terminated => [5, 0],
        Ending::Killed(signal) => [6, signal],
        Ending::Snapshot => [7, 0],
    };
    u16::from_le_bytes(bytes).into()
}

fn decode_ending(number: u64) -> Ending {
    match u16::try_from(number).map(u16::to_le_bytes) {
        Ok([0, 0]) => Ending::Running,
        Ok([1, 0]) => Ending::Exited,
        Ok([3, status]) => Ending::Left(status),
        Ok([4, 0]) => Ending::Replaced,
        Ok([5, 0]) => Ending::Terminated,
        Ok([6, signal]) => Ending::Killed(signal),
        Ok([7, 0]) => Ending::Snapshot,
        _ => Ending::CutShort,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub number: u64,
    pub at_ns: u64,
    pub unix_ns: u64,
    pub ending: Ending,
    pub capturing: bool,
    /// The checkpoint counts everything that the process did, because it was made from the live
    /// segment or at the process's end. A periodic checkpoint may be out of date.
    pub exact: bool,
    /// The file's length when the checkpoint was written. A file that is shorter than this has been
    /// cut.
    pub file_len: u64,
    pub seen: u64,
    pub filtered: u64,
    /// Dispatches that went to the GPU untimed, and so never had a record.
    pub untimed: u64,
    pub in_flight: u64,
    /// How many records each stream has been given, including those that were lost.
    pub counts: PerStream,
    pub counters: Vec<u64>,
    /// How many packets each queue has in flight, by queue id.
    pub depths: BTreeMap<u32, u64>,
    /// The packets in flight. Not all may fit in the file, so each queue's oldest packet comes
    /// before any queue's second oldest.
    pub packets: Vec<Packet>,
}

impl Default for Checkpoint {
    fn default() -> Self {
        Self {
            number: 0,
            at_ns: 0,
            unix_ns: 0,
            ending: Ending::Running,
            capturing: true,
            exact: false,
            file_len: 0,
            seen: 0,
            filtered: 0,
            untimed: 0,
            in_flight: 0,
            counts: [0; stream::COUNT],
            counters: Vec::new(),
            depths: BTreeMap::new(),
            packets: Vec::new(),
        }
    }
}

impl Checkpoint {
    /// Returns the encoded checkpoint, which has at most [`SIZE`] bytes, and how many of the
    /// packets fitted in it. `file_len` has a fixed width, so changing it does not change how many
    /// fit.
    pub fn encode(&self, seed: u32) -> (Vec<u8>, usize) {
        let mut listed = 0;
        let mut bytes = ByteWriter::collect(2 * SIZE, |out| {
            out.raw(&[0; PREFIX_LEN]);
            out.raw(&self.file_len.to_le_bytes());
            let numbers = [
                self.number,
                self.at_ns,
                self.unix_ns,
                encode_ending(self.ending),
                self.capturing.into(),
                self.exact.into(),
            ];
            let ledger = [self.seen, self.filtered, self.untimed, self.in_flight];
            numbers
                .into_iter()
                .chain(ledger)
                .for_each(|number| out.uint(number));
            for list in [
                &self.counts[..],
                &self.counters[..self.counters.len().min(MAX_COUNTERS)],
            ] {
                out.uint(list.len() as u64);
                list.iter().for_each(|&number| out.uint(number));
            }
            out.uint(self.depths.len().min(MAX_DEPTHS) as u64);
            for (&queue, &depth) in self.depths.iter().take(MAX_DEPTHS) {
                out.uint(queue);
                out.uint(depth);
            }
            let mut previous = PreviousPacket::default();
            for packet in &self.packets {
                let len = record::frame(&mut out.bytes[out.len..], MAIN, |out| {
                    packet.encode(&mut previous, out)
                });
                if out.len + len > SIZE {
                    break;
                }
                out.len += len;
                listed += 1;
            }
        });
        let body = &bytes[PREFIX_LEN..];
        let prefix = [body.len() as u32, checksum(seed, body)].map(u32::to_le_bytes);
        bytes[..PREFIX_LEN].copy_from_slice(prefix.as_flattened());
        (bytes, listed)
    }

    pub fn decode(bytes: &[u8], seed: u32) -> Option<Self> {
        let (prefix, rest) = bytes.split_at_checked(PREFIX_LEN)?;
        let body = rest.get(..little_endian(&prefix[..4]) as usize)?;
        if u64::from(checksum(seed, body)) != little_endian(&prefix[4..]) {
            return None;
        }
        let mut i = ByteReader::new(body);
        let mut checkpoint = Self {
            file_len: little_endian(i.take(8).rest()),
            number: i.uint(),
            at_ns: i.uint(),
            unix_ns: i.uint(),
            ending: decode_ending(i.uint()),
            capturing: i.bool(),
            exact: i.bool(),
            seen: i.uint(),
            filtered: i.uint(),
            untimed: i.uint(),
            in_flight: i.uint(),
            ..Self::default()
        };
        checkpoint
            .counts
            .iter_mut()
            .zip(i.list(ByteReader::uint))
            .for_each(|(to, count)| *to = count);
        checkpoint.counters = i.list(ByteReader::uint);
        checkpoint.depths = i.list(|i| (i.u32(), i.uint())).into_iter().collect();
        decode_packets(i.clone(), &mut checkpoint.packets)?;
        // Later checkpoints have higher numbers, which must still fit in the header of a chunk.
        (!i.overran() && checkpoint.number >> (NUMBER_BITS - 1) == 0).then_some(checkpoint)
    }
}

/// Decodes packet records until the input ends, and appends the packets to `into`.
pub fn decode_packets(mut input: ByteReader<'_>, into: &mut Vec<Packet>) -> Option<()> {
    let mut previous = PreviousPacket::default();
    while !input.is_empty() {
        if let (MAIN, mut body) = record::next(&mut input)? {
            into.push(decode_packet(&mut body, &mut previous)?);
        }
    }
    Some(())
}
