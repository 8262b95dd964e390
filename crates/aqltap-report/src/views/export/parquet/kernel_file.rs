//! One rank's file of kernels. A second thread writes each row group while the next is collected.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::super::records::ExportedDispatch;
use super::super::worker::Worker;
use super::columns::{COLUMNS, RISING};
use super::group::Group;
use crate::files::FileWriter;

/// A column of a dispatch's own numbers is stored as differences once its dictionary has this many
/// bytes. A larger dictionary is slow to build and saves little.
const MAX_DICTIONARY_BYTES: usize = 32 << 10;

pub struct KernelFile {
    group: Group,
    worker: Worker<SerializedFileWriter<FileWriter>, Group>,
}

impl KernelFile {
    pub fn new(file: FileWriter) -> Result<Self> {
        let columns = String::from_iter(COLUMNS.iter().map(|(name, source)| source.declare(name)));
        let schema = parse_message_type(&format!("message kernels {{ {columns} }}"))?;
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_encoding(Encoding::DELTA_BINARY_PACKED)
            .set_dictionary_page_size_limit(MAX_DICTIONARY_BYTES)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        for name in RISING {
            properties = properties.set_column_dictionary_enabled(name.into(), false);
        }
        let file = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()))?;
        Ok(Self {
            group: Group::new(),
            worker: Worker::start(file, [Group::new()], |file, group| {
                group.write(file).map_err(io::Error::other)
            })?,
        })
    }

    pub fn next_process(&mut self) {
        self.group.next_process();
    }

    pub fn add(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        self.group.add(row);
        if self.group.is_full() {
            self.worker.swap(&mut self.group)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.worker.swap(&mut self.group)?;
        Ok(self.worker.finish()?.into_inner()?.flush()?)
    }
}
