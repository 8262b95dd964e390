//! Writes the kernels as Parquet, with a folder named `rank=N` for each rank, which is how
//! Hive lays out partitions. The stacks that it names, and what tools did, go into files beside those folders.

mod columns;
mod dictionary;
mod group;
mod kernel_file;
mod side_file;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use parquet::data_type::DataType;
use parquet::file::writer::SerializedRowGroupWriter;
use rustc_hash::FxHashSet;

use super::OutputFiles;
use super::records::{ExportTotals, ExportedDispatch, Exporter, ProcessStart};
use super::tools::{self, ToolRow};
use crate::files::FileWriter;
use kernel_file::KernelFile;
use side_file::SideFile;

/// A row group ends early once its texts take this many bytes.
const MAX_TEXT_BYTES: usize = 32 << 20;
const FILE: &str = "kernels.parquet";
/// The name, the integer columns and the text columns of each file beside the kernels' folders.
const STACKS: (&str, &[&str], &[&str]) = (
    "call_stacks",
    &["id"],
    &["caller", "call_stack", "replay_stack"],
);
const TOOL_ACTIONS: (&str, &[&str], &[&str]) = ("tool_actions", &tools::NUMBERS, &tools::TEXTS);

pub struct Parquet<'a> {
    out: OutputFiles<'a>,
    folder: PathBuf,
    open: Option<(u32, KernelFile)>,
    stacks: Option<SideFile>,
    /// The ids of the stacks that are in that file.
    written_stacks: FxHashSet<u64>,
    tool_actions: Option<SideFile>,
}

impl<'a> Parquet<'a> {
    pub fn new(out: OutputFiles<'a>) -> Self {
        let folder = out.options.path("kernels");
        for old in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if old.file_name().as_encoded_bytes().starts_with(b"rank=") {
                out.pending.replaces(old.path().join(FILE));
            }
        }
        for (name, ..) in [STACKS, TOOL_ACTIONS] {
            (out.pending).replaces(out.options.path(&format!("{name}.parquet")));
        }
        Self {
            out,
            folder,
            open: None,
            stacks: None,
            written_stacks: FxHashSet::default(),
            tool_actions: None,
        }
    }

    fn close(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |(_, file)| file.finish())
    }
}

/// Writes `values` as the next column of a row group, and empties it. If the column can hold
/// nulls, `present` says which rows have a value.
fn write_column<T: DataType>(
    group: &mut SerializedRowGroupWriter<'_, FileWriter>,
    values: &mut Vec<T::T>,
    present: Option<&[i16]>,
) -> Result<()> {
    let mut column = group.next_column()?.expect("the schema has each column");
    column.typed::<T>().write_batch(values, present, None)?;
    values.clear();
    Ok(column.close()?)
}

impl Exporter for Parquet<'_> {
    fn begin(&mut self, source: &ProcessStart<'_>) -> Result<()> {
        let rank = source.definitions.process.rank.unwrap_or(0);
        if self.open.as_ref().is_none_or(|(open, _)| *open != rank) {
            self.close()?;
            let path = self.folder.join(format!("rank={rank}")).join(FILE);
            self.open = Some((rank, KernelFile::new(self.out.pending.create(&path)?)?));
        }
        if let Some((_, file)) = &mut self.open {
            file.next_process();
        }
        Ok(())
    }

    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        if let Some(site) = row.site.filter(|site| self.written_stacks.insert(site.id)) {
            let stacks = SideFile::in_place(&mut self.stacks, self.out, STACKS)?;
            stacks.add(&[site.id as i64], &site.texts())?;
        }
        let (_, file) = self.open.as_mut().expect("`begin` has opened a file");
        file.add(row)
    }

    fn tool_action(&mut self, row: &ToolRow<'_>) -> Result<()> {
        let file = SideFile::in_place(&mut self.tool_actions, self.out, TOOL_ACTIONS)?;
        file.add(&row.numbers(), &row.texts())
    }

    fn finish(mut self: Box<Self>, _: &ExportTotals<'_>) -> Result<()> {
        let sides = [self.stacks.take(), self.tool_actions.take()];
        sides.into_iter().flatten().try_for_each(SideFile::finish)?;
        self.close()
    }
}
