//! Lets the launchers of one parallel job write a single set of files: the last to end does it.
//!
//! Each rank's `aqltap run` holds a shared lock on one file in the trace folder while its program
//! runs. A rank that can afterwards lock the file exclusively is the last. The kernel releases the
//! lock of a rank that is killed.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{env, os};

/// For each kind of job launcher, such as MPI or Slurm, the environment variables whose values all
/// ranks of one launch share, and that differ from one launch to the next.
const LAUNCH: &[&[&str]] = &[
    &["PMIX_NAMESPACE"],
    &["OMPI_MCA_ess_base_jobid"],
    &["SLURM_JOB_ID", "SLURM_STEP_ID"],
    &["PMI_KVSNAME"],
    &["PALS_APID"],
    &["FLUX_JOB_ID"],
];

/// An id that is the same for all ranks of this parallel job that export files under `name`.
/// Returns `None` if this process is not a rank of a parallel job.
pub fn job(name: impl Hash) -> Option<String> {
    aqltap_trace::job::rank()?;
    let values = |names: &&[&str]| names.iter().map(env::var_os).collect::<Option<Vec<_>>>();
    let mut hash = DefaultHasher::new();
    name.hash(&mut hash);
    match LAUNCH.iter().find_map(values) {
        Some(values) => values.hash(&mut hash),
        None => os::unix::process::parent_id().hash(&mut hash),
    }
    Some(format!("{:016x}", hash.finish()))
}

/// One rank's shared lock on its job's lock file, which shows the other ranks that it still runs.
pub struct JobLock {
    /// The locked file, or `None` if the file system has no locks. Without locks every rank takes
    /// itself for the last one, and exports.
    lock: Option<File>,
    path: PathBuf,
}

impl JobLock {
    /// Takes a shared lock on the job's lock file, before this rank's program starts.
    pub fn join(folder: &Path, job: &str) -> Self {
        let path = folder.join(format!(".job-{job}.lock"));
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        let file = options.custom_flags(libc::O_NOFOLLOW).open(&path).ok();
        let lock = file.filter(|file| file.lock_shared().is_ok());
        Self { lock, path }
    }

    /// Releases this rank's lock, and calls `work` if no other rank still holds one.
    pub fn if_last<T>(self, work: impl FnOnce() -> T) -> Option<T> {
        if let Some(lock) = &self.lock {
            let _ = lock.unlock();
            if let Err(TryLockError::WouldBlock) = lock.try_lock() {
                return None;
            }
        }
        let result = work();
        let _ = fs::remove_file(&self.path);
        Some(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_rank_to_end_does_the_work() {
        let folder = tempfile::tempdir().unwrap();
        let [first, killed, last] = [(); 3].map(|()| JobLock::join(folder.path(), "job"));
        assert_eq!(first.if_last(|| 1), None);
        drop(killed);
        assert_eq!(last.if_last(|| 3), Some(3));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}
