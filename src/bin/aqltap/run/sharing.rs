//! Decides whose rows an export holds, when several `aqltap run` write files of the same name.
//!
//! Such commands have one trace folder, and know each other's traces by their run ids. An export
//! holds those of the same parallel job, and those of any run that overlapped it in time, whatever
//! ranks they seem to have. It replaces only the files of a run that had ended before it began.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::time::{SystemTime, UNIX_EPOCH};

use aqltap_trace::read::Trace;
use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

/// How many hexadecimal digits a [`digest`] has, and how many any other part of an id has.
const DIGEST_DIGITS: usize = 8;
const NUMBER_DIGITS: usize = 16;

/// A short text that stands for `value`, and is the same in every `aqltap run` of this build.
pub fn digest(value: impl Hash) -> String {
    let mut hash = DefaultHasher::new();
    value.hash(&mut hash);
    format!("{:0DIGEST_DIGITS$x}", hash.finish() as u32)
}

fn unix_ns(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_nanos() as u64
}

/// Dates a run's traces now, as its command ends, which may be long after its last traced process.
pub fn mark_the_end(traces: &[Trace]) {
    let (now, follow) = (&TimeSpec::UTIME_NOW, UtimensatFlags::FollowSymlink);
    for trace in traces {
        _ = utimensat(AT_FDCWD, trace.path(), now, now, follow);
    }
}

/// The id that every process of a run writes into its trace.
///
/// It starts with the id of any enclosing `aqltap run`, which thereby finds the traces too, and ends
/// with a random number. Between them, a run that exports has the digest of its files' name pattern,
/// the digest of its job, and the time at which it began.
pub struct RunId {
    pub text: String,
    /// The length of the start that all runs with this name pattern share.
    shared: usize,
}

/// What a run that exports has in its id.
pub struct Exporting {
    /// The [`digest`] of the files' name pattern.
    pub pattern: String,
    /// The [`digest`] of the parallel job, for a run that is one of its ranks.
    pub job: Option<String>,
    /// When the run began, by the clock that dates the trace folder's files. That is one clock even
    /// if the ranks are on many hosts.
    pub began: SystemTime,
}

/// One command's traces.
struct Run<'a> {
    job: &'a str,
    began_ns: u64,
    /// The latest date of its traces.
    ended_ns: u64,
    /// The hosts and ranks of its processes.
    places: BTreeSet<(&'a str, Option<u32>)>,
}

/// The traces that belong in files of the same name.
#[derive(Default)]
pub struct Company {
    /// Those of this run, and of the other ranks of its job.
    pub job: Vec<Trace>,
    /// Those of other runs at the same time.
    pub others: Vec<Trace>,
    /// Those of runs that were over before, and whose files may be replaced.
    pub earlier: Vec<Trace>,
}

impl RunId {
    pub fn new(outer: &str, exporting: Option<Exporting>) -> Self {
        let own = RandomState::new().hash_one((std::process::id(), SystemTime::now()));
        let middle = exporting.map(|it| {
            let job = it.job.unwrap_or_else(|| digest(own));
            format!("{}{job}{:0NUMBER_DIGITS$x}", it.pattern, unix_ns(it.began))
        });
        Self {
            text: format!(
                "{outer}{}{own:0NUMBER_DIGITS$x}",
                middle.unwrap_or_default()
            ),
            shared: outer.len() + DIGEST_DIGITS,
        }
    }

