//! Matches the collectives of a job's ranks, and finds the rank that the others wait for.
//!
//! A collective ends on all its ranks at about the same moment, so the rank on which it was shortest
//! arrived last. Only durations are compared, and no two clocks have to agree.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::losses::Losses;
use super::words::Words;
use crate::gather::flow::{Cause, Collective, Role};
use crate::gather::grids::Stage;
use crate::summary::{Ending, Process, Report};

/// A rank is named with the latest one if it has this share of that one's lateness.
const COMPARABLE: f64 = 0.7;

/// How one rank arrived at the collectives that it shares with others, after the warm-up.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Arrivals {
    /// How many were matched.
    pub matched: u64,
    /// At how many it arrived last, alone or not.
    pub last: u64,
    /// For how long it waited for the last rank, in all.
    pub waited_ns: u64,
    /// How much later than the median of the other ranks it arrived, in all. It is negative if it
    /// was earlier.
    pub late_ns: f64,
    /// For each kernel: the sum of the lateness, the sum of its squares, and the count.
    #[serde(skip)]
    by_kernel: BTreeMap<u32, [f64; 3]>,
}

impl Arrivals {
    /// How many times the lateness is what chance would give.
    fn certainty(&self) -> f64 {
        let spread = |[sum, squares, count]: &[f64; 3]| (squares - sum * sum / count).max(0.0);
        let variance: f64 = self.by_kernel.values().map(spread).sum();
        self.late_ns / variance.sqrt().max(1.0)
    }
}

/// Where a rank spent time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spent {
    /// Its GPU waited. The text says what the host was in, if the trace shows that.
    Idle(Option<String>),
    /// In the kernel with this name.
    Kernel(String),
}

/// The rank that is latest in all.
pub(crate) struct Latest {
    pub rank: u32,
    /// The index of its lane.
    pub lane: usize,
    /// The ranks that are about as late, itself included, each with the index of its process.
    pub late_ranks: Vec<(u32, usize)>,
    /// How many collectives those ranks were matched in, and at how many one of them arrived last.
    pub matched: usize,
    pub last: usize,
    /// Its lateness over all its collectives, matched or not.
    pub cost_ns: f64,
    pub certainty: f64,
    /// Where it spent the most time beyond the median of the other ranks, and how much.
    pub extra: Option<(Spent, f64)>,
}

/// One rank's part in the collectives.
struct Member<'a> {
    rank: u32,
    lane: usize,
    losses: &'a Losses<'a>,
    arrivals: Arrivals,
    /// The number of each collective that it was matched in, and whether it arrived last.
    meetings: Vec<(u32, bool)>,
}

