//! How records are framed within a chunk, and split when one is too large for a chunk.

use super::bytes::{ByteReader, ByteWriter, MAX_UINT, SPARE};
use super::chunk::RecordSpan;

/// The kind number of each stream's commonest record. A short record of this kind needs only one
/// byte for both its kind and its length.
pub const MAIN: u8 = 0;
/// The kind number of a piece of a record that is too large for one chunk. The piece holds the
/// whole record's kind and length, its own offset in that record, and its bytes.
const PART: u8 = 0x7f;
/// If this bit is set in a record's first byte, the record is of kind [`MAIN`] and the other seven
/// bits are its length. Otherwise the byte is the kind, and the length follows.
const SHORT: u8 = 0x80;
/// The most bytes that a record's kind and length take, plus the spare bytes that [`ByteWriter`]
/// needs.
const FRAME: usize = 1 + MAX_UINT + SPARE;
/// The largest record, in bytes, that a reader will put together from pieces.
const MAX_RECORD: u64 = 32 << 20;

/// A value that can be encoded as a record of a stream.
pub trait Record {
    /// What the encoder remembers of the chunk's earlier records, so that it can leave out what has
    /// not changed. It starts from its default in every chunk.
    type State: Default;
    fn kind(&self) -> u8 {
        MAIN
    }
    fn max_len(&self) -> usize;
    fn encode(&self, state: &mut Self::State, out: &mut ByteWriter<'_>);
}

/// Provides the memory that one stream's records are encoded into, one chunk after another.
pub trait ChunkSink {
    /// The most bytes of records that one chunk holds.
    fn capacity(&self) -> usize;
    /// Returns at least `len` unused bytes, and whether they are at the start of a new chunk. If no
    /// memory is to be had, it counts the record as lost and returns `None`.
    fn room(&mut self, len: usize) -> Option<(&mut [u8], bool)>;
    /// Declares that the first `len` of the bytes that `room` last returned now hold a record.
    fn commit(&mut self, len: usize);
}

/// Appends a record to a stream.
#[inline(always)]
pub fn put<R: Record>(sink: &mut impl ChunkSink, state: &mut R::State, record: &R) {
    let len = record.max_len() + FRAME;
    if len > sink.capacity() {
        return put_in_parts(sink, state, record);
    }
    if let Some((bytes, fresh)) = sink.room(len) {
        if fresh {
            reset(state);
        }
        let len = frame(bytes, record.kind(), |out| record.encode(state, out));
        sink.commit(len);
    }
}

#[cold]
#[inline(never)]
fn reset<S: Default>(state: &mut S) {
    *state = S::default();
}

/// Appends a record that is too large for one chunk, as several pieces. The record is encoded from
/// the default state and leaves no mark in `state`, so it decodes the same whichever chunks it
/// spans.
#[cold]
#[inline(never)]
fn put_in_parts<R: Record>(sink: &mut impl ChunkSink, state: &mut R::State, record: &R) {
    let body = ByteWriter::collect(record.max_len(), |out| {
        record.encode(&mut R::State::default(), out)
    });
    let overhead = FRAME + 3 * MAX_UINT;
    let size = sink.capacity() - overhead;
    for (index, piece) in body.chunks(size).enumerate() {
        let Some((bytes, fresh)) = sink.room(piece.len() + overhead) else {
            return;
        };
        if fresh {
            reset(state);
        }
        let len = frame(bytes, PART, |out| {
            out.uint(record.kind());
            out.uint(body.len() as u64);
            out.uint((index * size) as u64);
            out.raw(piece);
        });
        sink.commit(len);
    }
}

/// Encodes a record at the start of `bytes`: its kind and length, and then the body that `encode`
/// writes. Returns how many bytes that took in all.
#[inline(always)]
pub fn frame(bytes: &mut [u8], kind: u8, encode: impl FnOnce(&mut ByteWriter<'_>)) -> usize {
    let mut out = ByteWriter { bytes, len: 1 };
    encode(&mut out);
    let len = out.len - 1;
    if kind == MAIN && len < usize::from(SHORT) {
        bytes[0] = SHORT | len as u8;
        return len + 1;
    }
    let mut head = [kind; FRAME];
    let mut out = ByteWriter {
        bytes: &mut head,
        len: 1,
    };
    out.uint(len as u64);
    let head_len = out.len;
    bytes.copy_within(1..=len, head_len);
    bytes[..head_len].copy_from_slice(&head[..head_len]);
    head_len + len
}

/// Reads the next record's kind, and returns that with a reader of the record's body.
#[inline(always)]
pub fn next<'a>(input: &mut ByteReader<'a>) -> Option<(u8, ByteReader<'a>)> {
    let first = input.byte();
    let (kind, len) = if first & SHORT != 0 {
        (MAIN, u64::from(first & !SHORT))
    } else {
        (first, input.uint())
    };
    let body = input.take(len);
    input.checked((kind, body))
}

/// The number, the kind and the body of each record of a chunk, up to any that is malformed.
#[inline]
pub fn each(span: RecordSpan, body: &[u8]) -> impl Iterator<Item = (u64, u8, ByteReader<'_>)> {
    let mut input = ByteReader::new(body);
    (span.first..span.end())
        .map_while(move |number| next(&mut input).map(|(kind, body)| (number, kind, body)))
}

/// Joins the pieces of one stream's records that were too large for a chunk.
#[derive(Debug, Default)]
pub struct PartJoiner {
    bytes: Vec<u8>,
    /// The number in the stream that the next piece must have. Any other number means that a piece
    /// was lost.
    expected: u64,
}

impl PartJoiner {
    /// Adds the piece that has the number `ordinal` in its stream, and calls `decode` if that
    /// completes a record. A record that lacks a piece is dropped. Returns `None` if the piece is
    /// malformed.
    #[cold]
    pub fn add(
        &mut self,
        ordinal: u64,
        mut body: ByteReader<'_>,
        decode: &mut dyn FnMut(u8, ByteReader<'_>) -> Option<()>,
    ) -> Option<()> {
        let (kind, len, offset) = part_header(&mut body);
        if body.overran() || len > MAX_RECORD {
            return None;
        }
        if offset == 0 {
            self.bytes.clear();
        } else if ordinal != self.expected || offset != self.bytes.len() as u64 {
            return Some(());
        }
        self.expected = ordinal + 1;
        self.bytes.extend_from_slice(body.rest());
        if (self.bytes.len() as u64) < len {
            return Some(());
        }
        decode(kind, ByteReader::new(&std::mem::take(&mut self.bytes)))
    }
}

/// Reads the start of a piece: the whole record's kind and length, and the piece's offset in it.
pub fn part_header(body: &mut ByteReader<'_>) -> (u8, u64, u64) {
    (body.uint() as u8, body.uint(), body.uint())
}

/// Whether a record is a piece of a larger one.
#[inline(always)]
pub fn is_part(kind: u8) -> bool {
    kind == PART
}
