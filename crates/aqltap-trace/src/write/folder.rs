//! Where the trace file goes: a folder that no other user has planted, and a name of its own.

use crate::os::host;
use libc::{S_ISVTX, S_IWOTH};
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// Makes the folder for the trace. Returns its real path, and whether other users can replace files
/// in it.
///
/// It refuses a folder or link that another user has put in a shared place such as `/tmp`.
pub fn prepare(dir: &Path) -> io::Result<(PathBuf, bool)> {
    let dir = std::path::absolute(if dir.as_os_str().is_empty() {
        Path::new(".")
    } else {
        dir
    })?;
    let dir: PathBuf = dir.components().collect();
    refuse_planted(&dir)?;
    if !dir.is_dir() {
        DirBuilder::new().recursive(true).mode(0o775).create(&dir)?;
    }
    // The folder is checked a second time, because another user may have created it between the
    // first check and our own attempt.
    refuse_planted(&dir)?;
    let real = fs::canonicalize(&dir)?;
    let exposed = fs::metadata(&real)?.mode() & (S_IWOTH | S_ISVTX) == S_IWOTH;
    Ok((real, exposed))
}

fn refuse_planted(dir: &Path) -> io::Result<()> {
    for (path, parent) in dir.ancestors().zip(dir.ancestors().skip(1)) {
        let Ok(entry) = fs::symlink_metadata(path) else {
            continue;
        };
        // Only the trace's own folder and the links on the way to it must be ours or root's. An
        // ordinary folder further up may well belong to a colleague, as a shared checkout under
        // /tmp does.
        let suspect = (path == dir || entry.is_symlink())
            && entry.uid() != host::user()
            && entry.uid() != host::ROOT;
        if suspect
            && fs::metadata(parent)
                .is_ok_and(|parent| parent.mode() & S_IWOTH != 0 && parent.uid() != entry.uid())
        {
            let message = format!(
                "{path:?} belongs to user {}, who could replace the trace; choose another folder",
                entry.uid()
            );
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
        }
    }
    Ok(())
}
