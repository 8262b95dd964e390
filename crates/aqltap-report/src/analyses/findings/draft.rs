//! What the analyses are given, and the parts from which a finding's sentence is put together.

use super::{Finding, Kind};
use crate::analyses::losses::Losses;
use crate::analyses::words::Words;
use crate::gather::flow::{Cause, Place};
use crate::text::{count, duration};

/// A cost below this is not worth a finding, however short the run.
const LEAST_NS: f64 = 1e6;
/// The share of the run that a cost must have, unless its analysis sets another.
pub const SIGNIFICANT: f64 = 0.1;

/// One process's work on one GPU.
pub struct Case<'a> {
    pub losses: Losses<'a>,
    pub words: &'a Words<'a>,
}

impl Case<'_> {
    /// Begins a finding about all the time that was lost to a cause, if that is at least `share` of
    /// the run.
    pub fn draft(&self, kind: Kind, cause: Cause, share: f64) -> Option<Draft> {
        Draft::new(kind, self.losses.ns(cause), &self.losses, share)
    }

    /// Returns what `name` gives for the place of a cause, if one name has half of its time.
    pub fn mostly(&self, cause: Cause, name: impl Fn(Place) -> Option<String>) -> Option<String> {
        let (name, share) = self.losses.main(cause, name)?;
        name.filter(|_| share >= 0.5)
    }

    /// The function that most of a cause's time was lost to.
    pub fn call(&self, cause: Cause) -> Option<String> {
        let named = |place: Place| place.call.map(|call| self.words.function(call).to_owned());
        self.losses.main(cause, named)?.0
    }

    /// Says in which range and at which caller most of a cause's time was lost, with a space in
    /// front. It is empty if the trace does not show that.
    pub fn place(&self, cause: Cause) -> String {
        let range = self.mostly(cause, |place| self.words.quoted_range(place.range));
        let process = self.losses.lane.process;
        let caller = self.mostly(cause, |place| self.words.caller(process, place.stack));
        let range = range.map(|range| format!(" in range {range}"));
        let caller = caller.map(|caller| format!(" near {caller}"));
        range.into_iter().chain(caller).collect()
    }

    /// Says how often a cause struck, as in `3 times a step` or `40 times`.
    pub fn how_often(&self, cause: Cause) -> String {
        let times = |n| match n {
            1 => "once".to_owned(),
            _ => count(n, "time"),
        };
        let all = self.losses.count(cause);
        match self
            .losses
            .steps
            .map(|steps| all as f64 / steps.lengths.count() as f64)
        {
            Some(each @ 0.9..) => format!("{} a step", times(each.round() as u64)),
            _ => times(all),
        }
    }

    /// The flags that would show which call and which range the host was in, and are needed for it.
    pub fn flags_for_the_host(&self) -> Vec<&'static str> {
        let evidence = self.losses.lane.evidence;
        let has_stacks = self.losses.all.iter().any(|loss| loss.place.stack != 0);
        let lacking = [
            (!evidence.calls, "--hip-trace"),
            (!evidence.ranges && !has_stacks, "--marker-trace"),
            (!evidence.ranges && !has_stacks, "--stacks"),
        ];
        let lacking = lacking.into_iter().filter(|&(lacks, _)| lacks);
        lacking.map(|(_, flag)| flag).collect()
    }
}

/// A finding before its sentence is whole.
#[derive(Clone, Debug)]
pub struct Draft {
    pub kind: Kind,
    pub cost_ns: f64,
    whole_ns: f64,
    /// What happened and where, beginning in lower case.
    what: String,
    /// What would save the time.
    fix: &'static str,
    /// The table of `report --show` that holds the evidence.
    table: &'static str,
    pub flags: Vec<&'static str>,
    pub process: usize,
    /// When it began and how long it lasted, if it happened at one time.
    pub time: Option<(u64, u64)>,
    pub rank: Option<u32>,
    /// The index of the name of the kernel that is to blame.
    pub kernel: Option<u32>,
    /// The process or GPU that it is about, if there are several, and how many more have the same.
    pub whose: Option<String>,
    pub alike: usize,
}

impl Draft {
    /// Begins a finding, if its cost is at least `share` of the run.
    pub fn new(kind: Kind, cost_ns: f64, losses: &Losses<'_>, share: f64) -> Option<Self> {
        (cost_ns >= LEAST_NS && cost_ns >= share * losses.whole_ns).then(|| Self {
            kind,
            cost_ns,
            whole_ns: losses.whole_ns,
            what: String::new(),
            fix: "",
            table: "",
            flags: Vec::new(),
            process: losses.lane.process,
            time: None,
            rank: None,
            kernel: None,
            whose: None,
            alike: 0,
        })
    }

    /// Gives it its words: what happened, what would fix it, and the table with the evidence.
    pub fn says(self, what: String, fix: &'static str, table: &'static str) -> Self {
        Self {
            what,
            fix,
            table,
            ..self
        }
    }

    /// Names the flags that would add what the trace lacks.
    pub fn lacking(self, flags: Vec<&'static str>) -> Self {
        Self { flags, ..self }
    }

    /// `path` leads to the traces, and is one word for a shell.
    pub fn finish(self, path: &str, words: &Words<'_>) -> Finding {
        let what = match (self.whose, self.alike) {
            (Some(whose), 0) => format!("In {whose}, {}", self.what),
            (Some(whose), more) => format!("In {whose} and {more} more, {}", self.what),
            (None, _) => {
                let mut letters = self.what.chars();
                let first = letters.next().map(|first| first.to_ascii_uppercase());
                first.into_iter().chain(letters).collect()
            }
        };
        let percent = (100.0 * self.cost_ns / self.whole_ns.max(1.0)).min(100.0);
        let command = format!("aqltap report {path} --show {}", self.table);
        let more = match self.flags.join(" ") {
            flags if flags.is_empty() => flags,
            flags => format!(", and run with `{flags}` to learn more"),
        };
        Finding {
            kind: self.kind,
            text: format!(
                "{what}; {} could save up to {} ({percent:.0}%): see `{command}`{more}.",
                self.fix,
                duration(self.cost_ns),
            ),
            cost_ns: self.cost_ns as u64,
            percent,
            command,
            flags: self.flags,
            process: self.process,
            at_ns: self.time.map(|time| time.0),
            length_ns: self.time.map(|time| time.1),
            kernel: self.kernel.map(|kernel| words.kernel(kernel).to_owned()),
            topic: self.table,
            rank: self.rank,
        }
    }
}
