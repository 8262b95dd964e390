//! Stopping a queue beside a packet, to run a tool's code on the host.

use std::io;

use aqltap_trace::model::Flags;

use super::stack::Installed;
use super::work::Request;
use super::{Side, Submission};
use crate::hsa::Gpu;
use crate::os::panics;

/// A queue that stands still. All its earlier packets are done, and what they wrote can be read.
#[derive(Debug)]
pub struct Stopped {
    pub(crate) gpu: Gpu,
}

impl Stopped {
    /// Copies `bytes` bytes from `address`, as a kernel sees it, in a GPU's memory or the host's.
    /// Other queues run on, and may be changing that memory.
    ///
    /// # Errors
    /// If the bytes are not all in one piece of readable memory. No address can crash this. If the
    /// program may be freeing it, ask for [`Setup::track_buffers`](crate::Setup::track_buffers),
    /// which makes that wait.
    pub fn read(&self, address: u64, bytes: usize) -> io::Result<Vec<u8>> {
        self.gpu.read(address, bytes)
    }

    /// As [`Self::read`], into the caller's memory.
    pub(crate) fn read_into(&self, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.gpu.device().read(&self.gpu, address, into)
    }
}

type Work = Box<dyn FnOnce(&Stopped) + Send>;

/// What an interceptor wants run in a stop.
pub(crate) struct Job {
    installed: &'static Installed,
    work: Option<Work>,
}

impl Job {
    /// Runs the job, unless its interceptor has been switched off. A panic switches it off.
    pub(crate) fn run(mut self, gpu: &Gpu) {
        let stopped = Stopped { gpu: gpu.clone() };
        (self.installed).guard(|| self.work.take().map_or((), |work| work(&stopped)));
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // What the closure holds is the tool's, so dropping it may panic.
        if let Some(work) = self.work.take() {
            _ = panics::catch(|| drop(work));
        }
    }
}

/// Stopping the queue.
impl<State> Submission<'_, State> {
    /// Stops the queue just ahead of this packet, once all earlier ones are done, and runs `work`.
    /// The rest is as for [`Self::after`].
    pub fn before(&mut self, work: impl FnOnce(&Stopped) + Send + 'static) {
        let job = self.job(Box::new(work));
        self.request(Request::Stop(Side::Before, job));
    }

    /// Stops the queue once this packet is done, and whatever this call has put behind it so far, and
    /// runs `work`. The program sees the packet finish only when that has returned, and the times
    /// that it reads from the packet's signal stay true. Events around the packet include the stop.
    ///
    /// No thread of the program's waits. `work` runs on one thread for all queues, so it must not
    /// wait for a packet of any. Kernels of one queue that wait for each other hang at a stop between
    /// them. Exit waits while a stop ends every 5 seconds, and then says how many it dropped.
    pub fn after(&mut self, work: impl FnOnce(&Stopped) + Send + 'static) {
        let stop = Request::Stop(Side::After, self.job(Box::new(work)));
        match self.work.after.last_mut() {
            None => self.request(stop),
            Some(last) => {
                last.flags |= Flags::REQUESTED;
                self.work.requests.push((last.id, stop));
                self.signal_last();
            }
        }
    }

    /// Has the packet's signal completed only after all that is inserted behind it.
    pub(super) fn signal_last(&mut self) {
        self.request(Request::SignalLast(
            self.packet().completion_signal().unwrap_or(0),
        ));
    }

    pub(crate) fn job(&self, work: Work) -> Job {
        Job {
            installed: self.installed,
            work: Some(work),
        }
    }
}
