//! Notices when HIP itself refuses an allocation. It does that to a request for more than the whole
//! GPU, without asking the HSA runtime, so the memory ledger's hooks see nothing.

use crate::api::{self, Arguments, Call, Phase, Selection, args};
use crate::hooks::memory;

const HIP_ERROR_OUT_OF_MEMORY: u64 = 2;

/// Follows the HIP calls that allocate a GPU's memory by its size.
pub(in crate::stock) fn watch() {
    watch_one(|it: &args::hipMalloc| it.size);
    watch_one(|it: &args::hipExtMallocWithFlags| it.sizeBytes);
    watch_one(|it: &args::hipMallocAsync| it.size);
    watch_one(|it: &args::hipMallocFromPoolAsync| it.size);
    watch_one(|it: &args::hipMemCreate| it.size);
    watch_one(|it: &args::hipMallocPitch| it.width.saturating_mul(it.height));
    watch_one(|it: &args::hipMemAllocPitch| it.widthInBytes.saturating_mul(it.height));
}

fn watch_one<A: Arguments + 'static>(bytes: fn(&A) -> usize) {
    _ = api::on_call(Selection::of::<A>(), move |call: &Call| {
        let is_recorded = memory::take_failure_of_this_thread();
        if call.phase() == Phase::Exit
            && call.result_bits() == Some(HIP_ERROR_OUT_OF_MEMORY)
            && !is_recorded
            && let Some(arguments) = call.args::<A>()
        {
            memory::failed_above_the_runtime(bytes(arguments));
        }
    });
}
