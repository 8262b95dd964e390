//! A checkpoint: the ledger and what is in flight. A file has room for two, which are overwritten
//! in turn, so they cost no growth and can still be written when the disk is full.

use super::bytes::{In, Out, little_endian};
use super::chunk::checksum;
use super::event::{PacketRow, decode_packet};
use super::record::{self, MAIN, Record};
use super::{PerStream, stream};
use crate::model::{Ending, Packet};
use std::collections::BTreeMap;

pub const SIZE: usize = 4096;
pub const MAX_COUNTERS: usize = 128;
const MAX_DEPTHS: usize = 128;
/// The length and the checksum.
const PREFIX_LEN: usize = 8;
const ENDINGS: [Ending; 3] = [Ending::Running, Ending::Exited, Ending::CutShort];

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub number: u64,
    pub at_ns: u64,
    pub unix_ns: u64,
    pub ending: Ending,
    pub capturing: bool,
    /// Nothing happened in the process that it does not count.
    pub exact: bool,
    /// How long the file was.
    pub file_len: u64,
    pub seen: u64,
    pub filtered: u64,
    /// Dispatches that never had a record.
    pub untimed: u64,
    pub in_flight: u64,
    /// How many records each stream has had, the lost ones included.
    pub counts: PerStream,
    pub counters: Vec<u64>,
    pub depths: BTreeMap<u32, u64>,
    /// The most telling first, since not all may fit.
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
    /// Gives at most [`SIZE`] bytes, and how many of the packets they hold. That number does not
    /// depend on `file_len`.
    pub fn encode(&self, seed: u32) -> (Vec<u8>, usize) {
        let mut listed = 0;
        let mut bytes = Out::collect(2 * SIZE, |out| {
            out.raw(&[0; PREFIX_LEN]);
            out.raw(&self.file_len.to_le_bytes());
            let numbers = [
                self.number,
                self.at_ns,
                self.unix_ns,
                self.ending as u64,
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
            let mut row = PacketRow::default();
            for packet in &self.packets {
                let len = record::frame(&mut out.bytes[out.len..], MAIN, |out| {
                    packet.encode(&mut row, out)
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
        let mut i = In::new(body);
        let mut checkpoint = Self {
            file_len: little_endian(i.take(8).rest()),
            number: i.uint(),
            at_ns: i.uint(),
            unix_ns: i.uint(),
            ending: ENDINGS
                .get(i.uint() as usize)
                .copied()
                .unwrap_or(Ending::CutShort),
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
            .zip(i.list(In::uint))
            .for_each(|(to, count)| *to = count);
        checkpoint.counters = i.list(In::uint);
        checkpoint.depths = i.list(|i| (i.u32(), i.uint())).into_iter().collect();
        decode_packets(i.clone(), &mut checkpoint.packets)?;
        (!i.overran() && checkpoint.number >> 55 == 0).then_some(checkpoint)
    }
}

/// Decodes a run of packet records.
pub fn decode_packets(mut input: In<'_>, into: &mut Vec<Packet>) -> Option<()> {
    let mut row = PacketRow::default();
    while !input.is_empty() {
        if let (MAIN, mut body) = record::next(&mut input)? {
            into.push(decode_packet(&mut body, &mut row)?);
        }
    }
    Some(())
}
