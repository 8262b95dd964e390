//! The options `--last`, `--from` and `--to`, which confine a command to a span of time.

mod times;

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use aqltap_report::text::duration;
use aqltap_report::window::{Extent, narrow};
use aqltap_trace::read::TraceSet;
use jiff::tz::TimeZone;

use crate::say;
use times::Time;
pub use times::{at_least, length, length_ns, wall_clock};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Window of time")]
pub struct Window {
    /// Read only this much before the newest record, or before --to, as in 30s or 1m30s
    #[arg(long, value_name = "TIME", value_parser = length_ns, conflicts_with = "from")]
    pub last: Option<u64>,

    /// Leave out what ended before TIME: 90s after the start, -30s from the end, 14:32:05 or "2026-03-01 14:32"
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    from: Option<Time>,

    /// Leave out what started after TIME
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    to: Option<Time>,
}

impl Window {
    pub fn is_given(&self) -> bool {
        self.last.is_some() || self.from.is_some() || self.to.is_some()
    }

    /// Confines the traces to the window, if one is given, and says so if it holds no dispatch.
    pub fn apply(&self, set: &mut TraceSet) -> Result<()> {
        if !self.is_given() {
            return Ok(());
        }
        let mut whole = None;
        let dispatches = narrow(set, |extent| self.span(*whole.insert(extent)))?;
        if let (0, Some(whole)) = (dispatches, whole) {
            let clock = |ns: u64| wall_clock(whole.zero_unix_ns.saturating_add(ns));
            say(format_args!(
                "warning: the window holds no dispatch. The records span {}, from {} to {}\n  \
                 A time with a unit, such as 2s, counts from the start; a bare number is an export's timestamp.",
                duration((whole.newest_ns - whole.start_ns) as f64),
                clock(whole.start_ns),
                clock(whole.newest_ns),
            ));
        }
        Ok(())
    }

    fn span(&self, extent: Extent) -> Result<RangeInclusive<u64>> {
        let at = |time: &Option<Time>| {
            time.map(|it| it.resolve(extent, TimeZone::system))
                .transpose()
        };
        let (from, to) = (at(&self.from)?, at(&self.to)?);
        let back = (self.last).map(|ns| to.unwrap_or(extent.newest_ns).saturating_sub(ns));
        let span = from.or(back).unwrap_or(0)..=to.unwrap_or(u64::MAX);
        ensure!(
            !span.is_empty(),
            "the window is empty: --to lies before --from"
        );
        Ok(span)
    }
}
