//! The small tables that lie beside the kernels' folders.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::super::OutputFiles;
use super::{MAX_TEXT_BYTES, write_column};
use crate::files::FileWriter;

/// An estimate of the bytes that remembering a text takes, beyond the text itself.
const TEXT_OVERHEAD: usize = 64;

/// One such file. Its integer columns come first, and then its texts.
pub struct SideFile {
    file: SerializedFileWriter<FileWriter>,
    numbers: Vec<Vec<i64>>,
    texts: Vec<Vec<ByteArray>>,
    bytes: usize,
}

impl SideFile {
    /// The file in `place`, which is first created if that is empty.
    pub fn in_place<'a>(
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

    pub fn add(&mut self, numbers: &[i64], texts: &[impl AsRef<str>]) -> Result<()> {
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

    pub fn finish(mut self) -> Result<()> {
        self.write_group()?;
        Ok(self.file.into_inner()?.flush()?)
    }

    fn write_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.bytes) > 0 {
            let mut group = self.file.next_row_group()?;
            for values in &mut self.numbers {
                write_column::<Int64Type>(&mut group, values, None)?;
            }
            for values in &mut self.texts {
                write_column::<ByteArrayType>(&mut group, values, None)?;
            }
            group.close()?;
        }
        Ok(())
    }
}
