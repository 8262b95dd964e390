//! Checks that a failing disk never harms the program, and that every record that it costs is
//! counted.

use crate::child::*;
use crate::data::*;
use aqltap_trace::fold::fold;
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::write::MIN_SIZE;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

/// Returns dispatch number `n` with random fields that take about 100 bytes, to fill the buffers
/// quickly.
fn bulky(n: u64) -> Dispatch {
    let mut random = Random(n);
    let [correlation, range, signal, submit_ns, start_ns, end_ns] = [(); 6].map(|()| random.next());
    make!(Dispatch {
        id: n,
        correlation,
        range: range >> 16,
        signal,
        submit_ns,
        start_ns,
        end_ns,
        ..random.dispatch()
    })
}

fn set_file_size_limit(bytes: u64) {
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: `setrlimit` only reads `limit`, which is a valid `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
}

#[test]
fn a_blocked_disk_costs_counted_records_in_bounded_memory_and_does_not_hold_up_the_exit() {
    let mut child = Child::spawn(0, |dir, _| {
        let mut tracer = Tracer::start(dir, |_| {});
        set_disk(BLOCKED);
        for n in 0..12_000 {
            tracer.recorder.call(&make!(Call {
                correlation: n,
                args: &[7; 1000],
            }));
        }
        (0..100_000).for_each(|n| tracer.run(Packet::Dispatch(bulky(n))));
        tracer.recorder.kernel(&kernel(1, vec![b'k'; 100_000]));
        tracer.recorder.flush(true);
        tracer.recorder.flush(true);
    });
    assert!(child.wait().success());
    let used: u64 = child
        .dir
        .path()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().blocks() * 512)
        .sum();
    assert!(used < 13 << 20, "{used}");
    for _ in 0..2 {
        let (records, summary) = child.trace().load().unwrap();
        let recorded = summary.ledger.recorded;
        assert!(
            (20_000..100_000).contains(&recorded),
            "the calls left room for only {recorded}"
        );
        assert_eq!(
            (summary.ending, summary.ledger),
            (
                Ending::Exited,
                ledger([100_000, recorded, 0, 0, 100_000 - recorded])
            )
        );
        assert!(records.dispatches.into_iter().eq((0..recorded).map(bulky)));
        assert!(summary.losses.calls > 0);
        assert_eq!(records.calls.len() as u64 + summary.losses.calls, 12_000);
        assert_eq!(summary.definitions.kernels[&1].name.len(), 100_000);
        assert!(fold(child.dir.path()).is_empty());
    }
}

#[test]
fn a_flight_recorder_keeps_the_newest_records_even_on_a_blocked_disk() {
    for blocked in 0..2 {
        let mut child = Child::spawn(blocked, |dir, blocked| {
            let mut tracer = Tracer::start(dir, |options| options.max_size = Some(MIN_SIZE));
            set_disk(if blocked == 1 { BLOCKED } else { WORKING });
            for round in 0..20 {
                tracer
                    .recorder
                    .kernel(&kernel(round as u32, format!("kernel {round}")));
                tracer.run_steady(round * 5_000..(round + 1) * 5_000);
            }
            set_disk(WORKING);
            tracer.recorder.flush(true);
        });
        assert!(child.wait().success());
        let trace = child.trace();
        let (records, summary) = trace.load().unwrap();
        let kept = summary.ledger.recorded;
        assert!(
            trace.size() <= MIN_SIZE && kept > 3_000,
            "{} bytes, {kept} records",
            trace.size()
        );
        assert!(
            records
                .dispatches
                .into_iter()
                .eq((100_000 - kept..100_000).map(nth))
        );
        assert_eq!(
            summary.ledger,
            make!(Ledger {
                overwritten: 100_000 - kept,
                ..ledger([100_000, kept, 0, 0, 100_000 - kept])
            })
        );
        assert_eq!(
            (
                summary.ledger.overwritten,
                summary.definitions.kernels.len()
            ),
            (100_000 - kept, 20)
        );
        assert_eq!(summary.damage, []);
    }
}

#[test]
fn a_disk_that_fails_for_a_while_costs_only_that_whiles_records_and_no_definition() {
    for failure in [FULL, BROKEN] {
        let mut child = Child::spawn(failure as u64, |dir, failure| {
            let mut tracer = Tracer::start(dir, |_| {});
            tracer.run_steady(0..1000);
            tracer.recorder.flush(false);
            set_disk(failure as i64);
            tracer.recorder.kernel(&kernel(1, "late"));
            tracer.run_steady(1000..3000);
            tracer.recorder.flush(false);
            set_disk(WORKING);
            tracer.run_steady(3000..4000);
            tracer.recorder.flush(true);
        });
        assert!(child.wait().success());
        assert!(!child.has_segment());
        let (records, summary) = child.trace().load().unwrap();
        assert!(
            records
                .dispatches
                .into_iter()
                .eq((0..1000).chain(3000..4000).map(nth))
        );
        assert_eq!(
            (summary.ledger, &summary.damage[..]),
            (ledger([4000, 2000, 0, 0, 2000]), &[][..])
        );
        assert_eq!(summary.definitions.kernels[&1].name, b"late");
        assert!(
            summary.definitions.notes[0]
                .as_str()
                .contains("could not be written")
        );
    }
}

/// The limit on file size applies to the live segment too, so this also tests what a full tmpfs
/// does.
#[test]
fn a_file_size_limit_raises_no_signal_and_its_losses_are_counted() {
    for limit in [20_000, 40_000, 300_000] {
        let mut child = Child::spawn(limit, |dir, limit| {
            set_file_size_limit(limit);
            // Warnings are turned off, because the test's standard error may be a file that is
            // already past the size limit.
            let mut tracer = Tracer::start(dir, |options| options.warn = None);
            tracer.run_steady(0..100);
            tracer.recorder.flush(false);
            tracer.run_steady(100..60_000);
            tracer.submit(&pending(nth(60_000)));
            tracer.recorder.flush(true);
        });
        assert!(child.wait().success());
        let (records, summary) = child.trace().load().unwrap();
        let recorded = records.dispatches.len() as u64;
        assert!((100..60_000).contains(&recorded));
        assert_eq!(
            (summary.ending, summary.ledger),
            (
                Ending::Exited,
                ledger([60_001, recorded, 0, 1, 60_000 - recorded])
            )
        );
        assert_eq!(summary.damage, []);
    }
}

/// The limit on file size leaves the live segment room for the ledger and a few buffers.
#[test]
fn records_that_did_not_fit_in_shared_memory_are_counted_as_lost_after_a_kill() {
    let mut child = Child::spawn(0, |dir, _| {
        set_file_size_limit(400_000);
        let mut tracer = Tracer::start(dir, |options| options.warn = None);
        set_disk(BLOCKED);
        (0..10_000).for_each(|n| tracer.run(Packet::Dispatch(bulky(n))));
        (10_000..11_000).for_each(|n| _ = tracer.submit(&pending(nth(n))));
        say(0);
        linger();
    });
    child.hear();
    child.kill();
    for _ in 0..2 {
        let (records, summary) = child.trace().load().unwrap();
        let recorded = records.dispatches.len() as u64;
        assert!((1..10_000).contains(&recorded) && !summary.lacks_its_end());
        assert_eq!(
            summary.ledger,
            ledger([11_000, recorded, 0, 1000, 10_000 - recorded])
        );
        assert!(fold(child.dir.path()).is_empty() && !child.has_segment());
    }
}

#[test]
fn a_deleted_trace_is_reported_and_not_made_again() {
    let mut child = Child::spawn(0, |dir, _| {
        let mut tracer = Tracer::start(dir, |options| {
            options.dir = dir.join("out");
            options.warn = Some(|text| say(text.contains("deleted").into()));
        });
        tracer.recorder.flush(false);
        fs::remove_dir_all(dir.join("out")).unwrap();
        tracer.run_steady(0..1000);
        tracer.recorder.flush(true);
    });
    assert_eq!(child.hear(), 1);
    assert!(child.wait().success());
    assert!(!child.dir.path().join("out").exists());
}

/// Makes `close_range` fail, as it does before Linux 5.9.
fn refuse_close_range() {
    let step = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ,
            1,
            libc::SYS_close_range as u32,
        ),
        step(
            libc::BPF_RET,
            0,
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
        ),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    // SAFETY: the filter outlives the call that installs it, and affects only this thread of the
    // child process and the threads that it starts.
    unsafe {
        assert_eq!(
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64),
            0
        );
        assert_eq!(
            libc::prctl(
                libc::PR_SET_SECCOMP,
                u64::from(libc::SECCOMP_MODE_FILTER),
                &program
            ),
            0
        );
    }
}

#[test]
fn a_program_that_closes_every_descriptor_gets_none_of_our_bytes() {
    for old_kernel in 0..2 {
        let mut child = Child::spawn(old_kernel, |dir, old_kernel| {
            if old_kernel == 1 {
                refuse_close_range();
            }
            let mut tracer = Tracer::start(dir, |_| {});
            tracer.run_steady(0..1000);
            tracer.recorder.flush(false);
            // SAFETY: this child process has no `File` or other owner that uses these descriptors
            // again, apart from the recorder, whose reaction is what is being tested.
            (3..200).for_each(|fd| _ = unsafe { libc::close(fd) });
            let files: Vec<_> = (0..100)
                .map(|_| File::create(dir.join("own")).unwrap())
                .collect();
            tracer.run_steady(1000..2000);
            tracer.recorder.flush(true);
            assert!(files.iter().all(|file| file.metadata().unwrap().len() == 0));
        });
        assert!(child.wait().success());
        assert_eq!(
            child.trace().summary().unwrap().ledger,
            ledger([2000, 2000, 0, 0, 0])
        );
    }
}
