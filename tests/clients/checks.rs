//! Compares a run's trace and its report with the software GPU's log, the script's text, and what JAX's
//! profiler saw.

use std::fs;
use std::process::Command;

use aqltap_softgpu::log::Packet;
use aqltap_testbed::{Outcome, Run};
use aqltap_trace::model::{Dispatch, Domain};
use serde_json::Value;

use crate::launch::{BED, source};
use crate::traced::{Traced, assert_trace_equals_gpu_log};

/// The software GPU's.
const COMPUTE_UNITS: u32 = 16;

/// A script that has run.
pub struct Client {
    script: &'static str,
    outcome: Outcome,
    pub trace: Traced,
    pub report: Value,
}

impl Client {
    /// Runs a script that makes this many steps, and checks all that holds for any script.
    pub fn check(run: Run, script: &'static str, steps: u64) -> Self {
        let outcome = run.success();
        let trace = assert_trace_equals_gpu_log(&outcome);
        let report = BED.aqltap(["report", "--json"]).arg(outcome.trace_dir());
        let client = Self {
            script,
            report: serde_json::from_str(&report.success().stdout).unwrap(),
            outcome,
            trace,
        };
        assert_eq!(client.report["steps"]["count"], steps);
        client.assert_callers_are_the_scripts();
        client.assert_no_finding_is_false();
        client
    }

    fn caller(&self, stack: u32) -> String {
        let caller = self.trace.summary.definitions.stacks.caller(stack);
        caller.map_or(String::new(), |caller| caller.to_string())
    }

    fn is_scripts_thread(&self, thread: u32) -> bool {
        thread == self.trace.summary.definitions.process.pid
    }

    fn assert_callers_are_the_scripts(&self) {
        let records = &self.trace.records;
        let launches = records.dispatches.iter().map(|d| (d.thread, d.stack));
        let copies = records.copies.iter().map(|copy| (copy.thread, copy.stack));
        let folder = format!("({}", source("").display());
        for (thread, stack) in launches.chain(copies) {
            let caller = self.caller(stack);
            match self.is_scripts_thread(thread) {
                true => assert!(caller.contains(&folder), "{caller}"),
                false => assert!(caller.ends_with("[no user frame]"), "{caller}"),
            }
        }
    }

    /// Checks that the script's thread launched at least `least` of the kernels that `picks` takes by
    /// their names, and all of those at the line that ends with `comment`.
    pub fn assert_launched_at(&self, comment: &str, least: usize, picks: impl Fn(&str) -> bool) {
        let path = source(self.script);
        let text = fs::read_to_string(&path).unwrap();
        let index = text.lines().position(|line| line.ends_with(comment));
        let place = format!("({}:{})", path.display(), index.unwrap() + 1);
        let is_picked = |d: &&Dispatch| {
            let name = self.trace.name(d);
            self.is_scripts_thread(d.thread) && !name.starts_with("__amd_rocclr_") && picks(&name)
        };
        let picked = Vec::from_iter(self.trace.dispatches().iter().filter(is_picked));
        assert!(picked.len() >= least, "only {} launches", picked.len());
        for caller in picked.iter().map(|d| self.caller(d.stack)) {
            assert!(caller.ends_with(&place), "{caller} is not {place}");
        }
    }

    pub fn assert_has_everything(&self) {
        let records = &self.trace.records;
        for domain in [Domain::HIP_RUNTIME, Domain::HSA_CORE] {
            assert!(records.calls.iter().any(|(call, _)| call.domain == domain));
        }
        assert!(!records.copies.is_empty() && !records.memory.is_empty());
        assert_eq!(self.report["steps"]["found_by"], "ranges");

        // Each step's range holds the same work, but for the first, in which the frameworks compile.
        let by = BED.aqltap(["report", "--json", "--by", "range"]);
        let by = by.arg(self.outcome.trace_dir()).success();
        let by: Value = serde_json::from_str(&by.stdout).unwrap();
        let groups = by["groups"].as_array().unwrap();
        for step in 1..self.report["steps"]["count"].as_u64().unwrap() {
            let group = (groups.iter()).find(|it| it["key"]["range"] == format!("step {step}"));
            let calls = group.and_then(|group| group["calls"].as_f64());
            assert_eq!(calls, self.report["steps"]["dispatches"].as_f64());
        }
    }

