//! Lets the launchers of one parallel job write a single set of files: the last to end does it.
//!
//! Each holds a shared lock on a file in the trace folder while its program runs. Whoever can then
//! take that lock alone is the last. The lock of a launcher that is killed goes with it.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{env, os};

/// Variables that all ranks of one launch share, and that differ from one launch to the next.
const LAUNCH: &[&[&str]] = &[
    &["PMIX_NAMESPACE"],
    &["OMPI_MCA_ess_base_jobid"],
    &["SLURM_JOB_ID", "SLURM_STEP_ID"],
    &["PMI_KVSNAME"],
    &["PALS_APID"],
    &["FLUX_JOB_ID"],
];

/// A mark for the ranks of this job that export under `name`, or `None` outside such a job.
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

/// This launcher's place among those of its job.
pub struct Membership {
    /// `None` where the file system has no locks. Then every launcher counts as the last.
    lock: Option<File>,
    path: PathBuf,
}

impl Membership {
    /// Announces a rank that is about to run.
    pub fn join(folder: &Path, job: &str) -> Self {
        let path = folder.join(format!(".job-{job}.lock"));
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        let file = options.custom_flags(libc::O_NOFOLLOW).open(&path).ok();
        let lock = file.filter(|file| file.lock_shared().is_ok());
        Self { lock, path }
    }

    /// Announces that the rank has ended, and calls `work` if no other still runs.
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
        let [first, killed, last] = [(); 3].map(|()| Membership::join(folder.path(), "job"));
        assert_eq!(first.if_last(|| 1), None);
        drop(killed);
        assert_eq!(last.if_last(|| 3), Some(3));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}
