//! Records what the GPU was running when it faulted, and the arguments of a kernel that has stalled.
//!
//! The runtime reports a fault on a thread of its own, and usually aborts the process as soon as we
//! return. Meanwhile any other thread may hold a lock and wait for the GPU, which has stopped. So a
//! thread of ours does the recording, and the runtime's waits for it only so long.

mod arguments;
mod pointees;

use std::mem;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aqltap_trace::make;
use aqltap_trace::model::{Fault, FaultKind};
use aqltap_trace::write::Recorder;

use crate::hsa::kernels::KernelMap;
use crate::hsa::{Gpu, Queue};
use crate::os::{Unpoison, Worker, now_ns};
use crate::timing::{Reaper, Running};
use crate::trace::contain;

/// The longest that the report of a fault is held up while we record it.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// The most running dispatches that a fault lists, and whose arguments are read.
const MOST_LISTED: usize = 32;

/// What the runtime has told us of an error.
pub(crate) struct Heard {
    pub kind: FaultKind,
    pub code: u32,
    pub gpu: Gpu,
    /// The id of the queue, or 0.
    pub queue: u32,
    pub address: u64,
}

/// A fault that has yet to be written. Whichever thread takes it out writes it.
type Unwritten = Arc<Mutex<Option<Fault>>>;

enum Job {
    Stall(Running),
    Fault {
        unwritten: Unwritten,
        /// Dropping this lets the runtime's thread go on.
        _waiter: Sender<()>,
    },
}

/// Records the faults and stalls of one run of the runtime. Its thread starts with the first.
pub(crate) struct Faults {
    recorder: &'static Recorder,
    reaper: &'static Reaper,
    kernels: &'static KernelMap,
    /// `None` once the runtime is shutting down.
    jobs: Mutex<Option<Vec<Job>>>,
    worker: Worker,
}

impl Faults {
    pub(crate) fn new(
        recorder: &'static Recorder,
        reaper: &'static Reaper,
        kernels: &'static KernelMap,
    ) -> &'static Self {
        let faults = &*Box::leak(Box::new(Self {
            recorder,
            reaper,
            kernels,
            jobs: Mutex::new(Some(Vec::new())),
            worker: Worker::default(),
        }));
        reaper.on_stall(move |running| faults.post(Job::Stall(running)));
        faults
    }

    /// Puts a fault in the trace's file, with all that had finished and all that was running.
    pub(crate) fn record(&'static self, heard: Heard) {
        contain("recording a GPU fault", || {
            let unwritten = Arc::new(Mutex::new(Some(make!(Fault {
                at_ns: now_ns(),
                kind: heard.kind,
                code: heard.code,
                agent: heard.gpu.0.about.logical_node,
                queue: heard.queue,
                address: heard.address,
            }))));
            let (waiter, done) = channel();
            self.post(Job::Fault {
                unwritten: unwritten.clone(),
                _waiter: waiter,
            });
            _ = done.recv_timeout(LONGEST_WAIT);
            let left = unwritten.lock().unpoison().take();
            if let Some(fault) = left {
                self.recorder.fault(&fault);
            }
            self.recorder.flush(false);
        });
    }

    /// Hands a job to the thread, or drops it if there can be no thread.
    fn post(&'static self, job: Job) {
        let round = move || {
            let jobs = self.jobs.lock().unpoison().as_mut().map(mem::take);
            for job in jobs.into_iter().flatten() {
                contain("recording a fault or a stall", || match &job {
                    Job::Stall(running) => self.write_arguments(running),
                    Job::Fault { unwritten, .. } => self.write_fault(unwritten),
                });
            }
            Duration::MAX
        };
        if let Some(jobs) = &mut *self.jobs.lock().unpoison()
            && self.worker.start(c"aqltap-faults", round).is_ok()
        {
            jobs.push(job);
            self.worker.wake();
        }
    }

    fn write_fault(&self, unwritten: &Unwritten) {
        let Some(mut fault) = unwritten.lock().unpoison().clone() else {
            return;
        };
        let is_hit = |queue: &Queue| match fault.kind {
            FaultKind::Queue => queue.id() == fault.queue,
            _ => queue.gpu().0.about.logical_node == fault.agent,
        };
        // Other queues may still be working, so what runs is noted first, as close to the fault as
        // can be.
        let mut running = self.reaper.running(is_hit);
        fault.running_count = Some(running.len() as u32);
        running.truncate(MOST_LISTED);
        fault.running = running.iter().map(|running| running.dispatch).collect();
        if fault.kind == FaultKind::Memory {
            fault.pointee = pointees::in_or_beside(fault.address);
        }
        if unwritten.lock().unpoison().take().is_some() {
            self.recorder.fault(&fault);
        }
        running.iter().for_each(|it| self.write_arguments(it));
        self.reaper.catch_up();
    }

    fn write_arguments(&self, running: &Running) {
        if let Some(kernel) = self.kernels.with_id(running.dispatch.kernel) {
            self.recorder.arguments(&arguments::of(running, kernel));
        }
    }

    /// Ends the thread. The reaper must still be running.
    pub(crate) fn stop(&self) {
        self.jobs.lock().unpoison().take();
        self.worker.stop();
    }
}
