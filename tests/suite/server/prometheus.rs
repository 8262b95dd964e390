//! Tests with a real Prometheus, and with the rules and the dashboard in `examples/server`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aqltap_testbed::{Run, repository, unpacked};
use aqltap_trace::read::TraceSet;
use serde_json::{Value, json};

use super::{Server, job, tell};
use crate::support::BED;

const DISPATCHES: &str = "sum(aqltap_kernel_dispatches_total)";
const HANG: &str = r#"ALERTS{alertname="AqltapGpuHang", alertstate="firing"}"#;

/// A program of Prometheus's, from the package that `cargo xtask test` unpacks, or from the `PATH`.
fn program(name: &str) -> Run {
    let path = unpacked("prometheus").join("usr/bin").join(name);
    let mut paths = Vec::from([path]);
    let search = std::env::var_os("PATH").unwrap_or_default();
    paths.extend(std::env::split_paths(&search).map(|folder| folder.join(name)));
    let path = paths.into_iter().find(|path| path.is_file());
    let path = path.unwrap_or_else(|| panic!("there is no {name}: run `cargo xtask test`"));
    BED.run(path).without_gpu()
}

fn example(name: &str) -> PathBuf {
    repository().join("examples/server").join(name)
}

struct Prometheus(Server);

impl Prometheus {
    /// Scrapes `target` five times a second, with the shipped rules but for a shorter hang.
    fn start(folder: &Path, target: &str) -> Self {
        let rules = fs::read_to_string(example("alerts.yml")).unwrap();
        let rules = (rules.replace("_seconds > 30", "_seconds > 1")).replace("15s", "200ms");
        fs::write(folder.join("alerts.yml"), rules).unwrap();
        let config = json!({
            "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
            "rule_files": ["alerts.yml"],
            "scrape_configs": [{"job_name": "aqltap", "static_configs": [{"targets": [target]}]}],
        });
        fs::write(folder.join("config.yml"), config.to_string()).unwrap();
        let run = program("prometheus").arg("--web.listen-address=127.0.0.1:0");
        let run = run.arg("--config.file").arg(folder.join("config.yml"));
        let run = run.arg("--storage.tsdb.path").arg(folder.join("data"));
        let server = Server::start(run, "msg=\"Listening on\" address=");
        (server.process).wait_until("readiness", || server.ask("GET /-/ready").0 == 200);
        Self(server)
    }

    /// The labels and the value of each series that a query gives.
    #[track_caller]
    fn query(&self, query: &str) -> Vec<(Value, f64)> {
        let encoded = String::from_iter(query.bytes().map(|byte| format!("%{byte:02x}")));
        let (status, body) = self.0.ask(&format!("GET /api/v1/query?query={encoded}"));
        assert_eq!(status, 200, "{query}: {body}");
        let answer: Value = serde_json::from_str(&body).unwrap();
        let all = answer["data"]["result"].as_array().unwrap().iter();
        let value = |series: &Value| series["value"][1].as_str().unwrap().parse().unwrap();
        Vec::from_iter(all.map(|series| (series["metric"].clone(), value(series))))
    }

    #[track_caller]
    fn number(&self, query: &str) -> f64 {
        let all = self.query(query);
        assert_eq!(all.len(), 1, "{query}");
        all[0].1
    }

    #[track_caller]
    fn wait_for(&self, query: &str) {
        self.0.process.wait_until(query, || {
            std::thread::sleep(Duration::from_millis(50));
            !self.query(query).is_empty()
        });
    }

    /// The latest value for each kernel. A scrape that timed out does not hide it.
    fn by_kernel(&self, metric: &str) -> BTreeMap<String, f64> {
        let all = self.query(&format!("last_over_time({metric}[1h]) > 0"));
        let name = |labels: Value| labels["kernel"].as_str().unwrap().to_owned();
        BTreeMap::from_iter(all.into_iter().map(|(labels, value)| (name(labels), value)))
    }
}

