//! Sending packets to the GPU while an interceptor is still running. A handler that was written for
//! ROCr's queue may write a packet and then wait for it.

use std::ptr;
use std::sync::OnceLock;

use super::chain::{Sink, Stage, run_waiting};
use super::work::Work;
use super::{Submission, Writer};

/// What the hooks call before a thread looks at a signal, if a tool has such a handler.
pub(crate) static BEFORE_LOOKING: OnceLock<fn(Look<'_>)> = OnceLock::new();

/// How a thread is about to look at signals.
#[derive(Clone, Copy)]
pub(crate) enum Look<'a> {
    /// It reads the one with this handle, and goes on.
    At(u64),
    /// It blocks for this one, or for several. The function says whether the wait would end without any
    /// more packets being sent.
    Wait(Option<u64>, &'a dyn Fn() -> bool),
}

#[inline]
pub(crate) fn before_looking(look: Look<'_>) {
    if let Some(tell) = BEFORE_LOOKING.get() {
        tell(look);
    }
}

/// A back end's writer, with the means to empty it before the submit callback has returned.
pub(crate) trait Outlet {
    fn writer(&mut self) -> &mut Writer;
    /// Sends on what it can. Returns whether another call could send more.
    fn send(&mut self) -> bool;
    /// Whether [`Self::send`] has been called for the current packet.
    fn has_sent(&self) -> bool;
}

/// A writer by itself can send nothing.
impl Outlet for Writer {
    #[inline(always)]
    fn writer(&mut self) -> &mut Writer {
        self
    }

    fn send(&mut self) -> bool {
        false
    }

    #[inline(always)]
    fn has_sent(&self) -> bool {
        false
    }
}

/// All that lies between an interceptor and the GPU.
pub(super) struct Rest<'a> {
    pub stages: &'a mut [Box<dyn Stage>],
    pub sink: &'a mut dyn Sink,
}

/// Sending early. These do nothing unless the interceptor was added as one that may wait.
impl<State> Submission<'_, State> {
    fn with_rest<T>(&mut self, work: impl FnOnce(&mut Rest<'_>, &mut Work) -> T) -> Option<T> {
        let address = std::mem::take(&mut self.work.rest);
        // SAFETY: the chain sets the address only while it runs this interceptor, to a value that it
        // does not touch meanwhile. Taking it out leaves ours the only reference.
        let rest = unsafe { ptr::with_exposed_provenance_mut::<Rest<'_>>(address).as_mut() }?;
        let result = work(rest, self.work);
        self.work.rest = address;
        Some(result)
    }

    pub(crate) fn can_send_early(&self) -> bool {
        self.work.rest != 0
    }

    /// Whether the packet itself has been passed on.
    pub(crate) fn is_gone(&self) -> bool {
        self.work.is_gone
    }

    /// Stops holding back `only` a signal, or all, for the packets that are inserted later.
    pub(crate) fn release(&mut self, only: Option<u64>) {
        self.with_rest(|rest, _| rest.sink.release(only));
    }

    /// Whether a packet that has left the chain, but not the host, completes `signal`.
    pub(crate) fn holds_back(&mut self, signal: u64) -> bool {
        let holds = |rest: &mut Rest<'_>, _: &mut Work| {
            (rest.sink.outlet()).is_some_and(|outlet| outlet.writer().completes(signal))
        };
        self.with_rest(holds) == Some(true)
    }

    /// Takes what has been inserted so far through the later interceptors, `with_packet` or without.
    pub(crate) fn pass_on(&mut self, with_packet: bool) {
        self.with_rest(|rest, work| {
            work.touch();
            let (kept, was_gone) = (work.save(), std::mem::take(&mut work.is_gone));
            work.is_gone = was_gone || !with_packet;
            let mut waiting = Vec::new();
            work.spread(&mut waiting, 0);
            run_waiting::<true>(rest.stages, work, &mut waiting, &mut rest.sink);
            work.restore(kept, was_gone || with_packet);
        });
    }

    /// Sends what has left the chain to the GPU. This waits for room and for gates on the host, until
    /// the caller's own wait `is_over`: the caller may be the one who has to let the GPU go on.
    pub(crate) fn send(&mut self, is_over: &dyn Fn() -> bool) {
        const PAUSE: std::time::Duration = std::time::Duration::from_micros(50);
        self.with_rest(|rest, _| {
            while rest.sink.outlet().is_some_and(|outlet| outlet.send()) && !is_over() {
                std::thread::sleep(PAUSE);
            }
        });
    }
}
