//! The C ABI's functions for a queue's priority and compute units.

use std::io;

use super::Status;
use super::describe::CQueue;
use super::pointers::{input, output};
use super::status::status_of;
use crate::os::invalid;
use crate::{Priority, Queue};

fn queue_of(described: Option<&CQueue>) -> io::Result<&Queue> {
    (described.map(|it| &it.queue)).ok_or_else(|| invalid("the queue is NULL"))
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_queue_retain(queue: Option<&CQueue>) -> Option<Box<CQueue>> {
    Some(Box::new(CQueue::of(&queue?.queue)))
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_queue_release(queue: Option<Box<CQueue>>) {
    drop(queue);
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_queue_priority(queue: Option<&CQueue>) -> u32 {
    queue_of(queue).map_or(Priority::Normal, Queue::priority) as u32
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_queue_set_priority(queue: Option<&CQueue>, priority: u32) -> Status {
    let priority = Priority::numbered(priority).ok_or_else(|| invalid("there is no such priority"));
    status_of(priority.and_then(|priority| queue_of(queue)?.set_priority(priority)))
}

/// # Safety
/// `mask` is null, or points to `words` words.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_queue_compute_units(
    queue: Option<&CQueue>,
    mask: *mut u32,
    words: usize,
) -> Status {
    let read = || {
        // SAFETY: the caller promises that many words.
        let (into, units) = (
            unsafe { output(mask, words) }?,
            queue_of(queue)?.compute_units()?,
        );
        let parts = into.split_at_mut_checked(units.len());
        let (used, rest) = parts.ok_or_else(|| invalid("the mask has too few words"))?;
        used.copy_from_slice(&units);
        rest.fill(0);
        Ok(())
    };
    status_of(read())
}

/// # Safety
/// `mask` is null, or points to `words` words.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_queue_set_compute_units(
    queue: Option<&CQueue>,
    mask: *const u32,
    words: usize,
) -> Status {
    // SAFETY: the caller promises that many words.
    let mask = unsafe { input(mask, words) };
    status_of(mask.and_then(|mask| queue_of(queue)?.set_compute_units(mask)))
}
