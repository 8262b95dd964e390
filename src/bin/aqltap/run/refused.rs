//! rocprofv3's options that aqltap does not act on. The command knows them, so that it can say what
//! is missing instead of reporting an unknown option, or can pass over those that change nothing.

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::options;

/// Options that are refused for one reason.
struct Feature {
    /// What the options are for, and why aqltap cannot give it.
    reason: &'static str,
    advice: &'static str,
    /// The yes-or-no options, which are harmless when they are given as off.
    switches: &'static [&'static str],
    /// The options for which `0` is an ordinary value.
    others: &'static [&'static str],
}

const USE_ROCPROFV3: &str = "Leave it out, or use rocprofv3 for that run.";

#[rustfmt::skip]
const REFUSED: &[Feature] = &[
    Feature {
        reason: "hardware counters, which aqltap does not read",
        advice: USE_ROCPROFV3,
        switches: &["list-avail", "list-metrics", "kernel-replay-beta-enabled", "spm-beta-enabled"],
        others: &[
            "pmc", "pmc-groups", "pmc-group-interval", "extra-counters", "replay-mode", "spm",
            "spm-sample-interval", "spm-sample-interval-unit",
        ],
    },
    Feature {
        reason: "PC sampling, which aqltap does not have",
        advice: USE_ROCPROFV3,
        switches: &["pc-sampling-beta-enabled"],
        others: &["pc-sampling-unit", "pc-sampling-method", "pc-sampling-interval"],
    },
    Feature {
        reason: "thread trace, which aqltap does not have",
        advice: USE_ROCPROFV3,
        switches: &[
            "att", "advanced-thread-trace", "att-serialize-all", "att-no-intercept", "att-no-detail",
            "att-perfcounter-target-only",
        ],
        others: &[
            "att-library-path", "att-target-cu", "att-simd-select", "att-buffer-size",
            "att-shader-engine-mask", "att-gpu-index", "att-perfcounters", "att-perfcounter-ctrl",
            "att-activity", "att-consecutive-kernels", "att-resource-mode",
        ],
    },
    Feature {
        reason: "attaching to a running process, but aqltap must be there when the runtime starts",
        advice: "Start the job with `aqltap run --paused`, then use `aqltap start` and `aqltap stop`.",
        switches: &["attach-children", "attach-sync-output"],
        others: &["pid", "attach", "attach-duration-msec"],
    },
    Feature {
        reason: "the events of the kernel driver, which aqltap does not listen to",
        advice: USE_ROCPROFV3,
        switches: &[
            "kfd-trace", "kfd-page-migration-trace", "kfd-page-mapping-trace", "kfd-queue-trace",
            "kfd-dropped-events-trace",
        ],
        others: &[],
    },
    Feature {
        reason: "the runtime's own allocations of scratch memory, which aqltap does not record",
        advice: "Leave it out: the kernel trace has each dispatch's Scratch_Size.",
        switches: &["scratch-memory-trace"],
        others: &[],
    },
    Feature {
        reason: "calls to a library that aqltap does not wrap",
        advice: "Leave it out: --sys-trace records the HIP and HSA calls and the kernels below it.",
        switches: &["rocdecode-trace", "rocjpeg-trace", "rocshmem-trace", "hipfile-trace", "ompt-trace"],
        others: &[],
    },
    Feature {
        reason: "an extension of HSA that aqltap does not wrap",
        advice: "Leave it out: --hsa-trace records the calls to HSA's core and to AMD's extensions.",
        switches: &["hsa-image-trace", "hsa-finalizer-trace"],
        others: &[],
    },
    Feature {
        reason: "a table of graph launches, which aqltap does not write",
        advice: "Use --hip-runtime-trace: a graph's kernels have the correlation id of its launch.",
        switches: &["hip-graph-trace"],
        others: &[],
    },
    Feature {
        reason: "a table of HIP's events, which aqltap does not write",
        advice: "Use --hip-runtime-trace -f pftrace, which shows their calls and the queues' barriers.",
        switches: &["hip-event-trace"],
        others: &[],
    },
    Feature {
        reason: "rocprofv3's Kokkos tool, which aqltap does not carry",
        advice: "Put the roctx connector of Kokkos Tools in KOKKOS_TOOLS_LIBS, and use --marker-trace --kernel-rename.",
        switches: &["kokkos-trace"],
        others: &[],
    },
    Feature {
        reason: "switching PyTorch's roctx ranges on, which aqltap leaves to the program",
        advice: "Run the model inside torch.autograd.profiler.emit_nvtx(), and use --marker-trace.",
        switches: &["pytorch-trace"],
        others: &[],
    },
    Feature {
        reason: "tracing roctx without a preload library, but aqltap sees roctx only through one",
        advice: "Leave it out, or use --marker-trace=no.",
        switches: &["suppress-marker-preload"],
        others: &[],
    },
    Feature {
        reason: "measuring rocprofiler-sdk, which aqltap does not use",
        advice: USE_ROCPROFV3,
        switches: &[],
        others: &["benchmark-mode"],
    },
    Feature {
        reason: "checking an installation of rocprofiler-sdk, which aqltap does not use",
        advice: "Use `aqltap doctor`.",
        switches: &["doctor"],
        others: &[],
    },
];

