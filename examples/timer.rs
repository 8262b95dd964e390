//! Brackets each kernel with two timing packets, and prints each kernel's total at exit.
//!
//! The brackets make kernels run one at a time, and include the gaps around them. For a kernel's
//! own times, with neither effect, use `Submission::time`.
#![forbid(unsafe_code)]

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use aqltap::{Barrier, CodeObject, Completion, Interceptor, Submission};

/// The tag of the timing packet before a kernel. The one after a kernel is tagged with that
/// kernel's id, which is never 0.
const OPENING: u64 = 0;

#[derive(Default)]
struct Timer(Mutex<Timings>);

#[derive(Default)]
struct Timings {
    names: HashMap<u64, String>,
    /// When each queue passed its last opening bracket, if that is known.
    opened_ns: HashMap<u32, Option<u64>>,
    /// For each kernel's name, how many times it was dispatched and how many nanoseconds that took.
    totals: BTreeMap<String, (u64, u64)>,
}

impl Interceptor for Timer {
    fn on_code_loaded(&self, code: &CodeObject) {
        let names = code
            .kernels()
            .iter()
            .map(|kernel| (kernel.id().into(), kernel.name().into()));
        self.0.lock().unwrap().names.extend(names);
    }

    fn on_packet(&self, packet: &mut Submission) {
        if let Some(kernel) = packet.kernel() {
            packet.insert_before(Barrier::new().timed(OPENING));
            packet.insert_after(Barrier::new().timed(kernel.id().into()));
        }
    }

    fn on_completion(&self, bracket: &Completion) {
        let timings = &mut *self.0.lock().unwrap();
        let opened_ns = timings.opened_ns.entry(bracket.queue().id()).or_default();
        if bracket.tag() == OPENING {
            *opened_ns = bracket.end_ns();
        } else if let Some((opened_ns, closed_ns)) = opened_ns.take().zip(bracket.start_ns()) {
            let name = timings
                .names
                .get(&bracket.tag())
                .map_or("<unknown>", String::as_str);
            let (count, total_ns) = timings.totals.entry(name.into()).or_default();
            *count += 1;
            *total_ns += closed_ns.saturating_sub(opened_ns);
        }
    }

    fn on_exit(&self) {
        for (name, (count, total_ns)) in &self.0.lock().unwrap().totals {
            eprintln!(
                "timer: {total_ns} ns in {count} dispatches of {}",
                name.escape_debug()
            );
        }
    }
}

aqltap::export_tool!(Timer::default());

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use aqltap::testing::{Rig, packets};

    use super::Timer;

    #[test]
    fn a_kernel_is_charged_the_time_between_its_brackets() {
        let rig = Rig::new(Timer::default());
        let gemm = rig.load_kernel("gemm");
        let mut queue = rig.queue();
        queue.set_kernel_time(Some(Duration::from_micros(7)));
        for _ in 0..3 {
            assert_eq!(queue.submit(packets::dispatch(gemm)).len(), 3);
        }
        queue.run();
        assert_eq!(
            rig.interceptor::<Timer>().0.lock().unwrap().totals["gemm"],
            (3, 21_000)
        );
    }
}
