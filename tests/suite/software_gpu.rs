//! Tests of the software GPU itself, under the real runtime and with no tool loaded.

use std::os::unix::process::ExitStatusExt;

use aqltap_softgpu::log::{Kind, Process, Queue};
use aqltap_testbed::{Program, Rocm, Run};

use crate::support::{BED, test_releases};

const PROGRAM: &str = "software_gpu.cpp";

/// Prepares one run of a scenario of `software_gpu.cpp` for each ROCm release.
fn each(scenario: &str) -> impl Iterator<Item = Run> {
    let run = BED.run(PROGRAM).arg(scenario);
    Rocm::all().iter().map(move |rocm| run.clone().on(rocm))
}

fn names(log: &Process) -> Vec<&str> {
    log.application_dispatches()
        .map(|p| p.name.as_str())
        .collect()
}

fn queue_of<'a>(log: &'a Process, kernel: &str) -> &'a Queue {
    let packet = log.packets.iter().find(|packet| packet.name == kernel);
    &log.queues[packet.expect("the kernel ran").queue as usize]
}

/// Returns the value that `rocminfo` printed after `label` for each GPU. The first match is
/// skipped, because it belongs to the CPU.
fn listed(output: &str, label: &str) -> Vec<String> {
    let values = output
        .lines()
        .filter_map(|line| line.trim().strip_prefix(label));
    values
        .skip(1)
        .map(|value| value.trim().to_owned())
        .collect()
}

#[test]
fn rocminfo_lists_the_visible_gpus_with_their_physical_identity() {
    let installed = Rocm::installed()
        .iter()
        .map(|rocm| rocm.prefix.join("bin/rocminfo"));
    let rocminfo = installed
        .into_iter()
        .find(|path| path.exists())
        .expect("rocminfo is installed");
    for rocm in Rocm::all() {
        let run = BED.run(&rocminfo).on(rocm).gpus(4);
        assert_eq!(
            listed(&run.success().stdout, "BDFID:"),
            ["256", "512", "768", "1024"]
        );
        let some = run.env("ROCR_VISIBLE_DEVICES", "3,1").success();
        assert_eq!(
            listed(&some.stdout, "Uuid:"),
            ["GPU-50f7000000000004", "GPU-50f7000000000002"]
        );
    }
}

/// JAX does this before it starts the runtime, and uses no GPU if it finds none.
#[test]
fn python_finds_the_gpus_in_the_drivers_topology() {
    let script = r#"
import os
nodes = "/sys/class/kfd/kfd/topology/nodes/"
assert os.path.isdir(nodes) and os.path.isdir(nodes + "1") and not os.path.exists(nodes + "3")
for node in os.listdir(nodes):
    path = os.path.join(nodes, node, "properties")
    text = open(path).read()
    assert len(text) == os.path.getsize(path)
    print(node, "simd_count" in text)
"#;
    let outcome = BED.run("python3").args(["-c", script]).gpus(2).success();
    assert_eq!(outcome.stdout, "0 False\n1 True\n2 True\n");
}

/// The software GPU's targets that ROCm 5 does not know.
const NEWER_TARGETS: [&str; 2] = ["gfx942", "gfx1100"];

fn assert_loads_code_and_gets_scratch(target: &str, rocm: &Rocm) {
    let run = BED.run(PROGRAM).arg("scratch").on(rocm).target(target);
    let log = run.success().gpu_log();
    assert_eq!(names(&log), ["alpha"; 4], "{target} on {rocm}");
    assert_eq!(
        queue_of(&log, "alpha").scratch_requests,
        3,
        "{target} on {rocm}"
    );
}

#[test]
fn every_older_target_loads_code_and_gets_scratch() {
    for rocm in Rocm::all() {
        for target in aqltap_softgpu::targets().filter(|target| !NEWER_TARGETS.contains(target)) {
            assert_loads_code_and_gets_scratch(target, rocm);
        }
    }
}

test_releases!(
    every_newer_target_loads_code_and_gets_scratch,
    unless: |rocm| rocm.major() < 6,
    because: "ROCm 5 knows neither gfx942 nor gfx1100",
);
fn every_newer_target_loads_code_and_gets_scratch(rocm: &Rocm) {
    for target in NEWER_TARGETS {
        assert_loads_code_and_gets_scratch(target, rocm);
    }
}

#[test]
fn the_runtime_reports_the_modelled_times_of_the_log() {
    for run in each("times") {
        let outcome = run.success();
        let [before, start, end, after] =
            ["before", "start", "end", "after"].map(|key| outcome.value::<u64>(key));
        let log = outcome.gpu_log();
        let kernel = log.application_dispatches().next().unwrap();
        assert!(before <= kernel.start_ns && kernel.end_ns <= after);
        assert_eq!(kernel.end_ns - kernel.start_ns, 5_000_000);
        assert_eq!((start, end), (kernel.start_ns, kernel.end_ns));
    }
}