/// Options with a value that change nothing here. Perfetto's files are written from the trace, with
/// no buffer that could fill, and no library of rocprofiler-sdk is looked for.
const NEEDLESS: &[&str] = &[
    "perfetto-buffer-size",
    "perfetto-buffer-fill-policy",
    "perfetto-shmem-size-hint",
    "sdk-soversion",
    "sdk-version",
];
/// Switches that change nothing here. Two are about finding rocprofiler-sdk, and aqltap puts no
/// signal handler in the program.
const NEEDLESS_SWITCHES: &[&str] = &["readlink", "realpath", "disable-signal-handlers"];

const PERFETTO_BACKEND: &str = "perfetto-backend";

fn short(long: &str) -> Option<char> {
    match long {
        "list-avail" => Some('L'),
        "extra-counters" => Some('E'),
        _ => None,
    }
}

/// Each refused option, with its feature.
fn all() -> impl Iterator<Item = (&'static str, &'static Feature)> {
    REFUSED.iter().flat_map(|feature| {
        let options = feature.switches.iter().chain(feature.others);
        options.map(move |&option| (option, feature))
    })
}

/// The names of the refused options.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|(option, _)| option)
}

/// Why the first unsupported rocprofv3 option that was given is refused, if there is one.
pub struct Refused(Option<String>);

impl clap::Args for Refused {
    fn augment_args(command: Command) -> Command {
        let hidden = |name: &'static str| Arg::new(name).long(name).short(short(name)).hide(true);
        let switch = |&name: &&'static str| hidden(name).value_parser(options::truth);
        command
            .args(names().map(|name| hidden(name).num_args(0..).action(ArgAction::Append)))
            .args(NEEDLESS.iter().map(|&name| hidden(name)))
            .args(NEEDLESS_SWITCHES.iter().map(switch))
            .arg(hidden(PERFETTO_BACKEND).value_parser(["inprocess", "system"]))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Refused {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_off = |value: &String| options::truth(value) == Ok(false);
        let given = all().find(|(option, feature)| {
            matches
                .get_many::<String>(option)
                .is_some_and(|mut values| {
                    !(feature.switches.contains(option) && values.next_back().is_some_and(is_off))
                })
        });
        let backend = matches.get_one::<String>(PERFETTO_BACKEND);
        Ok(Self(match given {
            Some((option, Feature { reason, advice, .. })) => {
                Some(format!("--{option} is for {reason}\n  {advice}"))
            }
            None => backend.filter(|name| *name == "system").map(|_| {
                "--perfetto-backend system is for Perfetto's daemon, which aqltap does not talk to\n  \
                 Leave it out: `-f pftrace` writes a file."
                    .to_owned()
            }),
        }))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Refused {
    /// Fails if an unsupported option was given.
    pub fn check(&self) -> Result<()> {
        match &self.0 {
            Some(why) => bail!("{why}"),
            None => Ok(()),
        }
    }
}
