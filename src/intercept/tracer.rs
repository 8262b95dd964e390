//! The kernel tracer.

use super::{Interceptor, Setup, Submission};
use crate::aql::View;

/// Times every dispatch and barrier, and writes them to the [trace](crate::trace). Under
/// `aqltap run --tool` that is the launcher's, which then has each once, whatever its filters say.
///
/// It sees what interceptors ahead of it have inserted, and not what those behind it insert.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tracer {}

impl Tracer {
    /// A tracer that leaves nothing out while capture is on.
    pub fn new() -> Self {
        Self::default()
    }

    /// Marks a dispatch or a barrier to be recorded if capture was on when it was submitted. If
    /// capture was off, a dispatch is counted as filtered instead.
    #[inline]
    pub(crate) fn trace<State>(packet: &mut Submission<'_, State>) {
        if !packet.is_captured() {
            packet.leave_out();
        } else if !matches!(packet.view(), View::Other(_)) {
            packet.record();
        }
    }
}

impl Interceptor for Tracer {
    fn on_load(&self, setup: &mut Setup) {
        setup.open_trace();
    }

    #[inline]
    fn on_packet(&self, packet: &mut Submission) {
        Self::trace(packet);
    }
}
