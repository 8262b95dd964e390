//! What tools and rules did, as a table of its own in every format. The formats' own columns are
//! those of other programs, and have no room for it.

use std::io::Write;

use anyhow::Result;

use super::OutputFiles;
use super::csv_line::CsvLine;
use super::records::{ExportTotals, ExportedDispatch, Exporter, ProcessAgent};
use crate::files::FileWriter;
use crate::gather::tools::Action;

/// The names of the table's columns: first those of [`ToolRow::texts`], then of [`ToolRow::numbers`].
pub const TEXTS: [&str; 3] = ["action", "name", "detail"];
pub const NUMBERS: [&str; 6] = [
    "value",
    "queue_id",
    "sequence",
    "dispatch_id",
    "start",
    "end",
];

/// One thing that was done to one packet.
#[derive(Clone, Copy)]
pub struct ToolRow<'a> {
    pub action: Action,
    /// The packet's kernel.
    pub name: &'a str,
    /// The kernel that it replaced, the label, or the annotation's key.
    pub detail: &'a str,
    /// The annotation's value, or 0.
    pub value: i64,
    pub device: &'a ProcessAgent,
    pub queue: u32,
    pub sequence: u64,
    /// 0 unless the packet is a dispatch.
    pub dispatch: u64,
    /// The packet's times, or for an annotation or a packet without times, when it was submitted.
    pub start_ns: u64,
    pub end_ns: u64,
}

impl ToolRow<'_> {
    pub fn texts(&self) -> [&str; TEXTS.len()] {
        [self.action.name(), self.name, self.detail]
    }

    pub fn numbers(&self) -> [i64; NUMBERS.len()] {
        let [sequence, dispatch, start, end] =
            [self.sequence, self.dispatch, self.start_ns, self.end_ns].map(u64::cast_signed);
        [
            self.value,
            self.queue.into(),
            sequence,
            dispatch,
            start,
            end,
        ]
    }
}

/// Writes the table beside the CSV files of either kind, if it has any row.
pub struct ToolCsv<'a> {
    out: OutputFiles<'a>,
    line: CsvLine,
    file: Option<FileWriter>,
}

const FILE: &str = "tool_actions.csv";

impl<'a> ToolCsv<'a> {
    pub fn new(out: OutputFiles<'a>) -> Self {
        out.pending.replaces(out.options.path(FILE));
        let (line, file) = Default::default();
        Self { out, line, file }
    }
}

impl Exporter for ToolCsv<'_> {
    fn kernel(&mut self, _: &ExportedDispatch<'_>) -> Result<()> {
        Ok(())
    }

    fn tool_action(&mut self, row: &ToolRow<'_>) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let file = none.insert(self.out.pending.create(&self.out.options.path(FILE))?);
                (self.line).header(&[TEXTS.join(","), NUMBERS.join(",")].join(","), file)?;
                file
            }
        };
        row.texts().iter().for_each(|text| _ = self.line.text(text));
        for number in row.numbers() {
            self.line.wide(number);
        }
        Ok(self.line.end(file)?)
    }

    fn finish(self: Box<Self>, _: &ExportTotals<'_>) -> Result<()> {
        Ok(self
            .file
            .into_iter()
            .try_for_each(|mut file| file.flush())?)
    }
}
