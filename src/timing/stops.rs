//! Stops a queue between two packets, and runs tools' jobs on a thread of its own meanwhile.
//!
//! A stop is two barriers. The first waits for all earlier packets, releases what they wrote to the
//! whole system, and completes `reached`. The second waits for `go`, which we set when the jobs have
//! run, acquires what the host wrote, and completes `passed`. The signals can then be destroyed.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::patience::{Backlog, PATIENCE};
use crate::aql::{Header, Kind, Packet, Scope, Signal, at};
use crate::hsa::signal::{self, SignalMemory};
use crate::hsa::{Gpu, Queue, Runtime};
use crate::intercept::Writer;
use crate::intercept::stop::Job;
use crate::os::{Unpoison, Worker, poll_for};
use crate::trace::{warning, warning_once};

/// The bounds of the sleep between polls, which grows while nothing happens.
const SHORTEST_SLEEP: Duration = Duration::from_micros(20);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

struct Stop {
    reached: Signal,
    go: Signal,
    passed: Signal,
    /// Empty once they have been started or dropped.
    jobs: Vec<Job>,
}

/// One queue's stops, in order.
struct Lane {
    gpu: Gpu,
    stops: VecDeque<Stop>,
    /// Once the queue is gone, whether the GPU will touch none of its packets again.
    closed: Option<bool>,
}

/// The stops of one run of the runtime. A stop's signals live for as long as it is listed here.
pub(super) struct Stops {
    runtime: &'static Runtime,
    /// By the queue's id.
    lanes: Mutex<BTreeMap<u32, Lane>>,
    backlog: Backlog,
    worker: Worker,
    /// Whether we have given up on the thread, and make no more stops. Relaxed: it is set before
    /// `lanes` is locked to open the stops, and read under that lock.
    is_over: AtomicBool,
}

fn has_fired(signal: Signal) -> bool {
    // SAFETY: the callers hold the signal's stop, which is destroyed only by value.
    unsafe { SignalMemory::of(signal) }.value() <= 0
}

impl Stop {
    fn new(jobs: Vec<Job>) -> Option<Self> {
        let made = Vec::from_iter(std::iter::from_fn(signal::create_gpu_only).take(3));
        let [reached, go, passed] = made[..] else {
            // SAFETY: the signals are ours, and nothing has seen them.
            (made.into_iter()).for_each(|signal| unsafe { signal::destroy(signal) });
            return None;
        };
        Some(Self {
            reached,
            go,
            passed,
            jobs,
        })
    }

    fn barriers(&self) -> [Packet; 2] {
        let header = Header::new(Kind::BARRIER_AND).with_barrier(true);
        let mut first = Packet::barrier(header.with_fences(Scope::None, Scope::System));
        first.set_signal(self.reached);
        let mut second = Packet::barrier(header.with_fences(Scope::System, Scope::None));
        second.put(at::DEPENDENCIES, self.go.handle().to_le_bytes());
        second.set_signal(self.passed);
        [first, second]
    }

    fn open(&self) {
        // SAFETY: the signal is destroyed only with the stop.
        unsafe { SignalMemory::of(self.go) }.set(0);
    }

    /// # Safety
    /// The GPU will not touch the stop's barriers again.
    unsafe fn destroy(self) {
        for signal in [self.reached, self.go, self.passed] {
            // SAFETY: the signal is ours, and the caller promises that the GPU is done with it.
            unsafe { signal::destroy(signal) };
        }
    }
}

/// What the thread is to do next for a queue.
enum Step {
    Run(Gpu, Vec<Job>),
    /// Forget this stop. The flag says whether its signals can be destroyed.
    End(Stop, bool),
}

impl Lane {
    fn next_step(&mut self) -> Option<Step> {
        let first = self.stops.front_mut()?;
        if !first.jobs.is_empty() && has_fired(first.reached) {
            return Some(Step::Run(self.gpu.clone(), mem::take(&mut first.jobs)));
        }
        let is_passed = has_fired(first.passed);
        let stop = (self.stops).pop_front_if(|_| is_passed || self.closed.is_some())?;
        stop.open();
        Some(Step::End(stop, is_passed || self.closed == Some(true)))
    }
}

