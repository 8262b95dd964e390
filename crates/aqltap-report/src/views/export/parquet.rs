//! Writes the kernels as Parquet, with a folder named `rank=N` for each rank, which is how
//! Hive lays out partitions. The stacks that it names, and what tools did, go into files beside those folders.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::slice;
use std::sync::Arc;

use anyhow::Result;
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use rustc_hash::{FxHashMap, FxHashSet};

use super::OutputFiles;
use super::columns::{NUMBERS, Presence, TEXTS, presence, texts};
use super::records::{ExportTotals, ExportedDispatch, Exporter, ProcessStart};
use super::tools::{self, ToolRow};
use crate::files::FileWriter;

/// How many dispatches go into one row group of a Parquet file. Only one group is held in memory at
/// a time.
const GROUP: usize = 1 << 17;
/// A row group ends early once its distinct texts take this many bytes.
const MAX_TEXT_BYTES: usize = 32 << 20;
/// An estimate of the bytes that remembering a text takes, beyond the text itself.
const TEXT_OVERHEAD: usize = 64;
const FILE: &str = "kernels.parquet";
/// The name, the integer columns and the text columns of each file beside the kernels' folders.
const STACKS: (&str, &[&str], &[&str]) = (
    "call_stacks",
    &["id"],
    &["caller", "call_stack", "replay_stack"],
);
const TOOL_ACTIONS: (&str, &[&str], &[&str]) = ("tool_actions", &tools::NUMBERS, &tools::TEXTS);
/// The columns whose values rise steadily and hardly repeat. They are stored as differences, which
/// is smaller than Parquet's default of a dictionary.
const RISING: [&str; 5] = ["start", "end", "submit", "dispatch_id", "stack_id"];

pub struct Parquet<'a> {
    out: OutputFiles<'a>,
    folder: PathBuf,
    open: Option<(u32, SerializedFileWriter<FileWriter>)>,
    texts: [Vec<ByteArray>; TEXTS.len()],
    /// The values of each integer column, without the nulls.
    numbers: Vec<Vec<i64>>,
    /// For each integer column that can be null, 1 for each row that has a value and 0 for each
    /// that has none. Parquet calls these definition levels.
    levels: Vec<Option<(Presence, Vec<i16>)>>,
    /// The columns `caller` and `call_stack_id`, which come last.
    callers: Vec<ByteArray>,
    stack_ids: Vec<i64>,
    /// The values of the text columns and of `caller`, for each kernel name, range name and stack in the
    /// current process. Rows clone these, and so share the bytes instead of copying them.
    known: FxHashMap<(usize, usize, u64), ([ByteArray; TEXTS.len()], ByteArray)>,
    known_bytes: usize,
    stacks: Option<SideFile>,
    /// The ids of the stacks that are in that file.
    written_stacks: FxHashSet<u64>,
    tool_actions: Option<SideFile>,
}

/// A file beside the kernels' folders. Its integer columns come first, and then its texts.
struct SideFile {
    file: SerializedFileWriter<FileWriter>,
    numbers: Vec<Vec<i64>>,
    texts: Vec<Vec<ByteArray>>,
    bytes: usize,
}

