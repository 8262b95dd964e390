//! One process as the launcher sees it: whether and how it has ended, and what became of its trace.

use super::{Greeting, Shortfall};
use crate::fold;
use crate::model::{Ending, Ledger};
use crate::os::fate::{self, Fate};
use crate::os::host::Liveness;
use crate::read::file::FileReader;
use crate::read::{ErrorKind, segment_path, writer_fate, writer_liveness};
use crate::segment::reader::SegmentReader;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// How long a dead process's segment is kept in the hope of learning its status.
const STATUS_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Watched {
    greeting: Greeting,
    segment: Option<SegmentReader>,
    pidfd: Option<OwnedFd>,
    /// Whether this is the program itself, for which the launcher waits.
    is_program: bool,
    /// The program's status, once the launcher's wait has given it.
    status: Option<ExitStatus>,
    /// When the process was first seen to have stopped writing.
    stopped_at: Option<Instant>,
}

/// What is remembered of a process until the run ends, in case its trace is gone by then.
pub struct Outcome {
    pub id: u128,
    pub trace: PathBuf,
    was_made: bool,
    /// The process has ended, and met no failure as it wrote.
    was_whole: bool,
    /// What to report if the trace is gone. Its cause is empty if nothing is known to have failed.
    shortfall: Shortfall,
}

impl Watched {
    pub fn new(greeting: Greeting, segment: Option<File>, pidfd: Option<OwnedFd>) -> Self {
        Self {
            is_program: greeting.header.process.ppid == std::process::id(),
            greeting,
            segment: segment.and_then(|file| SegmentReader::reopen(&file).ok()),
            pidfd,
            status: None,
            stopped_at: None,
        }
    }

    pub fn program_is(&mut self, pid: u32) {
        self.is_program &= self.greeting.header.process.pid == pid;
    }

    pub fn program_has_ended(&mut self, status: ExitStatus) {
        self.status = Some(status);
    }

    pub fn is_ending(&self) -> bool {
        self.stopped_at.is_some()
    }

    /// How the process ended, once it has and there is no more to learn.
    pub fn ending(&mut self, thoroughly: bool) -> Option<Ending> {
        if !self.is_ending() && !self.has_stopped(thoroughly) {
            return None;
        }
        let waited = self.stopped_at.get_or_insert_with(Instant::now).elapsed();
        // `/proc` knows the status until the parent has waited, and the pidfd only afterwards.
        let fate = writer_fate(&self.greeting.header);
        let status = match fate {
            Some(Fate::Running) => return Some(Ending::Replaced),
            Some(Fate::Ended(status)) => Some(status),
            _ => (self.status.filter(|_| self.is_program)).or_else(|| self.reaped_status()),
        };
        let may_learn = self.is_program || fate != Some(Fate::Gone);
        Some(
            match status.map(|status| (status.signal(), status.code())) {
                Some((Some(libc::SIGTERM), _)) if !self.is_program => Ending::Terminated,
                Some((Some(signal), _)) => Ending::Killed(signal as u8),
                Some((_, Some(code))) => Ending::Left(code as u8),
                _ if may_learn && waited < STATUS_TIMEOUT => return None,
                _ => Ending::CutShort,
            },
        )
    }

    /// The segment's lock nearly always tells. Only a look that is made `thoroughly` also finds a
    /// dead process whose lock a forked child still holds.
    fn has_stopped(&self, thoroughly: bool) -> bool {
        match &self.segment {
            Some(segment) if !segment.is_locked() => true,
            Some(_) if !thoroughly => false,
            _ => {
                writer_liveness(&self.greeting.header) == Liveness::Dead
                    || self.reaped_status().is_some()
            }
        }
    }

    fn reaped_status(&self) -> Option<ExitStatus> {
        fate::status_of(self.pidfd.as_ref()?.as_fd())
    }

    /// Completes the dead process's trace as far as possible, and removes its segment in any case.
    pub fn fold(&self, ending: Ending) -> Outcome {
        let Greeting { header, trace, .. } = &self.greeting;
        let mut outcome = self.outcome();
        if outcome.was_made {
            match fold::complete(trace, header.id, self.segment.as_ref(), ending) {
                Ok(None) => {}
                _ if !outcome.shortfall.cause.is_empty() => {}
                Ok(Some(error)) | Err(ErrorKind::Io(error)) => {
                    outcome.shortfall.cause = format!("could not be completed: {error}");
                }
                // The file is no longer this trace, which `Outcome::shortfall` finds too.
                Err(_) => {}
            }
        }
        if let Some(path) = segment_path(header) {
            _ = fs::remove_file(path);
        }
        outcome
    }

    pub fn outcome(&self) -> Outcome {
        let Greeting {
            header,
            trace,
            refusal,
        } = &self.greeting;
        let failure = self.segment.as_ref().map(SegmentReader::failure);
        let cause = match failure.unwrap_or_default() {
            _ if !refusal.is_empty() => format!("could not be made: {refusal}"),
            failure if failure.is_empty() => failure,
            failure => format!("could not be written: {failure}"),
        };
        let last = (self.segment.as_ref()).map(|segment| segment.checkpoint(!self.is_ending()));
        let (seen, filtered) = last.map_or((0, 0), |last| (last.seen, last.filtered));
        let ledger = Ledger {
            seen,
            filtered,
            lost: seen.saturating_sub(filtered),
            ..Ledger::default()
        };
        Outcome {
            id: header.id,
            trace: trace.clone(),
            was_made: refusal.is_empty(),
            was_whole: cause.is_empty() && self.is_ending(),
            shortfall: Shortfall {
                rank: header.process.rank,
                pid: header.process.pid,
                host: header.process.host.clone(),
                cause,
                missing: Some(ledger),
                was_removed_whole: false,
            },
        }
    }
}

impl Outcome {
    /// Looks whether the trace is still there, and returns what it lacks, if anything.
    pub fn shortfall(self) -> Option<Shortfall> {
        let mut shortfall = self.shortfall;
        if !self.was_made {
            return Some(shortfall);
        }
        shortfall.cause = match FileReader::open(&self.trace, false) {
            Ok(reader) if reader.header.id == self.id => {
                shortfall.missing = None;
                return (!shortfall.cause.is_empty()).then_some(shortfall);
            }
            Err(ErrorKind::Io(error)) if error.kind() == io::ErrorKind::NotFound => {
                shortfall.was_removed_whole = self.was_whole;
                "has been deleted or moved".into()
            }
            Err(ErrorKind::Io(error)) => format!("cannot be read: {error}"),
            _ => "has been overwritten".into(),
        };
        Some(shortfall)
    }
}
