//! Helpers that the tests of several topics share.

mod setups;
mod traced;

use aqltap_testbed::Testbed;

pub use setups::{
    aborts_on_a_full_ring, each_release_where, each_setup, each_setup_where, run_on_each_setup,
};
pub(crate) use setups::{test_releases, test_setups, test_with_a_full_ring};
pub use traced::{Traced, assert_trace_equals_gpu_log, only_trace, stamp_error_ns};

/// The testbed, which runs programs with the command and the libraries that this build made.
pub const BED: Testbed = aqltap_testbed::testbed!();

/// The path that `aqltap lib FLAG` prints.
pub fn embedded_library(flag: &str) -> String {
    BED.aqltap(["lib", flag]).success().stdout.trim().to_owned()
}

/// What the command prints as JSON, when it is given `words` and a folder of traces.
#[track_caller]
pub fn json(words: &[&str], folder: &std::path::Path) -> serde_json::Value {
    let outcome = BED.aqltap(words).arg(folder).arg("--json").success();
    serde_json::from_str(&outcome.stdout).expect("it is JSON")
}
