//! Tests of the limits on memory, compute units and GPU time.

mod compute_units;
mod memory;
mod options;
mod time;

use aqltap_testbed::Outcome;

/// Checks that the GPU was idle for more than half of the time from the start of the first
/// `spin_ns` kernel to the end of the last, as it must be under a limit of 25%. The kernels have
/// modelled durations, so a busy machine can only add to the idle time and cannot fail this check.
#[track_caller]
fn assert_gpu_mostly_idle(outcome: &Outcome) {
    let mut kernels = outcome.gpu_log().packets;
    kernels.retain(|packet| packet.name.contains("spin_ns"));
    let busy_ns: u64 = kernels.iter().map(|k| k.end_ns - k.start_ns).sum();
    let span_ns = kernels[kernels.len() - 1].end_ns - kernels[0].start_ns;
    assert!(span_ns > 2 * busy_ns, "busy for {busy_ns} ns of {span_ns}");
}
