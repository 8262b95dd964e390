//! rocprofv3's `%key%` patterns in the names of folders and files.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use aqltap_trace::job::Place;
use aqltap_trace::model::Process;
use aqltap_trace::os::host_name;
use jiff::{Timestamp, tz::TimeZone};
use nix::unistd::{getpgrp, getsid};

/// What a `%key%` pattern is replaced by.
enum Value {
    Known(OsString),
    /// The key needs a process id, and the program has not started yet.
    NotYetKnown,
}

/// The facts about a program or one of its processes that `%key%` patterns are replaced by.
pub struct Keys {
    host: String,
    rank: Option<u32>,
    size: Option<u32>,
    command: Vec<String>,
    /// The process's id and its parent's id, or `None` before the program has started.
    pids: Option<(u32, u32)>,
    launched: Timestamp,
}

impl Keys {
    /// The values of the `%key%` patterns for a program that is about to start.
    pub fn new(command: &Command, place: Option<&Place>) -> Self {
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args());
        let command = words.map(|word| word.to_string_lossy().into()).collect();
        Self {
            host: host_name(),
            rank: place.map(|place| place.rank),
            size: place.and_then(|place| place.size),
            command,
            pids: None,
            launched: Timestamp::now(),
        }
    }

    /// The values of the `%key%` patterns for one traced process of the program.
    pub fn of(&self, process: &Process) -> Self {
        Self {
            host: process.host.clone(),
            rank: process.rank.or(self.rank),
            size: self.size,
            command: process.command.clone(),
            pids: Some((process.pid, process.ppid)),
            launched: self.launched,
        }
    }

    /// The values that this command has in common with any other, whatever its rank.
    pub fn without_rank(&self) -> Self {
        Self {
            host: self.host.clone(),
            rank: None,
            command: self.command.clone(),
            ..*self
        }
    }

    /// The value of the pattern `%key%`, or `None` if there is no such key.
    fn value(&self, key: &str) -> Option<Value> {
        // Slashes in the program's arguments are replaced, so that an argument in a file name does
        // not turn into a folder.
        let flat = |words: &[String]| words.join("_").replace('/', "_");
        let program = self.command.first().map_or("", |word| word);
        let tag = program.rsplit('/').next().unwrap_or(program).to_owned();
        let arguments = self.command.get(1..).unwrap_or_default();
        let launched = |format| {
            let time = TimeZone::system().to_datetime(self.launched);
            time.strftime(format).to_string()
        };
        let text = match key {
            "pid" | "p" | "ppid" => match self.pids {
                Some((_, ppid)) if key == "ppid" => ppid.to_string(),
                Some((pid, _)) => pid.to_string(),
                None => return Some(Value::NotYetKnown),
            },
            "cwd" => return Some(Value::Known(env::current_dir().unwrap_or_default().into())),
            "pgid" => getpgrp().to_string(),
            "psid" => getsid(None).ok()?.to_string(),
            "psize" => siblings().to_string(),
            "hostname" | "h" => self.host.clone(),
            "rank" | "r" => self.rank.unwrap_or(0).to_string(),
            "size" | "s" => self.size.unwrap_or(1).to_string(),
            "job" | "j" => {
                (env::var("SLURM_JOB_ID").ok().filter(|id| !id.is_empty())).unwrap_or("0".into())
            }
            "nid" => return self.value(if self.rank.is_some() { "rank" } else { "pid" }),
            "launch_date" => launched("%F"),
            "launch_time" => launched("%H.%M"),
            "tag" => tag,
            "argv" => flat(&self.command),
            "argt" => flat(&[&[tag], arguments].concat()),
            "args" => flat(arguments),
            _ => match key.strip_prefix("env{") {
                Some(name) => return Some(variable(name.strip_suffix('}')?)),
                None => {
                    let n: usize = key.strip_prefix("arg")?.parse().ok()?;
                    flat(self.command.get(n..=n).unwrap_or_default())
                }
            },
        };
        Some(Value::Known(text.into()))
    }

    /// If `text` starts with a pattern, such as `%pid%`, `%p` or `$ENV{NAME}`, returns the
    /// pattern's length in bytes and its value.
    fn key_at(&self, text: &[u8]) -> Option<(usize, Value)> {
        let until = |text: &'_ [u8], end: u8| {
            let length = text.iter().position(|&byte| byte == end)?;
            String::from_utf8(text[..length].to_vec()).ok()
        };
        for opening in ["$ENV{", "%q{"] {
            if let Some(rest) = text.strip_prefix(opening.as_bytes()) {
                let name = until(rest, b'}')?;
                return Some((opening.len() + name.len() + 1, variable(&name)));
            }
        }
        let rest = text.strip_prefix(b"%")?;
        let long = until(rest, b'%').and_then(|key| Some((key.len() + 2, self.value(&key)?)));
        long.or_else(|| Some((2, self.value(str::from_utf8(rest.get(..1)?).ok()?)?)))
    }

    /// Replaces each `%key%` in `pattern`, and leaves other text as it is. Returns `None` if the
    /// value of a key is not known yet.
    pub fn expand(&self, pattern: &OsStr) -> Option<OsString> {
        let (mut rest, mut text) = (pattern.as_bytes(), Vec::new());
        while let Some(&byte) = rest.first() {
            let (length, value) = match self.key_at(rest) {
                Some((length, Value::Known(value))) => (length, value.into_vec()),
                Some((_, Value::NotYetKnown)) => return None,
                None => (1, vec![byte]),
            };
            text.extend(value);
            rest = &rest[length..];
        }
        Some(OsString::from_vec(text))
    }

    /// What [`Self::known_part`] gives for each rank of the job, with no repeats.
    pub fn folders_of_ranks(&self, pattern: &Path) -> Vec<PathBuf> {
        /// How many ranks are tried at the most, and in a job that does not give its size.
        const MOST_RANKS: u32 = 4096;
        let of = |rank| {
            Self {
                rank: Some(rank),
                ..self.without_rank()
            }
            .known_part(pattern)
        };
        if self.rank.is_none() || of(0) == of(1) {
            return vec![self.known_part(pattern)];
        }
        // In a larger job, the ranks of this host are among the nearest.
        let first = self.rank.unwrap_or(0) / MOST_RANKS * MOST_RANKS;
        let end = first
            .saturating_add(MOST_RANKS)
            .min(self.size.unwrap_or(u32::MAX));
        (first..end).map(of).collect()
    }

    /// The longest leading part of the path `pattern` whose `%key%` patterns are all known, with
    /// those replaced.
    pub fn known_part(&self, pattern: &Path) -> PathBuf {
        let mut parts = pattern.ancestors();
        let known = parts.find_map(|part| self.expand(part.as_os_str()));
        known.unwrap_or_default().into()
    }
}

