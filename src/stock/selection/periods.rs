//! `AQLTAP_COLLECTION_PERIOD`: switches capture on and off by the clock.

use std::time::Duration;

use crate::hooks::session::or_pass_through;
use crate::options::{self, Periods, Unit};
use crate::os::{PerProcess, Worker};
use crate::trace::warning;
use crate::{Interceptor, Setup, now_ns, trace};

/// The least time for which the thread that switches capture sleeps. Without it, periods of a few
/// nanoseconds would keep that thread spinning, and take a core from the program.
const RESOLUTION: Duration = Duration::from_micros(100);

/// The interceptor that switches capture on and off as the collection periods say. The periods
/// count from the first start of the runtime in each process.
pub(crate) struct CollectionPeriods {
    periods: Periods,
    unit: Unit,
}

impl CollectionPeriods {
    pub(crate) fn from_environment() -> Option<Self> {
        Some(Self {
            periods: trace::setting(options::COLLECTION_PERIOD)?,
            unit: trace::setting(options::COLLECTION_PERIOD_UNIT).unwrap_or(Unit::SECOND),
        })
    }
}

/// How far this process has got through the collection periods.
#[derive(Default)]
struct PeriodState {
    /// When the runtime first started in this process, which is when the first period began.
    began_ns: Option<u64>,
    /// Whether the periods last switched capture on or off. It is `None` before the first switch.
    on: Option<bool>,
    /// The thread that switches capture. It exists only while the runtime is running.
    worker: Option<&'static Worker>,
}

static STATE: PerProcess<PeriodState> = PerProcess::new();

impl Interceptor for CollectionPeriods {
    fn on_load(&self, setup: &mut Setup) {
        setup.open_trace();
        let (periods, unit) = (self.periods.clone(), self.unit);
        let switch_capture = move || {
            let mut state = STATE.lock();
            let began_ns = *state.began_ns.get_or_insert_with(now_ns);
            let (on, left) = periods.at(now_ns() - began_ns, unit);
            // We set capture only when the periods call for a change, so that a switch made in
            // between by `aqltap start` or `aqltap stop` stays in force.
            if state.on.replace(on) != Some(on) {
                trace::set_capturing(on);
            }
            Duration::from_nanos(left.unwrap_or(u64::MAX)).max(RESOLUTION)
        };
        switch_capture();
        let worker = *STATE.lock().worker.insert(Box::leak(Box::default()));
        let round =
            move || or_pass_through("switching capture", &switch_capture).unwrap_or(Duration::MAX);
        if let Err(error) = worker.start(c"aqltap-periods", round) {
            warning!("collection periods are ignored, for want of a thread: {error}");
            trace::set_capturing(true);
        }
    }

    fn on_unload(&self) {
        let worker = STATE.lock().worker.take();
        if let Some(worker) = worker {
            worker.stop();
        }
    }
}
