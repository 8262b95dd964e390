//! Tests of how ranks are found, and of the files that several `aqltap run` share.

use std::fs;
use std::path::Path;

use aqltap_testbed::{Run, Running};

use super::flags::{exports_in, rows, ten_kernels};
use super::synthetic::report;
use crate::support::BED;

fn into(folder: &Path, run: Run, options: &[&str]) -> Run {
    run.launched(&[&["-d", folder.to_str().unwrap()], options].concat())
}

/// Starts a program that dispatches until it gets a line.
fn steady(folder: &Path, variables: &[(&str, &str)], options: &[&str]) -> Running {
    let run = BED.run("selection.cpp").arg("steady");
    let run = (variables.iter()).fold(run, |run, (name, value)| run.env(name, value));
    let running = into(folder, run, options).spawn();
    running.wait_for_output("started=1");
    running
}

fn end(mut running: Running) {
    running.send_line("");
    assert!(running.wait().status.success());
}

#[test]
fn each_launchers_variables_name_the_files() {
    let folder = tempfile::tempdir().unwrap();
    let launchers = [
        ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
        ("PALS_RANKID", "PALS_WORLD_SIZE"),
        ("PBS_NODENUM", "PBS_O_TASKNUM"),
        ("SLURM_PROCID", "SLURM_NTASKS"),
        ("PMI_RANK", "PMI_SIZE"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
        ("MPI_RANKID", "MPI_NRANKS"),
        ("MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
        ("MPI_RANK", "MPI_SIZE"),
        ("RANK", "WORLD_SIZE"),
        ("MINE", "ALL"),
    ];
    for (n, (rank, size)) in launchers.into_iter().enumerate() {
        let mut options = vec!["-o", "%rank%of%size%"];
        if rank == "MINE" {
            options.extend([
                "--mpi-world-rank-variable",
                rank,
                "--mpi-world-size-variable",
                size,
            ]);
        }
        let run = ten_kernels().env(rank, n.to_string()).env(size, "12");
        into(folder.path(), run, &options).success();
        assert_eq!(
            rows(&folder.path().join(format!("{n}of12_kernel_trace.csv"))),
            10
        );
    }
    assert_eq!(
        report(folder.path(), &[])["ranks"]
            .as_array()
            .unwrap()
            .len(),
        12
    );
}

#[test]
fn the_launcher_nearest_the_program_gives_the_rank() {
    let (mpi, flux) = ("OMPI_COMM_WORLD_RANK", "FLUX_TASK_RANK");
    for (outer, inner) in [(mpi, flux), (flux, mpi), (mpi, "RANK")] {
        let script = format!("{inner}=5 \"$@\"; exit $?");
        let run = ten_kernels()
            .env(outer, "1")
            .under(["sh", "-c", &script, "sh"]);
        let outcome = run.launched(&["-d", "out", "-o", "r%rank%"]).success();
        assert_eq!(
            rows(&outcome.dir().join("out/r5_kernel_trace.csv")),
            10,
            "{inner}"
        );
    }
}

#[test]
fn runs_at_one_time_keep_each_others_rows_whatever_their_ranks() {
    let cases: [[&[(&str, &str)]; 2]; 3] = [
        [&[], &[]],
        [&[("RANK", "0")], &[("RANK", "0")]],
        [
            &[("RANK", "0"), ("PALS_APID", "a")],
            &[("RANK", "0"), ("PALS_APID", "b")],
        ],
    ];
    for [slow, quick] in cases {
        let folder = tempfile::tempdir().unwrap();
        let (folder, options) = (folder.path(), ["-o", "rank%rank%"]);
        let slow = steady(folder, slow, &options);
        let run = (quick.iter()).fold(ten_kernels(), |run, (name, value)| run.env(name, value));
        into(folder, run, &options).success();
        end(slow);
        let file = folder.join("rank0_kernel_trace.csv");
        assert_eq!(report(folder, &[])["ledger"]["recorded"], rows(&file));
        assert_eq!(exports_in(folder).len(), 2);

        let later = into(folder, ten_kernels(), &options).success();
        assert_eq!(rows(&file), 10);
        assert!(
            later
                .stderr
                .contains("an earlier run had files of this name")
        );
    }
}

#[test]
fn a_long_run_with_other_files_does_not_tie_a_run_to_the_one_before() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, options) = (folder.path(), ["-o", "%rank%"]);
    let long = steady(folder, &[("RANK", "1")], &options);
    for _ in 0..2 {
        into(folder, ten_kernels(), &options).success();
        assert_eq!(rows(&folder.join("0_kernel_trace.csv")), 10);
        // Every trace of the long run is now newer than the start of the next short one.
        for entry in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
            let trace = aqltap_trace::read::Trace::open(&entry);
            if trace.is_ok_and(|it| it.process().command.iter().any(|word| word == "steady")) {
                let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
                fs::File::open(entry).unwrap().set_modified(later).unwrap();
            }
        }
    }
    end(long);
}

#[test]
fn only_the_chosen_ranks_are_traced() {
    let folder = tempfile::tempdir().unwrap();
    let rank = |rank: &str, chosen: &str| {
        let run = ten_kernels().env("PMI_RANK", rank).env("PMI_SIZE", "3");
        into(
            folder.path(),
            run,
            &["--hsa-trace", "-o", "%r", "--profile-mpi-ranks", chosen],
        )
    };
    assert_eq!(rank("0", "1-2").success().stderr, "");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    rank("1", "1-2").success();
    assert_eq!(rows(&folder.path().join("1_kernel_trace.csv")), 10);
    rank("0", "3").refused("the job's last is 2");
}

#[test]
fn with_process_sync_no_rank_ends_before_all_files_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, options) = (folder.path(), ["-o", "x", "--process-sync"]);
    let (each, file) = (folder.join("%rank%"), |rank| {
        folder.join(format!("{rank}/x_kernel_trace.csv"))
    });
    let mut slow = steady(&each, &[("RANK", "1")], &options);
    let quick = into(&each, ten_kernels().env("RANK", "0"), &options).spawn();
    quick.wait_until("the first rank's file", || file(0).exists());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // This delay lets a rank that does not wait end first.
            std::thread::sleep(std::time::Duration::from_millis(500));
            slow.send_line("");
        });
        assert!(quick.wait().status.success());
        assert!(file(1).exists());
    });
    assert!(slow.wait().status.success());
}

#[test]
fn ranks_that_run_in_turn_share_a_file_with_their_own_job_alone() {
    for (rank, size) in [
        ("PBS_VNODENUM", "PBS_NP"),
        ("MPI_RANK", "MPI_SIZE"),
        ("RANK", "WORLD_SIZE"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        for count in [3, 2] {
            for n in 0..count {
                let run = ten_kernels()
                    .env(rank, n.to_string())
                    .env(size, count.to_string());
                // Each rank gets a parent of its own.
                into(folder.path(), run.under(["timeout", "60"]), &["-o", "o"]).success();
            }
            assert_eq!(rows(&folder.path().join("o_kernel_trace.csv")), 10 * count);
        }
    }
}