/// The longest leading part of the path `pattern` that has no `%key%`, and so is the same for all
/// ranks.
pub fn fixed_part(pattern: &Path) -> &Path {
    let is_fixed = |part: &&Path| !part.to_string_lossy().contains(['%', '$']);
    pattern.ancestors().find(is_fixed).unwrap_or(Path::new(""))
}

fn variable(name: &str) -> Value {
    Value::Known(env::var_os(name).unwrap_or_default())
}

/// How many children the parent of this command has, which is the value of rocprofv3's `%psize%`.
fn siblings() -> usize {
    let parent = std::os::unix::process::parent_id();
    let children = std::fs::read_to_string(format!("/proc/{parent}/task/{parent}/children"));
    children.map_or(1, |list| list.split_whitespace().count().max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(pids: Option<(u32, u32)>) -> Keys {
        Keys {
            host: "n7".into(),
            rank: Some(3),
            pids,
            ..Keys::new(Command::new("/opt/app").args(["a/b", "%pid%"]), None)
        }
    }

    #[test]
    fn keys_are_replaced_once_and_other_text_is_kept() {
        for (pattern, expected) in [
            ("%hostname%/%pid%_%rank%%ppid%", "n7/42_341"),
            ("%h-%p.%r", "n7-42.3"),
            ("%tag% %args% %arg1%%arg9%", "app a_b_%pid% a_b"),
            ("%env{CARGO_PKG_NAME}%$ENV{CARGO_PKG_NAME}", "aqltapaqltap"),
            ("r%q{CARGO_PKG_NAME}", "raqltap"),
            ("100% %x% $ENV{ é%", "100% %x% $ENV{ é%"),
        ] {
            let found = keys(Some((42, 41))).expand(pattern.as_ref());
            assert_eq!(found.unwrap(), expected);
        }
    }

    #[test]
    fn nid_is_the_rank_of_the_process_though_the_launcher_has_none() {
        let launcher = Keys {
            rank: None,
            ..keys(None)
        };
        for (rank, expected) in [(Some(5), "5"), (None, "42")] {
            let process = aqltap_trace::make!(Process { rank, pid: 42 });
            assert_eq!(
                launcher.of(&process).expand("%nid%".as_ref()).unwrap(),
                expected
            );
        }
    }

    #[test]
    fn a_folder_is_known_down_to_the_first_process_id() {
        let known = keys(None).known_part(Path::new("/out/r%rank%/%pid%/%h"));
        assert_eq!(known, Path::new("/out/r3"));
    }
}
