//! Why a trace could not be opened or switched.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// A failure, with the path that it is about.
#[derive(Debug)]
pub struct Error {
    /// The file or folder.
    pub path: PathBuf,
    /// What went wrong.
    pub kind: ErrorKind,
}

/// What went wrong.
#[derive(Debug)]
pub enum ErrorKind {
    /// The system refused.
    Io(io::Error),
    /// The file does not begin as a trace does.
    NotATrace,
    /// The file is a trace whose header is cut short or corrupt.
    BadHeader,
    /// The file has this version of the format, which is newer than ours.
    Version(u32),
    /// The visitor asked to stop.
    Stopped,
    /// The process has ended.
    NotRunning,
    /// The process belongs to another user.
    NotOwner,
    /// The process's live segment cannot be reached from here. The text is the name of its host.
    NoSegment(String),
}

impl Error {
    pub(crate) fn new(path: &Path, kind: impl Into<ErrorKind>) -> Self {
        Self {
            path: path.to_owned(),
            kind: kind.into(),
        }
    }
}

impl From<io::Error> for ErrorKind {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Paths are printed with `Debug`, which quotes them and escapes any control characters that
        // a terminal would act on.
        let path = &self.path;
        match &self.kind {
            ErrorKind::Io(error) => write!(f, "cannot use {path:?}: {error}"),
            ErrorKind::NotATrace => write!(f, "{path:?} is not an aqltap trace"),
            ErrorKind::BadHeader => write!(f, "the header of {path:?} is cut short or corrupt"),
            ErrorKind::Version(version) => write!(
                f,
                "{path:?} has version {version} of the trace format; a newer aqltap is needed to read it"
            ),
            ErrorKind::Stopped => write!(f, "the reading of {path:?} was stopped"),
            ErrorKind::NotRunning => write!(f, "the process that wrote {path:?} has ended"),
            ErrorKind::NotOwner => {
                write!(
                    f,
                    "{path:?} belongs to another user, and only its owner can switch capture"
                )
            }
            ErrorKind::NoSegment(host) => write!(
                f,
                "cannot reach the process that writes {path:?}: run this on host {host:?}, with the same /dev/shm"
            ),
        }
    }
}

impl std::error::Error for Error {}
