//! Starts a kernel dispatch packet: gets it scratch memory, applies any injected fault, and puts it
//! on the queue's timeline.

use super::requests::State;
use super::{Blocked, Queue};
use crate::clock::{Nanos, TICK, next_tick};
use crate::config::Injection;
use crate::driver::topology;
use crate::gpu::kernel::Owner;
use crate::gpu::machine::Shared;
use crate::gpu::timeline::{FOR_EVER, Running};
use crate::gpu::work::Work;
use crate::gpu::{Violation, bad};
use crate::memory::{PAGE, View};
use crate::packet::Raw;

/// The address that an injected memory fault reports.
const FAULT_ADDRESS: u64 = 0xdead_0000;

impl Queue {
    #[inline]
    pub(super) fn dispatch(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        packet: Raw,
        start: Nanos,
    ) -> Result<Option<Blocked>, Violation> {
        if !shared.is_due(start) {
            return Ok(Some(Blocked::Busy));
        }
        if self.compute_units == 0 {
            return Err(Violation::Protocol(
                "the queue's CU mask leaves no compute unit".into(),
            ));
        }
        let kernel = shared.kernels.get(view, packet.kernel_object())?;
        let scratch = u64::from(packet.private_segment_size());
        if scratch != 0 {
            let wave32 = kernel.wave32;
            if scratch > self.ring.scratch_per_lane() << u32::from(wave32) {
                self.ask_for_scratch(view, shared, wave32)?;
                return Ok(Some(Blocked::Busy));
            }
            if self.ring.scratch_is_single_use() {
                self.state = State::UsesSingleUseScratch;
            }
        }
        let mut injection = None;
        match kernel.owner {
            Owner::Runtime => self.is_internal = true,
            Owner::HipOrOpenCl => {}
            Owner::Program => {
                let planned = shared
                    .config
                    .injections
                    .iter()
                    .find(|planned| planned.0 == shared.dispatches);
                injection = planned.map(|planned| planned.1);
                shared.dispatches += 1;
            }
        }
        let (fixed, units) = (shared.config.kernel_ns, self.compute_units);
        let work = match injection {
            Some(Injection::Fault | Injection::Trap) => Work {
                faults_at: Some(FAULT_ADDRESS),
                ..Work::lasting(FOR_EVER)
            },
            _ => {
                Work::start(view, kernel, &packet, fixed, units).map_err(bad("kernel arguments"))?
            }
        };
        if let Some(address) = work.faults_at {
            shared.log.fault(self.id, &kernel.name);
            self.take(packet, start, start);
            match injection {
                Some(Injection::Trap) => self.trap(view, shared)?,
                _ => self.fault(shared, address)?,
            }
            return Ok(Some(Blocked::Busy));
        }
        let duration = match injection {
            Some(Injection::Hang) => FOR_EVER,
            _ => work.duration.clamp(TICK, FOR_EVER),
        };
        let running = Running {
            is_dispatch: true,
            name: shared.log.is_on().then(|| kernel.name.clone()),
            effect: work.effect,
            injection,
            ..self.take(packet, start, next_tick(start + duration))
        };
        self.timeline.add(running, work.until);
        Ok(None)
    }

    /// Raises a memory fault. It stops all queues of this GPU and tells the runtime, which normally
    /// ends the process. Like the real driver, it gives only the page of the address.
    fn fault(&mut self, shared: &mut Shared, address: u64) -> Result<(), Violation> {
        shared.faulted |= 1 << self.gpu;
        match shared
            .events
            .raise_fault(topology::gpu_id(self.gpu), address / PAGE * PAGE)
        {
            true => Ok(()),
            false => Err(Violation::Protocol(
                "a memory fault, which the runtime does not listen for".into(),
            )),
        }
    }
}
