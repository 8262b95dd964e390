//! Choosing the kind of proxy queue that is safe on the running release of ROCm.

use std::ffi::c_void;

use crate::hsa::Release;
use crate::hsa::tables::{Tables, tool_at};
use crate::options::BackEnd;
use crate::os::sanitizer;
use crate::trace::warning;

/// Whether a sanitizer would end the program if we created a soft queue, as our own ring does.
///
/// In older releases, `hsa_soft_queue_create` gives `aligned_alloc` a size that is not a multiple
/// of the alignment, which a sanitizer treats as fatal. That was fixed during ROCm 6.4, so we count
/// every release before 7.0 as affected.
pub(super) fn sanitizer_refuses_soft_queues(below: &Tables) -> bool {
    sanitizer::is_present() && (below.is_rocm_5() || below.release() < Release::ROCM_7_0)
}

/// Chooses the back end for ordinary queues, given the one that the user `asked` for.
///
/// The runtime's intercept queue replaces our own ring if a sanitizer rules that ring out and the
/// intercept queue has no known flaw. Our own ring replaces the intercept queue, with a warning, if
/// the runtime has none or if it would hide queues from another tool.
pub(super) fn choose(asked: BackEnd, below: &Tables) -> BackEnd {
    let flaw = intercept_queues_flaw(below);
    let needs_intercept_queue = sanitizer_refuses_soft_queues(below) && flaw.is_none();
    if asked == BackEnd::OwnRing && !needs_intercept_queue {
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

/// Describes, for a warning, the known flaw in this release's intercept queue, if it has one.
fn intercept_queues_flaw(below: &Tables) -> Option<&'static str> {
    if below.is_rocm_5() {
        Some("ROCm 5's intercept queue aborts or hangs when the GPU falls a whole ring behind")
    } else if below.release() > Release::ROCM_7_0 {
        Some(
            "this ROCm's intercept queue may crash on more than 256 packets at once, as in a HIP graph",
        )
    } else {
        None
    }
}
