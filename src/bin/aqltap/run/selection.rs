//! Options that leave dispatches out of the trace.

use std::num::NonZeroU64;

use crate::options::{self, Numbers, Pattern, Periods, Unit};
use anyhow::Result;

use super::{Environment, OptionGroup};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Selection {
    /// Record only the kernels whose demangled or mangled name has a match
    #[arg(long, env = options::KERNEL_INCLUDE_REGEX.name, value_name = "REGEX")]
    kernel_include_regex: Option<Pattern>,

    /// Leave out the kernels whose demangled or mangled name has a match
    #[arg(long, env = options::KERNEL_EXCLUDE_REGEX.name, value_name = "REGEX")]
    kernel_exclude_regex: Option<Pattern>,

    /// Record only these dispatches of each kernel, counting from 1, as in 1,5-8
    #[arg(long, env = options::KERNEL_ITERATION_RANGE.name, value_name = "RANGES")]
    #[arg(num_args = 1.., value_parser = iterations)]
    kernel_iteration_range: Vec<String>,

    /// Record only what is launched inside a roctx range whose text has a match
    #[arg(long, env = options::RANGE.name, value_name = "REGEX")]
    range: Option<Pattern>,

    /// Time one dispatch in N, at random, and leave the rest untouched
    #[arg(long, env = options::SAMPLE.name, value_name = "N")]
    sample: Option<NonZeroU64>,

    /// Record for LENGTH after each DELAY, REPEAT times (0 is for ever)
    #[arg(short = 'P', short_alias = 'p', long, env = options::COLLECTION_PERIOD.name)]
    #[arg(value_name = "DELAY:LENGTH:REPEAT", num_args = 1.., value_parser = periods)]
    collection_period: Vec<String>,

    /// The unit of those times: hour, min, sec, msec, usec or nsec
    #[arg(long, env = options::COLLECTION_PERIOD_UNIT.name, value_name = "UNIT")]
    #[arg(default_value = "sec", value_parser = checked::<Unit>)]
    collection_period_unit: String,

    /// Record only between roctxProfilerResume and roctxProfilerPause
    #[arg(long, env = options::SELECTED_REGIONS.name)]
    selected_regions: bool,

    /// Let only the outermost of nested roctxProfilerResume and Pause calls switch capture
    #[arg(long, env = options::SELECTED_REGIONS_REF_COUNT.name)]
    selected_regions_ref_count: bool,
}

fn iterations(text: &str) -> Result<String, String> {
    match text.parse::<Numbers>()?.last() {
        0 => Err("a kernel's dispatches count from 1".into()),
        _ => Ok(text.to_owned()),
    }
}

/// rocprofv3's `-p` once took periods, and now takes a process id. The error covers both.
fn periods(text: &str) -> Result<String, String> {
    checked::<Periods>(text).map_err(|why| match text.parse::<u32>() {
        Ok(_) => format!(
            "{why}\n  aqltap cannot attach to a running process, as `-p PID` would. \
             Start the job with `aqltap run --paused`, then use `aqltap start`."
        ),
        Err(_) => why.to_string(),
    })
}

/// Checks an option's value with the tool library's own parser, and returns the text unchanged, to
/// be passed on in a variable.
fn checked<T: std::str::FromStr>(text: &str) -> Result<String, T::Err> {
    text.parse::<T>().map(|_| text.to_owned())
}

impl OptionGroup for Selection {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        let periods = Some(self.collection_period.join(" ")).filter(|text| !text.is_empty());
        anyhow::ensure!(
            periods.is_none() || !self.selected_regions,
            "--collection-period and --selected-regions both switch capture; choose one"
        );
        let unit = periods.as_ref().map(|_| &self.collection_period_unit);
        environment.option(options::COLLECTION_PERIOD_UNIT.name, unit);
        environment.option(options::COLLECTION_PERIOD.name, periods);
        environment.option(
            options::KERNEL_INCLUDE_REGEX.name,
            self.kernel_include_regex.as_ref(),
        );
        environment.option(
            options::KERNEL_EXCLUDE_REGEX.name,
            self.kernel_exclude_regex.as_ref(),
        );
        let iterations = Some(self.kernel_iteration_range.join(",")).filter(|it| !it.is_empty());
        environment.option(options::KERNEL_ITERATION_RANGE.name, iterations);
        let counted = self.selected_regions_ref_count;
        environment.switch(options::SELECTED_REGIONS_REF_COUNT.name, counted);
        environment.option(options::RANGE.name, self.range.as_ref());
        environment.option(options::SAMPLE.name, self.sample);
        environment.switch(options::SELECTED_REGIONS.name, self.selected_regions);
        if self.range.is_some() || self.selected_regions || counted {
            super::tracing::trace_markers(environment)?;
        }
        Ok(())
    }
}
