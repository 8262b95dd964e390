//! A queue with no runtime behind it, for the test kit and for the tests of earlier layers.

use std::io;
use std::sync::{Arc, Mutex};

use aqltap_trace::{make, model};

use super::agents::{Agent, Gpu};
use super::queue::{Control, Priority, Queue, QueueInfo, all_units, usable_units};
use crate::options::BackEnd;
use crate::os::Unpoison;

const UNITS: u32 = 104;

#[derive(Debug, Default)]
struct FakeControl(Mutex<(Priority, Option<Vec<u32>>)>);

impl Control for FakeControl {
    fn priority(&self) -> Priority {
        self.0.lock().unpoison().0
    }

    fn set_priority(&self, priority: Priority) -> io::Result<()> {
        self.0.lock().unpoison().0 = priority;
        Ok(())
    }

    fn compute_units(&self) -> io::Result<Vec<u32>> {
        let mask = self.0.lock().unpoison().1.clone();
        Ok(mask.unwrap_or_else(|| all_units(UNITS)))
    }

    fn set_compute_units(&self, mask: &[u32]) -> io::Result<()> {
        self.0.lock().unpoison().1 = Some(usable_units(mask, &all_units(UNITS))?);
        Ok(())
    }
}

impl Queue {
    /// A queue of 1,024 packets on a made-up `gfx90a` with the index `gpu`, for tests.
    pub(crate) fn fake(id: u32, gpu: u32, back_end: BackEnd) -> Self {
        let about = make!(model::Agent {
            gpu_index: Some(gpu),
            name: "gfx90a".into(),
            uuid: format!("GPU-{gpu:016x}"),
        });
        let agent = Agent {
            handle: u64::from(gpu) + 1,
            about,
            compute_units: UNITS,
            ..Agent::default()
        };
        Self::new(QueueInfo {
            id,
            handle: u64::from(id) << 12,
            gpu: Gpu(Arc::new(agent)),
            size: 1024,
            back_end,
            control: Arc::new(FakeControl::default()),
        })
    }
}
