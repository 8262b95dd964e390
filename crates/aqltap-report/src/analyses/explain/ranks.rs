//! Finds the rank of a job that the others are probably waiting for, which is the one that has
//! finished the fewest dispatches.

use std::collections::BTreeMap;

use super::{Behind, Cause, Finding, Process, State};

pub const ASSUMPTION: &str = "Whether all ranks are meant to launch the same kernels. The rank that is behind is found by counting them.";

/// The most ranks that a finding's sentence names. Any others are only counted.
const NAMED: usize = 8;

pub fn behind(processes: &[Process]) -> Option<Behind> {
    let mut progress = BTreeMap::<u32, (u64, u64)>::new();
    for process in processes {
        if let Some(rank) = process.rank {
            let (finished, launched) = progress.entry(rank).or_default();
            *finished = finished.saturating_add(process.finished);
            *launched = launched.saturating_add(process.launched);
        }
    }
    let least = *progress.values().min()?;
    let next = *progress.values().filter(|&&other| other > least).min()?;
    progress.retain(|_, counts| *counts == least);
    Some(Behind {
        ranks: progress.into_keys().collect(),
        finished: least.0,
        launched: least.1,
        next_finished: next.0,
        next_launched: next.1,
    })
}

pub fn finding(behind: &Behind, processes: &[Process]) -> Option<Finding> {
    let of_rank = |(_, process): &(usize, &Process)| process.rank == behind.ranks.first().copied();
    let candidates = processes.iter().enumerate().filter(of_rank);
    let (index, process) = candidates.max_by_key(|(_, process)| process.state)?;
    let mut names: Vec<_> = (behind.ranks.iter().take(NAMED).map(u32::to_string)).collect();
    if let more @ 1.. = behind.ranks.len() - names.len() {
        names.push(format!("and {more} more"));
    }
    let subject = match &names[..] {
        [one] => format!("Rank {one} is"),
        _ => format!("Ranks {} are", names.join(", ")),
    };
    let doing = match process.state {
        State::Exited => "has exited",
        State::Ended => "has ended",
        State::Idle => "has nothing on the GPU, so look at its host code",
        State::Busy => "is still working",
        State::CutShort => "was cut short",
        State::Hung => "is stuck on the GPU",
    };
    Some(Finding {
        cause: Cause::RankBehind,
        process: index,
        queues: process.queues.iter().map(|queue| queue.id).collect(),
        text: format!(
            "{subject} behind, with {} dispatches finished of {} launched; the next rank has {} of {}. \
             Rank {} {doing}.",
            behind.finished, behind.launched, behind.next_finished, behind.next_launched, names[0],
        ),
    })
}
