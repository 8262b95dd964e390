//! Options for a run that is one rank of a parallel job.

use std::env;

use anyhow::{Result, ensure};
use aqltap_trace::job::{self, Place};

use super::{Environment, OptionGroup};
use crate::options::Numbers;
use crate::say;

/// The environment variables whose values all ranks of one launch share, and that differ from one
/// launch to the next. Some rows name the variable with the rank that belongs to them.
const LAUNCH: &[(Option<&str>, &[&str])] = &[
    (None, &["PMIX_NAMESPACE"]),
    (None, &["OMPI_MCA_ess_base_jobid"]),
    (Some("SLURM_PROCID"), &["SLURM_JOB_ID", "SLURM_STEP_ID"]),
    (Some("PMI_RANK"), &["PMI_KVSNAME"]),
    (Some("PALS_RANKID"), &["PALS_APID"]),
    (Some("FLUX_TASK_RANK"), &["FLUX_JOB_ID"]),
    (Some("PBS_VNODENUM"), &["PBS_JOBID"]),
    (Some("PBS_NODENUM"), &["PBS_JOBID"]),
    (Some("RANK"), &["TORCHELASTIC_RUN_ID"]),
];

#[derive(clap::Args)]
#[command(next_help_heading = "Ranks")]
pub struct Ranks {
    /// Trace only if this command's rank is one of these, as in 0-3,8
    #[arg(long, env = "AQLTAP_PROFILE_MPI_RANKS", value_name = "RANKS")]
    profile_mpi_ranks: Option<Numbers>,

    /// The variable that holds the rank [default: that of the nearest known launcher]
    #[arg(long, env = job::RANK_VARIABLE, value_name = "NAME")]
    mpi_world_rank_variable: Option<String>,

    /// The variable that holds the number of ranks
    #[arg(long, env = "AQLTAP_MPI_WORLD_SIZE_VARIABLE", value_name = "NAME")]
    #[arg(requires = "mpi_world_rank_variable")]
    mpi_world_size_variable: Option<String>,

    /// End only when every rank has written its files, for jobs that die with their first rank
    #[arg(long, env = "AQLTAP_PROCESS_SYNC")]
    pub process_sync: bool,
}

impl OptionGroup for Ranks {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        environment.option(job::RANK_VARIABLE, self.mpi_world_rank_variable.as_ref());
        Ok(())
    }
}

impl Ranks {
    /// This command's own place in a parallel job.
    pub fn place(&self) -> Option<Place> {
        match &self.mpi_world_rank_variable {
            Some(rank) => Place::in_variables(rank, self.mpi_world_size_variable.as_deref()),
            None => Place::detect(),
        }
    }

    /// Whether a command with this place is to trace its program.
    pub fn selects(&self, place: Option<&Place>) -> Result<bool> {
        let Some(ranks) = &self.profile_mpi_ranks else {
            return Ok(true);
        };
        let Some(place) = place else {
            say(
                "warning: this command has no rank, so --profile-mpi-ranks leaves nothing out\n  \
                 Put `aqltap run` inside the launcher, right before the program.",
            );
            return Ok(true);
        };
        if let Some(size) = place.size {
            ensure!(
                ranks.last() < size.into(),
                "--profile-mpi-ranks names rank {}, but the job's last is {}",
                ranks.last(),
                size - 1
            );
        }
        Ok(ranks.contains(place.rank.into()))
    }
}

/// A text that is the same for all ranks of this launch. Where no launcher names the launch, all
/// ranks of the same kind and number are taken for its own, so that none replaces another's rows.
pub fn launch(place: Option<&Place>) -> String {
    let own = |(rank, _): &&(Option<&str>, _)| place.is_some_and(|it| *rank == Some(&it.variable));
    let values =
        |(_, names): &(_, &[&str])| names.iter().map(env::var_os).collect::<Option<Vec<_>>>();
    let name = LAUNCH.iter().filter(own).chain(LAUNCH).find_map(values);
    format!("{:?}", (name, place.map(|it| (&it.variable, it.size))))
}
