//! Compares two measured times, and says whether noise could account for their difference.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::paired::{self, Paired};
use crate::gather::series::Series;
use crate::summary::Sample;

/// The degrees of freedom of a spread that is known from many measurements.
const WELL_KNOWN: f64 = 100.0;
/// Chance alone seldom makes one run vary this many times as much as another.
const WIDEST: f64 = 3.0;

/// A time, and how uncertain it is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub ns: f64,
    /// The square of its standard error.
    pub variance: f64,
    pub freedom: f64,
}

impl Estimate {
    /// The mean of a sample. A single call has no spread of its own, and is taken to vary by the
    /// share `noise` of its time.
    pub fn of_mean(sample: Sample, noise: f64) -> Self {
        let (deviation, freedom) = match sample.calls {
            0 | 1 => (noise * sample.mean_ns, WELL_KNOWN),
            calls => (sample.stddev_ns, calls as f64 - 1.0),
        };
        Self {
            ns: sample.mean_ns,
            variance: deviation.powi(2) / sample.calls.max(1) as f64,
            freedom,
        }
    }

    /// The median of `count` times, judged by their quartiles as if they were normally distributed.
    pub fn of_median([low, median, high]: [u64; 3], count: u64) -> Self {
        /// The distance between the quartiles, and the error of a median, over that of a mean.
        const QUARTILES: f64 = 1.349;
        const ERROR: f64 = 1.253;
        /// Quartiles tell as much about the spread as the deviation of this share of the times.
        const EFFICIENCY: f64 = 0.37;
        let deviation = high.saturating_sub(low) as f64 / QUARTILES;
        Self {
            ns: median as f64,
            variance: (ERROR * deviation).powi(2) / count.max(1) as f64,
            freedom: (EFFICIENCY * count as f64).max(1.0),
        }
    }

    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self {
            ns: self.ns * factor,
            variance: self.variance * factor * factor,
            ..self
        }
    }

    /// The sum of independent estimates, with Welch and Satterthwaite's degrees of freedom.
    pub fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut ns, mut variance, mut weights) = (0.0, 0.0, 0.0);
        for part in parts {
            ns += part.ns;
            variance += part.variance;
            weights += part.variance.powi(2) / part.freedom;
        }
        let freedom = if weights > 0.0 {
            variance * variance / weights
        } else {
            WELL_KNOWN
        };
        Self {
            ns,
            variance,
            freedom,
        }
    }
}

/// Returns the second run's sample with no more spread than the first run's can explain. The rest
/// comes from calls that got slower, and must not excuse them.
pub(super) fn narrowed(after: Sample, before: Sample, noise: f64) -> Sample {
    let most = WIDEST * before.stddev_ns.max(noise * before.mean_ns);
    match before.calls {
        0..=3 => after,
        _ => Sample {
            stddev_ns: after.stddev_ns.min(most),
            ..after
        },
    }
}

/// How a time changed from the first run to the second.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shift {
    /// The change, as a share of the first time.
    pub change_percent: f64,
    /// Half the width of the change's 95% confidence interval.
    pub margin_percent: f64,
    /// The chance that noise alone gives a rise at least this large.
    #[serde(skip)]
    pub(super) chance: f64,
    /// The same comparison, made stretch by stretch.
    #[serde(skip)]
    pub(super) paired: Option<Paired>,
}

impl Shift {
    pub(super) fn between(before: Estimate, after: Estimate) -> Self {
        let difference = Estimate::sum([after, before.times(-1.0)]);
        let (error, percent) = (difference.variance.sqrt(), 100.0 / before.ns.max(1.0));
        // Beyond a thousand degrees of freedom the distribution no longer changes.
        let student = StudentsT::new(0.0, 1.0, difference.freedom.clamp(1.0, 1000.0));
        let score = difference.ns / error;
        let (margin, chance) = match student {
            Ok(student) if score.is_finite() => {
                (student.inverse_cdf(0.975) * error, student.sf(score))
            }
            _ => (0.0, if difference.ns > 0.0 { 0.0 } else { 1.0 }),
        };
        Self {
            change_percent: difference.ns * percent,
            margin_percent: margin * percent,
            chance,
            paired: None,
        }
    }

    /// Compares two means, and also their series stretch by stretch if that is possible.
    pub(super) fn of_means([a, b]: [Sample; 2], series: Option<[&Series; 2]>, noise: f64) -> Self {
        let mean = |sample| Estimate::of_mean(sample, noise);
        let Some(paired) = series.and_then(paired::compare) else {
            return Self::between(mean(a), mean(narrowed(b, a, noise)));
        };
        let mut shift = Self::between(mean(a), mean(b));
        shift.paired = Some(paired);
        if paired.is_whole {
            shift.margin_percent = shift.margin_percent.min(paired.margin_percent);
        }
        shift
    }

    /// Whether the change is within its confidence interval.
    pub(crate) fn is_noise(&self) -> bool {
        self.change_percent.abs() <= self.margin_percent && self.margin_percent > 0.0
    }
}
