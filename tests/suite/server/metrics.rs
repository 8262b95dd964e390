//! Tests of `aqltap metrics`, with no Prometheus.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use aqltap_trace::make;
use aqltap_trace::model::{Dispatch, Ending, Kernel, Packet};
use aqltap_trace::read::SNAPSHOTS_LOCK;

use super::{Server, job, made, tell};
use crate::support::BED;

const SECOND: u64 = 1_000_000_000;
const GPU: &str = r#"gpu="0000:00:00.0",host="far""#;

/// The value of each series, without the `aqltap_` that all names start with.
#[derive(Default)]
struct Samples(BTreeMap<String, f64>);

impl Samples {
    fn parse(text: &str) -> Self {
        let lines = text.lines().filter(|line| !line.starts_with('#'));
        let samples = lines.map(|line| line.strip_prefix("aqltap_").unwrap());
        let samples = samples.map(|sample| sample.rsplit_once(' ').unwrap());
        let samples = samples.map(|(series, value)| (series.into(), value.parse().unwrap()));
        Self(samples.collect())
    }

    fn printed(folder: &Path, options: &[&str]) -> Self {
        let run = BED.aqltap(["metrics"]).arg(folder).args(options);
        Self::parse(&run.success().stdout)
    }

    fn served(server: &Server) -> Self {
        let (status, text) = server.ask("GET /metrics");
        assert_eq!(status, 200);
        Self::parse(&text)
    }

    /// The series that start with `start`, without that.
    fn all(&self, start: &str) -> Vec<(&str, f64)> {
        let all = self.0.iter();
        Vec::from_iter(all.filter_map(|(name, &value)| Some((name.strip_prefix(start)?, value))))
    }

    #[track_caller]
    fn sum(&self, start: &str) -> f64 {
        let all = self.all(start);
        assert!(!all.is_empty(), "no series starts with {start}");
        all.iter().map(|(_, value)| value).sum()
    }

    fn kernels(&self) -> Vec<(&str, f64)> {
        let all = self.all("kernel_dispatches_total{kernel=\"").into_iter();
        Vec::from_iter(all.map(|(name, calls)| (name.trim_end_matches("\"}"), calls)))
    }

    #[track_caller]
    fn rise_to(&mut self, later: Self) {
        for (series, value) in &self.0 {
            if series.contains("_total") || series.starts_with("dispatch_duration") {
                assert!(later.0[series] >= *value, "{series} fell");
            }
        }
        *self = later;
    }
}

/// Writes a trace that ends at 100 s. Each kernel is submitted and starts at its second, and takes
/// 3 ms. One more was submitted at 60 s and has not finished, and 7 were lost.
fn trace(folder: &Path, pid: u32, kernels: &[(&str, u64)], ending: Ending) -> PathBuf {
    let (path, mut builder) = made(folder, "far", pid);
    let dispatch = |kernel: u32, second: u64| {
        make!(Dispatch {
            queue: 1,
            sequence: kernel.into(),
            kernel,
            header: 2,
            submit_ns: second * SECOND,
            start_ns: second * SECOND,
            end_ns: second * SECOND + 3_000_000,
        })
    };
    for (id, &(name, second)) in (1..).zip(kernels) {
        let name = name.into();
        builder.kernel(&make!(Kernel { id, name }));
        builder.dispatch(&dispatch(id, second));
    }
    builder.in_flight(&Packet::Dispatch(dispatch(99, 60)));
    builder.lost(7);
    builder.finish(ending, 100 * SECOND).unwrap();
    path
}

