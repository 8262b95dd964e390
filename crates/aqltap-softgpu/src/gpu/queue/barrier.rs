//! Decides when the signals that a barrier packet depends on let it complete.

use super::Queue;
use crate::clock::{Nanos, next_tick};
use crate::gpu::Violation;
use crate::gpu::machine::Shared;
use crate::gpu::signal::Signal;
use crate::memory::View;
use crate::packet::{Raw, Type};

/// How long a barrier may wait for a signal that reached 0 and was set again before the barrier saw
/// it. After that, the signal is reported as reused too early.
const STALE_DEPENDENCY_WAIT: Nanos = 2_000_000_000;

impl Queue {
    /// The modelled time at which the packet's dependency signals met its condition, or `None` if
    /// they have not yet.
    pub(super) fn released_at(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        packet: &Raw,
        rung: Nanos,
    ) -> Result<Option<Nanos>, Violation> {
        let needs_one = packet.packet_type() == Type::BarrierOr;
        let (mut latest, mut earliest, mut unmet) = (0, None, false);
        for (position, handle) in packet.dependencies().enumerate() {
            let signal = Signal::at(view, handle, "dependency signal")?;
            let value = signal.value();
            let by_packet = shared.releases.since(handle, rung);
            if packet.is_met_by(value) == Some(true) {
                // If a packet brought the signal to 0, that packet's modelled end is the time. If
                // the host changed the signal, the time is unknown, and the present is used.
                let time = by_packet
                    .filter(|_| value == 0)
                    .unwrap_or_else(|| next_tick(shared.read_clock()));
                latest = latest.max(time);
                earliest = Some(earliest.map_or(time, |earliest: Nanos| earliest.min(time)));
                continue;
            }
            unmet = true;
            let was_released = by_packet.is_some()
                || self
                    .prefetch
                    .as_ref()
                    .is_some_and(|p| p.was_released(position));
            if was_released
                && packet.packet_type() == Type::BarrierAnd
                && !signal.interrupts()
                && shared.round.now >= rung.max(self.last_start) + STALE_DEPENDENCY_WAIT
            {
                return Err(Violation::Protocol(format!(
                    "signal recycled while a queued packet names it: dependency {handle:#x} \
                     reached 0, and was set to {value} before the barrier saw that"
                )));
            }
        }
        Ok(if needs_one {
            earliest
        } else {
            (!unmet).then_some(latest)
        })
    }
}
