//! Writes the `kernels` view as Parquet, with a folder named `rank=N` for each rank, which is how
//! Hive lays out partitions.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use rustc_hash::FxHashMap;

use super::OutputFiles;
use super::columns::{NUMBERS, TEXTS, TIMES, numbers, texts};
use super::records::{ExportTotals, ExportedDispatch, Exporter, ProcessStart};
use crate::files::FileWriter;

/// How many dispatches go into one row group of a Parquet file. Only one group is held in memory at
/// a time.
const GROUP: usize = 1 << 17;
/// A row group ends early once its distinct texts take this many bytes.
const MAX_TEXT_BYTES: usize = 32 << 20;
/// An estimate of the bytes that remembering a text takes, beyond the text itself.
const TEXT_OVERHEAD: usize = 64;
const FILE: &str = "kernels.parquet";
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
    /// For each row, 1 if it has times and 0 if they are null. Parquet calls these definition levels.
    timed: Vec<i16>,
    /// The values of the text columns for each pair of kernel name and range name in the current
    /// process. Rows clone these, and so share the bytes instead of copying them.
    known: FxHashMap<(usize, usize), [ByteArray; TEXTS.len()]>,
    known_bytes: usize,
}

impl<'a> Parquet<'a> {
    pub fn new(out: OutputFiles<'a>) -> Self {
        let folder = out.options.path("kernels");
        for old in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if old.file_name().as_encoded_bytes().starts_with(b"rank=") {
                out.pending.replaces(old.path().join(FILE));
            }
        }
        Self {
            out,
            folder,
            open: None,
            texts: Default::default(),
            numbers: vec![Vec::new(); NUMBERS.len()],
            timed: Vec::new(),
            known: FxHashMap::default(),
            known_bytes: 0,
        }
    }

    fn open(&mut self, rank: u32) -> Result<()> {
        let texts = TEXTS.map(|name| format!("required binary {name} (STRING);"));
        let numbers = NUMBERS.iter().enumerate().map(|(place, (name, _))| {
            let presence = if place < TIMES {
                "optional"
            } else {
                "required"
            };
            format!("{presence} int64 {name};")
        });
        let columns: String = texts.into_iter().chain(numbers).collect();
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
        let Some((_, file)) = self.open.as_mut().filter(|_| !self.timed.is_empty()) else {
            return Ok(());
        };
        let mut group = file.next_row_group()?;
        write_columns::<ByteArrayType>(&mut group, &mut self.texts, None)?;
        let (times, others) = self.numbers.split_at_mut(TIMES);
        write_columns::<Int64Type>(&mut group, times, Some(&self.timed))?;
        write_columns::<Int64Type>(&mut group, others, None)?;
        self.timed.clear();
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
        let key = (row.name.index, row.range.map_or(0, |(index, _)| index));
        let known = self.known.entry(key).or_insert_with(|| {
            self.known_bytes += texts(row)
                .iter()
                .map(|text| text.len() + TEXT_OVERHEAD)
                .sum::<usize>();
            texts(row).map(ByteArray::from)
        });
        for (column, text) in self.texts.iter_mut().zip(known) {
            column.push(text.clone());
        }
        for (column, value) in self.numbers.iter_mut().zip(numbers(row)) {
            column.extend(value);
        }
        self.timed.push((!row.dispatch.untimed()).into());
        if self.timed.len() == GROUP || self.known_bytes > MAX_TEXT_BYTES {
            self.write_group()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &ExportTotals<'_>) -> Result<()> {
        self.close()
    }
}
