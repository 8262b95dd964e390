//! The sections that measure a server which is left on: what watching it costs, and a soak.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use aqltap_testbed::{Outcome, Running};

use crate::bench::{BED, Bench, workload};
use crate::figures::{median, number, print_figure, ratio, spread};

const RECORDING: &str = "--stacks --marker-trace --max-size=16M --strict";
const WATCHING: &str = "--snapshot-on=kernel>50ms,range>20s,step>20s,idle>20s,hang>30s,fault,oom \
    --max-snapshots=4";
/// The soak has a spike this often, which is less often than the limit on snapshots allows.
const SPIKE_SECONDS: u64 = 15;

/// The running server, and the `aqltap metrics` that watches it if any does.
struct Server {
    job: Running,
    metrics: Option<(Running, String)>,
    pid: u32,
}

impl Server {
    fn start(seconds: u64, is_watched: bool, spike_seconds: u64) -> Self {
        let watching = WATCHING.split(' ').filter(|_| is_watched);
        let options = Vec::from_iter(RECORDING.split(' ').chain(watching));
        let limit = Duration::from_secs(2 * seconds + 120);
        let run = workload("serve.cpp")
            .arg("serve")
            .kernel_ns(5000)
            .timeout(limit);
        let run = run.env("LOAD_SECONDS", seconds.to_string());
        let job = (run
            .env("LOAD_SPIKE_STEPS", (100 * spike_seconds).to_string())
            .launched(&options))
        .spawn();
        let after = |text: String, before| {
            Some(
                text.split_once(before)?
                    .1
                    .split_once(['/', '\n'])?
                    .0
                    .to_owned(),
            )
        };
        job.wait_for_output("pid=");
        let metrics = is_watched.then(|| {
            let run = BED
                .aqltap(["metrics", "--listen", "0"])
                .arg(job.trace_dir());
            let server = run.timeout(limit).spawn();
            let address = || after(server.stderr(), "serving http://");
            server.wait_until("its address", || address().is_some());
            let address = address().expect("it has said so");
            (server, address)
        });
        let pid = after(job.stdout(), "pid=").and_then(|pid| pid.parse().ok());
        Self {
            pid: pid.expect("the program gives its pid"),
            job,
            metrics,
        }
    }

    /// The launcher and the server of metrics.
    fn readers(&self) -> Vec<u32> {
        let metrics = self.metrics.iter().map(|it| it.0.pid());
        Vec::from_iter([self.job.pid()].into_iter().chain(metrics))
    }

    /// Scrapes once a second, and calls `each` after that. Returns the share of a core that the readers took.
    fn watch(&self, seconds: u64, mut each: impl FnMut(u64, &str)) -> f64 {
        let cpu = || self.readers().into_iter().map(cpu_seconds).sum::<f64>();
        let mut first = None;
        let began = Instant::now();
        for second in 0..seconds {
            sleep((began + Duration::from_secs(second)).saturating_duration_since(Instant::now()));
            each(
                second,
                &self
                    .metrics
                    .as_ref()
                    .map_or(String::new(), |it| scrape(&it.1)),
            );
            first.get_or_insert_with(|| (cpu(), Instant::now()));
        }
        let (before, since) = first.expect("it lasts a second");
        (cpu() - before) / since.elapsed().as_secs_f64()
    }

    /// Waits for the job. Returns its outcome, and a last scrape.
    fn finish(self) -> (Outcome, String) {
        let outcome = self.job.wait();
        assert!(outcome.status.success(), "{}", outcome.stderr);
        (
            outcome,
            self.metrics.map_or(String::new(), |it| scrape(&it.1)),
        )
    }
}

fn scrape(address: &str) -> String {
    let (mut stream, mut text) = (
        TcpStream::connect(address).expect("it listens"),
        String::new(),
    );
    stream
        .write_all(b"GET /metrics HTTP/1.0\r\n\r\n")
        .expect("it reads");
    stream.read_to_string(&mut text).expect("it answers");
    text
}

/// The sum of a metric's series.
fn sum(scrape: &str, metric: &str) -> f64 {
    let series = scrape
        .lines()
        .filter(|line| line.split(['{', ' ']).next() == Some(metric));
    let values =
        Vec::from_iter(series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()));
    assert!(!values.is_empty(), "there is no {metric} in {scrape}");
    values.into_iter().sum()
}

fn cpu_seconds(pid: u32) -> f64 {
    let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid as i32));
    Duration::from(clock.and_then(|it| it.now()).expect("the process runs")).as_secs_f64()
}