/// Fills in how each of the report's ranks arrived at collectives, and returns the latest of them.
pub(crate) fn compare(
    report: &mut Report,
    lanes: &[Losses<'_>],
    words: &Words<'_>,
) -> Option<Latest> {
    let mut members = members(report, lanes);
    if members.len() < 2 {
        return None;
    }
    let processes = || {
        members
            .iter()
            .map(|m| &report.processes[m.losses.lane.process])
    };
    let has_its_end = |it: &Process| {
        it.snapshot_reason.is_none() && !matches!(it.ending, Ending::Running | Ending::CutShort)
    };
    let is_whole = report.window.is_none() && processes().all(has_its_end);
    let is_part = |it: &Process| it.overwritten > 0 || it.snapshot_reason.is_some();
    let lacks_start = report.window.is_some() || processes().any(is_part);
    let has_all =
        |m: &Member<'_>| m.losses.lane.collectives.len() as u64 == m.losses.lane.collective_calls;
    let is_complete = is_whole && members.iter().all(has_all);
    // With neither end to count from, calls are matched by when they ended, which takes one clock.
    let by_time = lacks_start && !is_complete;
    let places = members.iter().map(|it| it.losses.lane.process);
    let obstacle = match () {
        () if processes().any(|p| p.ledger.really_lost() > 0) => Some("records were lost"),
        () if by_time && !words.share_a_clock(places) => {
            Some("this is a part of a run on several hosts")
        }
        () => None,
    };
    if let Some(obstacle) = obstacle {
        let why = format!("{obstacle}, so collectives cannot be matched across ranks");
        report.not_judged.push(why);
        return None;
    }

    // The nth call of a kernel on one rank meets the nth on the others. Ranks that ran to their
    // ends, and called it unequally often, cannot have been in one group.
    let mut groups = BTreeMap::<(u32, usize), Vec<(usize, Vec<Collective>)>>::new();
    for (index, member) in members.iter().enumerate() {
        let mut calls = member.losses.lane.collectives.clone();
        calls.sort_by_key(|call| call.kernel);
        for calls in calls.chunk_by(|a, b| a.kernel == b.kernel) {
            let count = if is_complete && !lacks_start {
                calls.len()
            } else {
                0
            };
            let group = groups.entry((calls[0].kernel, count)).or_default();
            group.push((index, calls.to_vec()));
        }
    }
    let mut number = 0;
    for group in groups.values_mut().filter(|group| group.len() > 1) {
        if by_time {
            begin_together(group);
        }
        match_calls(group, lacks_start && !by_time, &mut number, &mut members);
    }
    members.retain(|member| member.arrivals.matched > 0);
    for member in &members {
        if let Ok(place) = (report.ranks).binary_search_by_key(&member.rank, |row| row.rank) {
            report.ranks[place].collectives = Some(member.arrivals.clone());
        }
    }
    let lateness = |member: &Member<'_>| member.arrivals.late_ns;
    let latest = members
        .iter()
        .max_by(|a, b| lateness(a).total_cmp(&lateness(b)))?;
    let (late, others): (Vec<_>, Vec<_>) = members.iter().partition(|member| {
        member.rank == latest.rank || lateness(member) > COMPARABLE * lateness(latest).abs()
    });
    let meetings = |only_last: bool| {
        let all = late.iter().flat_map(|member| &member.meetings);
        BTreeSet::from_iter(all.filter(|m| m.1 || !only_last).map(|m| m.0)).len()
    };
    Some(Latest {
        rank: latest.rank,
        lane: latest.lane,
        late_ranks: Vec::from_iter(late.iter().map(|m| (m.rank, m.losses.lane.process))),
        matched: meetings(false),
        last: meetings(true),
        cost_ns: lateness(latest) * scale(latest),
        certainty: latest.arrivals.certainty(),
        extra: extra_time(latest, &others, words),
    })
}

/// Chooses one lane for each rank: that of its latest process with the most collectives.
fn members<'a>(report: &Report, lanes: &'a [Losses<'a>]) -> Vec<Member<'a>> {
    let mut chosen = BTreeMap::new();
    for (index, losses) in lanes.iter().enumerate() {
        let lane = losses.lane;
        if let Some(rank) = report.processes[lane.process]
            .rank
            .filter(|_| lane.collective_calls > 0)
        {
            let claim = (lane.process, lane.collective_calls, index);
            let best = chosen.entry(rank).or_insert(claim);
            *best = claim.max(*best);
        }
    }
    let member = |(rank, (_, _, lane))| Member {
        rank,
        lane,
        losses: &lanes[lane],
        arrivals: Arrivals::default(),
        meetings: Vec::new(),
    };
    chosen.into_iter().map(member).collect()
}

/// Drops each rank's calls before the first that all ranks have. A collective ends at about the same
/// time on all of them.
fn begin_together(group: &mut [(usize, Vec<Collective>)]) {
    let first_end = group
        .iter()
        .map(|(_, calls)| calls[0].end_ns)
        .max()
        .unwrap_or(0);
    for (_, calls) in group {
        let nearest = (0..calls.len()).min_by_key(|&n| calls[n].end_ns.abs_diff(first_end));
        calls.drain(..nearest.unwrap_or(0));
    }
}

/// Compares the calls of one kernel on several ranks, each given with its index among `members`.
/// With `from_end`, the last calls are those that are known to belong together. `number` counts
/// the collectives that have been matched.
fn match_calls(
    group: &[(usize, Vec<Collective>)],
    from_end: bool,
    number: &mut u32,
    members: &mut [Member<'_>],
) {
    let count = group.iter().map(|(_, calls)| calls.len()).min();
    let count = count.unwrap_or(0);
    let mut times = Vec::new();
    for n in 0..count {
        let nth = |calls: &[Collective]| calls[if from_end { calls.len() - count + n } else { n }];
        if group
            .iter()
            .any(|(_, calls)| nth(calls).stage == Stage::Cold)
        {
            continue;
        }
        *number += 1;
        times.clear();
        times.extend(group.iter().map(|(member, calls)| (nth(calls).ns, *member)));
        times.sort_unstable();
        for (place, &(ns, member)) in times.iter().enumerate() {
            let other = |n: usize| times[n + usize::from(n >= place)].0 as f64;
            let others = times.len() - 1;
            let late = (other((others - 1) / 2) + other(others / 2)) / 2.0 - ns as f64;
            let is_last = ns == times[0].0;
            members[member].meetings.push((*number, is_last));
            let arrivals = &mut members[member].arrivals;
            arrivals.matched += 1;
            arrivals.last += u64::from(is_last);
            arrivals.waited_ns = arrivals.waited_ns.saturating_add(ns - times[0].0);
            arrivals.late_ns += late;
            let [sum, squares, count] = arrivals.by_kernel.entry(group[0].1[0].kernel).or_default();
            (*sum, *squares, *count) = (*sum + late, *squares + late * late, *count + 1.0);
        }
    }
}

/// The factor from a rank's matched collectives to all its calls of the same kernels, which include
/// the warm-up and those that there was no room to remember.
fn scale(member: &Member<'_>) -> f64 {
    let lane = member.losses.lane;
    let is_matched = |call: &&Collective| member.arrivals.by_kernel.contains_key(&call.kernel);
    let remembered = lane.collectives.iter().filter(is_matched).count() as f64;
    let all = remembered * lane.collective_calls as f64 / lane.collectives.len() as f64;
    all / member.arrivals.matched as f64
}

fn extra_time(
    latest: &Member<'_>,
    others: &[&Member<'_>],
    words: &Words<'_>,
) -> Option<(Spent, f64)> {
    let spending = |member: &Member<'_>| {
        let mut spent = BTreeMap::<Spent, f64>::new();
        for loss in &member.losses.all {
            if loss.place.kernel.is_none() && loss.place.cause != Cause::SmallGrid {
                let inside = words.inside(loss.place);
                *spent.entry(Spent::Idle(inside)).or_default() += loss.ns;
            }
        }
        for &(kernel, sum) in &member.losses.lane.kernels {
            if !matches!(words.role(kernel), Role::Collective | Role::Message) {
                let name = words.brief_kernel(kernel);
                *spent.entry(Spent::Kernel(name)).or_default() += sum.ns as f64;
            }
        }
        spent
    };
    let others = Vec::from_iter(others.iter().map(|other| spending(other)));
    let beyond = |(spent, ns): (Spent, f64)| {
        let theirs = others.iter().map(|other| other.get(&spent).copied());
        let mut theirs: Vec<_> = theirs.map(Option::unwrap_or_default).collect();
        theirs.sort_by(f64::total_cmp);
        Some((spent, ns - theirs.get(theirs.len() / 2)?))
    };
    let extras = spending(latest).into_iter().filter_map(beyond);
    extras.max_by(|a, b| a.1.total_cmp(&b.1))
}
