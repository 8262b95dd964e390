//! Encodes a column in which all the rows of one class have the same value, as a dictionary and a
//! page of codes. The library's writer would hash and compare the value of every row.

use std::ops::RangeInclusive;

use anyhow::Result;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use rustc_hash::FxHashMap;

use super::super::numbers::put_varint;

/// The most codes in one bit-packed run, as in the files of Parquet's own writers.
const RUN: usize = 504;

/// One column of a row group.
#[derive(Default)]
pub struct Dictionary {
    /// The distinct values in Parquet's plain encoding, in the order of their codes.
    plain: Vec<u8>,
    codes: FxHashMap<Box<[u8]>, u32>,
    /// The code of each class's value, or `None` for null.
    of_class: Vec<Option<u32>>,
    numbers: Option<RangeInclusive<i64>>,
}

impl Dictionary {
    /// Gives the next class its value.
    pub fn push_number(&mut self, number: Option<i64>) {
        let Some(number) = number else {
            return self.of_class.push(None);
        };
        let (low, high) = self.numbers.take().unwrap_or(number..=number).into_inner();
        self.numbers = Some(low.min(number)..=high.max(number));
        self.push(&number.to_le_bytes(), &[]);
    }

    /// Gives the next class its value.
    pub fn push_text(&mut self, text: &str) {
        self.push(&(text.len() as u32).to_le_bytes(), text.as_bytes());
    }

    fn push(&mut self, head: &[u8], rest: &[u8]) {
        let (start, next) = (self.plain.len(), self.codes.len() as u32);
        self.plain.extend_from_slice(head);
        self.plain.extend_from_slice(rest);
        let known = self.codes.get(&self.plain[start..]).copied();
        match known {
            Some(_) => self.plain.truncate(start),
            None => _ = self.codes.insert(self.plain[start..].into(), next),
        }
        self.of_class.push(known.or(Some(next)));
    }

    /// About how many bytes its values take.
    pub fn bytes(&self) -> usize {
        2 * self.plain.len()
    }

    /// The contents of the data page for rows of these classes, and how many of them are null.
    fn data_page(&self, classes: &[u32], is_optional: bool) -> (Vec<u8>, usize) {
        let values = (classes.iter()).map(|&class| self.of_class[class as usize]);
        let (mut page, mut nulls) = (Vec::new(), 0);
        if is_optional {
            let levels = Vec::from_iter(values.clone().map(|code| u32::from(code.is_some())));
            nulls = levels.iter().filter(|&&level| level == 0).count();
            put_runs(&mut page, &levels, 1);
            page.splice(..0, (page.len() as u32).to_le_bytes());
        }
        let width = (self.codes.len().saturating_sub(1) | 1).ilog2() + 1;
        page.push(width as u8);
        match self.codes.len() {
            1 => put_repeated(&mut page, 0, classes.len() - nulls, width),
            _ => put_runs(&mut page, &Vec::from_iter(values.flatten()), width),
        }
        (page, nulls)
    }

    /// Returns the column chunk for rows of these classes, and its description.
    pub fn encode(
        self,
        column: ColumnDescPtr,
        classes: &[u32],
    ) -> Result<(Bytes, ColumnCloseResult)> {
        let (data, nulls) = self.data_page(classes, column.max_def_level() > 0);
        let mut chunk = TrackedWrite::new(Vec::new());
        let mut writer = SerializedPageWriter::new(&mut chunk);
        let mut write = |bytes: &[u8], page: &dyn Fn(Bytes) -> Page| -> Result<PageWriteSpec> {
            let compressed = snap::raw::Encoder::new().compress_vec(bytes)?;
            Ok(writer.write_page(CompressedPage::new(page(compressed.into()), bytes.len()))?)
        };
        let first = write(&self.plain, &|buf| Page::DictionaryPage {
            buf,
            num_values: self.codes.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })?;
        let second = write(&data, &|buf| Page::DataPage {
            buf,
            num_values: classes.len() as u32,
            encoding: Encoding::RLE_DICTIONARY,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
        let chunk = Bytes::from(chunk.into_inner()?);

        let encodings = [Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY];
        let mut metadata = ColumnChunkMetaData::builder(column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(encodings.into())
            .set_num_values(classes.len() as i64)
            .set_total_compressed_size(chunk.len() as i64)
            .set_total_uncompressed_size(
                (first.uncompressed_size + second.uncompressed_size) as i64,
            )
            .set_dictionary_page_offset(Some(first.offset as i64))
            .set_data_page_offset(second.offset as i64);
        if let Some((low, high)) = self.numbers.map(RangeInclusive::into_inner) {
            let nulls = Some(nulls as u64);
            let statistics = Statistics::int64(Some(low), Some(high), None, nulls, false);
            metadata = metadata.set_statistics(statistics);
        }
        let about = ColumnCloseResult {
            bytes_written: chunk.len() as u64,
            rows_written: classes.len() as u64,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok((chunk, about))
    }
}

/// Appends a run of `count` equal values that take `width` bits.
fn put_repeated(page: &mut Vec<u8>, value: u32, count: usize, width: u32) {
    put_varint(page, (count as u64) << 1);
    page.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// Appends values of `width` bits in Parquet's hybrid of run lengths and bit-packing.
fn put_runs(page: &mut Vec<u8>, values: &[u32], width: u32) {
    for run in values.chunks(RUN) {
        if run.iter().all(|&value| value == run[0]) {
            put_repeated(page, run[0], run.len(), width);
            continue;
        }
        // Values are packed in groups of eight, and the last group is filled up with zeros.
        let groups = run.len().div_ceil(8);
        put_varint(page, (groups as u64) << 1 | 1);
        let end = page.len() + groups * width as usize;
        let (mut bits, mut used) = (0u64, 0);
        for &value in run {
            bits |= u64::from(value) << used;
            used += width;
            if used >= 32 {
                page.extend_from_slice(&(bits as u32).to_le_bytes());
                (bits, used) = (bits >> 32, used - 32);
            }
        }
        page.extend_from_slice(&bits.to_le_bytes());
        page.resize(end, 0);
    }
}
