//! The buffers between the threads that record and the log thread.

use crate::format::record::Sink;
use crate::format::stream;
use crate::os::threads::Alarm;
use crate::segment::Buffer;
use crate::segment::owner::Segment;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// 12 MiB: 100 ms of dispatches at 5 million a second and 24 bytes each.
const MAX_BUFFERS: usize = 192;
/// A flood of other records leaves this many for the dispatches.
const KEPT_FOR_DISPATCHES: usize = 48;
/// The log thread is woken early once this many are sealed.
const WAKE_AT: usize = 4;
/// With this many sealed, it is time to start a log thread if there is none.
const CROWDED_AT: usize = 32;

/// A panic elsewhere must not stop the recording.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A buffer that waits for the log thread.
#[derive(Clone, Copy)]
pub struct Sealed {
    pub buffer: &'static Buffer,
    pub stream: usize,
    /// Rises in the order of sealing.
    pub ticket: u64,
}

#[derive(Default)]
struct Buffers {
    /// The last is the warmest.
    free: Vec<&'static Buffer>,
    sealed: Vec<Sealed>,
    /// How many streams other than the definitions hold, sealed or not.
    held: usize,
    next_ticket: u64,
}

pub struct Pool {
    pub segment: Segment,
    /// How much of a buffer may be filled.
    capacity: usize,
    /// When buffers run out, give up the oldest records and not the newest.
    keep_newest: bool,
    buffers: Mutex<Buffers>,
    pub log_alarm: Alarm,
    /// Many buffers are sealed. Relaxed: it is a hint, which is changed under the lock.
    crowded: AtomicBool,
}

impl Pool {
    pub fn new(segment: Segment, capacity: usize, keep_newest: bool) -> Self {
        Self {
            segment,
            capacity,
            keep_newest,
            buffers: Mutex::default(),
            log_alarm: Alarm::default(),
            crowded: AtomicBool::new(false),
        }
    }

    /// Definitions always get a buffer.
    fn take(&self, stream: usize) -> Option<&'static Buffer> {
        let mut buffers = lock(&self.buffers);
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

    fn seal(&self, buffer: &'static Buffer, stream: usize) {
        let mut buffers = lock(&self.buffers);
        let ticket = buffers.next_ticket;
        buffers.next_ticket += 1;
        buffers.sealed.push(Sealed {
            buffer,
            stream,
            ticket,
        });
        self.note_crowding(&buffers);
        let wake = buffers.sealed.len() >= WAKE_AT;
        drop(buffers);
        if wake {
            self.log_alarm.wake();
        }
    }

    /// All that is sealed by now has a lower ticket than this.
    pub fn ticket(&self) -> u64 {
        lock(&self.buffers).next_ticket
    }

    /// Takes the oldest sealed buffer that `due` accepts. Definitions and markers go first, since
    /// the others refer to them.
    pub fn next_sealed(&self, due: impl Fn(&Sealed) -> bool) -> Option<Sealed> {
        let mut buffers = lock(&self.buffers);
        let due = buffers
            .sealed
            .iter()
            .enumerate()
            .filter(|(_, sealed)| due(sealed));
        let (index, _) =
            due.min_by_key(|(_, sealed)| (sealed.stream.min(stream::MARKERS + 1), sealed.ticket))?;
        Some(buffers.sealed.remove(index))
    }

    /// Returns a buffer that could not be written, to be tried again.
    pub fn put_back(&self, sealed: Sealed) {
        lock(&self.buffers).sealed.push(sealed);
    }

    pub fn release(&self, sealed: Sealed) {
        sealed.buffer.release();
        let mut buffers = lock(&self.buffers);
        buffers.held -= usize::from(sealed.stream != stream::DEFINITIONS);
        buffers.free.push(sealed.buffer);
        self.note_crowding(&buffers);
    }

    /// Whether so many buffers are waiting that a log thread should be started, if there is none.
    #[inline]
    pub fn is_filling_up(&self) -> bool {
        self.crowded.load(Relaxed)
    }

    fn note_crowding(&self, buffers: &Buffers) {
        // Definitions that a full disk has refused stay sealed, however often the log runs.
        let sealed = buffers.sealed.iter();
        let records = sealed.filter(|sealed| sealed.stream != stream::DEFINITIONS);
        // Relaxed: see the field.
        self.crowded.store(records.count() >= CROWDED_AT, Relaxed);
    }
}

/// The writing end of a stream. It is the one holder of its buffer.
pub struct Outlet {
    pool: &'static Pool,
    stream: usize,
    buffer: Option<&'static Buffer>,
    len: usize,
    in_buffer: u32,
    count: u64,
    shared_count: &'static AtomicU64,
}

impl Outlet {
    pub fn new(pool: &'static Pool, stream: usize) -> Self {
        let shared_count = &pool.segment.control().counts[stream].0;
        Self {
            pool,
            stream,
            buffer: None,
            len: 0,
            in_buffer: 0,
            count: 0,
            shared_count,
        }
    }

    /// How many records it has been given, the lost ones included.
    #[inline(always)]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Hands what it has to the log thread, and returns its count.
    pub fn seal(&mut self) -> u64 {
        if let Some(buffer) = self.buffer.take() {
            self.pool.seal(buffer, self.stream);
        }
        self.count
    }

    #[cold]
    fn renew(&mut self) -> Option<&'static Buffer> {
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
        // Release: pairs with `Control::count`.
        self.shared_count.store(self.count, Release);
    }
}

impl Sink for Outlet {
    #[inline(always)]
    fn capacity(&self) -> usize {
        self.pool.capacity
    }

    #[inline(always)]
    fn room(&mut self, len: usize) -> Option<(&mut [u8], bool)> {
        let capacity = self.capacity();
        let buffer = match self.buffer {
            Some(buffer) if self.len + len <= capacity => buffer,
            _ => self.renew()?,
        };
        // SAFETY: this outlet holds the buffer and has published `self.len` bytes, which came out
        // of earlier rooms. A layout's capacity is at most a buffer's.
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
