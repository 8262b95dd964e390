//! How often the poller looks at one queue: often while the program depends on it, and seldom
//! otherwise, so that an idle process costs next to nothing.

use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
/// The pause for a queue on which nothing happens. A first plain store is heard within this time.
const IDLE_PAUSE: Duration = Duration::from_millis(20);
/// The longest pause between two tries of a backlog.
const LONGEST_RETRY_PAUSE: Duration = Duration::from_millis(4);
/// The first pause for a program that seems to read the index from memory, while it has room left.
const ROOMY_PAUSE: Duration = Duration::from_millis(1);
/// How long the retries go on after their work is done. A busy producer that falls behind again
/// within this time need not pay for waking the poller.
const LINGER: Duration = Duration::from_millis(10);
/// How long a written packet waits for its own ring when a plain store has announced only earlier
/// ones. Its ring may have come already: of two stores between two polls, only the last is seen.
const LONGEST_WAIT_FOR_A_RING: Duration = Duration::from_millis(250);

/// What has lately happened on one queue.
#[derive(Default)]
pub(super) struct Pace {
    last_plain_store: Option<Instant>,
    /// The packets below this index were written by the time of a plain store that announced only
    /// some of them. They are taken at the time that is kept with it.
    overdue: Vec<(u64, Instant)>,
    /// `None` unless the relay is being retried.
    retries: Option<Retries>,
    /// The read index and the relay's index, when the poller last moved the read index.
    indices: (u64, u64),
    /// When the program last seemed to depend on the read index in memory, and the pause for that.
    reader: Option<(Instant, Duration)>,
}

struct Retries {
    last_work: Instant,
    last_progress: Instant,
}

impl Pace {
    /// `written` is the end of the written packets, if the store did not announce them all.
    pub(super) fn note_plain_store(&mut self, now: Instant, written: Option<u64>) {
        self.last_plain_store = Some(now);
        if let Some(end) = written.filter(|&end| self.overdue.last().is_none_or(|it| end > it.0)) {
            self.overdue.push((end, now + LONGEST_WAIT_FOR_A_RING));
        }
    }

    /// The index below which packets have waited too long for a ring of their own, if any have.
    pub(super) fn take_overdue(&mut self, now: Instant) -> Option<u64> {
        let due = self.overdue.partition_point(|&(_, at)| at <= now);
        self.overdue.drain(..due).next_back().map(|(end, _)| end)
    }

    pub(super) fn retries_can_end(&self, now: Instant) -> bool {
        (self.retries.as_ref()).is_some_and(|retries| now - retries.last_work > LINGER)
    }

    /// Notes a call of the relay: whether retries `go_on`, whether it has `more` work, and whether a
    /// packet `moved` to the real queue.
    pub(super) fn note_retry(&mut self, now: Instant, go_on: bool, more: bool, moved: bool) {
        let (last_work, last_progress) = match self.retries.take() {
            Some(last) => (last.last_work, last.last_progress),
            None => (now, now),
        };
        self.retries = go_on.then_some(Retries {
            last_work: if more { now } else { last_work },
            last_progress: if moved { now } else { last_progress },
        });
    }

    /// Notes that the poller has moved the read index from `stored` to `read`, while the relay's
    /// index was `relayed`.
    ///
    /// A program that calls the runtime for the index moves it itself. One that submits and never
    /// moves it may be watching it in memory, and waits for us once its ring of `size` is full.
    pub(super) fn note_read_index(
        &mut self,
        now: Instant,
        [stored, read, relayed]: [u64; 3],
        size: u64,
    ) {
        if read == stored {
            return;
        }
        let (last_read, last_relayed) = std::mem::replace(&mut self.indices, (read, relayed));
        if stored == last_read && relayed > last_relayed {
            let crowded = relayed - stored >= size / 2;
            self.reader = Some((now, if crowded { SHORTEST_PAUSE } else { ROOMY_PAUSE }));
        }
    }

    /// How long the queue can do without the poller. Each reason to look fades as it gets older.
    pub(super) fn pause(&self, now: Instant) -> Duration {
        let pauses = [
            self.last_plain_store.map(|at| (now - at) / 64),
            (self.retries.as_ref()).map(|it| LONGEST_RETRY_PAUSE.min((now - it.last_progress) / 8)),
            self.reader.map(|(at, first)| first.max(now - at)),
        ];
        let shortest = pauses.into_iter().flatten().fold(IDLE_PAUSE, Duration::min);
        shortest.max(SHORTEST_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_plain_store_makes_polling_quick_until_the_queue_has_been_quiet_for_a_while() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        assert_eq!(pace.pause(now), IDLE_PAUSE);
        pace.note_plain_store(now, None);
        assert_eq!(pace.pause(now), SHORTEST_PAUSE);
        assert_eq!(pace.pause(now + 2 * SECOND), IDLE_PAUSE);
        assert_eq!(pace.take_overdue(now + SECOND), None);
    }

    #[test]
    fn packets_whose_ring_may_have_been_overwritten_each_wait_their_full_time() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        let later = now + LONGEST_WAIT_FOR_A_RING / 2;
        pace.note_plain_store(now, Some(5));
        pace.note_plain_store(later, Some(9));
        assert_eq!(pace.take_overdue(later), None);
        assert_eq!(pace.take_overdue(now + LONGEST_WAIT_FOR_A_RING), Some(5));
        assert_eq!(pace.take_overdue(now + SECOND), Some(9));
        assert_eq!(pace.take_overdue(now + SECOND), None);
    }

    #[test]
    fn only_a_program_that_submits_and_leaves_the_read_index_to_us_makes_polling_quick() {
        let pause_after = |indices| {
            let (mut pace, now) = (Pace::default(), Instant::now());
            pace.note_read_index(now, [0, 10, 50], 64);
            pace.note_read_index(now + SECOND, indices, 64);
            pace.pause(now + SECOND)
        };
        assert_eq!(pause_after([10, 20, 74]), SHORTEST_PAUSE);
        assert_eq!(pause_after([15, 20, 74]), IDLE_PAUSE, "it moved the index");
        assert_eq!(
            pause_after([10, 20, 50]),
            IDLE_PAUSE,
            "it submitted nothing"
        );
    }
}