    /// The kernels of the steady steps and the one before them, as the GPU ran them.
    fn steady_kernels(&self) -> Vec<Packet> {
        let steps = &self.report["steps"];
        let count =
            steps["dispatches"].as_f64().unwrap() * steps["time"]["calls"].as_f64().unwrap();
        let log = self.outcome.gpu_log();
        let mut all = Vec::from_iter(log.application_dispatches().cloned());
        all.sort_by_key(|packet| packet.start_ns);
        // A script may end with a copy of its result.
        let last = all
            .iter()
            .rposition(|it| !it.name.starts_with("__amd_rocclr_"));
        let end = all.len().min(last.unwrap() + 2);
        all.drain(end.saturating_sub(count.round() as usize + 2)..)
            .collect()
    }

    /// The scripts allocate, load and tune only before their steady steps, and wait in none that is not
    /// slow by design. But the host may really be too slow for the GPU, so such a finding must only not
    /// claim more time than the GPU's log shows it idle.
    fn assert_no_finding_is_false(&self) {
        let kernels = self.steady_kernels();
        let gap = |two: &[Packet]| two[1].start_ns.saturating_sub(two[0].end_ns);
        let steps = &self.report["steps"];
        let scale = steps["count"].as_f64().unwrap() / steps["time"]["calls"].as_f64().unwrap();
        let idle_ns = kernels.windows(2).map(gap).sum::<u64>() as f64 * scale;
        let mut hosts_ns = 0.0;
        for finding in self.report["findings"].as_array().unwrap() {
            println!("{}", finding["text"].as_str().unwrap());
            let cost_ns = finding["cost_ns"].as_f64().unwrap();
            match finding["kind"].as_str().unwrap() {
                "host_elsewhere" | "launch_bound" => hosts_ns += cost_ns,
                "outlier_step" => assert!(cost_ns <= idle_ns),
                "small_kernels" => {
                    let along = |it: &Packet, n: usize| it.grid[n].div_ceil(it.workgroup[n].into());
                    let groups = |it: &Packet| (0..3).map(|n| along(it, n)).product::<u32>();
                    let mut named = kernels.iter().filter(|it| finding["kernel"] == *it.name);
                    assert!(named.any(|it| groups(it) < COMPUTE_UNITS));
                }
                kind => panic!("the script has no fault of the kind {kind}"),
            }
        }
        assert!(hosts_ns <= idle_ns, "the GPU was idle for {idle_ns} ns");
    }

    /// Checks that JAX's profiler has as many of the program's own kernels as the trace, and with the same
    /// times. It gives them no names.
    pub fn assert_the_profiler_agrees(&self) {
        let mut unzip = Command::new("sh");
        unzip.args(["-c", "gzip -dc profile/plugins/profile/*/*.trace.json.gz"]);
        let profile = unzip.current_dir(self.outcome.dir()).output().unwrap();
        let profile: Value = serde_json::from_slice(&profile.stdout).unwrap();
        let events = profile["traceEvents"].as_array().unwrap();
        let gpu = (events.iter()).find(|event| event["args"]["name"] == "/device:GPU:0");

        let is_kernel = |it: &&Value| it["pid"] == gpu.unwrap()["pid"] && it["name"] == "Kernel";
        let ns = |event: &Value| (event["dur"].as_f64().unwrap() * 1e3).round() as u64;
        let mut theirs = Vec::from_iter(events.iter().filter(is_kernel).map(ns));
        let own = self.trace.dispatches().iter();
        let own = own.filter(|d| !self.trace.name(d).starts_with("__amd_rocclr_"));
        let mut ours = Vec::from_iter(own.map(|d| d.end_ns - d.start_ns));
        theirs.sort_unstable();
        ours.sort_unstable();
        assert_eq!(theirs.len(), ours.len());
        assert_eq!(theirs, ours);
    }
}