#[test]
fn prometheus_follows_a_job_through_turnovers_restarts_and_a_hang() {
    let [traces, state] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let metrics = Server::of_metrics(traces.path(), &[]);
    let prometheus = Prometheus::start(state.path(), &metrics.address);
    let folder = traces.path().to_str().unwrap();
    let mut server = job(&["-d", folder, "--max-size=64K", "--max-folder-size=160K"]).spawn();

    let mut stalled = Vec::new();
    let mut sent = 0;
    for then in ["restart", "crash", "hang"] {
        stalled.extend(["", "GET /metr"].map(|start| metrics.client(start)));
        for _ in 0..3 {
            tell(&mut server, "serve 100");
            sent += 10_000;
            prometheus.wait_for(&format!("{DISPATCHES} == {sent}"));
        }
        prometheus.wait_for("aqltap_living_processes == 1");
        prometheus.wait_for("aqltap_gpu_memory_used_bytes >= 8 * 2^20 < 16 * 2^20");
        prometheus.wait_for(&format!("absent({HANG})"));
        tell(&mut server, then);
    }
    prometheus.wait_for(HANG);
    tell(&mut server, "release");
    prometheus.wait_for(&format!("{DISPATCHES} == {sent} + 1"));
    prometheus.wait_for(&format!("absent({HANG})"));

    let text = state.path().join("metrics.txt");
    fs::write(&text, metrics.ask("GET /metrics").1).unwrap();
    let from_file = ["sh", "-c", r#"exec "$@" < "$0""#, text.to_str().unwrap()];
    let check = program("promtool").args(["check", "metrics"]);
    check.under(from_file).success();

    server.send_line("quit");
    let outcome = server.wait();
    assert!(outcome.status.success());
    prometheus.wait_for("aqltap_living_processes == 0");
    let left = TraceSet::directly_in(traces.path()).traces;
    assert_eq!(
        left.len(),
        2,
        "the cap has removed the first worker's trace"
    );
    for trace in left {
        let ledger = trace.summary().unwrap().ledger;
        assert!(ledger.overwritten > 2 * ledger.recorded, "{ledger:?}");
    }

    let (mut calls, mut seconds) = (BTreeMap::new(), BTreeMap::new());
    let logs = outcome.gpu_logs();
    for packet in logs.iter().flat_map(|log| log.application_dispatches()) {
        *calls.entry(packet.name.clone()).or_default() += 1.0;
        let ns = packet.end_ns - packet.start_ns;
        *seconds.entry(&packet.name).or_insert(0.0) += ns as f64 / 1e9;
    }
    for odd in ["say \"hi\"} 1", "back\\slash\\n\\", "one\ntwo\r\n# three"] {
        assert!(calls.contains_key(odd), "{odd:?}");
    }
    assert_eq!(
        prometheus.by_kernel("aqltap_kernel_dispatches_total"),
        calls
    );
    let is_near = |ours: f64, logged: f64| (ours / logged - 1.0).abs() < 0.01;
    let times = prometheus.by_kernel("aqltap_kernel_gpu_seconds_total");
    for (&name, &logged) in &seconds {
        assert!(is_near(times[name], logged), "{times:?} {seconds:?}");
    }
    let last = |metric| prometheus.number(&format!("sum(last_over_time(aqltap_{metric}[1h]))"));
    let (all_calls, all_seconds): (f64, f64) = (calls.values().sum(), seconds.values().sum());
    assert_eq!(last("dispatch_duration_seconds_count"), all_calls);
    assert!(is_near(last("dispatch_duration_seconds_sum"), all_seconds));
    assert!(is_near(last("gpu_busy_seconds_total"), all_seconds));
    assert!(last("gpu_idle_seconds_total") > 0.0);
    assert_eq!(last("lost_records_total"), 0.0);

    let counters = prometheus.query(
        r#"count by (__name__) (last_over_time({__name__=~"aqltap_.*_(total|bucket|sum|count)"}[1h]))"#,
    );
    assert_eq!(counters.len(), 8);
    for (labels, _) in counters {
        let resets = format!("sum(resets({}[1h]))", labels["__name__"].as_str().unwrap());
        assert_eq!(prometheus.number(&resets), 0.0, "{resets}");
    }
    assert_each_dashboard_query_has_data(&prometheus);
}

fn assert_each_dashboard_query_has_data(prometheus: &Prometheus) {
    let dashboard = fs::read(example("dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_slice(&dashboard).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    assert!(!panels.is_empty());
    for target in panels
        .iter()
        .flat_map(|it| it["targets"].as_array().unwrap())
    {
        let query = target["expr"].as_str().unwrap();
        let query = (query.replace("$instance", ".*")).replace("$__rate_interval", "5m");
        // The comparison leaves out values that are not numbers.
        prometheus.wait_for(&format!("({query}) >= 0"));
    }
    let instances = dashboard["templating"]["list"][1]["query"]
        .as_str()
        .unwrap();
    let arguments = instances.strip_prefix("label_values(").unwrap();
    let (metric, label) = arguments.trim_end_matches(')').split_once(", ").unwrap();
    prometheus.wait_for(&format!("{metric}{{{label}!=\"\"}}"));
}

#[test]
fn the_shipped_rules_are_valid_and_fire_only_on_what_they_are_for() {
    let check = program("promtool").args(["check", "rules", "--lint-fatal"]);
    check.arg(example("alerts.yml")).success();
    let cases = repository().join("tests/suite/server/alerts_test.yml");
    let test = program("promtool").args(["test", "rules"]);
    test.arg(cases).success();
}
