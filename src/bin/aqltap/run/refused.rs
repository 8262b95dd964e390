//! rocprofv3's options for features that aqltap lacks. The command knows them, so that it can say
//! what is missing instead of reporting an unknown option.

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::{Environment, OptionGroup};
use crate::options;

#[rustfmt::skip]
const REFUSED: &[(&str, &[&str])] = &[
    ("hardware counters", &[
        "pmc", "input", "list-avail", "extra-counters", "kernel-iteration-range",
    ]),
    ("PC sampling", &[
        "pc-sampling-beta-enabled", "pc-sampling-unit", "pc-sampling-method",
        "pc-sampling-interval",
    ]),
    ("thread trace", &[
        "att", "advanced-thread-trace", "att-library-path", "att-target-cu", "att-simd-select",
        "att-buffer-size", "att-shader-engine-mask", "att-gpu-index", "att-perfcounters",
        "att-perfcounter-ctrl", "att-activity", "att-serialize-all", "att-consecutive-kernels",
    ]),
    ("this kind of trace", &[
        "scratch-memory-trace", "rccl-trace", "kokkos-trace",
        "rocdecode-trace", "rocjpeg-trace", "hsa-image-trace", "hsa-finalizer-trace",
    ]),
    ("a setting of rocprofv3's own", &[
        "summary-units", "summary-per-domain", "summary-groups", "summary-output-file", "log-level",
        "preload", "perfetto-backend", "perfetto-buffer-size", "perfetto-buffer-fill-policy",
        "perfetto-shmem-size-hint",
    ]),
];

/// Whether a rocprofv3 option is a yes-or-no switch, which is harmless when it is given as off. For
/// any other option, `0` is an ordinary value.
fn is_switch(long: &str) -> bool {
    let others = [
        "list-avail",
        "pc-sampling-beta-enabled",
        "att",
        "att-serialize-all",
        "summary-per-domain",
    ];
    long.ends_with("-trace") || others.contains(&long)
}

fn short(long: &str) -> Option<char> {
    match long {
        "input" => Some('i'),
        "list-avail" => Some('L'),
        "extra-counters" => Some('E'),
        "summary-units" => Some('u'),
        "summary-per-domain" => Some('D'),
        _ => None,
    }
}

fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    let kinds = REFUSED.iter();
    kinds.flat_map(|&(what, options)| options.iter().map(move |&option| (option, what)))
}

/// The first unsupported rocprofv3 option on the command line, if any, with the name of the feature
/// that it asks for.
pub struct Refused(Option<(&'static str, &'static str)>);

impl clap::Args for Refused {
    fn augment_args(command: Command) -> Command {
        command.args(all().map(|(option, _)| {
            let arg = Arg::new(option).long(option).short(short(option));
            arg.num_args(0..).action(ArgAction::Append).hide(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Refused {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_off = |value: &String| options::truth(value) == Ok(false);
        Ok(Self(all().find(|(option, _)| {
            let values = matches.get_many::<String>(option);
            values
                .is_some_and(|mut values| !(is_switch(option) && values.next().is_some_and(is_off)))
        })))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl OptionGroup for Refused {
    fn configure(&self, _: &mut Environment) -> Result<()> {
        match self.0 {
            Some((option, what)) => bail!(
                "--{option} is for {what}, which aqltap does not have\n  \
                 Leave it out, or use rocprofv3 for that run."
            ),
            None => Ok(()),
        }
    }
}
