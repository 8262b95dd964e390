//! What the tests of several topics share.

use aqltap_testbed::{Backend, Rocm, Testbed};

/// Runs programs with the files that this build made.
pub const BED: Testbed = aqltap_testbed::testbed!();

/// Calls `test` for each release with each back end.
#[allow(dead_code)]
pub fn each_setup(mut test: impl FnMut(&Rocm, Backend)) {
    for rocm in Rocm::all() {
        for backend in Backend::ALL {
            println!("on ROCm {rocm}, with {backend:?}");
            test(rocm, backend);
        }
    }
}
