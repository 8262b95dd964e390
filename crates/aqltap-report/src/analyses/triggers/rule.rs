//! A trigger, as a user types it: `KIND[:REGEX][>TIME]`.

use std::time::Duration;

use regex_lite::RegexBuilder;

/// The most bytes that a pattern may compile to, and how deeply its groups may nest.
const SIZE_LIMIT: usize = 1 << 20;
const NEST_LIMIT: u32 = 50;
/// For how long a process must finish nothing to hang, unless the trigger says, and at the least.
const HANG: Duration = Duration::from_secs(10);
const SHORTEST_HANG: Duration = Duration::from_millis(200);

/// What a trigger watches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A slow kernel.
    Kernel,
    /// A slow marker range.
    Range,
    /// A slow step.
    Step,
    /// A long gap between two of a process's kernels on one GPU.
    Idle,
    /// A process that has work pending, and finishes none.
    Hang,
    /// A fault of a GPU's.
    Fault,
    /// An allocation that failed.
    Oom,
}

impl Kind {
    /// Every kind, with its name.
    pub const ALL: [(Self, &str); 7] = [
        (Self::Kernel, "kernel"),
        (Self::Range, "range"),
        (Self::Step, "step"),
        (Self::Idle, "idle"),
        (Self::Hang, "hang"),
        (Self::Fault, "fault"),
        (Self::Oom, "oom"),
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// One kind of event, and how long it must last.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// Its kind.
    pub kind: Kind,
    pattern: Option<regex_lite::Regex>,
    pub(super) longer_than_ns: u64,
}

impl Trigger {
    /// Parses a trigger. `duration` parses its time.
    pub fn parse(
        text: &str,
        duration: fn(&str) -> Result<Duration, String>,
    ) -> Result<Self, String> {
        let (subject, time) =
            (text.rsplit_once('>')).map_or((text, None), |(it, time)| (it, Some(time)));
        let (name, pattern) =
            (subject.split_once(':')).map_or((subject, None), |(name, it)| (name, Some(it.trim())));
        let known = Kind::ALL
            .iter()
            .find(|it| it.1.eq_ignore_ascii_case(name.trim()));
        let &(kind, name) = known.ok_or(
            "expected 'kernel>TIME', 'range>TIME', 'step>TIME', 'idle>TIME', 'hang>TIME', fault or oom",
        )?;
        let time = time.map(|time| duration(time.strip_prefix('=').unwrap_or(time)));
        let time = match (kind, time.transpose()?) {
            (Kind::Fault | Kind::Oom, None) => Duration::ZERO,
            (Kind::Fault | Kind::Oom, Some(_)) => return Err(format!("{name} takes no time")),
            (Kind::Hang, None) => HANG,
            (Kind::Hang, Some(time)) if time < SHORTEST_HANG => {
                return Err(format!("a hang takes at least {SHORTEST_HANG:?}"));
            }
            (_, Some(time)) => time,
            (_, None) => {
                return Err(format!(
                    "say how long, as in '{name}>50ms'. The quotes keep the shell from taking > for a redirection"
                ));
            }
        };
        if pattern.is_some() && !matches!(kind, Kind::Kernel | Kind::Range) {
            return Err("only kernel and range take a pattern".into());
        }
        let compile = |text| {
            RegexBuilder::new(text)
                .size_limit(SIZE_LIMIT)
                .nest_limit(NEST_LIMIT)
                .build()
        };
        let pattern = pattern.map(compile).transpose();
        Ok(Self {
            kind,
            pattern: pattern.map_err(|error| format!("not a regular expression: {error}"))?,
            longer_than_ns: u64::try_from(time.as_nanos()).unwrap_or(u64::MAX),
        })
    }

    pub(super) fn covers(&self, name: &str) -> bool {
        self.pattern.as_ref().is_none_or(|it| it.is_match(name))
    }
}
