//! A queue's requests to the runtime, made through its error signal: to get scratch memory, to give
//! it back, and to report a bad packet or a trap.

use std::sync::atomic::Ordering;

use super::Queue;
use crate::gpu::machine::Shared;
use crate::gpu::signal::Signal;
use crate::gpu::{Violation, bad};
use crate::memory::View;
use crate::packet::QueueError;
use crate::report;

const NEEDS_SCRATCH: u64 = 0x1;
const NEEDS_SCRATCH_WAVE32: u64 = 0x401;
const RETURNS_SCRATCH: u64 = 0x200;
/// The code by which a queue error is reported as an exception is its code in the error signal,
/// shifted left by this many bits.
const EXCEPTION_SHIFT: u32 = 14;
/// A kernel's trap, as a code in the error signal and as an exception.
const TRAP: u64 = 0x8000_0000;
const TRAP_EXCEPTION: u64 = 0x2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    AwaitsScratch,
    /// The queue runs a kernel on scratch memory that the runtime wants back as soon as the kernel
    /// ends.
    UsesSingleUseScratch,
    ReturnsScratch,
    Halted,
}

impl Queue {
    fn error_signal<'a>(&self, view: View<'a>) -> Result<Signal<'a>, Violation> {
        Signal::at(view, self.ring.error_signal(), "queue error signal")
    }

    /// Puts the request `code` in the queue's error signal for the runtime, unless packets still
    /// run or the signal is in use. Returns whether it did.
    fn post(&mut self, view: View<'_>, shared: &Shared, code: u64) -> Result<bool, Violation> {
        Ok(self.timeline.is_idle() && self.error_signal(view)?.post(code, shared.events)?)
    }

    /// Asks the runtime for scratch memory for the next packet. That packet stays in the ring,
    /// because the runtime reads it there, at the read index.
    pub(super) fn ask_for_scratch(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        wave32: bool,
    ) -> Result<(), Violation> {
        if self.post(
            view,
            shared,
            if wave32 {
                NEEDS_SCRATCH_WAVE32
            } else {
                NEEDS_SCRATCH
            },
        )? {
            shared.log.note(format_args!("scratch\t{}", self.id));
            shared.round.expects_host = true;
            self.state = State::AwaitsScratch;
        }
        Ok(())
    }

    /// Takes the next step in getting scratch memory from the runtime or giving it back. Returns
    /// whether the queue may start packets again.
    pub(super) fn continue_scratch_exchange(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
    ) -> Result<bool, Violation> {
        let answered = self.error_signal(view)?.value() == 0;
        let state = self.state;
        self.state = match state {
            State::UsesSingleUseScratch if self.post(view, shared, RETURNS_SCRATCH)? => {
                State::ReturnsScratch
            }
            State::AwaitsScratch if answered => State::Ready,
            State::ReturnsScratch if answered && !self.ring.scratch_is_single_use() => State::Ready,
            _ => return Ok(false),
        };
        self.timeline.hold_until(shared.read_clock());
        Ok(self.state == State::Ready)
    }

    /// Stops the queue at a bad packet, once the earlier ones have finished.
    pub(super) fn fail(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        error: QueueError,
    ) -> Result<(), Violation> {
        if !self.timeline.is_idle() || self.error_signal(view)?.value() != 0 {
            return Ok(());
        }
        let code = error as u64;
        report::warn(format_args!(
            "queue {}: packet {} is refused with the queue error {error:?}",
            self.id, self.current_packet
        ));
        self.stop_with(view, shared, code, code << EXCEPTION_SHIFT)
    }

    /// Stops the queue at once, because one of its kernels has trapped.
    pub(super) fn trap(&mut self, view: View<'_>, shared: &mut Shared) -> Result<(), Violation> {
        self.stop_with(view, shared, TRAP, TRAP_EXCEPTION)
    }

    /// Stops the queue for good. The runtime gets `exception` if it has asked for exceptions, and
    /// otherwise `code` in the error signal.
    fn stop_with(
        &mut self,
        view: View<'_>,
        shared: &mut Shared,
        code: u64,
        exception: u64,
    ) -> Result<(), Violation> {
        self.halt();
        shared.log.note(format_args!("error\t{}\t{code}", self.id));
        match self.exception {
            Some((reason, event)) => {
                let reason = view.word64(reason).map_err(bad("exception word"))?;
                // Release: pairs with the acquire by which the runtime's handler thread reads the
                // exception word.
                reason.fetch_or(exception, Ordering::Release);
                // If the runtime runs without interrupts, the event does not exist and raising it
                // fails. The runtime then polls for the exception.
                let _ = shared.events.raise(event);
            }
            None => _ = self.error_signal(view)?.post(code, shared.events)?,
        }
        Ok(())
    }
}
