//! Tests of what a job that is left on needs: a cap for its folder, and metrics.

mod cap;
mod metrics;
mod prometheus;

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aqltap_testbed::{Program, Run, Running};
use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::{Agent, Process, Queue};
use aqltap_trace::read::Trace;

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
        run: folder.file_name().unwrap().to_string_lossy().into(),
    });
    let mut builder = Builder::create(&path, &process).unwrap();
    builder.agent(&make!(Agent { gpu_index: Some(0) }));
    builder.queue(&make!(Queue { id: 1 }));
    let named = folder.join(Trace::open(&path).unwrap().original_name());
    fs::rename(path, &named).unwrap();
    (named, builder)
}

/// An HTTP server that a test has started on a port of loopback.
struct Server {
    process: Running,
    address: String,
}

impl Server {
    /// Starts `run`, which names its address on stderr after the text `before`.
    fn start(run: Run, before: &str) -> Self {
        let process = run.spawn();
        let address = || {
            let said = process.stderr();
            let (address, _) = said.split_once(before)?.1.split_once(['/', '\n'])?;
            Some(address.to_owned())
        };
        process.wait_until("its address", || address().is_some());
        let address = address().unwrap();
        Self { process, address }
    }

    /// `aqltap metrics FOLDER OPTIONS`, on a free port.
    fn of_metrics(folder: &Path, options: &[&str]) -> Self {
        let run = BED.aqltap(["metrics", "--listen", "0"]).arg(folder);
        Self::start(run.args(options), "serving http://")
    }

    /// Connects, and sends `text`.
    fn client(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let only_for_a_hang = Duration::from_secs(90);
        stream.set_read_timeout(Some(only_for_a_hang)).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// The status and the body of the answer to a request such as `GET /metrics`.
    fn ask(&self, request: &str) -> (u16, String) {
        let mut answer = String::new();
        let mut stream = self.client(&format!("{request} HTTP/1.0\r\n\r\n"));
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        (status, body.into())
    }
}
