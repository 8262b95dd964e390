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
use crate::memory::View;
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
        if injection == Some(Injection::Fault) {
            return self.fault(shared).map(|()| Some(Blocked::Busy));
        }
        let work = Work::start(
            view,
            kernel,
            &packet,
            shared.config.kernel_ns,
            self.compute_units,
        );
        let work = work.map_err(bad("kernel arguments"))?;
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

    /// Injects a memory fault. It stops all queues of this GPU and tells the runtime, which
    /// normally ends the process.
    fn fault(&mut self, shared: &mut Shared) -> Result<(), Violation> {
        shared.log.flush();
        shared.faulted |= 1 << self.gpu;
        match shared
            .events
            .raise_fault(topology::gpu_id(self.gpu), FAULT_ADDRESS)
        {
            true => Ok(()),
            false => Err(Violation::Protocol(
                "injected memory fault, which the runtime does not listen for".into(),
            )),
        }
    }
}