#[test]
fn each_kind_of_barrier_waits_for_its_condition() {
    for run in each("barriers") {
        let kinds: Vec<_> = run
            .success()
            .gpu_log()
            .application_packets()
            .map(|p| p.kind)
            .collect();
        assert_eq!(
            kinds,
            [Kind::BarrierOr, Kind::BarrierAnd, Kind::BarrierValue]
        );
    }
}

#[test]
fn a_vendor_dispatch_waits_for_its_dependency_and_counts_in_clusters() {
    for run in each("clusters") {
        let grids: Vec<_> = run
            .success()
            .gpu_log()
            .application_dispatches()
            .map(|p| p.grid)
            .collect();
        assert_eq!(grids, [[5 * 2 * 8, 6 * 3 * 2, 7]]);
    }
}

#[test]
fn the_log_has_every_change_to_a_queue() {
    for run in each("settings") {
        let log = run.success().gpu_log();
        let queue = queue_of(&log, "alpha");
        let masks = queue.cu_masks.iter().filter(|mask| mask.from_index > 0);
        let masks: Vec<_> = masks.map(|mask| (mask.from_index, mask.value[0])).collect();
        assert_eq!(masks, [(1, 0x0f), (2, 0xf0)]);
        let [first, last] = &queue.priorities[..] else {
            panic!("{queue:?}")
        };
        assert!(first.value == 7 && last.value > 7 && last.from_index == 2);
        assert!(!queue.cooperative && queue_of(&log, "beta").cooperative);
    }
}

#[test]
fn a_kernel_has_the_name_of_the_code_now_at_its_address() {
    let first = Program::new("kernels.cl").code_object("gfx90a");
    let second = Program::new("kernels.cl")
        .flags(["-Dalpha=omega"])
        .code_object("gfx90a");
    for run in each("reload") {
        assert_eq!(
            names(&run.args([&first, &second]).success().gpu_log()),
            ["alpha", "omega"]
        );
    }
}

#[test]
fn a_stalled_gpu_runs_nothing_until_resumed_while_others_go_on() {
    each("stall").for_each(|run| drop(run.gpus(2).success()));
    each("stall_by_file")
        .for_each(|run| drop(run.env("AQLTAP_SOFTGPU_STALL_FILE", "stall").success()));
}

#[test]
fn a_bad_packet_stops_its_queue_and_reaches_the_callback_both_ways() {
    for run in each("queue_errors") {
        for exceptions in ["0", "1"] {
            let log = run
                .clone()
                .env("AQLTAP_SOFTGPU_EXCEPTIONS", exceptions)
                .success()
                .gpu_log();
            let errors: Vec<_> = log.queues.iter().filter_map(|queue| queue.error).collect();
            assert_eq!(errors, [2, 4, 8, 32, 64, 256]);
            assert_eq!(names(&log), ["beta"; 6]);
        }
    }
}

#[test]
fn copies_move_data_and_are_stamped_by_kernel_and_by_engine() {
    for run in each("copies") {
        for (sdma, large_bar) in [("0", "1"), ("0", "0"), ("1", "1")] {
            let run = run.clone().env("AQLTAP_SOFTGPU_SDMA", sdma);
            let outcome = run.env("AQLTAP_SOFTGPU_LARGE_BAR", large_bar).success();
            let (log, stamps) = (
                outcome.gpu_log(),
                (outcome.value("start"), outcome.value("end")),
            );
            let by_kernel = log.packets.iter().any(|p| (p.start_ns, p.end_ns) == stamps);
            let by_engine = log
                .transfers
                .iter()
                .any(|t| (t.start_ns, t.end_ns) == stamps);
            assert_eq!((by_kernel, by_engine), (sdma == "0", sdma == "1"));
            assert_eq!(log.application_packets().count(), 0);
        }
    }
    each("copy_rect").for_each(|run| drop(run.env("AQLTAP_SOFTGPU_SDMA", "1").success()));
}

#[test]
fn hips_own_kernels_have_their_effect() {
    for rocm in Rocm::all() {
        let run = BED.run("software_gpu.hip").arg("everything").on(rocm);
        for sdma in ["0", "1"] {
            run.clone().env("AQLTAP_SOFTGPU_SDMA", sdma).success();
        }
    }
}

