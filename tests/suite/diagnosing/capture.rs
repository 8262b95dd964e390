use aqltap_trace::model::Ledger;

use super::*;
use crate::support::{Traced, only_trace};

/// Waits until switching capture on or off has taken effect. That is certain once more dispatches
/// have been recorded, or filtered out, than the program can have had in flight at the switch.
fn await_effect(job: &Running, on: bool) {
    let mut follower = only_trace(&job.trace_dir()).follow().unwrap();
    let mut count = || {
        let ledger = follower.poll(&mut ()).unwrap().ledger;
        if on { ledger.recorded } else { ledger.filtered }
    };
    let before = count();
    job.wait_until("the switch to show", || count() > before + 64);
}

#[test]
fn a_paused_run_records_only_between_start_and_stop() {
    let job = start(scenario("busy").arg("100000").launched(&["--paused"]));
    await_effect(&job, false);
    let ledger = || only_trace(&job.trace_dir()).summary().unwrap().ledger;
    assert_eq!((ledger().recorded, ledger().in_flight), (0, 0));
    for (command, on) in [("start", true), ("stop", false)] {
        BED.aqltap([command]).arg(job.trace_dir()).success();
        await_effect(&job, on);
    }
    let Ledger { seen, filtered, .. } = ledger();
    await_effect(&job, false);
    let outcome = finish(job);
    let recorded = Traced::of(&outcome).summary.ledger.recorded;
    assert!(recorded > 0 && recorded.abs_diff(seen - filtered) < 32);

    let late = BED.aqltap(["start"]).arg(outcome.trace_dir()).output();
    assert_eq!(late.status.code(), Some(1));
    assert!(late.stderr.contains("has ended"));
}

#[test]
fn a_thousand_switches_under_load_lose_and_double_no_packet() {
    for backend in Backend::ALL {
        let job = start(scenario("busy").arg("20000").traced(backend));
        let trace = only_trace(&job.trace_dir());
        for switch in 0..1000 {
            let on = switch % 2 == 1;
            assert_eq!(trace.set_capturing(on).unwrap(), !on);
            match switch % 49 {
                0 => await_effect(&job, on),
                _ => std::thread::sleep(std::time::Duration::from_micros(300)),
            }
        }
        let outcome = finish(job);
        let count: u32 = outcome.value("dispatches");
        let log = outcome.gpu_log();
        let ran: Vec<_> = log.application_dispatches().collect();
        assert!(ran.iter().map(|packet| packet.grid[0]).eq(1..=count));

        let traced = Traced::of(&outcome);
        let (ledger, recorded) = (traced.summary.ledger, traced.dispatches());
        assert!(ledger.balances(), "{ledger:?}");
        assert_eq!(
            (ledger.seen, ledger.lost, ledger.in_flight),
            (count.into(), 0, 0)
        );
        assert_eq!(ledger.recorded, recorded.len() as u64);
        assert!(recorded.is_sorted_by(|a, b| a.grid[0] < b.grid[0]));
        for dispatch in recorded {
            let truth = ran[dispatch.grid[0] as usize - 1];
            assert!(
                dispatch.end_ns.abs_diff(truth.end_ns) <= 1000,
                "{dispatch:?}"
            );
        }
        let windows = recorded.chunk_by(|a, b| a.grid[0] + 1 == b.grid[0]).count();
        println!("{windows} windows of capture, {ledger:?}");
        assert!(windows >= 10);
    }
}

#[test]
fn only_the_owner_can_switch_capture() {
    let folder = tempfile::tempdir().unwrap();
    set_mode(folder.path(), 0o755);
    let job = start(traced("unset_signal").env("AQLTAP_OUTPUT", folder.path()));
    let trace = only_trace(folder.path());
    let maps = fs::read_to_string(format!("/proc/{}/maps", job.pid())).unwrap();
    let mut files = maps.split_whitespace();
    let segment = files.find(|file| file.starts_with("/dev/shm/aqltap-"));
    assert_eq!(fs::metadata(segment.unwrap()).unwrap().mode() & 0o077, 0);

    // Only root can run a command as another user. Without root, the test relies on the check above
    // that other users have no access to the shared memory segment.
    if is_root() {
        let command = folder.path().join("aqltap");
        (fs::hard_link(BED.aqltap, &command).or_else(|_| fs::copy(BED.aqltap, &command).map(drop)))
            .unwrap();
        set_mode(trace.path(), 0o644);
        let stranger = BED
            .run(command.to_str().unwrap())
            .on(aqltap_testbed::Rocm::newest().or_installed())
            .without_gpu()
            .under(AS_NOBODY);
        let refused = stranger.arg("stop").arg(folder.path()).output();
        assert_eq!(refused.status.code(), Some(1));
        assert!(refused.stderr.contains("only its owner can switch"));
    }
    assert!(trace.summary().unwrap().capturing);
    finish(job);
}
