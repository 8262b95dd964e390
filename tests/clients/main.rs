//! Traces programs on JAX and Triton, with everything on. `cargo xtask clients` installs what they
//! need and runs this; see `docs/testing.md`.

mod checks;
mod launch;
#[expect(dead_code, reason = "the suite uses the rest")]
#[path = "../suite/support/traced.rs"]
mod traced;

use checks::Client;
use launch::{EVERYTHING, script};

const TRANSFORMER: &str = "transformer.py";
const TRITON: &str = "triton_loop.py";

/// XLA launches a whole step as one graph.
const UNTUNED: &str = "--xla_gpu_autotune_level=0";
/// XLA launches each kernel by itself. This release's profiler leaves out the kernels of graphs.
const UNTUNED_EAGER: &str = "--xla_gpu_autotune_level=0 --xla_gpu_enable_command_buffer=";
/// XLA first tries some 1,000 kernels, and then launches rocBLAS's between graphs of its own. With
/// rocBLAS's inside the graphs, HIP 7.2.4 crashes even without aqltap.
const TUNED: &str = "--xla_gpu_enable_command_buffer=FUSION";

/// Trains for 20 steps, and makes the checks that hold for every run.
fn train(flags: &str, options: &[&str], arguments: &[&str]) -> Client {
    let run = script(TRANSFORMER, options).env("XLA_FLAGS", flags);
    let client = Client::check(run.arg("20").args(arguments), TRANSFORMER, 20);
    client.assert_launched_at("# launches", 20 * 100, |_| true);
    client
}

fn run_triton(options: &[&str], arguments: &[&str]) -> Client {
    let run = script(TRITON, options).arg("200").args(arguments);
    let client = Client::check(run, TRITON, 200);
    for kernel in ["softmax", "accumulate"] {
        assert_eq!(client.trace.named(kernel).len(), 200);
        client.assert_launched_at(&format!("# launches {kernel}"), 200, |name| name == kernel);
    }
    client
}

#[test]
fn jax_with_everything_on() {
    train(UNTUNED, EVERYTHING, &[]).assert_has_everything();
}

#[test]
fn jax_beside_its_profiler() {
    let client = train(UNTUNED_EAGER, EVERYTHING, &["--profile", "profile"]);
    client.assert_has_everything();
    client.assert_the_profiler_agrees();
}

#[test]
fn jax_after_tuning_with_everything_on() {
    let client = train(TUNED, EVERYTHING, &[]);
    client.assert_has_everything();
    assert!(
        !client.trace.named("Cijk_").is_empty(),
        "rocBLAS did not run"
    );
}

#[test]
fn jax_after_tuning_without_markers() {
    train(TUNED, &["--stacks"], &[]);
}

#[test]
fn jax_with_a_slow_loader() {
    let client = train(UNTUNED, EVERYTHING, &["--load-seconds", "0.1"]);
    let first = &client.report["findings"][0];
    assert_eq!(first["kind"], "host_elsewhere");
    assert!(first["text"].as_str().unwrap().contains("\"load data\""));
    assert!(first["cost_ns"].as_u64().unwrap() >= 19 * 100_000_000);
}

#[test]
fn triton_with_everything_on() {
    run_triton(EVERYTHING, &[]).assert_has_everything();
}

#[test]
fn triton_beside_the_profiler_of_jax() {
    let client = run_triton(EVERYTHING, &["--profile", "profile"]);
    client.assert_has_everything();
    client.assert_the_profiler_agrees();
}

#[test]
fn triton_without_markers() {
    run_triton(&["--stacks"], &[]);
}
