//! Proxy queues: what the application holds in place of a real queue.
//!
//! Either back end hands the packets that the application submits to a [`SubmitCallback`], and
//! puts what that writes on the real queue.

pub(crate) mod create;
mod errors;
mod intercept;
pub(crate) mod own;
mod pipeline;
mod proxy;
pub(crate) mod redirect;
pub(crate) mod reserve;
mod writer;

use std::ffi::c_void;
use std::sync::Arc;

pub(crate) use proxy::Proxies;
pub(crate) use writer::Writer;

use crate::Gpu;
use crate::aql::Packet;
use crate::intercept::work::Moment;
use crate::runtime::log::{warning, warning_once};
use crate::runtime::preload::tool_at;
use crate::runtime::sanitizer;
use crate::runtime::session::Session;
use crate::runtime::tables::Tables;

/// A queue of the application's.
#[derive(Clone, Debug)]
pub struct Queue(pub(crate) Arc<QueueInfo>);

#[derive(Debug)]
pub(crate) struct QueueInfo {
    pub id: u32,
    pub gpu: Gpu,
    pub size: u32,
    pub back_end: BackEnd,
}

impl Queue {
    /// A number, from 1, that no other queue of this process has had or will have.
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// The GPU that runs its packets.
    pub fn gpu(&self) -> &Gpu {
        &self.0.gpu
    }

    /// How many packets the application's ring holds.
    pub fn size(&self) -> u32 {
        self.0.size
    }

    /// The kind of proxy that it is.
    pub fn back_end(&self) -> BackEnd {
        self.0.back_end
    }
}

/// A kind of proxy queue. `ROCP_PROXY_QUEUE` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackEnd {
    /// A soft queue in front of an untouched real one. The default.
    OwnRing,
    /// The runtime's `hsa_amd_queue_intercept_create`.
    Runtime,
}

/// What a proxy does with the packets submitted to it. Calls never overlap.
pub(crate) trait SubmitCallback: Send {
    /// Takes `packets`, the first of which has `index` in the application's queue, and writes
    /// none, one or many in their place.
    fn submit(&mut self, packets: &[Packet], index: u64, writer: &mut Writer);

    /// The same, for packets that were announced at an earlier moment.
    fn submit_late(&mut self, packets: &[Packet], index: u64, _: Moment, writer: &mut Writer) {
        self.submit(packets, index, writer);
    }

    /// The proxy is gone. `stopped` says that the GPU will touch none of its packets again.
    fn close(self: Box<Self>, stopped: bool);
}

/// The size of ROCm 7.0's AMD table. Later intercept queues hand over whole batches.
const AMD_TABLE_OF_7_0: u32 = 608;

/// Some time in 6.4, `hsa_soft_queue_create` stopped giving `aligned_alloc` a size that is no
/// multiple of the alignment. A sanitizer ends the program for that.
fn sanitizer_refuses_soft_queues(below: &Tables) -> bool {
    let version = below.amd.version;
    sanitizer::is_present() && (version.major_id == 1 || version.minor_id < AMD_TABLE_OF_7_0)
}

/// The back end to use when `asked` was asked for, with a warning where that is unwise.
pub(crate) fn choose_back_end(asked: BackEnd, below: &Tables) -> BackEnd {
    let flaw = intercept_queues_flaw(below);
    let needed = sanitizer_refuses_soft_queues(below) && flaw.is_none();
    if asked == BackEnd::OwnRing && !needed {
        return asked;
    }
    if below.amd.hsa_amd_queue_intercept_register_fn.is_none() {
        warning!("this runtime has no intercept queue, so aqltap's own ring is used");
        return BackEnd::OwnRing;
    }
    let create = below.core.hsa_queue_create_fn;
    if let Some(tool) = create.and_then(|create| tool_at(create as *const c_void)) {
        warning!(
            "the runtime's intercept queue would hide queues from {tool}, so aqltap's own ring is used"
        );
        return BackEnd::OwnRing;
    }
    if let Some(flaw) = flaw {
        warning!("{flaw}; unset ROCP_PROXY_QUEUE to use aqltap's own ring");
    }
    BackEnd::Runtime
}

fn intercept_queues_flaw(below: &Tables) -> Option<&'static str> {
    if below.amd.version.major_id == 1 {
        Some("ROCm 5's intercept queue aborts or hangs when the GPU falls a whole ring behind")
    } else if below.amd.version.minor_id > AMD_TABLE_OF_7_0 {
        Some(
            "this ROCm's intercept queue may crash on more than 256 packets at once, as in a HIP graph",
        )
    } else {
        None
    }
}

/// Warns, at the end, if a runtime newer than any we know may have made its queues behind our back.
pub(crate) fn explain_if_unused(session: &Session) {
    /// The size of the newest AMD table whose entries we know.
    const NEWEST_AMD_TABLE: u32 = 16 + 93 * 8;
    let version = crate::runtime::tables::saved().amd.version;
    if version.minor_id > NEWEST_AMD_TABLE && !session.proxies.ever_used() {
        warning_once!(
            "no queue was seen, and this ROCm is newer than aqltap knows: it may create queues in a new way"
        );
    }
}
