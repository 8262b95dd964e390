//! The buffers that carry records from the threads that make them to the log thread.
//!
//! Each stream has a [`StreamWriter`], which fills one buffer at a time. When the buffer is full,
//! or when the log thread asks, the writer *seals* it: nothing more is added, and it joins the list
//! of buffers that wait to be written. The log thread writes a sealed buffer to the file as one
//! chunk and then frees it. The number of buffers is bounded, so a slow disk costs records and not
//! memory.

use crate::format::record::ChunkSink;
use crate::format::{chunk, stream};
use crate::os::Unpoison;
use crate::os::threads::Alarm;
use crate::segment::ChunkBuffer;
use crate::segment::writer::SegmentWriter;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// The most buffers that hold records at one time. They take 12 MiB, which is 100 ms of dispatches
/// at 5 million a second and 24 bytes each.
const MAX_BUFFERS: usize = 192;
/// This many buffers can be taken only by dispatches, so that a flood of API calls or markers
/// cannot crowd the dispatches out.
const KEPT_FOR_DISPATCHES: usize = 48;
/// While dispatches come fast, this many buffers are kept ready. They hold 20,000 dispatches.
const KEPT_FREE: usize = 8;
/// The log thread is woken before its next periodic write once this many buffers are waiting for
/// it.
const WAKE_AT: usize = 4;
/// Once this many buffers are waiting to be written, it is time to start a log thread if there is
/// none.
const FILLING_UP_AT: usize = 32;

/// A buffer that takes no more records, and waits for the log thread to write it.
#[derive(Clone, Copy)]
pub struct SealedBuffer {
    pub buffer: &'static ChunkBuffer,
    pub stream: usize,
    /// How many buffers, of all streams, were sealed before this one.
    pub seal_number: u64,
}

#[derive(Default)]
struct BufferLists {
    /// The unused buffers. The last was freed most recently, so it is the likeliest to be in the
    /// cache and is taken first.
    free: Vec<&'static ChunkBuffer>,
    sealed: Vec<SealedBuffer>,
    /// How many buffers are being filled or waiting to be written. Those of definitions are not
    /// counted, because the limit on buffers does not apply to them.
    held: usize,
    next_seal_number: u64,
}

/// The buffers of all streams, which are allocated from the live segment as they are needed.
pub struct BufferPool {
    pub segment: SegmentWriter,
    /// How many bytes of a buffer may be filled. Under a small size limit, chunks are smaller than
    /// buffers. Dispatches still fill theirs, so that as many can wait, and are divided in the file.
    capacity: usize,
    /// When the buffers run out, a stream overwrites its oldest unwritten records instead of
    /// dropping its new ones. A trace with a size limit wants that, since it is meant to hold the
    /// latest records.
    keep_newest: bool,
    buffers: Mutex<BufferLists>,
    pub log_alarm: Alarm,
    /// Whether at least `FILLING_UP_AT` buffers are waiting to be written. It is stored under the
    /// lock on the lists and read without it. Every access is Relaxed, since the value is only a
    /// hint.
    filling_up: AtomicBool,
}

impl BufferPool {
    pub fn new(segment: SegmentWriter, capacity: usize, keep_newest: bool) -> Self {
        Self {
            segment,
            capacity,
            keep_newest,
            buffers: Mutex::default(),
            log_alarm: Alarm::default(),
            filling_up: AtomicBool::new(false),
        }
    }

