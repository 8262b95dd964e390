//! The description of one of the program's queues that interceptors are given.

use std::sync::Arc;

use aqltap_trace::{make, model};

use super::agents::{Agent, Gpu};
use crate::options::BackEnd;

/// A queue of the program's.
#[derive(Clone, Debug)]
pub struct Queue(Arc<QueueInfo>);

#[derive(Debug)]
struct QueueInfo {
    id: u32,
    gpu: Gpu,
    size: u32,
    back_end: BackEnd,
}

impl Queue {
    pub(crate) fn new(id: u32, gpu: Gpu, size: u32, back_end: BackEnd) -> Self {
        Self(Arc::new(QueueInfo {
            id,
            gpu,
            size,
            back_end,
        }))
    }

    /// A queue of 1,024 packets on a made-up `gfx90a` with the index `gpu`, for tests.
    pub(crate) fn fake(id: u32, gpu: u32, back_end: BackEnd) -> Self {
        const SIZE: u32 = 1024;
        let about = make!(model::Agent {
            gpu_index: Some(gpu),
            name: "gfx90a".into(),
            uuid: format!("GPU-{gpu:016x}"),
        });
        let agent = Agent {
            handle: u64::from(gpu) + 1,
            about,
            compute_units: 0,
            clock: Default::default(),
        };
        Self::new(id, Gpu(Arc::new(agent)), SIZE, back_end)
    }

    /// A number, from 1, that no other queue of this process has had or will have.
    pub fn id(&self) -> u32 {
        self.0.id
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
}
