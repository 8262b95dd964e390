//! A process's place in a parallel job, as its launcher's variables give it.
//!
//! One launcher may start another, and a process then inherits the variables of both. Its rank is
//! the one from the launcher nearest to it among its ancestors.

use crate::os::host;
use std::{env, fs, iter};

/// The variable that names the variable with the rank, for a launcher that is not known here.
pub const RANK_VARIABLE: &str = "AQLTAP_MPI_WORLD_RANK_VARIABLE";

/// Each launcher's variable for the rank, and its variables for the number of ranks.
///
/// The order decides where the ancestors cannot. Launchers that are usually started by others come
/// first, and the batch systems, whose variables all of a node's ranks inherit, come last.
const LAUNCHERS: &[(&str, &[&str])] = &[
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("MV2_COMM_WORLD_RANK", &["MV2_COMM_WORLD_SIZE"]),
    ("PALS_RANKID", &["PALS_WORLD_SIZE", "PMI_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("MPI_RANKID", &["MPI_NRANKS"]),
    ("MPI_RANK", &["MPI_SIZE"]),
    (TORCH_RANK, &["WORLD_SIZE"]),
    ("FLUX_TASK_RANK", &["FLUX_JOB_SIZE"]),
    ("PMIX_RANK", &[]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]),
    ("MPI_LOCALRANKID", &["MPI_LOCALNRANKS"]),
    ("PBS_VNODENUM", &["PBS_NP"]),
    ("PBS_NODENUM", &["PBS_O_TASKNUM"]),
];
const TORCH_RANK: &str = "RANK";
/// If this is set, `RANK` comes from torchrun, which starts no other launcher.
const TORCHRUN: &str = "TORCHELASTIC_RUN_ID";

/// How many ancestors of a process are looked at.
const MOST_ANCESTORS: usize = 32;

/// A process's place in its job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Its number, from 0.
    pub rank: u32,
    /// How many ranks the job has, if the launcher says.
    pub size: Option<u32>,
    /// The variable that the rank came from.
    pub variable: String,
}

impl Place {
    /// The place that the variable `rank` gives, with the size from the variable `size`.
    pub fn in_variables(rank: &str, size: Option<&str>) -> Option<Self> {
        Self::read(rank, size.as_slice(), &own_variable)
    }

    /// This process's place, under any launcher that is known here.
    pub fn detect() -> Option<Self> {
        let ancestors = ancestors().map(|list| move |name: &str| variable_in(&list, name));
        choose(&own_variable, ancestors)
    }

    fn read(rank: &str, sizes: &[&str], get: &impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name: &str| get(name)?.trim().parse::<u32>().ok();
        let (variable, rank) = (rank.to_owned(), number(rank)?);
        let mut sizes = sizes.iter().filter_map(|name| number(name));
        Some(Self {
            rank,
            size: sizes.find(|&size| size > rank),
            variable,
        })
    }
}

/// This process's rank.
pub fn rank() -> Option<u32> {
    let place = match own_variable(RANK_VARIABLE).filter(|name| !name.is_empty()) {
        Some(name) => Place::in_variables(&name, None),
        None => Place::detect(),
    };
    Some(place?.rank)
}

