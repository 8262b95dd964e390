//! Runs programs on JAX and Triton, which are too large for CI.

use anyhow::Result;

use crate::packages::Purpose;
use crate::shell::{Execute, cargo};
use crate::{later, setup};

/// What JAX's plugin links against or compiles with, and ROCm's library for markers.
const LIBRARIES: &[&str] = &[
    "libhipblaslt1",
    "libhipfft0",
    "libmiopen1",
    "librccl1",
    "librocblas5",
    "libroctx64-4",
    "rocm-device-libs-22",
];

pub fn run(filters: &[String]) -> Result<()> {
    setup::ensure(Purpose::Clients)?;
    later::newest_with(aqltap_testbed::CLIENTS_ROCM, LIBRARIES)?;
    cargo("test --workspace --locked --test clients -- --test-threads=1")
        .args(filters)
        .execute()
}