    /// Returns a buffer for `stream` to fill, or `None` if the limit on buffers has been reached.
    /// The stream of definitions always gets one, because later records mean nothing without them.
    fn take(&self, stream: usize) -> Option<&'static ChunkBuffer> {
        let mut buffers = self.buffers.lock().unpoison();
        if stream != stream::DEFINITIONS {
            let kept = if stream == stream::DISPATCHES {
                0
            } else {
                KEPT_FOR_DISPATCHES
            };
            if buffers.held + kept >= MAX_BUFFERS {
                let oldest = buffers
                    .sealed
                    .iter()
                    .position(|sealed| self.keep_newest && sealed.stream == stream)?;
                return Some(buffers.sealed.remove(oldest).buffer);
            }
            buffers.held += 1;
        }
        let free = buffers.free.pop();
        drop(buffers);
        Some(free.unwrap_or_else(|| self.segment.allocate()))
    }

    /// Makes one more free buffer if there are only a few, and the limit on buffers allows it.
    pub fn keep_some_free(&self) {
        let buffers = self.buffers.lock().unpoison();
        let free = buffers.free.len();
        if free < KEPT_FREE && buffers.held + free < MAX_BUFFERS {
            drop(buffers);
            let buffer = self.segment.allocate();
            self.buffers.lock().unpoison().free.push(buffer);
        }
    }

    fn seal(&self, buffer: &'static ChunkBuffer, stream: usize) {
        let mut buffers = self.buffers.lock().unpoison();
        let seal_number = buffers.next_seal_number;
        buffers.next_seal_number += 1;
        buffers.sealed.push(SealedBuffer {
            buffer,
            stream,
            seal_number,
        });
        self.update_filling_up(&buffers);
        let wake = buffers.sealed.len() >= WAKE_AT;
        drop(buffers);
        if wake {
            self.log_alarm.wake();
        }
    }

    /// Returns the number that the next buffer to be sealed will get. Every buffer that has been
    /// sealed so far has a lower one.
    pub fn next_seal_number(&self) -> u64 {
        self.buffers.lock().unpoison().next_seal_number
    }

    /// Takes the oldest sealed buffer that `due` accepts. Buffers of definitions and then of
    /// markers go before all others, because the other records refer to them.
    pub fn next_sealed(&self, due: impl Fn(&SealedBuffer) -> bool) -> Option<SealedBuffer> {
        let mut buffers = self.buffers.lock().unpoison();
        let due = buffers
            .sealed
            .iter()
            .enumerate()
            .filter(|(_, sealed)| due(sealed));
        let (index, _) = due.min_by_key(|(_, sealed)| {
            (sealed.stream.min(stream::MARKERS + 1), sealed.seal_number)
        })?;
        Some(buffers.sealed.remove(index))
    }

    /// Puts a buffer that could not be written back among the sealed ones, to be tried again.
    pub fn put_back(&self, sealed: SealedBuffer) {
        self.buffers.lock().unpoison().sealed.push(sealed);
    }

    /// Frees a buffer that the log thread has finished with.
    pub fn release(&self, sealed: SealedBuffer) {
        sealed.buffer.release();
        let mut buffers = self.buffers.lock().unpoison();
        buffers.held -= usize::from(sealed.stream != stream::DEFINITIONS);
        buffers.free.push(sealed.buffer);
        self.update_filling_up(&buffers);
    }

    /// Whether so many buffers are waiting that a log thread should be started, if there is none.
    #[inline]
    pub fn is_filling_up(&self) -> bool {
        self.filling_up.load(Relaxed)
    }

    /// Counts the buffers that wait to be written. That count decides when a log thread is started.
    fn update_filling_up(&self, buffers: &BufferLists) {
        // Buffers of definitions are left out of the count. If the disk is full they are kept for
        // another try, so the count would never fall, and one log thread after another would start.
        let sealed = buffers.sealed.iter();
        let records = sealed.filter(|sealed| sealed.stream != stream::DEFINITIONS);
        // Relaxed: the flag only hints that a log thread is wanted, and publishes no other data.
        self.filling_up
            .store(records.count() >= FILLING_UP_AT, Relaxed);
    }
}

/// Appends records to one stream. It is the only writer of the buffer that it is filling.
pub struct StreamWriter {
    pool: &'static BufferPool,
    stream: usize,
    capacity: usize,
    buffer: Option<&'static ChunkBuffer>,
    len: usize,
    in_buffer: u32,
    count: u64,
    shared_count: &'static AtomicU64,
}

impl StreamWriter {
    pub fn new(pool: &'static BufferPool, stream: usize) -> Self {
        let shared_count = &pool.segment.control().counts[stream].0;
        Self {
            pool,
            stream,
            capacity: match stream {
                stream::DISPATCHES => chunk::CAPACITY,
                _ => pool.capacity,
            },
            buffer: None,
            len: 0,
            in_buffer: 0,
            count: 0,
            shared_count,
        }
    }

    /// How many records the stream has been given, including those that were lost for want of a
    /// buffer.
    #[inline(always)]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Hands the current buffer to the log thread, however full it is. Returns how many records the
    /// stream has been given.
    pub fn seal(&mut self) -> u64 {
        if let Some(buffer) = self.buffer.take() {
            self.pool.seal(buffer, self.stream);
        }
        self.count
    }

    /// Seals the current buffer and begins another. If none is to be had, the record that needed it
    /// is counted all the same, and readers see the gap in the numbers as a lost record.
    #[cold]
    fn next_buffer(&mut self) -> Option<&'static ChunkBuffer> {
        self.seal();
        self.buffer = self.pool.take(self.stream);
        (self.len, self.in_buffer) = (0, 0);
        match self.buffer {
            Some(buffer) => buffer.begin(self.stream, self.count),
            None => self.count_one(),
        }
        self.buffer
    }

    #[inline(always)]
    fn count_one(&mut self) {
        self.count += 1;
        // Release: pairs with the Acquire in `Control::count`, so that a reader that sees this
        // count also sees the records that it counts.
        self.shared_count.store(self.count, Release);
    }
}

impl ChunkSink for StreamWriter {
    #[inline(always)]
    fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline(always)]
    fn room(&mut self, len: usize) -> Option<(&mut [u8], bool)> {
        let capacity = self.capacity();
        let buffer = match self.buffer {
            Some(buffer) if self.len + len <= capacity => buffer,
            _ => self.next_buffer()?,
        };
        // SAFETY: this writer alone fills the buffer, and has published only its first `self.len`
        // bytes. `self.len` is at most `capacity`, because every record was encoded into a slice
        // that ended there, and neither `FileLayout::capacity` nor `CAPACITY` is more than a buffer holds.
        Some((
            unsafe { buffer.unpublished(self.len, capacity) },
            self.len == 0,
        ))
    }

    #[inline(always)]
    fn commit(&mut self, len: usize) {
        if let Some(buffer) = self.buffer {
            self.len += len;
            self.in_buffer += 1;
            buffer.publish(self.len, self.in_buffer);
            self.count_one();
        }
    }
}
