//! Decides which definitions a file with a size limit keeps.
//!
//! Definitions may fill only so many cells. To make room for more, one of those cells is given up,
//! and the *wanted* definitions in it are copied out first. Wanted are those that describe the
//! process, and then the kernels, queues and stacks that records have named most recently. One that has been
//! given up is copied in again from memory when a record names it.

use super::bytes::{ByteReader, ByteWriter, MAX_UINT};
use super::chunk::RecordSpan;
use super::definition::{self, OtherDefinitions, Subject};
use super::event::{
    MemoryRecord, PreviousCall, PreviousCopy, PreviousMemory, PreviousPacket, decode_call,
    decode_copy, decode_memory, decode_packet,
};
use super::stacks::StackPart;
use super::{dispatch, record, stream};
use crate::model::{Definitions, Packet};
use crate::totals::{KernelKey, Lookup};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How many steps of references are followed from an entry: from a replay to its stacks, and from
/// those to their sources.
const MAX_DEPTH: u32 = 2;

/// What an entry describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Kernel(u32),
    Queue(u32),
    Stack(StackPart),
    /// Anything else, by the number of its first record.
    Other(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// It stays only until its cell is given up.
    None,
    /// It is wanted if it was used recently enough.
    Recent,
    Always,
}

/// One record of the definition stream.
#[derive(Debug)]
struct Piece {
    /// The record as the stream of copies holds it.
    copy: Vec<u8>,
    /// The cell that holds it, if the file has it.
    cell: Option<u64>,
}

/// The records that describe one thing.
#[derive(Debug)]
struct Entry {
    pieces: Vec<Piece>,
    need: Need,
    /// The tick at which it was defined or last used. No two entries have the same.
    tick: u64,
    was_used: bool,
    /// Whether a record that is yet to be written may name it.
    may_be_used: bool,
    /// How much of the room for [`Need::Always`] it has taken.
    reserved: usize,
    /// The entries that it refers to, such as the kernel that holds this one's name.
    uses: Vec<Key>,
}

impl Entry {
    fn bytes(&self) -> usize {
        self.pieces.iter().map(|piece| piece.copy.len()).sum()
    }
}

/// Definitions to write again, as one chunk of the stream of copies.
#[derive(Default)]
pub struct Copies {
    pieces: Vec<(Key, usize)>,
    pub body: Vec<u8>,
}

impl Copies {
    pub fn span(&self) -> RecordSpan {
        RecordSpan {
            stream: stream::DEFINITION_COPIES,
            first: 0,
            count: self.pieces.len() as u32,
        }
    }

    /// Adds a piece to the last of `chunks`, or to a new one if that would exceed `capacity`.
    fn add(chunks: &mut Vec<Self>, capacity: usize, (key, index, piece): (Key, usize, &Piece)) {
        let last = match chunks.last_mut() {
            Some(last) if last.body.len() + piece.copy.len() <= capacity => last,
            _ => chunks.push_mut(Self::default()),
        };
        last.pieces.push((key, index));
        last.body.extend_from_slice(&piece.copy);
    }
}

/// The definitions of one file, and where it holds them.
#[derive(Debug, Default)]
pub struct KeptDefinitions {
    /// The most bytes of definitions that are wanted.
    room: usize,
    reserved: usize,
    entries: BTreeMap<Key, Entry>,
    /// The entries, least needed first.
    ranking: BTreeMap<(Need, u64), Key>,
    ticks: u64,
    /// The cells of definitions, oldest first, each with the entries that have been put in it.
    cells: VecDeque<(u64, BTreeSet<Key>)>,
    /// The number and the entry of the last record, which the next may continue.
    last: Option<(u64, Key)>,
    /// The entries that have been used since the last [`Self::restore`], and that the file lacks.
    missing: BTreeSet<Key>,
    /// The queues that were destroyed before the last checkpoint, and those destroyed since.
    destroyed: [Vec<Key>; 2],
}

impl KeptDefinitions {
    pub fn new(room: usize) -> Self {
        Self {
            room,
            ..Self::default()
        }
    }

    pub fn cell_count(&self) -> u64 {
        self.cells.len() as u64
    }

    /// Notes that definitions now go to the cell with this index.
    pub fn add_cell(&mut self, cell: u64) {
        self.cells.push_back((cell, BTreeSet::new()));
    }