fn open_files(server: &Server) -> usize {
    let folder = format!("/proc/{}/fd", server.process.pid());
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn counters_count_every_process_and_gauges_only_the_living() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    trace(folder, 1, &[("_Z3addPf", 1), ("b", 3)], Ending::Killed(9));
    let age = "oldest_unfinished_packet_age_seconds";
    let ended = Samples::printed(folder, &[]);
    assert_eq!((ended.sum(age), ended.sum("living")), (0.0, 0.0));

    trace(folder, 2, &[("b", 5)], Ending::Running);
    trace(&folder.join("snapshots/a"), 3, &[("c", 1)], Ending::Exited);
    fs::write(folder.join("snapshots").join(SNAPSHOTS_LOCK), "").unwrap();
    let both = Samples::printed(folder, &[]);
    let kernels = [("add(float*)", 1.0), ("b", 2.0), ("other", 0.0)];
    assert_eq!(both.kernels(), kernels);
    for (series, value) in [
        (format!("{age}{{{GPU}}}"), 40.0),
        ("living_processes".into(), 1.0),
        (r#"kernel_gpu_seconds_total{kernel="b"}"#.into(), 0.006),
        (format!("gpu_busy_seconds_total{{{GPU}}}"), 0.009),
        (r#"gpu_idle_seconds_total{cause="host""#.into(), 1.997),
        (r#"lost_records_total{kind="dispatches"}"#.into(), 14.0),
        ("dispatch_duration_seconds_sum".into(), 0.009),
    ] {
        assert_eq!(both.sum(&series), value, "{series}");
    }
    let within = |le| {
        both.sum(&format!(
            "dispatch_duration_seconds_bucket{{{GPU},le=\"{le}\""
        ))
    };
    assert_eq!(["0.002", "0.005", "+Inf"].map(within), [0.0, 3.0, 3.0]);
    assert_eq!(Samples::printed(folder, &["-T"]).kernels()[0].0, "add");
}

#[test]
fn the_first_kernels_keep_their_names_so_that_other_never_falls() {
    let folder = tempfile::tempdir().unwrap();
    let printed = || Samples::printed(folder.path(), &["--max-kernels=2"]);
    trace(folder.path(), 5, &[("z", 1), ("a", 3)], Ending::Exited);
    trace(folder.path(), 6, &[("y", 2)], Ending::Exited);
    let mut samples = printed();
    assert_eq!(samples.kernels(), [("other", 1.0), ("y", 1.0), ("z", 1.0)]);
    let later = [("a", 4), ("a", 5), ("b", 6), ("y", 7)];
    trace(folder.path(), 1, &later, Ending::Exited);
    samples.rise_to(printed());
    assert_eq!(samples.kernels(), [("other", 4.0), ("y", 2.0), ("z", 1.0)]);
}

#[test]
fn gpus_and_the_length_of_names_are_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let long = ["1", "2"].map(|end| "é".repeat(5000) + end);
    let kernels = [(&*long[0], 1), (&*long[1], 2)];
    trace(folder.path(), 1, &kernels, Ending::Exited);
    for host in 0..300 {
        let (_, builder) = made(folder.path(), &format!("host{host}"), 1);
        builder.finish(Ending::Exited, 1).unwrap();
    }
    let samples = Samples::printed(folder.path(), &[]);
    assert_eq!(samples.all("gpu_busy_seconds_total").len(), 256 + 1);
    assert_eq!(samples.kernels().len(), 2 + 1);
    assert!(samples.kernels().iter().all(|(name, _)| name.len() < 1100));
}

#[test]
fn a_server_counts_each_trace_once_whatever_becomes_of_it_and_keeps_no_ended_one_open() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("later");
    let server = Server::of_metrics(&folder, &[]);
    let mut samples = Samples::served(&server);
    assert_eq!(samples.sum("unreadable_traces"), 1.0);

    let traces = (0..100).map(|pid| trace(&folder, pid, &[("k", 1)], Ending::Exited));
    let traces = Vec::from_iter(traces);
    samples.rise_to(Samples::served(&server));
    assert_eq!(samples.sum("unreadable_traces"), 0.0);
    assert!(open_files(&server) < 20);

    fs::remove_file(&traces[0]).unwrap();
    fs::rename(&traces[1], folder.join("renamed.aqltap")).unwrap();
    fs::copy(&traces[2], folder.join("copy.aqltap")).unwrap();
    let whole = fs::read(&traces[3]).unwrap();
    fs::write(&traces[3], "damaged for now").unwrap();
    for _ in 0..2 {
        samples.rise_to(Samples::served(&server));
        assert_eq!(samples.sum("unreadable_traces"), 1.0);
    }
    let said = server.process.stderr();
    assert_eq!(said.matches("is not an aqltap trace").count(), 1);
    fs::write(&traces[3], whole).unwrap();
    trace(&folder, 100, &[("k", 1)], Ending::Exited);
    samples.rise_to(Samples::served(&server));
    assert_eq!(samples.kernels(), [("k", 101.0), ("other", 0.0)]);
}

#[test]
fn a_new_reader_knows_the_totals_and_the_memory_after_turnover() {
    let mut server = job(&["--max-size=64K"]).gpu_log(false).spawn();
    let (folder, mut samples) = (server.trace_dir(), Samples::default());
    let printed = || Samples::printed(&folder, &["--max-kernels=3"]);
    for round in 1..=4 {
        tell(&mut server, "serve 100");
        server.wait_until("all its dispatches", || {
            samples.rise_to(printed());
            samples.sum("kernel_dispatches_total") == f64::from(round * 10_000)
                && samples.sum("gpu_memory_used_bytes") >= f64::from(8 << 20)
        });
    }
    server.send_line("quit");
    let _folder_stays = server.wait();
    samples.rise_to(printed());
    assert_eq!(samples.sum("lost_records_total"), 0.0);
    assert_eq!(samples.sum("gpu_memory_used_bytes"), 0.0);
    assert_eq!(samples.kernels().len(), 3 + 1);
}

#[test]
fn slow_and_silent_clients_stop_no_scrape_and_take_bounded_room() {
    let folder = tempfile::tempdir().unwrap();
    // The answer has to be more than a socket takes from a server whose client does not read.
    let names = Vec::from_iter((0..3000).map(|n| format!("{n:01000}")));
    let kernels = Vec::from_iter(names.iter().map(String::as_str).zip(1..));
    trace(folder.path(), 1, &kernels, Ending::Exited);
    let server = Server::of_metrics(folder.path(), &["--max-kernels=3000"]);

    let _not_reading = server.client("GET /metrics HTTP/1.1\r\n\r\n");
    assert_eq!(Samples::served(&server).kernels().len(), 3001);
    let starts = ["", "GET /metrics HTTP/1.1\r\nHost: "].into_iter().cycle();
    let clients = Vec::from_iter(starts.take(120).map(|start| server.client(start)));
    assert_eq!(Samples::served(&server).kernels().len(), 3001);
    assert!(open_files(&server) < 80);
    let threads = fs::read_dir(format!("/proc/{}/task", server.process.pid()));
    assert_eq!(threads.unwrap().count(), 1);
    assert_eq!((&clients[0]).read(&mut [0]).unwrap(), 0);
}

#[test]
fn wrong_requests_and_arguments_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::of_metrics(folder.path(), &[]);
    assert!(server.address.starts_with("127.0.0.1:"));
    for (request, status) in [
        ("GET /", 404),
        ("POST /metrics", 405),
        ("not a request", 400),
        ("HEAD /metrics", 200),
    ] {
        assert_eq!(server.ask(request).0, status, "{request}");
    }
    BED.aqltap(["metrics", "missing"]).refused("No such file");
    let listen = |address| BED.aqltap(["metrics", "--listen", address]);
    listen("70000").refused("up to 65535");
    listen(&server.address).refused("already in use");
}
