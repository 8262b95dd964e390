//! `AQLTAP_COLLECTION_PERIOD`: switches capture on and off by the clock.

use std::time::Duration;

use crate::options::{self, Periods, Unit};
use crate::os::PerProcess;
use crate::os::Worker;
use crate::trace::warning;
use crate::{Interceptor, Setup, now_ns, trace};

/// The shortest nap, so that periods of nanoseconds do not take a core from the program.
const RESOLUTION: Duration = Duration::from_micros(100);

/// Follows the periods, from the runtime's first start in each process.
pub(crate) struct Collector {
    periods: Periods,
    unit: Unit,
}

impl Collector {
    pub(crate) fn from_environment() -> Option<Self> {
        Some(Self {
            periods: trace::setting(options::COLLECTION_PERIOD)?,
            unit: trace::setting(options::COLLECTION_PERIOD_UNIT).unwrap_or(Unit::SECOND),
        })
    }
}

#[derive(Default)]
struct Following {
    began_ns: Option<u64>,
    /// What the periods last said of capture.
    on: Option<bool>,
    /// The thread that follows them while the runtime is up.
    worker: Option<&'static Worker>,
}

static FOLLOWING: PerProcess<Following> = PerProcess::new();

impl Interceptor for Collector {
    fn on_load(&self, setup: &mut Setup) {
        setup.open_trace();
        let (periods, unit) = (self.periods.clone(), self.unit);
        let follow = move || {
            let mut following = FOLLOWING.lock();
            let began_ns = *following.began_ns.get_or_insert_with(now_ns);
            let (on, left) = periods.at(now_ns() - began_ns, unit);
            // Between changes, `aqltap start` and `aqltap stop` have their say.
            if following.on.replace(on) != Some(on) {
                trace::set_capturing(on);
            }
            Duration::from_nanos(left.unwrap_or(u64::MAX)).max(RESOLUTION)
        };
        follow();
        let worker = *FOLLOWING.lock().worker.insert(Box::leak(Box::default()));
        if let Err(error) = worker.start(c"aqltap-periods", follow) {
            warning!("collection periods are ignored, for want of a thread: {error}");
            trace::set_capturing(true);
        }
    }

    fn on_unload(&self) {
        let worker = FOLLOWING.lock().worker.take();
        worker.inspect(|worker| worker.stop());
    }
}