    /// Notes that `cell` holds the definition stream's record `number`. Records come in order.
    pub fn add(&mut self, number: u64, kind: u8, body: &[u8], cell: u64) {
        let mut start = ByteReader::new(body);
        let (whole_kind, len, offset) = match record::is_part(kind) {
            true => record::part_header(&mut start),
            false => (kind, body.len() as u64, 0),
        };
        let key = match self.last {
            _ if offset == 0 => self.begin(Subject::of(whole_kind, start), number, len as usize),
            Some((last, key)) if last + 1 == number => key,
            _ => return,
        };
        self.last = Some((number, key));
        let copy = ByteWriter::collect(1 + 2 * MAX_UINT + body.len(), |out| {
            let number = ByteWriter::collect(MAX_UINT, |out| out.uint(number));
            out.raw(&[kind]);
            out.uint((number.len() + body.len()) as u64);
            out.raw(&number);
            out.raw(body);
        });
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.pieces.push(Piece { copy, cell: None });
            let index = entry.pieces.len() - 1;
            self.place(key, index, cell);
        }
    }

    /// Makes or updates the entry for a definition of `len` bytes that begins at record `number`.
    fn begin(&mut self, subject: Subject, number: u64, len: usize) -> Key {
        // A program can make any number of queues and notes, which must not crowd out the rest.
        let (key, most_reserved, otherwise) = match subject {
            Subject::Kernel { id, .. } => (Key::Kernel(id), 0, Need::Recent),
            Subject::Stack(part, _) => (Key::Stack(part), 0, Need::Recent),
            Subject::Fault(_) => (Key::Other(number), self.room / 2, Need::Recent),
            Subject::Arguments(_) => (Key::Other(number), 0, Need::Recent),
            Subject::Queue(id) => (Key::Queue(id), self.room / 4, Need::Recent),
            Subject::DestroyedQueue(id) => (Key::Queue(id), 0, Need::None),
            Subject::Remark => (Key::Other(number), self.room / 4, Need::None),
            Subject::Process => (Key::Other(number), self.room / 2, Need::None),
        };
        self.ticks += 1;
        let entry = self.entries.entry(key).or_insert(Entry {
            pieces: Vec::new(),
            need: Need::None,
            tick: self.ticks,
            was_used: false,
            may_be_used: !matches!(key, Key::Other(_)),
            reserved: 0,
            uses: Vec::new(),
        });
        self.ranking.remove(&(entry.need, entry.tick));
        self.reserved -= std::mem::take(&mut entry.reserved);
        let bytes = len.saturating_add(MAX_UINT);
        entry.need = if bytes <= most_reserved.saturating_sub(self.reserved) {
            (entry.reserved, self.reserved) = (bytes, self.reserved + bytes);
            Need::Always
        } else if entry.was_used {
            Need::Recent
        } else {
            otherwise
        };
        self.ranking.insert((entry.need, entry.tick), key);
        match subject {
            Subject::Kernel { name_from, .. } => {
                entry.uses = Vec::from_iter(name_from.map(Key::Kernel));
            }
            Subject::Stack(_, uses) | Subject::Fault(uses) | Subject::Arguments(uses) => {
                entry.uses = uses.into_iter().map(Key::Stack).collect();
            }
            Subject::DestroyedQueue(_) => self.destroyed[1].push(key),
            _ => {}
        }
        self.touch_those_used_by(key, MAX_DEPTH);
        key
    }

    fn place(&mut self, key: Key, index: usize, cell: u64) {
        let holder = self.cells.iter_mut().rfind(|holder| holder.0 == cell);
        if let (Some(entry), Some((_, keys))) = (self.entries.get_mut(&key), holder) {
            entry.pieces[index].cell = Some(cell);
            keys.insert(key);
        }
    }

    /// Notes that `copies` have been written to `cell`.
    pub fn copied(&mut self, copies: &Copies, cell: u64) {
        for &(key, index) in &copies.pieces {
            self.place(key, index, cell);
        }
    }

    /// Makes an entry the most recently used.
    fn touch(&mut self, key: Key) {
        let Some(entry) = self.entries.get_mut(&key) else {
            return;
        };
        self.ranking.remove(&(entry.need, entry.tick));
        self.ticks += 1;
        (entry.need, entry.tick, entry.was_used) = (entry.need.max(Need::Recent), self.ticks, true);
        self.ranking.insert((entry.need, entry.tick), key);
        if entry.pieces.iter().any(|piece| piece.cell.is_none()) {
            self.missing.insert(key);
        }
    }

    fn touch_those_used_by(&mut self, key: Key, depth: u32) {
        let entry = self.entries.get(&key).filter(|_| depth > 0);
        for used in entry.map_or_else(Vec::new, |entry| entry.uses.clone()) {
            self.touch_those_used_by(used, depth - 1);
            self.touch(used);
        }
    }

    /// Notes that a record names an entry, and so needs all that the entry refers to.
    fn use_entry(&mut self, key: Key) {
        self.touch(key);
        self.touch_those_used_by(key, MAX_DEPTH);
    }

    /// Notes that the file is about to name this packet's queue, kernel and stack.
    pub fn use_packet(&mut self, packet: &Packet) {
        self.touch(Key::Queue(packet.place().0));
        self.use_entry(Key::Stack(StackPart::Stack(packet.stack())));
        if let Packet::Dispatch(dispatch) = packet {
            self.use_entry(Key::Kernel(dispatch.kernel));
        }
    }

    /// Notes the queues, kernels and stacks that a chunk's records name.
    pub fn use_chunk(&mut self, stream: usize, body: &[u8]) {
        let mut input = ByteReader::new(body);
        let records = std::iter::from_fn(|| record::next(&mut input).map(|record| record.1));
        // Most records repeat an earlier one's ids, and are passed over without a search.
        let (mut kernels, mut queues) = ([0; 256], [0; 256]);
        let mut stacks = BTreeSet::new();
        let is_new = |seen: &mut [u32; 256], id: u32| {
            std::mem::replace(&mut seen[usize::from(id as u8)], id) != id
        };
        let mut name = |queue, kernel, stack| {
            if is_new(&mut queues, queue) {
                self.touch(Key::Queue(queue));
            }
            if is_new(&mut kernels, kernel) {
                self.use_entry(Key::Kernel(kernel));
            }
            if stack != 0 && stacks.insert(stack) {
                self.use_entry(Key::Stack(StackPart::Stack(stack)));
            }
        };
        if stream == stream::DISPATCHES {
            let mut state = Box::default();
            (records.map_while(|body| dispatch::decode(body, &mut state)))
                .for_each(|dispatch| name(dispatch.queue, dispatch.kernel, dispatch.stack));
        } else if stream == stream::BARRIERS {
            let mut state = PreviousPacket::default();
            (records.map_while(|mut body| decode_packet(&mut body, &mut state)))
                .for_each(|barrier| name(barrier.place().0, 0, barrier.stack()));
        } else if stream == stream::COPIES {
            let mut state = PreviousCopy::default();
            (records.map_while(|body| decode_copy(body, &mut state)))
                .for_each(|event| name(0, 0, event.copy.stack));
        } else if stream == stream::MEMORY {
            let (mut input, mut state) = (ByteReader::new(body), PreviousMemory::default());
            while let Some((kind, body)) = record::next(&mut input) {
                match decode_memory(kind, body, &mut state) {
                    Some(MemoryRecord::Event(event)) => name(0, 0, event.buffer.stack),
                    Some(MemoryRecord::Line(line)) => name(0, 0, line.holder.stack),
                    _ => {}
                }
            }
        } else if stream::CALLS.contains(&stream) {
            let mut state = PreviousCall::default();
            (records.map_while(|body| decode_call(body, &mut state)))
                .for_each(|call| name(0, 0, call.stack));
        }
    }

    fn wanted(&self) -> BTreeSet<Key> {
        /// With less room left than this, the search for entries that fit ends.
        const NEARLY_FULL: usize = 256;
        let (mut wanted, mut left) = (BTreeSet::new(), self.room);
        for (_, key) in self.ranking.range((Need::Recent, 0)..).rev() {
            match left.checked_sub(self.entries[key].bytes()) {
                Some(rest) => (_, left) = (wanted.insert(*key), rest),
                None if left < NEARLY_FULL => break,
                None => {}
            }
        }
        wanted
    }

    /// The chunks, of at most `capacity` bytes each, that bring back the wanted definitions which
    /// have been used and which the file lacks.
    pub fn restore(&mut self, capacity: usize) -> Vec<Copies> {
        let mut chunks = Vec::<Copies>::new();
        if self.missing.is_empty() {
            return chunks;
        }
        for &key in std::mem::take(&mut self.missing).intersection(&self.wanted()) {
            let pieces = self.entries[&key].pieces.iter().enumerate();
            for (index, piece) in pieces.filter(|(_, piece)| piece.cell.is_none()) {
                Copies::add(&mut chunks, capacity, (key, index, piece));
            }
        }
        chunks
    }

    /// Picks the cell to give up, which is never the newest. Returns it with the chunks that hold its
    /// wanted definitions, of which it has the fewest.
    pub fn least_wanted_cell(&self, capacity: usize) -> Option<(u64, Vec<Copies>)> {
        let wanted = self.wanted();
        let wanted_in = |place: usize| {
            let (cell, keys) = &self.cells[place];
            let pieces = keys.intersection(&wanted).flat_map(|&key| {
                let pieces = self.entries[&key].pieces.iter().enumerate();
                pieces.map(move |(index, piece)| (key, index, piece))
            });
            pieces.filter(|(.., piece)| piece.cell == Some(*cell))
        };
        let bytes = |&place: &usize| wanted_in(place).map(|p| p.2.copy.len()).sum::<usize>();
        let place = (0..self.cells.len().checked_sub(1)?).min_by_key(bytes)?;
        let mut chunks = Vec::new();
        wanted_in(place).for_each(|piece| Copies::add(&mut chunks, capacity, piece));
        Some((self.cells[place].0, chunks))
    }

    /// Notes that the file no longer has what `cell` held.
    pub fn remove_cell(&mut self, cell: u64) {
        let place = self.cells.iter().position(|holder| holder.0 == cell);
        let keys = place.and_then(|place| self.cells.remove(place));
        for key in keys.into_iter().flat_map(|holder| holder.1) {
            let pieces = self.entries.get_mut(&key).into_iter();
            for piece in pieces.flat_map(|entry| &mut entry.pieces) {
                piece.cell.take_if(|held_in| *held_in == cell);
            }
            self.forget_if_useless(key);
        }
    }

    /// Notes that a checkpoint has been written. Every record of a queue that was destroyed before
    /// the previous one is in the file by now.
    pub fn after_checkpoint(&mut self) {
        self.destroyed.swap(0, 1);
        for key in std::mem::take(&mut self.destroyed[1]) {
            self.entries
                .entry(key)
                .and_modify(|queue| queue.may_be_used = false);
            self.forget_if_useless(key);
        }
    }

    fn forget_if_useless(&mut self, key: Key) {
        let is_useless =
            |entry: &Entry| !entry.may_be_used && entry.pieces.iter().all(|p| p.cell.is_none());
        if self.entries.get(&key).is_some_and(is_useless)
            && let Some(entry) = self.entries.remove(&key)
        {
            self.ranking.remove(&(entry.need, entry.tick));
            self.reserved -= entry.reserved;
        }
    }
}

impl KeptDefinitions {
    /// Decodes a kernel or a queue, with the kernel that holds its name.
    fn look_up(&self, key: Key) -> Option<Definitions> {
        let entry = self.entries.get(&key)?;
        let used = entry.uses.iter().filter_map(|key| self.entries.get(key));
        let (mut all, mut extras) = (Definitions::default(), OtherDefinitions::default());
        let mut apply =
            |kind, body: ByteReader<'_>| definition::apply(kind, body, &mut all, &mut extras);
        let mut parts = record::PartJoiner::default();
        for piece in used.chain([entry]).flat_map(|entry| &entry.pieces) {
            let (kind, mut body) = record::next(&mut ByteReader::new(&piece.copy))?;
            let number = body.uint();
            match record::is_part(kind) {
                true => parts.add(number, body, &mut apply),
                false => apply(kind, body),
            };
        }
        Some(all)
    }
}

impl Lookup for KeptDefinitions {
    fn kernel_key(&self, kernel: u32) -> Option<KernelKey> {
        self.look_up(Key::Kernel(kernel))?.kernel_key(kernel)
    }

    fn agent(&self, queue: u32) -> Option<u32> {
        self.look_up(Key::Queue(queue))?.agent(queue)
    }
}
