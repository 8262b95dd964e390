//! Tests of the limits on compute units, `--cu-mask` and `--cu-share`.

use aqltap_testbed::{Backend, Outcome, Rocm, Run};

use crate::support::{BED, run_on_each_setup};

fn masks() -> Run {
    BED.run("limits/queues.cpp").arg("masks")
}

/// Returns, for each queue of a GPU, the compute-unit mask that was in force when the queue ran its
/// kernel. A queue that had no mask gives 0.
fn masks_used(outcome: &Outcome, gpu: u32) -> Vec<u32> {
    let log = outcome.gpu_log();
    let kernels = log
        .packets
        .iter()
        .filter(|p| p.name == "alpha" && p.gpu == gpu);
    let mask = kernels.map(|kernel| {
        let changes = log.queues[kernel.queue as usize].cu_masks.iter();
        let mut earlier = changes.filter(|change| change.from_index <= kernel.index);
        earlier.next_back().map_or(0, |change| change.value[0])
    });
    mask.collect()
}

#[test]
fn every_queue_gets_the_mask_and_the_programs_own_only_narrow_it() {
    let run = masks().env("AQLTAP_CU_MASK", "0-3, 8-11");
    run_on_each_setup(run.tool(BED.tool), |outcome| {
        let wanted = [0x0f0f, 0x030c, 0x0f0f, 0x0f0f, 0x0f0f];
        assert_eq!(masks_used(&outcome, 0), wanted);
        assert!(
            outcome
                .stderr
                .contains("only compute units that it may not")
        );
    });
}

#[test]
fn the_launcher_masks_the_runtimes_own_queues_too() {
    for rocm in Rocm::all() {
        let run = masks().on(rocm).gpus(2);
        let outcome = run.launched(&["--cu-share", "25%"]).success();
        for gpu in 0..2 {
            assert_eq!(masks_used(&outcome, gpu), [0xf, 0xc, 0xf, 0xf, 0xf]);
        }
        let queues = outcome.gpu_log().queues;
        assert!(queues.len() > 10, "the runtime has queues of its own");
        for queue in queues {
            assert!(matches!(queue.cu_mask[..], [0xf | 0xc]), "{queue:?}");
        }
    }
}

#[test]
fn a_mask_for_one_gpu_leaves_the_other_alone() {
    let run = masks().gpus(2).launched(&["--cu-mask", "1: 0x00f0"]);
    let outcome = run.success();
    assert_eq!(masks_used(&outcome, 0), [0, 0x03fc, 0xffff, 0xc000, 0]);
    assert_eq!(masks_used(&outcome, 1), [0xf0; 5]);
}

#[test]
fn from_gfx10_on_half_a_pair_is_left_out() {
    let run = masks().target("gfx1030").launched(&["--cu-mask", "1-6"]);
    assert_eq!(masks_used(&run.success(), 0), [0x3c; 5]);
}

#[test]
fn the_runtimes_own_variable_narrows_the_mask_further() {
    // In the second case `HSA_CU_MASK` lacks a GPU's number, so the runtime ignores it and only
    // aqltap's limit applies.
    for (theirs, first) in [("0:4-15", 0xf0), ("8-15", 0xff)] {
        let run = masks().env("HSA_CU_MASK", theirs);
        let outcome = run.launched(&["--cu-share", "50"]).success();
        assert_eq!(masks_used(&outcome, 0)[0], first, "{theirs}");
    }
}

#[test]
fn a_mask_that_leaves_no_unit_is_reported_and_not_applied() {
    let run = masks().env("AQLTAP_CU_MASK", "32-63");
    let outcome = run.traced(Backend::OwnRing).success();
    assert_eq!(masks_used(&outcome, 0)[0], 0);
    assert!(outcome.stderr.contains("none of those chosen is usable"));
}
