//! Writes the log: lines of tab-separated fields, the record's kind first.
//!
//! ```text
//! process   PID
//! queue     ID GPU SLOTS
//! priority  ID FROM_INDEX PRIORITY
//! cu_mask   ID FROM_INDEX HEX_WORD…
//! packet    ID INDEX START END HEX_WORD×8 NAME     (\n, \t and \\ escaped)
//! transfer  GPU BYTES START END
//! error     ID CODE
//! fault     ID NAME
//! cooperative | scratch | assumed_ring | destroyed   ID
//! ```

use std::fmt::{Arguments, Write as _};
use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Path, PathBuf};

use super::EXTENSION;
use crate::clock::{self, Nanos};
use crate::packet::Raw;
use crate::report;

/// Writes the software GPU's log. It does nothing if no folder was configured, and creates its file
/// only with the first record.
pub struct Writer {
    dir: Option<PathBuf>,
    file: Option<File>,
    pending: String,
}

impl Writer {
    pub fn new(dir: Option<PathBuf>) -> Self {
        Self {
            dir,
            file: None,
            pending: String::new(),
        }
    }

    pub fn is_on(&self) -> bool {
        self.dir.is_some()
    }

    /// Writes one record to the log file immediately, after any packets that are still buffered.
    pub fn note(&mut self, record: Arguments<'_>) {
        if self.is_on() {
            let _ = writeln!(self.pending, "{record}");
            self.flush();
        }
    }

    /// Buffers the record of a finished packet. The next `flush` writes it to the log file.
    pub fn packet(&mut self, queue: u32, index: u64, stamps: [Nanos; 2], raw: &Raw, name: &str) {
        let [start, end] = stamps;
        let _ = write!(self.pending, "packet\t{queue}\t{index}\t{start}\t{end}\t");
        for word in raw.0 {
            let _ = write!(self.pending, "{word:x}\t");
        }
        self.end_with_name(name);
    }

    /// Writes at once that the kernel `name` has faulted or trapped on this queue.
    pub fn fault(&mut self, queue: u32, name: &str) {
        if self.is_on() {
            let _ = write!(self.pending, "fault\t{queue}\t");
            self.end_with_name(name);
            self.flush();
        }
    }

    fn end_with_name(&mut self, name: &str) {
        for character in name.chars() {
            match character {
                '\n' => self.pending.push_str("\\n"),
                '\t' => self.pending.push_str("\\t"),
                '\\' => self.pending.push_str("\\\\"),
                other => self.pending.push(other),
            }
        }
        self.pending.push('\n');
    }

    #[inline]
    pub fn flush(&mut self) {
        if let Some(dir) = self.dir.as_deref().filter(|_| !self.pending.is_empty()) {
            if let Err(error) = append(&mut self.file, dir, &self.pending) {
                report::stop(format_args!("cannot write the log in {dir:?}: {error}"));
            }
            self.pending.clear();
        }
    }
}

fn append(file: &mut Option<File>, dir: &Path, text: &str) -> std::io::Result<()> {
    if let Some(file) = file {
        return file.write_all(text.as_bytes());
    }
    fs::create_dir_all(dir)?;
    let pid = std::process::id();
    let path = dir.join(format!("{pid}-{:020}.{EXTENSION}", clock::now()));
    let file = file.insert(File::create_new(path)?);
    file.write_all(format!("process\t{pid}\n{text}").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::super::read::parse;
    use super::*;

    fn log_with(name: &str) -> String {
        let mut writer = Writer::new(None);
        writer.packet(
            0,
            7,
            [10, 20],
            &Raw([0x1_0102, 0, 0, 0, 64, 0, 0, 128]),
            name,
        );
        format!("process\t5\nqueue\t0\t1\t64\n{}", writer.pending)
    }

    #[test]
    fn any_name_survives_the_log() {
        let name = "a\tb\nc\\n\r\"é\\";
        let process = parse(log_with(name).as_bytes()).unwrap().unwrap();
        let packet = &process.packets[0];
        assert_eq!(
            (packet.name.as_str(), packet.gpu, packet.index),
            (name, 1, 7)
        );
        assert_eq!(
            (packet.start_ns, packet.end_ns, packet.completion_signal),
            (10, 20, 128)
        );
    }

    #[test]
    fn a_log_cut_anywhere_gives_only_whole_packets() {
        let log = log_with("kernel");
        for len in 0..log.len() {
            let process = parse(&log.as_bytes()[..len]).unwrap();
            assert!(process.is_none_or(|p| p.packets.is_empty()));
        }
    }

    #[test]
    fn a_foreign_line_is_refused_by_its_number() {
        assert_eq!(parse(b"process\t1\ndestroyed\t0\n"), Err(2));
    }
}
