//! Tests of what a job that is left on needs: a cap for its folder, and metrics.

mod cap;

use std::fs;
use std::path::{Path, PathBuf};

use aqltap_testbed::{Program, Run, Running};
use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::{Agent, Process, Queue};

use crate::support::BED;

/// The job of `server.cpp`, under `aqltap run OPTIONS`.
fn job(options: &[&str]) -> Run {
    let kernels = Program::new("server.cl").code_object("gfx90a");
    let run = BED.run("server.cpp").arg("workers").kernel_ns(2000);
    run.env("TEST_MORE_KERNELS", kernels).launched(options)
}

/// Has the job obey a line, and waits until it has.
#[track_caller]
fn tell(job: &mut Running, line: &str) {
    let done = format!("done: {line}\n");
    let before = job.stdout().matches(&done).count();
    job.send_line(line);
    job.wait_until(&done, || job.stdout().matches(&done).count() > before);
}

/// Begins the trace of a process on another host, which has queue 1 on its one GPU.
fn made(folder: &Path, host: &str, pid: u32) -> (PathBuf, Builder) {
    fs::create_dir_all(folder).unwrap();
    let path = folder.join(format!("{host}-{pid}-0.aqltap"));
    let process = make!(Process {
        pid,
        host: host.into(),
    });
    let mut builder = Builder::create(&path, &process).unwrap();
    builder.agent(&make!(Agent { gpu_index: Some(0) }));
    builder.queue(&make!(Queue { id: 1 }));
    (path, builder)
}
