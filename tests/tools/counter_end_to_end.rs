//! A test as a tool's author writes it. It runs in a crate whose library is `examples/counter.rs`.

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
