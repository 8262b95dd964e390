//! One of the program's queues, as interceptors see it.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::{fmt, io};

use super::agents::Gpu;
use crate::options::BackEnd;
use crate::os::invalid;

/// A queue of the program's.
#[derive(Clone, Debug)]
pub struct Queue(Arc<QueueInfo>);

#[derive(Debug)]
pub(crate) struct QueueInfo {
    pub id: u32,
    pub handle: u64,
    pub gpu: Gpu,
    pub size: u32,
    pub back_end: BackEnd,
    pub control: Arc<dyn Control>,
}

/// How a GPU ranks a queue's work against that of its other queues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// That of a HIP stream with a priority above 0.
    Low,
    /// That of a new queue.
    #[default]
    Normal,
    /// That of a HIP stream with a priority below 0.
    High,
}

impl Priority {
    /// The priority with this number, which is HSA's.
    pub(crate) fn numbered(number: u32) -> Option<Self> {
        ([Self::Low, Self::Normal, Self::High].get(number as usize)).copied()
    }
}

/// What schedules a queue: the runtime in a real run, and a model in the test kit.
pub(crate) trait Control: fmt::Debug + RefUnwindSafe + Send + Sync {
    fn priority(&self) -> Priority;
    fn set_priority(&self, priority: Priority) -> io::Result<()>;
    fn compute_units(&self) -> io::Result<Vec<u32>>;
    fn set_compute_units(&self, mask: &[u32]) -> io::Result<()>;
}

impl Queue {
    pub(crate) fn new(info: QueueInfo) -> Self {
        Self(Arc::new(info))
    }

    /// A number, from 1, that no other queue of this process has had or will have.
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// The address of the `hsa_queue_t` that the program holds. It may be reused once the queue is
    /// destroyed.
    pub fn handle(&self) -> u64 {
        self.0.handle
    }

    /// The GPU that runs its packets.
    pub fn gpu(&self) -> &Gpu {
        &self.0.gpu
    }

    /// How many packets the program's ring holds.
    pub fn size(&self) -> u32 {
        self.0.size
    }

    /// The kind of proxy that it is.
    pub fn back_end(&self) -> BackEnd {
        self.0.back_end
    }

    /// Its priority now. The program sets that only after `on_queue_created`.
    pub fn priority(&self) -> Priority {
        self.0.control.priority()
    }

    /// Changes its priority, until the program or a tool does so again.
    ///
    /// # Errors
    /// If the queue has been destroyed, or the runtime refuses.
    pub fn set_priority(&self, priority: Priority) -> io::Result<()> {
        self.0.control.set_priority(priority)
    }

    /// The compute units that its kernels may use: bit `n % 32` of word `n / 32` stands for unit `n`.
    ///
    /// # Errors
    /// If the queue has been destroyed, or the runtime refuses.
    pub fn compute_units(&self) -> io::Result<Vec<u32>> {
        self.0.control.compute_units()
    }

    /// Has the kernels that start from now on use only the compute units in `mask`, within any limit
    /// on them. For a mask of one kernel's own, call this in a [stop](crate::Submission::before).
    ///
    /// # Errors
    /// If that leaves no unit, the queue has been destroyed, or the runtime refuses. From gfx10 on,
    /// it refuses a mask that splits an aligned pair of units.
    pub fn set_compute_units(&self, mask: &[u32]) -> io::Result<()> {
        self.0.control.set_compute_units(mask)
    }
}

/// The part of `mask` that is among `allowed`, unless that is nothing.
pub(crate) fn usable_units(mask: &[u32], allowed: &[u32]) -> io::Result<Vec<u32>> {
    let mask = mask.iter().chain(std::iter::repeat(&0));
    let both = Vec::from_iter(allowed.iter().zip(mask).map(|(a, b)| a & b));
    if both.iter().all(|&word| word == 0) {
        return Err(invalid(
            "the mask has no compute unit that the queue may use",
        ));
    }
    Ok(both)
}

/// The mask of a GPU that has `count` compute units.
pub(crate) fn all_units(count: u32) -> Vec<u32> {
    let word = |first| u32::MAX >> u32::BITS.saturating_sub(count - first);
    (0..count).step_by(u32::BITS as usize).map(word).collect()
}
