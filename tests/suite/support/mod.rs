//! What the tests of several topics share.

mod traced;

use aqltap_testbed::{Backend, Rocm, Testbed};

pub use traced::{Traced, assert_trace_equals_gpu_log};

/// Runs programs with the files that this build made.
pub const BED: Testbed = aqltap_testbed::testbed!();

/// Calls `test` for each release with each back end.
pub fn each_setup(mut test: impl FnMut(&Rocm, Backend)) {
    for rocm in Rocm::all() {
        for backend in Backend::ALL {
            println!("on ROCm {rocm}, with {backend:?}");
            test(rocm, backend);
        }
    }
}

/// Whether a full ring ends the program whatever the tool does, as ROCr's intercept queue does in
/// ROCm 5 and 7.2.
pub fn aborts_on_a_full_ring(rocm: &Rocm, backend: Backend) -> bool {
    matches!(rocm.version, [5, ..] | [7, 2, _]) && backend == Backend::Runtime
}
