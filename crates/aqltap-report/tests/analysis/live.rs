use aqltap_report::live::Monitor;
use aqltap_trace::model::Packet;

use super::*;

#[test]
fn a_stuck_kernel_is_first_in_line_since_the_one_ahead_of_it_ended() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    trace.dispatch(&dispatch(1, A, [1, 2, 60 * SECOND]));
    trace.in_flight(&Packet::Dispatch(dispatch(1, B, [2, 0, 0])));
    trace.finish(Ending::Running, 61 * SECOND).unwrap();

    let set = TraceSet::open([&folder]).unwrap();
    let mut monitor = Monitor::new(Naming::default());
    for age in [" 0 ns ", " 1.00 s ", " 1.00 s "] {
        let lines = monitor.frame(&set.traces).lines(usize::MAX, usize::MAX);
        let row = lines.iter().find(|line| line.text.contains("second"));
        assert!(row.unwrap().text.contains(age), "{lines:#?}");
    }
}
