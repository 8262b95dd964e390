//! Parquet: the `kernels` view, in a folder for each rank, as Hive lays partitions out.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rustc_hash::FxHashMap;

use super::Output;
use super::columns::{NUMBERS, TEXTS, texts};
use super::rows::{KernelRow, Sink, Source, Totals};
use crate::files::Writer;

/// The rows of a row group, which is all that is held in memory.
const GROUP: usize = 1 << 17;
const FILE: &str = "kernels.parquet";
/// Columns whose values hardly repeat, so that differences are smaller than a dictionary.
const RISING: [&str; 5] = ["start", "end", "submit", "dispatch_id", "stack_id"];

pub struct Parquet<'a> {
    out: Output<'a>,
    folder: PathBuf,
    open: Option<(u32, SerializedFileWriter<Writer>)>,
    texts: [Vec<ByteArray>; TEXTS.len()],
    numbers: Vec<Vec<i64>>,
    /// The current process's texts by name and range, so that rows share their bytes.
    known: FxHashMap<(usize, usize), [ByteArray; TEXTS.len()]>,
    known_bytes: usize,
}

impl<'a> Parquet<'a> {
    pub fn new(out: Output<'a>) -> Self {
        let folder = out.options.path("kernels");
        for old in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if old.file_name().as_encoded_bytes().starts_with(b"rank=") {
                out.staging.replaces(old.path().join(FILE));
            }
        }
        Self {
            out,
            folder,
            open: None,
            texts: Default::default(),
            numbers: vec![Vec::new(); NUMBERS.len()],
            known: FxHashMap::default(),
            known_bytes: 0,
        }
    }

    fn open(&mut self, rank: u32) -> Result<()> {
        let texts = TEXTS.map(|name| format!("required binary {name} (STRING);"));
        let numbers = NUMBERS
            .iter()
            .map(|(name, _)| format!("required int64 {name};"));
        let columns: String = texts.into_iter().chain(numbers).collect();
        let schema = parse_message_type(&format!("message kernels {{ {columns} }}"))?;
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        for name in RISING {
            properties = properties
                .set_column_dictionary_enabled(name.into(), false)
                .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
        }
        let path = self.folder.join(format!("rank={rank}")).join(FILE);
        let file = self.out.staging.create(&path)?;
        let writer =
            SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()));
        self.open = Some((rank, writer?));
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let Some((_, file)) = self.open.as_mut().filter(|_| !self.numbers[0].is_empty()) else {
            return Ok(());
        };
        let mut group = file.next_row_group()?;
        for values in &mut self.texts {
            let mut column = group.next_column()?.expect("the schema has each column");
            column
                .typed::<ByteArrayType>()
                .write_batch(values, None, None)?;
            column.close()?;
            values.clear();
        }
        for values in &mut self.numbers {
            let mut column = group.next_column()?.expect("the schema has each column");
            column
                .typed::<Int64Type>()
                .write_batch(values, None, None)?;
            column.close()?;
            values.clear();
        }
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

impl Sink for Parquet<'_> {
    fn begin(&mut self, source: &Source<'_>) -> Result<()> {
        self.known.clear();
        let rank = source.definitions.process.rank.unwrap_or(0);
        if self.open.as_ref().is_none_or(|(open, _)| *open != rank) {
            self.close()?;
            self.open(rank)?;
        }
        Ok(())
    }

    fn kernel(&mut self, row: &KernelRow<'_>) -> Result<()> {
        let key = (row.name.index, row.range.map_or(0, |(index, _)| index));
        let known = self.known.entry(key).or_insert_with(|| {
            self.known_bytes += texts(row).iter().map(|text| text.len() + 64).sum::<usize>();
            texts(row).map(ByteArray::from)
        });
        for (column, text) in self.texts.iter_mut().zip(known) {
            column.push(text.clone());
        }
        for (column, (_, value)) in self.numbers.iter_mut().zip(NUMBERS) {
            column.push(value(row));
        }
        if self.numbers[0].len() == GROUP || self.known_bytes > GROUP * 256 {
            self.write_group()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Totals<'_>) -> Result<()> {
        self.close()
    }
}
