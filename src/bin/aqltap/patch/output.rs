//! Files that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

/// Contents that wait under a temporary name, and vanish unless they are committed.
pub struct Staged {
    contents: TempPath,
    path: PathBuf,
}

/// Whether `path` is a device or a pipe, which must be written to and not replaced.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|about| !about.is_file() && !about.is_dir())
}

impl Staged {
    pub fn new(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        let stage = || {
            if path.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let (folder, path) = if is_stream(path) {
                (std::env::temp_dir(), path.to_owned())
            } else {
                resolve(path)?
            };
            // The umask applies, as it does to any new file.
            let file = tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder)?;
            let mut out = BufWriter::new(file);
            write(&mut out)?;
            io::Result::Ok(Self {
                contents: out.into_inner()?.into_temp_path(),
                path,
            })
        };
        stage().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn holding(path: &Path, bytes: &[u8]) -> Result<Self> {
        Self::new(path, |out| out.write_all(bytes))
    }

    /// Where it will go, with links followed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn commit(self) -> Result<()> {
        let commit = || {
            if is_stream(&self.path) {
                io::copy(
                    &mut File::open(&self.contents)?,
                    &mut File::create(&self.path)?,
                )
                .map(drop)
            } else {
                fs::rename(&self.contents, &self.path)
            }
        };
        commit().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// The folder and the full path of the file that `path` leads to, which need not exist.
fn resolve(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let (folder, name) = path
        .parent()
        .zip(path.file_name())
        .ok_or(io::ErrorKind::InvalidFilename)?;
    let folder = fs::canonicalize(folder)?;
    Ok((folder.clone(), folder.join(name)))
}