/// Chooses among the launchers whose variables are set. `own` gives the process's variables, and
/// `ancestors` those of its parent, of its parent's parent and so on. They are read only if the
/// launchers disagree.
fn choose<A: Fn(&str) -> Option<String>>(
    own: &impl Fn(&str) -> Option<String>,
    mut ancestors: impl Iterator<Item = A>,
) -> Option<Place> {
    let place =
        |&(rank, sizes): &(&str, &'static [&str])| Some((Place::read(rank, sizes, own)?, sizes));
    let mut found = Vec::from_iter(LAUNCHERS.iter().filter_map(place));
    if own(TORCHRUN).is_some() {
        found.sort_by_key(|(place, _)| place.variable != TORCH_RANK);
    }
    // A job of one rank tells no processes apart, as when each MPI rank makes a group of its own.
    if found.iter().any(|(place, _)| place.size != Some(1)) {
        found.retain(|(place, _)| place.size != Some(1));
    }
    let first = &found.first()?.0;
    let agrees = |place: &Place| {
        place.rank == first.rank && (place.size.is_none() || place.size == first.size)
    };
    if found.iter().all(|(place, _)| agrees(place)) {
        return Some(first.clone());
    }
    let nearest = ancestors.find_map(|theirs| {
        let was_set_below = |(place, sizes): &&(Place, &[&str])| {
            Place::read(&place.variable, sizes, &theirs).as_ref() != Some(place)
        };
        found.iter().find(was_set_below)
    });
    let mut chosen = nearest.map_or(first, |(place, _)| place).clone();
    if chosen.size.is_none() && chosen.variable == "PMIX_RANK" {
        // PMIx has no variable for the size, but the launcher that uses it has.
        let mut same_rank = found.iter().filter(|(place, _)| place.rank == chosen.rank);
        chosen.size = same_rank.find_map(|(place, _)| place.size);
    }
    Some(chosen)
}

fn own_variable(name: &str) -> Option<String> {
    env::var(name).ok()
}

/// Looks a variable up in a list of `NAME=value`, each of which ends in a NUL.
fn variable_in(list: &[u8], name: &str) -> Option<String> {
    let mut entries = list.split(|&byte| byte == 0);
    let value = entries.find_map(|it| it.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    String::from_utf8(value.to_vec()).ok()
}

/// The variables that each ancestor of this process started with, nearest first, for as long as
/// they may be read.
fn ancestors() -> impl Iterator<Item = Vec<u8>> {
    iter::once_with(std::os::unix::process::parent_id)
        .flat_map(host::lineage)
        .take(MOST_ANCESTORS)
        .map_while(|pid| fs::read(format!("/proc/{pid}/environ")).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rank and size of a process whose ancestors each added one of `levels` to the variables.
    /// Only the nearest `readable` ancestors can be read.
    fn chosen(levels: &[&str], readable: usize) -> Option<(u32, Option<u32>)> {
        let variables = |depth: usize| {
            let latest_first = Vec::from_iter(levels[..depth].iter().rev().copied());
            let list = latest_first.join(" ").replace(' ', "\0").into_bytes();
            move |name: &str| variable_in(&list, name)
        };
        let ancestors = (0..levels.len()).rev().take(readable).map(variables);
        choose(&variables(levels.len()), ancestors).map(|place| (place.rank, place.size))
    }

    const SLURM: &str = "SLURM_PROCID=1 SLURM_NTASKS=2";
    const FLUX: &str = "FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3";
    const MPI: &str = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4";
    const TORCH: &str = "RANK=4 WORLD_SIZE=5";

    #[test]
    fn the_nearest_launcher_gives_both_the_rank_and_the_size() {
        let launchers = [(SLURM, 1), (FLUX, 2), (MPI, 3), (TORCH, 4)];
        for (outer, _) in launchers {
            for (inner, rank) in launchers {
                let found = chosen(&[outer, "A=1", inner, "B=2"], usize::MAX);
                assert_eq!(found, Some((rank, Some(rank + 1))), "{inner} in {outer}");
            }
        }
    }

    #[test]
    fn without_ancestors_the_usual_nesting_is_assumed() {
        assert_eq!(chosen(&[SLURM, FLUX], 0), Some((2, Some(3))));
        assert_eq!(chosen(&[FLUX, MPI], 0), Some((3, Some(4))));
        let torchrun = "TORCHELASTIC_RUN_ID=x";
        assert_eq!(chosen(&[MPI, TORCH, torchrun], 0), Some((4, Some(5))));
        assert_eq!(chosen(&[SLURM, "PALS_RANKID=7"], 0), Some((7, None)));
        assert_eq!(chosen(&[SLURM, "PMIX_RANK=1"], 0), Some((1, Some(2))));
    }

    #[test]
    fn a_group_of_one_or_a_malformed_rank_gives_way() {
        for inner in ["RANK=0 WORLD_SIZE=1", "RANK=", "RANK=-1"] {
            assert_eq!(chosen(&[SLURM, inner], 9), Some((1, Some(2))), "{inner}");
        }
        assert_eq!(chosen(&["RANK=0 WORLD_SIZE=1"], 9), Some((0, Some(1))));
        assert_eq!(chosen(&["WORLD_SIZE=4"], 9), None);
    }
}
