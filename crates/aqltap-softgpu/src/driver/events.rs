//! The driver's events, on which a host thread sleeps while it waits for a signal or for a memory
//! fault.

use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::Errno;
use crate::unpoisoned;

/// How many signal events there can be, which is the number of mailboxes in the driver's event
/// page. Events of other kinds get the ids after these.
pub const SIGNAL_EVENTS: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signal,
    MemoryFault,
    /// An event that the software GPU never raises, such as one for a hardware exception.
    Other,
}

/// One of the events that a thread waits for, laid out as the driver's `struct kfd_event_data`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// For a signal event, the first word is the event's age when the waiter last saw it. For a
    /// memory fault event, the driver writes the fault's description here.
    pub data: [u64; 4],
    pub extension: u64,
    pub id: u32,
    pub padding: u32,
}

struct Event {
    kind: Kind,
    auto_reset: bool,
    set: bool,
    /// One more than the number of times that the event was raised.
    age: u64,
    /// A number that tells this event from earlier, destroyed events that had the same id.
    serial: u64,
    fault: [u64; 4],
    waiters: Vec<Arc<Condvar>>,
    /// The threads that have returned from a wait for this event since it was last raised.
    seen_by: Vec<libc::pthread_t>,
}

impl Event {
    fn raise(&mut self) {
        self.age += 1;
        self.set = !self.auto_reset || self.waiters.is_empty();
        self.seen_by.clear();
        self.waiters.iter().for_each(|waiter| waiter.notify_one());
    }

    /// Whether a wait for this event that begins now returns at once. `last_age` is the age at
    /// which the waiter last saw the event, or 0 if the runtime passes none.
    fn is_ready(&mut self, last_age: u64, thread: libc::pthread_t) -> bool {
        let set = self.set;
        self.set &= !self.auto_reset;
        set || self.kind == Kind::Signal
            && match last_age {
                // ROCm 5 passes no ages, yet lets two threads wait on the event that all queues
                // share, so one can take the other's wake-up and hang `hsa_queue_destroy`. An extra
                // wake-up is harmless, so every thread is woken once for each raise.
                0 => self.age > 1 && self.auto_reset && !self.seen_by.contains(&thread),
                _ => last_age != self.age,
            }
    }
}

#[derive(Default)]
struct Table {
    events: Vec<Option<Event>>,
    created: u64,
}

impl Table {
    fn get(&mut self, id: u32) -> Result<&mut Event, Errno> {
        let slot = self.events.get_mut(id as usize);
        slot.and_then(Option::as_mut).ok_or(libc::EINVAL)
    }
}

/// What a waiting thread remembers of each event that it waits for, so that it can tell whether the
/// event was raised or destroyed meanwhile.
struct Awaited {
    serial: u64,
    age: u64,
    ready: bool,
}

#[derive(Default)]
pub struct Events(Mutex<Table>);

