//! The streams of API calls.
//!
//! There is a fixed number of them, each behind a flag that works as a lock. A thread keeps to one
//! stream for as long as it finds that stream free, so threads seldom share a cache line. No stream
//! belongs to a thread, so nothing has to be freed when a thread ends.

use super::buffers::{BufferPool, StreamWriter};
use crate::format::event::PreviousCall;
use crate::format::record::put;
use crate::format::{PerStream, stream};
use crate::model::Call;
use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

const STREAMS: usize = stream::CALLS.end - stream::CALLS.start;
/// How many times to spin while waiting for a busy stream. That is long enough for a thread that is
/// running to finish its record, and we do not wait for one that has been descheduled.
const SPINS: usize = 100;

thread_local! {
    /// The index of the stream that this thread used last, or `usize::MAX` before its first call.
    /// The variable has no destructor, so it can still be used in exit handlers.
    static OWN_STREAM: Cell<usize> = const { Cell::new(usize::MAX) };
}

#[repr(align(128))]
struct CallStream {
    busy: AtomicBool,
    writer: UnsafeCell<(StreamWriter, PreviousCall)>,
}

// SAFETY: the `writer` field is reached only through `try_with`, which lets in only the one thread
// that changed `busy` from false to true.
unsafe impl Sync for CallStream {}

impl CallStream {
    #[inline(always)]
    fn try_with(&self, work: impl FnOnce(&mut StreamWriter, &mut PreviousCall)) -> bool {
        // Acquire: pairs with the Release at the end of this function, so that this thread sees the
        // writer as the stream's previous user left it.
        if self.busy.swap(true, Acquire) {
            return false;
        }
        // SAFETY: this thread changed `busy` from false to true, so no other thread uses the writer
        // until `busy` is cleared below.
        let (writer, previous) = unsafe { &mut *self.writer.get() };
        work(writer, previous);
        // Release: pairs with the Acquire at the start of this function, in the stream's next user.
        self.busy.store(false, Release);
        true
    }

    fn wait_briefly(&self) {
        // Relaxed: this load only tells us when to try again. `try_with` is what acquires the
        // stream.
        (0..SPINS)
            .take_while(|_| self.busy.load(Relaxed))
            .for_each(|_| std::hint::spin_loop());
    }
}

pub struct CallStreams {
    streams: Box<[CallStream]>,
    next: AtomicUsize,
}

impl CallStreams {
    pub fn new(pool: &'static BufferPool) -> Self {
        let new = |stream| CallStream {
            busy: AtomicBool::new(false),
            writer: UnsafeCell::new((StreamWriter::new(pool, stream), PreviousCall::default())),
        };
        Self {
            streams: stream::CALLS.map(new).collect(),
            next: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub fn record(&self, call: &Call<'_>) {
        let mut stream = self.streams.get(OWN_STREAM.get());
        let mut tries = 0;
        while !stream
            .is_some_and(|stream| stream.try_with(|writer, previous| put(writer, previous, call)))
        {
            stream = Some(self.next_to_try(stream, tries));
            tries += 1;
        }
    }

    /// Picks the stream to try after `last` was found busy: first the same one again, after a short
    /// wait, and then each of the others in turn.
    #[cold]
    fn next_to_try<'a>(&'a self, last: Option<&'a CallStream>, tries: usize) -> &'a CallStream {
        if let (Some(stream), 0) = (last, tries) {
            stream.wait_briefly();
            return stream;
        }
        if tries > STREAMS {
            std::thread::yield_now();
        }
        // Relaxed: the counter only spreads threads over the streams, and publishes no other data.
        OWN_STREAM.set(self.next.fetch_add(1, Relaxed) % STREAMS);
        &self.streams[OWN_STREAM.get()]
    }

    /// Seals the buffer of each stream of calls, and stores the stream's count of records in
    /// `counts`. Returns false if some stream stayed busy and had to be left for the next time.
    pub fn seal(&self, counts: &mut PerStream) -> bool {
        let mut all = true;
        for (stream, count) in self.streams.iter().zip(&mut counts[stream::CALLS]) {
            all &= (0..SPINS).any(|_| {
                stream.wait_briefly();
                stream.try_with(|writer, _| *count = writer.seal())
            });
        }
        all
    }
}
