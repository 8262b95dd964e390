//! Collection periods: the stretches of time during which capture is on, in rocprofv3's syntax.

use std::str::FromStr;

/// The unit of time in which collection periods are given, as its length in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Unit(f64);

impl FromStr for Unit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(match text {
            "hour" => 3600e9,
            "min" => 60e9,
            "sec" => 1e9,
            "msec" => 1e6,
            "usec" => 1e3,
            "nsec" => 1.0,
            _ => return Err(Self::EXPECTED),
        }))
    }
}

impl Unit {
    /// Collection periods are in seconds unless the user names another unit.
    pub(crate) const SECOND: Self = Self(1e9);
    const EXPECTED: &str = "expected one of hour, min, sec, msec, usec and nsec";
}

/// One collection period: capture is off for `delay`, and then on for `length`.
#[derive(Clone, Copy, Debug)]
struct Period {
    delay: f64,
    length: f64,
    /// How many times the delay and the capture run in turn. 0 means that they repeat for ever.
    repeat: u64,
}

/// A list of collection periods, each written as `DELAY:LENGTH:REPEAT`. Each starts when the one
/// before it has finished its repeats.
#[derive(Clone, Debug)]
pub struct Periods(Vec<Period>);

impl FromStr for Periods {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = |text: &str| {
            text.parse()
                .ok()
                .filter(|time: &f64| time.is_finite() && *time >= 0.0)
        };
        let period = |word: &str| {
            let (delay, rest) = word.split_once(':')?;
            let (length, repeat) = rest.split_once(':')?;
            let length = time(length).filter(|&length| length > 0.0)?;
            Some(Period {
                delay: time(delay)?,
                length,
                repeat: repeat.parse().ok()?,
            })
        };
        let words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let periods: Option<Vec<_>> = words.map(period).collect();
        periods
            .filter(|periods| !periods.is_empty())
            .map(Self)
            .ok_or(Self::EXPECTED)
    }
}

impl Periods {
    const EXPECTED: &str = "expected DELAY:LENGTH:REPEAT with a length above 0, such as 10:0.5:3";

    /// Whether capture is on `elapsed` nanoseconds after the first period began, and how many
    /// nanoseconds remain until it next switches. The second value is `None` once all periods are
    /// over.
    pub(crate) fn at(&self, mut elapsed: u64, Unit(unit): Unit) -> (bool, Option<u64>) {
        for period in &self.0 {
            let (delay, length) = (
                (period.delay * unit) as u64,
                ((period.length * unit) as u64).max(1),
            );
            let cycle = delay.saturating_add(length);
            if period.repeat != 0 && elapsed / cycle >= period.repeat {
                elapsed -= cycle * period.repeat;
                continue;
            }
            let within = elapsed % cycle;
            return if within < delay {
                (false, Some(delay - within))
            } else {
                (true, Some(cycle - within))
            };
        }
        (false, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_repeat_and_follow_each_other() {
        let at = |text: &str, elapsed| text.parse::<Periods>().unwrap().at(elapsed, Unit(10.0));
        let states = [0, 9, 10, 15, 25, 30, 59, 60].map(|elapsed| at("1:0.5:2 2:1:1", elapsed));
        let (off, on) = (|left| (false, Some(left)), |left| (true, Some(left)));
        assert_eq!(
            states,
            [
                off(10),
                off(1),
                on(5),
                off(10),
                on(5),
                off(20),
                on(1),
                (false, None)
            ]
        );
        assert_eq!(at("1:1:0", 1_000_015), on(5));
        assert_eq!(at("1e300:1e300:9", 7), off(u64::MAX - 7));
    }

    #[test]
    fn a_malformed_period_is_refused() {
        for text in [
            "", "1:2", "1:2:3:4", "1:0:1", "-1:2:3", "1:inf:1", "1:2:0.5", "1:2:3 x",
        ] {
            assert!(text.parse::<Periods>().is_err(), "{text}");
        }
    }
}
