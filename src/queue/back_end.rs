//! Choosing the kind of proxy queue that is safe on the running release of ROCm.

use std::ffi::c_void;

use crate::hsa::tables::{Tables, tool_at};
use crate::options::BackEnd;
use crate::os::sanitizer;
use crate::trace::warning;

/// The size of ROCm 7.0's AMD table. Later intercept queues hand over whole batches.
const AMD_TABLE_OF_7_0: u32 = 608;

/// Some time in 6.4, `hsa_soft_queue_create` stopped giving `aligned_alloc` a size that is no
/// multiple of the alignment. A sanitizer ends the program for that.
pub(super) fn sanitizer_refuses_soft_queues(below: &Tables) -> bool {
    let version = below.amd.version;
    sanitizer::is_present() && (version.major_id == 1 || version.minor_id < AMD_TABLE_OF_7_0)
}

/// The back end to use when `asked` was asked for, with a warning where that is unwise.
pub(super) fn choose(asked: BackEnd, below: &Tables) -> BackEnd {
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
