//! Instants and lengths of time, as people type them.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use aqltap_report::window::Extent;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, civil};

use crate::units;

/// One end of a window.
#[derive(Clone, Copy, Debug)]
pub enum Time {
    /// Nanoseconds after the first trace began.
    AfterStart(u64),
    /// Nanoseconds before the newest record.
    BeforeEnd(u64),
    /// A timestamp, as the exports have them.
    Exported(u64),
    Absolute(Timestamp),
    /// A date and a time on the local wall clock.
    Local(civil::DateTime),
    /// A time on the local wall clock, or in UTC, on the day that puts it nearest to the traces.
    OfDay {
        time: civil::Time,
        is_utc: bool,
    },
}

/// Parses a length such as `1.5s`, `1m30s` or `2 days ago`, and says whether it points back.
fn signed_length(text: &str) -> Option<(u64, bool)> {
    let text = text.trim().to_lowercase();
    let text = text.strip_prefix("now").unwrap_or(&text);
    // jiff takes no fraction that begins with its point, as the tool library's variables may.
    if let Ok(length) = units::duration(text) {
        return Some((length.as_nanos().try_into().ok()?, false));
    }
    let span: Span = text.parse().ok().filter(|_| !text.contains(':'))?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    let ns = length.unsigned_abs().as_nanos().try_into().ok()?;
    Some((ns, text.starts_with('-') || text.ends_with("ago")))
}

const EXPECTED_LENGTH: &str = "expected a length of time with a unit, such as 250ms, 30s or 1m30s";

/// Parses a length of time, for any option of the command's own.
pub fn length(text: &str) -> Result<Duration, String> {
    match signed_length(text) {
        Some((ns, false)) => Ok(Duration::from_nanos(ns)),
        _ => Err(EXPECTED_LENGTH.into()),
    }
}

/// Parses a length of time that is more than nothing.
pub fn length_ns(text: &str) -> Result<u64, String> {
    match length(text)?.as_nanos() as u64 {
        0 => Err(EXPECTED_LENGTH.into()),
        ns => Ok(ns),
    }
}

/// Returns a parser of a length of time that is no shorter than `least`.
pub fn at_least(least: Duration) -> impl Fn(&str) -> Result<Duration, String> + Clone {
    move |text| match length(text)? {
        time if time < least => Err(format!("it must be at least {least:?}")),
        time => Ok(time),
    }
}

fn time_of_day(text: &str) -> Option<civil::Time> {
    let text = text.replace(' ', "");
    let formats = ["%I:%M:%S%.f%p", "%I:%M%p", "%I%p", "%H:%M:%S%.f", "%H:%M"];
    (formats.iter()).find_map(|format| civil::Time::strptime(format, &text).ok())
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if let Ok(ns) = text.parse() {
            return Ok(Self::Exported(ns));
        }
        if text.eq_ignore_ascii_case("now") {
            return Ok(Self::BeforeEnd(0));
        }
        if let Some((ns, is_back)) = signed_length(text) {
            return Ok(if is_back {
                Self::BeforeEnd(ns)
            } else {
                Self::AfterStart(ns)
            });
        }
        let upper = text.to_uppercase().replace(" +", "+").replace(" -", "-");
        let in_utc = upper.strip_suffix("UTC").or(upper.strip_suffix('Z'));
        let (rest, is_utc) = (in_utc.unwrap_or(&upper).trim_end(), in_utc.is_some());
        let since_1970 = || {
            let (ns, false) = signed_length(&format!("{}s", text.strip_prefix('@')?))? else {
                return None;
            };
            Timestamp::from_nanosecond(ns.into()).ok()
        };
        let dated = || {
            let (date, time) = rest.split_once([' ', 'T']).unwrap_or((rest, "0:00"));
            let local = date
                .parse::<civil::Date>()
                .ok()?
                .to_datetime(time_of_day(time)?);
            Some(match is_utc {
                true => Self::Absolute(TimeZone::UTC.to_timestamp(local).ok()?),
                false => Self::Local(local),
            })
        };
        (since_1970().or(upper.parse().ok()).map(Self::Absolute))
            .or_else(|| time_of_day(rest).map(|time| Self::OfDay { time, is_utc }))
            .or_else(dated)
            .ok_or(
                "expected a time such as 90s (after the start), -30s (before the end), 14:32:05, \
                 \"2026-03-01 14:32\", 2026-03-01T13:32:05Z or @1772371925",
            )
    }
}

