//! Helpers that the tests of several topics share.

mod setups;
mod traced;

use aqltap_testbed::Testbed;

pub use setups::{aborts_on_a_full_ring, each_release_where, each_setup, each_setup_where};
pub(crate) use setups::{test_releases, test_setups, test_with_a_full_ring};
pub use traced::{Traced, assert_trace_equals_gpu_log};

/// The testbed, which runs programs with the command and the libraries that this build made.
pub const BED: Testbed = aqltap_testbed::testbed!();