impl Stops {
    pub(super) fn new(runtime: &'static Runtime) -> &'static Self {
        Box::leak(Box::new(Self {
            runtime,
            lanes: Mutex::default(),
            backlog: Backlog::default(),
            worker: Worker::default(),
            is_over: AtomicBool::new(false),
        }))
    }

    /// Writes a stop in which `jobs` run, unless there are none.
    pub(super) fn write(&'static self, queue: &Queue, jobs: Vec<Job>, writer: &mut Writer) {
        if jobs.is_empty() {
            return;
        }
        if let Err(error) = self.start() {
            return warning_once!("a tool's stops are dropped: cannot start a thread: {error}");
        }
        let Some(stop) = Stop::new(jobs) else {
            return warning_once!(
                "some of a tool's stops are dropped: the runtime has no signal left"
            );
        };
        let mut lanes = self.lanes.lock().unpoison();
        if self.is_over.load(Relaxed) {
            drop(lanes);
            // SAFETY: its barriers have not been written.
            return unsafe { stop.destroy() };
        }
        (stop.barriers().iter()).for_each(|barrier| _ = writer.write(barrier));
        let lane = lanes.entry(queue.id()).or_insert_with(|| Lane {
            gpu: queue.gpu().clone(),
            stops: VecDeque::new(),
            closed: None,
        });
        lane.stops.push_back(stop);
        self.backlog.add();
        drop(lanes);
        self.worker.wake();
    }

    fn start(&'static self) -> std::io::Result<()> {
        let mut last_change = Instant::now();
        self.worker.start(c"aqltap-stops", move || {
            self.backlog.serve();
            let queues = Vec::from_iter(self.lanes.lock().unpoison().keys().copied());
            if queues.is_empty() {
                last_change = Instant::now();
                return Duration::MAX;
            }
            // Each queue gets one step in turn, so that a busy one cannot keep the others waiting.
            if queues.into_iter().filter(|&id| self.step(id)).count() > 0 {
                last_change = Instant::now();
                return Duration::ZERO;
            }
            (last_change.elapsed() / 16).clamp(SHORTEST_SLEEP, LONGEST_SLEEP)
        })
    }

    /// Runs `work` on a queue's stops, if it has any and their signals still exist.
    fn with_lane<T>(&self, queue: u32, work: impl FnOnce(&mut Lane) -> Option<T>) -> Option<T> {
        let mut result = None;
        self.runtime.while_running(|| {
            let mut lanes = self.lanes.lock().unpoison();
            result = lanes.get_mut(&queue).and_then(work);
            if lanes.get(&queue).is_some_and(|lane| lane.stops.is_empty()) {
                lanes.remove(&queue);
            }
        });
        result
    }

    /// Does the next thing that is due for a queue, and returns whether there was any.
    fn step(&self, queue: u32) -> bool {
        match self.with_lane(queue, Lane::next_step) {
            None => return false,
            Some(Step::Run(gpu, jobs)) => {
                jobs.into_iter().for_each(|job| job.run(&gpu));
                self.with_lane(queue, |lane| lane.stops.front().map(Stop::open));
            }
            Some(Step::End(mut stop, is_unused)) => {
                if !mem::take(&mut stop.jobs).is_empty() {
                    warning_once!("a tool's stop is dropped: its queue ended before reaching it");
                }
                if is_unused {
                    // SAFETY: the GPU has passed the stop, or its queue no longer exists.
                    self.runtime.while_running(|| unsafe { stop.destroy() });
                }
                self.backlog.end();
            }
        }
        true
    }

    /// Notes that a queue is gone. `stopped` says that the GPU will touch none of its packets again.
    pub(super) fn close(&self, queue: &Queue, stopped: bool) {
        if let Some(lane) = self.lanes.lock().unpoison().get_mut(&queue.id()) {
            lane.closed = Some(stopped);
        }
    }

    /// Waits for the stops that have been made so far. If they make no headway, it lets every queue
    /// go on, so that exit handlers cannot hang behind a stop, and tells the user. Returns whether
    /// all have ended.
    pub(super) fn finish(&self) -> bool {
        let left = self.backlog.wait();
        if left > 0 && !self.is_over.swap(true, Relaxed) {
            warning!(
                "{left} of a tool's stops are dropped or cut short: one exited, or none ended for {PATIENCE:?}"
            );
            // The caller may be a signal handler whose thread has the lock.
            let lock = || self.lanes.try_lock().ok();
            if let Some(mut lanes) = poll_for(100 * LONGEST_SLEEP, LONGEST_SLEEP, lock) {
                for stop in lanes.values_mut().flat_map(|lane| &mut lane.stops) {
                    // Their destructors are the tool's code, which must not run under the lock.
                    mem::forget(mem::take(&mut stop.jobs));
                    stop.open();
                }
            }
        }
        left == 0
    }

    /// Ends the thread, unless that is stuck in a tool's code. Every queue has been closed by now.
    pub(super) fn stop(&self) {
        if self.finish() {
            self.worker.stop();
        } else {
            self.worker.ask_to_stop();
        }
    }
}