impl Time {
    /// The time on the traces' clock. `local` gives the time zone of this machine.
    pub fn resolve(self, extent: Extent, local: fn() -> TimeZone) -> Result<u64> {
        let zero = i128::from(extent.zero_unix_ns);
        let unix_ns = match self {
            Self::AfterStart(ns) => return Ok(extent.start_ns.saturating_add(ns)),
            Self::BeforeEnd(ns) => return Ok(extent.newest_ns.saturating_sub(ns)),
            Self::Exported(ns) => return Ok(ns),
            Self::Absolute(time) => time.as_nanosecond(),
            Self::Local(time) => local().to_timestamp(time)?.as_nanosecond(),
            Self::OfDay { time, is_utc } => {
                let zone = if is_utc { TimeZone::UTC } else { local() };
                let [start, end] =
                    [extent.start_ns, extent.newest_ns].map(|ns| zero + i128::from(ns));
                let last_day = zone.to_datetime(Timestamp::from_nanosecond(end)?).date();
                let days = [last_day.tomorrow()?, last_day, last_day.yesterday()?];
                let times = days.map(|day| zone.to_timestamp(day.to_datetime(time)));
                let times = times.into_iter().flatten().map(Timestamp::as_nanosecond);
                (times.min_by_key(|&ns| (ns - ns.clamp(start, end)).abs()))
                    .context("there is no such time")?
            }
        };
        Ok((unix_ns - zero).clamp(0, u64::MAX.into()) as u64)
    }
}

/// A time as this machine's wall clock shows it, in a form that `--from` takes.
pub fn wall_clock(unix_ns: u64) -> String {
    let time = Timestamp::from_nanosecond(unix_ns.into()).unwrap_or_default();
    (time
        .to_zoned_datetime(TimeZone::system())
        .strftime("%F %T%.3f%:z"))
    .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    /// Traces that ran from 23:30 on 1 March 2026 until 00:30, an hour east of Greenwich. Returns the
    /// milliseconds from their start.
    fn resolve(text: &str) -> Result<i64, &'static str> {
        let extent = Extent {
            start_ns: 100_000 * SECOND,
            newest_ns: 103_600 * SECOND,
            zero_unix_ns: (1_772_404_200 - 100_000) * SECOND,
        };
        let zone = || TimeZone::fixed(jiff::tz::offset(1));
        let ns = text.parse::<Time>()?.resolve(extent, zone).unwrap();
        Ok((ns as i64 - extent.start_ns as i64) / 1_000_000)
    }

    #[test]
    fn times_are_taken_as_people_type_them() {
        let spellings = [
            (
                90_000,
                "90s|+90s|1m30s|1min 30s|1.5 minutes| 90S |90000000us|90000000µs|100090000000000",
            ),
            (3_570_000, "-30s|30s ago|now-30s"),
            (3_600_000, "now|1h"),
            (
                900_000,
                "23:45|23:45:00|11:45pm|11:45 PM|22:45Z|22:45 UTC|2026-03-01 23:45|2026-03-01t23:45",
            ),
            (
                900_250,
                "23:45:00.25|2026-03-01T22:45:00.25Z|2026-03-01 23:45:00.250+01:00|@1772405100.25",
            ),
            (
                900_000,
                "2026-03-01 22:45 utc|2026-03-01 17:45:00 -0500|2026-03-01 11:45 pm|@1772405100",
            ),
            (2_100_000, "0:05|00:05|12:05am"),
            (1_800_000, "2026-03-02|12am"),
            (5_400_000, "1:00"),
            (-1_800_000, "23:00"),
            (500, ".5s|0.5s"),
        ];
        for (ms, all) in spellings {
            all.split('|')
                .for_each(|text| assert_eq!(resolve(text), Ok(ms), "{text}"));
        }
    }

    #[test]
    fn every_option_takes_the_same_lengths() {
        for words in [
            "run --hang-timeout TIME app",
            "run --snapshot-interval TIME app",
            "explain --hang-timeout TIME",
            "top --interval TIME",
            "report --last TIME",
        ] {
            let accepts = |time| {
                let line = words.split(' ').map(|word| word.replace("TIME", time));
                crate::grammar()
                    .no_binary_name(true)
                    .try_get_matches_from(line)
                    .is_ok()
            };
            let verdicts = [".5s", "1s 500ms", "2 seconds", "30"].map(accepts);
            assert_eq!(verdicts, [true, true, true, false], "{words}");
        }
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in [
            "",
            "s",
            "1.5",
            "25:00",
            "3/1/2026",
            "2026-02-30",
            "1 month",
            "14:32 CET",
            "@",
        ] {
            assert!(resolve(text).is_err(), "{text}");
        }
        for text in ["30", "0s", "-5s", "0:30"] {
            assert!(length_ns(text).is_err(), "{text}");
        }
    }
}