    /// If `id` is that of a run with our name pattern, or of one nested in it, returns that run's id
    /// and what it says.
    fn parse<'a>(&self, id: &'a str) -> Option<(&'a str, Run<'a>)> {
        let id = id.get(..self.text.len())?;
        let rest = id.strip_prefix(self.text.get(..self.shared)?)?;
        let (job, rest) = rest.split_at_checked(DIGEST_DIGITS)?;
        let began_ns = u64::from_str_radix(rest.get(..NUMBER_DIGITS)?, 16).ok()?;
        let run = Run {
            job,
            began_ns,
            ended_ns: began_ns,
            places: BTreeSet::new(),
        };
        Some((id, run))
    }

    /// Sorts the traces in the trace folder by how they relate to this run, which exports.
    pub fn company(&self, all: &[Trace]) -> Company {
        let mut runs = BTreeMap::from_iter(self.parse(&self.text));
        let mut traces = Vec::new();
        for trace in all {
            let process = trace.process();
            if let Some((id, run)) = self.parse(&process.run) {
                let written = fs::metadata(trace.path()).and_then(|file| file.modified());
                let run = runs.entry(id).or_insert(run);
                run.ended_ns = run.ended_ns.max(written.map_or(0, unix_ns));
                run.places.insert((&process.host, process.rank));
                traces.push((id, trace));
            }
        }
        let (job, kept) = select(&runs, &self.text);
        let mut company = Company::default();
        for (id, trace) in traces {
            let list = match id {
                _ if job.contains(id) => &mut company.job,
                _ if kept.contains(id) => &mut company.others,
                _ => &mut company.earlier,
            };
            list.push(trace.clone());
        }
        company
    }
}

/// Returns the ids of the runs of `own`'s job, and of all runs that go with it.
fn select<'a>(
    runs: &BTreeMap<&'a str, Run<'_>>,
    own: &str,
) -> (BTreeSet<&'a str>, BTreeSet<&'a str>) {
    let Some(ours) = runs.get(own) else {
        return Default::default();
    };
    // A rank that runs again on its host, after it has ended, takes the place of its earlier run.
    let mut latest_start = BTreeMap::new();
    for run in runs.values() {
        for place in &run.places {
            let latest = latest_start.entry((run.job, place)).or_insert(0);
            *latest = run.began_ns.max(*latest);
        }
    }
    let was_repeated = |run: &Run<'_>| {
        run.places.iter().all(|place| {
            let latest = latest_start.get(&(run.job, place));
            latest.is_some_and(|&latest| latest > run.began_ns && latest >= run.ended_ns)
        })
    };
    let mut current = Vec::from_iter(
        runs.iter()
            .filter(|&(&id, run)| id == own || !was_repeated(run)),
    );
    let in_job = current.iter().filter(|(_, run)| run.job == ours.job);
    let job = BTreeSet::from_iter(in_job.clone().map(|&(&id, _)| id));

    // A run that was there after ours began may have exported the rows of one that was there after
    // it began, and so on. Replacing its files must lose none of them.
    let mut since = in_job
        .map(|(_, run)| run.began_ns)
        .min()
        .unwrap_or(ours.began_ns);
    let mut kept = job.clone();
    current.sort_by_key(|(_, run)| std::cmp::Reverse(run.ended_ns));
    for (&id, run) in current {
        if run.ended_ns > since {
            since = since.min(run.began_ns);
            kept.insert(id);
        }
    }
    (job, kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The runs that go with the last one. Each has an id, a job, a rank, a start and an end.
    fn kept(runs: &[(&'static str, &'static str, u32, u64, u64)]) -> String {
        let all = runs.iter().map(|&(id, job, rank, began_ns, ended_ns)| {
            let places = BTreeSet::from([("host", Some(rank))]);
            (
                id,
                Run {
                    job,
                    began_ns,
                    ended_ns,
                    places,
                },
            )
        });
        String::from_iter(select(&all.collect(), runs.last().unwrap().0).1)
    }

    #[test]
    fn runs_that_overlap_are_kept_through_any_number_of_others() {
        let runs = [
            ("a", "1", 0, 0, 9),
            ("b", "2", 0, 10, 20),
            ("c", "3", 0, 15, 40),
            ("d", "4", 0, 30, 50),
        ];
        assert_eq!(kept(&runs), "bcd");
    }

    #[test]
    fn a_rank_replaces_its_own_run_only_after_that_has_ended() {
        assert_eq!(
            kept(&[
                ("a", "j", 0, 0, 9),
                ("b", "j", 1, 0, 9),
                ("c", "j", 0, 10, 20)
            ]),
            "bc"
        );
        assert_eq!(kept(&[("a", "j", 0, 0, 11), ("c", "j", 0, 10, 20)]), "ac");
    }
}