pub fn watched(bench: &Bench) {
    let seconds = if bench.quick { 2 } else { 5 };
    let (mut costs, mut shares) = ([Vec::new(), Vec::new()], Vec::new());
    for round in 0..bench.rounds {
        for is_watched in [round % 2 == 0, round % 2 == 1] {
            let server = Server::start(seconds, is_watched, 0);
            let share = server.watch(seconds, |_, _| {});
            shares.extend(is_watched.then_some(100.0 * share));
            costs[usize::from(is_watched)]
                .push(server.finish().0.value::<f64>("process_ps") / 1000.0);
        }
    }
    println!("\n  The process less the software GPU, at 50,000 dispatches a second: ns a dispatch");
    println!(
        "  alone {}; watched and scraped {}",
        spread(&costs[0]),
        spread(&costs[1])
    );
    let ratios = costs[1]
        .iter()
        .zip(&costs[0])
        .map(|(&watched, &alone)| ratio(watched, alone));
    bench.target("watched, over alone", median(&Vec::from_iter(ratios)), 1.05);
    bench.target(
        "percent of a core that the launcher and `metrics` take",
        median(&shares),
        2.0,
    );
}

/// A process's resident MiB and its open files.
fn footprint(pid: u32) -> [f64; 2] {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).expect("the process runs");
    let kib = status
        .split_once("VmRSS:")
        .and_then(|it| it.1.split_whitespace().next()?.parse::<f64>().ok());
    let files = fs::read_dir(format!("/proc/{pid}/fd"))
        .expect("the process runs")
        .count();
    [kib.expect("it has a size") / 1024.0, files as f64]
}

fn mib_below(path: &Path) -> f64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|it| mib_below(&it.path())).sum(),
        Err(_) => path
            .metadata()
            .map_or(0.0, |it| it.len() as f64 / f64::from(1 << 20)),
    }
}

pub fn soak(bench: &Bench, minutes: u64) {
    let seconds = if bench.quick { 4 } else { 60 * minutes };
    let server = Server::start(seconds, true, SPIKE_SECONDS);
    let (mut samples, mut counted, mut falls) = (Vec::new(), 0.0, 0);
    let share = server.watch(seconds - 1, |_, scrape| {
        let now = sum(scrape, "aqltap_kernel_dispatches_total");
        falls += u32::from(now < std::mem::replace(&mut counted, now));
        let processes = [server.pid].into_iter().chain(server.readers());
        samples.push(Vec::from_iter(
            processes
                .flat_map(footprint)
                .chain([mib_below(&server.job.trace_dir())]),
        ));
    });
    let (outcome, scrape) = server.finish();

    // The first third is for the ring and the snapshots to fill up.
    let thirds = Vec::from_iter(samples.chunks(samples.len().div_ceil(3)));
    println!("\n  The median and the most in each third of {seconds} s");
    let names = ["the program", "the launcher", "metrics"];
    let names = names.into_iter().flat_map(|it| {
        [
            (format!("MiB of {it}"), 2.0),
            (format!("open files of {it}"), 0.0),
        ]
    });
    for (column, (name, most)) in names.chain([("MiB of the folder".into(), 1.0)]).enumerate() {
        let values = thirds
            .iter()
            .map(|third| Vec::from_iter(third.iter().map(|it| it[column])));
        let figures =
            Vec::from_iter(values.map(|it| [median(&it), it.iter().copied().fold(0.0, f64::max)]));
        let texts = figures
            .iter()
            .map(|it| format!("{:>16}", it.map(number).join(", ")));
        println!("  {name:28}{}", String::from_iter(texts));
        bench.target(
            "its rise from the second third to the last",
            figures[2][0] - figures[1][0],
            most,
        );
    }
    let made = outcome.value::<f64>("dispatches");
    print_figure("dispatches", made);
    print_figure(
        "dispatches a second",
        made * 1e9 / outcome.value::<f64>("wall_ns"),
    );
    print_figure(
        "percent of a core that the readers took, with their snapshots",
        100.0 * share,
    );
    let saved = outcome.stderr.matches("aqltap: saved").count() as f64;
    bench.target(
        "spikes without a snapshot",
        (outcome.value::<f64>("spikes") - saved).abs(),
        0.0,
    );
    bench.target(
        "the error of the count of dispatches",
        (sum(&scrape, "aqltap_kernel_dispatches_total") - made).abs(),
        0.0,
    );
    bench.target("scrapes in which it fell", falls.into(), 0.0);
}
