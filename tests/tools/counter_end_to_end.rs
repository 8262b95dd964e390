//! Tests written as a tool's author would write them. They run in a crate outside the workspace,
//! whose library is `examples/counter.rs`.

use std::env;
use std::time::Duration;

use aqltap::testing::EndToEnd;

#[test]
fn the_count_is_what_the_gpu_ran() {
    let outcome = EndToEnd::of_this_crate().run();
    let ran = outcome.gpu_logs[0].application_dispatches().count();
    assert!(ran > 0);
    assert!(
        outcome
            .stderr
            .contains(&format!("counter: {ran} dispatches")),
        "{}",
        outcome.stderr
    );
}

#[test]
#[should_panic(expected = "had not ended")]
fn a_program_that_hangs_fails_the_test() {
    let run = EndToEnd::of_this_crate().program(["sh", "-c", "exec sleep $NAP"]);
    run.env("NAP", "600").timeout(Duration::from_secs(2)).run();
}

#[test]
#[should_panic(expected = "the tool failed")]
fn a_tool_that_panics_as_it_is_built_fails_the_test() {
    let tool = EndToEnd::new(env::var_os("TOOL_IN_RUST").unwrap());
    tool.env("EXERCISE", "panic:stack").run();
}

#[test]
#[should_panic(expected = "the tool failed")]
fn a_tool_that_is_left_out_fails_the_test() {
    let tool = EndToEnd::new(env::var_os("TOOL_IN_C").unwrap());
    tool.env("EXERCISE", "fail").run();
}
