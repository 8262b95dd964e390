//! A test as a tool's author writes it. It runs in a crate whose library is `examples/counter.rs`.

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
