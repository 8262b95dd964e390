//! How records are framed within a chunk, and split when one is too large for a chunk.

use super::bytes::{In, MAX_UINT, Out};

/// The kind of a stream's commonest record, which has a frame of one byte.
pub const MAIN: u8 = 0;
/// A piece of a larger record: its kind, its length, this piece's offset, and the bytes.
const PART: u8 = 0x7f;
/// Set in a first byte that is the length of a [`MAIN`] record, not a kind.
const SHORT: u8 = 0x80;
/// Room for a frame, and the spare bytes that [`Out`] needs.
const FRAME: usize = 1 + MAX_UINT + 8;
/// The largest record that a reader puts together.
const MAX_RECORD: u64 = 32 << 20;

/// Something that can be encoded.
pub trait Record {
    /// What the earlier records of the chunk let the encoder leave out.
    type State: Default;
    fn kind(&self) -> u8 {
        MAIN
    }
    fn max_len(&self) -> usize;
    fn encode(&self, state: &mut Self::State, out: &mut Out<'_>);
}

/// One stream's supply of chunk bodies.
pub trait Sink {
    /// The size of a body.
    fn capacity(&self) -> usize;
    /// At least `len` unused bytes, and whether they begin a chunk. `None` counts a lost record.
    fn room(&mut self, len: usize) -> Option<(&mut [u8], bool)>;
    /// The first `len` bytes of the last room are a record.
    fn commit(&mut self, len: usize);
}

/// Appends a record to a stream.
#[inline(always)]
pub fn put<R: Record>(sink: &mut impl Sink, state: &mut R::State, record: &R) {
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

/// The record is encoded as if it began a chunk, and leaves the chunks' state alone.
#[cold]
#[inline(never)]
fn put_in_parts<R: Record>(sink: &mut impl Sink, state: &mut R::State, record: &R) {
    let body = Out::collect(record.max_len(), |out| {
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

/// Encodes a body in place behind its frame, and returns the length of both.
#[inline(always)]
pub fn frame(bytes: &mut [u8], kind: u8, encode: impl FnOnce(&mut Out<'_>)) -> usize {
    let mut out = Out { bytes, len: 1 };
    encode(&mut out);
    let len = out.len - 1;
    if kind == MAIN && len < usize::from(SHORT) {
        bytes[0] = SHORT | len as u8;
        return len + 1;
    }
    let mut head = [kind; FRAME];
    let mut out = Out {
        bytes: &mut head,
        len: 1,
    };
    out.uint(len as u64);
    let head_len = out.len;
    bytes.copy_within(1..=len, head_len);
    bytes[..head_len].copy_from_slice(&head[..head_len]);
    head_len + len
}

/// Splits off the next record: its kind and body.
#[inline(always)]
pub fn next<'a>(input: &mut In<'a>) -> Option<(u8, In<'a>)> {
    let first = input.byte();
    let (kind, len) = if first & SHORT != 0 {
        (MAIN, u64::from(first & !SHORT))
    } else {
        (first, input.uint())
    };
    let body = input.take(len);
    input.checked((kind, body))
}

/// Puts one stream's split records together again.
#[derive(Debug, Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    /// The number of the record that would continue `bytes`.
    expected: u64,
}

impl Assembler {
    /// Takes the part that is record number `ordinal`, and calls `decode` if that completes a
    /// record. A record that lacks a part is dropped.
    #[cold]
    pub fn add(
        &mut self,
        ordinal: u64,
        mut body: In<'_>,
        decode: &mut dyn FnMut(u8, In<'_>) -> Option<()>,
    ) -> Option<()> {
        let (kind, len, offset) = (body.uint() as u8, body.uint(), body.uint());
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
        decode(kind, In::new(&std::mem::take(&mut self.bytes)))
    }
}

/// Whether a record is a piece of a larger one.
#[inline(always)]
pub fn is_part(kind: u8) -> bool {
    kind == PART
}