#[test]
fn device_memory_runs_out_and_comes_back() {
    for rocm in Rocm::all() {
        let can_ask_what_is_left = u32::from(rocm.major() > 5).to_string();
        let run = BED.run(PROGRAM).args(["exhaustion", &can_ask_what_is_left]);
        run.on(rocm).env("AQLTAP_SOFTGPU_VRAM_MIB", "256").success();
    }
}

test_releases!(
    one_virtual_memory_handle_serves_two_addresses,
    unless: |rocm| rocm.major() < 6,
    because: "ROCm 5 has no virtual memory functions",
);
fn one_virtual_memory_handle_serves_two_addresses(rocm: &Rocm) {
    BED.run(PROGRAM).arg("virtual_memory").on(rocm).success();
}

#[test]
fn the_runtime_starts_again_after_shutting_down() {
    for run in each("restart") {
        assert_eq!(names(&run.success().gpu_log()), ["add_word"; 3]);
    }
}

#[test]
fn shutting_down_under_running_kernels_is_no_fault() {
    each("shut_down_under_load").for_each(|run| drop(run.success()));
}

#[test]
fn children_exit_exec_or_start_a_gpu_of_their_own() {
    for rocm in Rocm::all() {
        let mut run = BED.run(PROGRAM).arg("forks").on(rocm);
        if let Some(loader) = &rocm.loader {
            run = run
                .arg(loader)
                .arg("--library-path")
                .arg(&rocm.lib_dir)
                .args(["--preload", BED.softgpu]);
        }
        let outcome = run
            .arg(Program::new(PROGRAM).executable(rocm))
            .arg("add_three")
            .success();
        let mut counts: Vec<_> = outcome
            .gpu_logs()
            .iter()
            .map(|log| names(log).len())
            .collect();
        counts.sort_unstable();
        assert_eq!(counts, [1, 1, 1000]);
    }
}

#[test]
fn what_hardware_would_not_forgive_is_named_and_ends_the_process() {
    let mistakes = [
        ("fake_signal", "bad completion signal"),
        ("fake_dependency", "bad dependency signal"),
        ("fake_arguments", "bad kernel arguments"),
        ("fake_kernel", "bad kernel object"),
        ("fake_pointer", "bad address in a kernel"),
        ("destroyed_signal", "was destroyed"),
        (
            "recycled_signal",
            "signal recycled while a queued packet names it",
        ),
        ("marker", "a marker packet"),
        ("reserved_field", "non-zero reserved field"),
        ("header_first", "header valid before the body"),
        ("early_doorbell", "doorbell past what is published"),
    ];
    for run in each("mistake") {
        for (running, words) in
            mistakes.map(|(which, words)| (run.clone().arg(which).spawn(), words))
        {
            let outcome = running.wait();
            assert_eq!(outcome.status.signal(), Some(libc::SIGABRT));
            assert!(outcome.stderr.contains(words), "no {words:?}");
        }
    }
}

#[test]
fn without_a_large_bar_the_host_cannot_read_device_memory() {
    for run in each("read_device_memory") {
        assert_eq!(run.success().value::<u32>("word"), 0);
        let outcome = run.env("AQLTAP_SOFTGPU_LARGE_BAR", "0").output();
        assert_eq!(outcome.status.signal(), Some(libc::SIGSEGV));
        assert_eq!(outcome.stdout, "allocated=1\n");
    }
}

#[test]
fn an_injected_fault_goes_through_the_runtimes_handler() {
    for run in each("scratch") {
        let outcome = run.env("AQLTAP_SOFTGPU_INJECT", "fault@1").output();
        assert_eq!(outcome.status.signal(), Some(libc::SIGABRT));
        assert!(outcome.stderr.contains("Memory access fault by GPU node-1"));
        assert_eq!(names(&outcome.gpu_log()), ["alpha"]);
    }
}

#[test]
fn the_log_is_complete_after_a_kill() {
    for run in each("scratch") {
        let running = run.env("AQLTAP_SOFTGPU_INJECT", "hang@2").spawn();
        let dir = running.trace_dir().with_file_name("gpu-log");
        running.wait_until("two kernels are logged", || {
            let logs = aqltap_softgpu::log::read_dir(&dir).unwrap();
            logs.first().is_some_and(|log| names(log).len() >= 2)
        });
        running.signal(libc::SIGKILL);
        assert_eq!(names(&running.wait().gpu_log()), ["alpha"; 2]);
    }
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    let outcome = BED.run(PROGRAM).arg("add_three").gpus(0).output();
    assert_eq!(outcome.status.code(), Some(2));
    assert!(outcome.stderr.contains("AQLTAP_SOFTGPU_GPUS is \"0\""));
}