impl Events {
    fn table(&self) -> MutexGuard<'_, Table> {
        unpoisoned(self.0.lock())
    }

    pub fn create(&self, kind: Kind, auto_reset: bool) -> Result<u32, Errno> {
        let mut table = self.table();
        let mut ids = match kind {
            Kind::Signal => 1..SIGNAL_EVENTS,
            _ => SIGNAL_EVENTS..2 * SIGNAL_EVENTS,
        };
        let id = ids.find(|&id| table.get(id).is_err()).ok_or(libc::ENOSPC)?;
        let len = table.events.len().max(id as usize + 1);
        table.events.resize_with(len, || None);
        table.created += 1;
        table.events[id as usize] = Some(Event {
            kind,
            auto_reset,
            set: false,
            age: 1,
            serial: table.created,
            fault: [0; 4],
            waiters: Vec::new(),
            seen_by: Vec::new(),
        });
        Ok(id)
    }

    pub fn destroy(&self, id: u32) -> Result<Kind, Errno> {
        let mut table = self.table();
        let event = table.get(id)?;
        event.raise();
        let kind = event.kind;
        table.events[id as usize] = None;
        Ok(kind)
    }

    pub fn raise(&self, id: u32) -> Result<(), Errno> {
        match self.table().get(id)? {
            event if event.kind == Kind::Signal => {
                event.raise();
                Ok(())
            }
            _ => Err(libc::EINVAL),
        }
    }

    pub fn reset(&self, id: u32) -> Result<(), Errno> {
        self.table().get(id)?.set = false;
        Ok(())
    }

    /// Raises every memory fault event, describing an access to a page that is not present. Returns
    /// whether there was such an event, which shows that the runtime listens for faults.
    pub fn raise_fault(&self, gpu_id: u32, address: u64) -> bool {
        let mut heard = false;
        for event in self.table().events.iter_mut().flatten() {
            if event.kind == Kind::MemoryFault {
                event.fault = [1, 0, address, gpu_id.into()];
                event.raise();
                heard = true;
            }
        }
        heard
    }

    /// Waits until one of the events in `entries` is raised, or until all are if `all` is set.
    /// Returns false if the time ran out.
    pub fn wait(
        &self,
        entries: &mut [Entry],
        all: bool,
        timeout: Option<Duration>,
    ) -> Result<bool, Errno> {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        // SAFETY: `pthread_self` has no preconditions.
        let thread = unsafe { libc::pthread_self() };
        let waiter = Arc::new(Condvar::new());
        let mut table = self.table();
        for entry in &*entries {
            table.get(entry.id)?;
        }
        let mut awaited = Vec::with_capacity(entries.len());
        for entry in &*entries {
            let event = table.get(entry.id)?;
            let ready = event.is_ready(entry.data[0], thread);
            event.waiters.push(Arc::clone(&waiter));
            awaited.push(Awaited {
                serial: event.serial,
                age: event.age,
                ready,
            });
        }
        let outcome = loop {
            let mut destroyed = false;
            for (entry, state) in entries.iter().zip(&mut awaited) {
                match table.get(entry.id) {
                    Ok(event) if event.serial == state.serial => {
                        state.ready |= event.age != state.age
                    }
                    _ => destroyed = true,
                }
            }
            let ready = awaited.iter().filter(|state| state.ready).count();
            if destroyed {
                break Err(libc::EIO);
            } else if ready == awaited.len() || ready > 0 && !all {
                break Ok(true);
            }
            table =
                match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                    None => unpoisoned(waiter.wait(table)),
                    Some(Duration::ZERO) => break Ok(false),
                    Some(left) => unpoisoned(waiter.wait_timeout(table, left)).0,
                };
        };
        for (entry, state) in entries.iter_mut().zip(&awaited) {
            let Ok(event) = table.get(entry.id) else {
                continue;
            };
            event.waiters.retain(|other| !Arc::ptr_eq(other, &waiter));
            if state.ready && outcome == Ok(true) {
                match event.kind {
                    Kind::MemoryFault => entry.data = event.fault,
                    Kind::Signal if entry.data[0] != 0 => entry.data[0] = event.age,
                    _ if event.seen_by.contains(&thread) => {}
                    _ => event.seen_by.push(thread),
                }
            }
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn poll(events: &Events, id: u32, age: u64) -> (Result<bool, Errno>, u64) {
        let mut entries = [Entry {
            id,
            data: [age, 0, 0, 0],
            ..Entry::default()
        }];
        (
            events.wait(&mut entries, false, Some(Duration::ZERO)),
            entries[0].data[0],
        )
    }

    #[test]
    fn each_thread_sees_a_raise_once() {
        let events = Events::default();
        let id = events.create(Kind::Signal, true).unwrap();
        assert_eq!(poll(&events, id, 0).0, Ok(false));
        events.raise(id).unwrap();
        let twice = || [poll(&events, id, 0).0, poll(&events, id, 0).0];
        assert_eq!(twice(), [Ok(true), Ok(false)]);
        let other = std::thread::scope(|scope| scope.spawn(twice).join().unwrap());
        assert_eq!(other, [Ok(true), Ok(false)]);
    }

    #[test]
    fn a_stale_age_ends_the_wait_and_is_brought_up_to_date() {
        let events = Events::default();
        let id = events.create(Kind::Signal, true).unwrap();
        events.raise(id).unwrap();
        assert_eq!(poll(&events, id, 1), (Ok(true), 2));
        assert_eq!(poll(&events, id, 1), (Ok(true), 2));
        assert_eq!(poll(&events, id, 2), (Ok(false), 2));
    }

    #[test]
    fn signal_events_run_out_and_come_back() {
        let events = Events::default();
        let count = std::iter::from_fn(|| events.create(Kind::Signal, true).ok()).count();
        assert_eq!(count, SIGNAL_EVENTS as usize - 1);
        events.destroy(17).unwrap();
        assert_eq!(events.create(Kind::Signal, true), Ok(17));
    }
}
