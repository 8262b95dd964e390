//! A process's place in a parallel job, as its launcher's variables give it.

// The variables that may hold a process's rank, in order of preference. Those of MPI come before
// Slurm's, because under `mpirun` within a Slurm job all of a node's ranks inherit the same
// `SLURM_PROCID`.
const RANK: &[&str] = &[
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "MPI_RANKID",
    "MPI_RANK",
    "RANK",
    "SLURM_PROCID",
    "MPI_LOCALRANKID",
];
const SIZE: &[&str] = &[
    "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "MPI_NRANKS",
    "MPI_SIZE",
    "WORLD_SIZE",
    "SLURM_NTASKS",
];

fn first_number(names: &[&str]) -> Option<u32> {
    let number = |name| std::env::var(name).ok()?.trim().parse().ok();
    names.iter().find_map(number)
}

/// This process's rank, under MPI, Slurm or torchrun.
pub fn rank() -> Option<u32> {
    first_number(RANK)
}

/// How many ranks this process's job has.
pub fn size() -> Option<u32> {
    first_number(SIZE)
}
