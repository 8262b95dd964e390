//! The gates at which packets are waiting. The reaper opens those whose deadline has come.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use crate::intercept::gate::GateWait;
use crate::os::{Unpoison, now_ns};

#[derive(Default)]
pub(super) struct Gates(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    /// All of them, oldest first. Those that have opened are dropped only from the front.
    all: VecDeque<Weak<GateWait>>,
    by_deadline: BTreeMap<u64, Vec<Weak<GateWait>>>,
}

fn is_closed(wait: &Weak<GateWait>) -> bool {
    wait.upgrade().is_some_and(|wait| !wait.is_open())
}

impl Gates {
    /// Notes that a packet waits at a gate. Returns whether the reaper must be woken for that.
    pub(super) fn add(&self, wait: &Arc<GateWait>) -> bool {
        if !wait.is_first_waiter() {
            return false;
        }
        let Lists { all, by_deadline } = &mut *self.0.lock().unpoison();
        let mut is_news = all.is_empty();
        if all.len() == all.capacity() {
            all.retain(is_closed);
            all.reserve(all.len());
        }
        all.push_back(Arc::downgrade(wait));
        if let Some(at_ns) = wait.deadline_ns() {
            is_news |= by_deadline.keys().next().is_none_or(|&first| at_ns < first);
            let alike = by_deadline.entry(at_ns).or_default();
            alike.push(Arc::downgrade(wait));
        }
        is_news
    }

    /// Opens the gates that are overdue. Returns whether any is still closed, and the time until the
    /// next deadline.
    pub(super) fn poll(&self) -> (bool, Duration) {
        let Lists { all, by_deadline } = &mut *self.0.lock().unpoison();
        let mut next = Duration::MAX;
        while let Some(first) = by_deadline.first_entry() {
            let left_ns = first.key().saturating_sub(now_ns());
            if left_ns > 0 && first.get().iter().any(is_closed) {
                next = Duration::from_nanos(left_ns);
                break;
            }
            let waits = first.remove().into_iter().filter_map(|it| it.upgrade());
            waits.for_each(|wait| wait.open());
        }
        while all.pop_front_if(|wait| !is_closed(wait)).is_some() {}
        (!all.is_empty(), next)
    }
}