impl SideFile {
    /// The file in `place`, which is first created if that is empty.
    fn in_place<'a>(
        place: &'a mut Option<Self>,
        out: OutputFiles<'_>,
        (name, numbers, texts): (&str, &[&str], &[&str]),
    ) -> Result<&'a mut Self> {
        if let Some(file) = place {
            return Ok(file);
        }
        let integers = numbers.iter().map(|name| format!("required int64 {name};"));
        let strings = texts
            .iter()
            .map(|name| format!("required binary {name} (STRING);"));
        let columns = String::from_iter(integers.chain(strings));
        let schema = parse_message_type(&format!("message {name} {{ {columns} }}"))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        let file = (out.pending).create(&out.options.path(&format!("{name}.parquet")))?;
        Ok(place.insert(Self {
            file: SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()))?,
            numbers: vec![Vec::new(); numbers.len()],
            texts: vec![Vec::new(); texts.len()],
            bytes: 0,
        }))
    }

    fn add(&mut self, numbers: &[i64], texts: &[impl AsRef<str>]) -> Result<()> {
        (self.numbers.iter_mut().zip(numbers)).for_each(|(column, &number)| column.push(number));
        for (column, text) in self.texts.iter_mut().zip(texts) {
            self.bytes += text.as_ref().len() + TEXT_OVERHEAD;
            column.push(text.as_ref().into());
        }
        if self.bytes > MAX_TEXT_BYTES {
            self.write_group()?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.bytes) > 0 {
            let mut group = self.file.next_row_group()?;
            write_columns::<Int64Type>(&mut group, &mut self.numbers, None)?;
            write_columns::<ByteArrayType>(&mut group, &mut self.texts, None)?;
            group.close()?;
        }
        Ok(())
    }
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
            texts: Default::default(),
            numbers: vec![Vec::new(); NUMBERS.len()],
            levels: Vec::from_iter(
                NUMBERS
                    .iter()
                    .map(|(name, _)| Some((presence(name)?, Vec::new()))),
            ),
            known: FxHashMap::default(),
            known_bytes: 0,
            callers: Vec::new(),
            stack_ids: Vec::new(),
            stacks: None,
            written_stacks: FxHashSet::default(),
            tool_actions: None,
        }
    }

    fn open(&mut self, rank: u32) -> Result<()> {
        let texts = TEXTS.map(|name| format!("required binary {name} (STRING);"));
        let numbers = NUMBERS.iter().map(|(name, _)| match presence(name) {
            Some(_) => format!("optional int64 {name};"),
            None => format!("required int64 {name};"),
        });
        let last = "required binary caller (STRING); required int64 call_stack_id;".to_owned();
        let columns: String = texts.into_iter().chain(numbers).chain([last]).collect();
        let schema = parse_message_type(&format!("message kernels {{ {columns} }}"))?;
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        for name in RISING {
            properties = properties
                .set_column_dictionary_enabled(name.into(), false)
                .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
        }
        let path = self.folder.join(format!("rank={rank}")).join(FILE);
        let file = self.out.pending.create(&path)?;
        let writer =
            SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()));
        self.open = Some((rank, writer?));
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let Some((_, file)) = self.open.as_mut().filter(|_| !self.stack_ids.is_empty()) else {
            return Ok(());
        };
        let mut group = file.next_row_group()?;
        write_columns::<ByteArrayType>(&mut group, &mut self.texts, None)?;
        for (column, levels) in self.numbers.iter_mut().zip(&mut self.levels) {
            let levels = levels.as_mut().map(|(_, levels)| std::mem::take(levels));
            write_columns::<Int64Type>(&mut group, slice::from_mut(column), levels.as_deref())?;
        }
        write_columns::<ByteArrayType>(&mut group, slice::from_mut(&mut self.callers), None)?;
        write_columns::<Int64Type>(&mut group, slice::from_mut(&mut self.stack_ids), None)?;
        group.close()?;
        self.known.clear();
        self.known_bytes = 0;
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.write_group()?;
        if let Some((_, file)) = self.open.take() {
            file.into_inner()?.flush()?;
        }
        Ok(())
    }
}

/// Writes each of `columns` as the next column of a row group, and empties it. If they can
/// hold nulls, `present` says which rows have a value.
fn write_columns<T: DataType>(
    group: &mut SerializedRowGroupWriter<'_, FileWriter>,
    columns: &mut [Vec<T::T>],
    present: Option<&[i16]>,
) -> Result<()> {
    for values in columns {
        let mut column = group.next_column()?.expect("the schema has each column");
        column.typed::<T>().write_batch(values, present, None)?;
        column.close()?;
        values.clear();
    }
    Ok(())
}

impl Exporter for Parquet<'_> {
    fn begin(&mut self, source: &ProcessStart<'_>) -> Result<()> {
        self.known.clear();
        let rank = source.definitions.process.rank.unwrap_or(0);
        if self.open.as_ref().is_none_or(|(open, _)| *open != rank) {
            self.close()?;
            self.open(rank)?;
        }
        Ok(())
    }

    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        if let Some(site) = row.site.filter(|site| self.written_stacks.insert(site.id)) {
            let stacks = SideFile::in_place(&mut self.stacks, self.out, STACKS)?;
            stacks.add(&[site.id as i64], &site.texts())?;
        }
        let (stack, caller) = row.site.map_or((0, ""), |site| (site.id, &site.caller));
        let key = (
            row.name.index,
            row.range.map_or(0, |(index, _)| index),
            stack,
        );
        let (known, caller) = self.known.entry(key).or_insert_with(|| {
            self.known_bytes += (texts(row).iter().chain([&caller]))
                .map(|text| text.len() + TEXT_OVERHEAD)
                .sum::<usize>();
            (texts(row).map(ByteArray::from), caller.into())
        });
        self.callers.push(caller.clone());
        self.stack_ids.push(stack as i64);
        for (column, text) in self.texts.iter_mut().zip(known) {
            column.push(text.clone());
        }
        let columns = self.numbers.iter_mut().zip(&mut self.levels);
        for ((column, levels), (_, value)) in columns.zip(NUMBERS) {
            if let Some((has_value, levels)) = levels {
                let is_present = has_value(row);
                levels.push(is_present.into());
                if !is_present {
                    continue;
                }
            }
            column.push(value(row));
        }
        if self.stack_ids.len() == GROUP || self.known_bytes > MAX_TEXT_BYTES {
            self.write_group()?;
        }
        Ok(())
    }

    fn tool_action(&mut self, row: &ToolRow<'_>) -> Result<()> {
        let file = SideFile::in_place(&mut self.tool_actions, self.out, TOOL_ACTIONS)?;
        file.add(&row.numbers(), &row.texts())
    }

    fn finish(mut self: Box<Self>, _: &ExportTotals<'_>) -> Result<()> {
        for mut side in [self.stacks.take(), self.tool_actions.take()]
            .into_iter()
            .flatten()
        {
            side.write_group()?;
            side.file.into_inner()?.flush()?;
        }
        self.close()
    }
}
