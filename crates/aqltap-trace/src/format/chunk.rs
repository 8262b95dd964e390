//! Chunks. A chunk is a series of consecutive records of one stream, after a header that has one
//! checksum for itself and one for the records.

use super::bytes::little_endian;
use super::record::ChunkSink;

pub const MAGIC: [u8; 4] = *b"\xa9CHK";
pub const HEADER_LEN: usize = 40;
/// The most bytes of records that a writer puts in a chunk. With its bookkeeping, a buffer of this
/// size takes exactly 64 KiB of the live segment.
pub const CAPACITY: usize = (64 << 10) - 64;
/// The most bytes of records that a reader accepts in a chunk.
const MAX_BODY: u32 = 1 << 20;
/// A reader refuses a record number or a serial of more bits than this, so sums of them cannot
/// overflow.
pub const NUMBER_BITS: u32 = 56;

/// Says which records a chunk holds: their stream, and their numbers in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordSpan {
    pub stream: usize,
    /// The number, in its stream, of the chunk's first record. It has at most [`NUMBER_BITS`] bits.
    pub first: u64,
    pub count: u32,
}

impl RecordSpan {
    pub fn end(&self) -> u64 {
        self.first + u64::from(self.count)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ChunkHeader {
    pub span: RecordSpan,
    /// The chunk's position in the order in which the file's chunks were written. Under a size
    /// limit, that differs from their order in the file.
    pub serial: u64,
    pub len: u32,
    pub checksum: u32,
}

/// Computes a CRC-32 that starts from `seed`. Each trace has its own seed, so stale bytes of
/// another trace never pass for a chunk of this one.
pub fn checksum(seed: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(seed);
    hasher.update(bytes);
    hasher.finalize()
}

impl ChunkHeader {
    pub fn encode(&self, seed: u32) -> [u8; HEADER_LEN] {
        let mut bytes = [0; HEADER_LEN];
        bytes[..4].copy_from_slice(&MAGIC);
        bytes[4..8].copy_from_slice(&(self.span.stream as u32).to_le_bytes());
        bytes[8..12].copy_from_slice(&self.len.to_le_bytes());
        bytes[12..16].copy_from_slice(&self.span.count.to_le_bytes());
        bytes[16..24].copy_from_slice(&self.span.first.to_le_bytes());
        bytes[24..32].copy_from_slice(&self.serial.to_le_bytes());
        bytes[32..36].copy_from_slice(&self.checksum.to_le_bytes());
        let own = checksum(seed, &bytes[..36]);
        bytes[36..].copy_from_slice(&own.to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8], seed: u32) -> Option<Self> {
        let bytes = bytes.get(..HEADER_LEN)?;
        let u32_at = |at: usize| little_endian(&bytes[at..at + 4]) as u32;
        if bytes[..4] != MAGIC || u32_at(36) != checksum(seed, &bytes[..36]) {
            return None;
        }
        let span = RecordSpan {
            stream: u32_at(4) as usize,
            count: u32_at(12),
            first: little_endian(&bytes[16..24]),
        };
        let header = Self {
            span,
            serial: little_endian(&bytes[24..32]),
            len: u32_at(8),
            checksum: u32_at(32),
        };
        let sane = header.len <= MAX_BODY
            && span.count <= header.len
            && (span.first | header.serial) >> NUMBER_BITS == 0;
        sane.then_some(header)
    }

    /// The size in bytes of the whole chunk, header and records together.
    pub fn size(&self) -> u64 {
        HEADER_LEN as u64 + u64::from(self.len)
    }
}

/// A chunk's records, copied into this process's own memory.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    pub span: RecordSpan,
    pub body: Vec<u8>,
}

/// Collects one stream's records into chunks on the heap, for writers that have no live segment.
pub struct ChunkBuilder {
    /// The chunks that are full or were ended, and are ready to be written.
    pub sealed: Vec<Chunk>,
    span: RecordSpan,
    body: Vec<u8>,
    len: usize,
}

impl ChunkBuilder {
    pub fn new(stream: usize, capacity: usize) -> Self {
        Self {
            sealed: Vec::new(),
            span: RecordSpan {
                stream,
                first: 0,
                count: 0,
            },
            body: vec![0; capacity],
            len: 0,
        }
    }

    /// How many records have been added, over all chunks.
    pub fn count(&self) -> u64 {
        self.span.end()
    }

    pub fn seal(&mut self) {
        if self.len > 0 {
            self.sealed.push(Chunk {
                span: self.span,
                body: self.body[..self.len].to_vec(),
            });
            (self.span.first, self.span.count, self.len) = (self.span.end(), 0, 0);
        }
    }
}

impl ChunkSink for ChunkBuilder {
    fn capacity(&self) -> usize {
        self.body.len()
    }

    #[inline]
    fn room(&mut self, len: usize) -> Option<(&mut [u8], bool)> {
        if self.len + len > self.body.len() {
            self.seal();
        }
        Some((&mut self.body[self.len..], self.len == 0))
    }

    #[inline]
    fn commit(&mut self, len: usize) {
        self.len += len;
        self.span.count += 1;
    }
}
