//! Collects the dispatches of one row group, and writes them as columns.

use anyhow::Result;
use parquet::data_type::Int64Type;
use parquet::file::writer::SerializedFileWriter;
use rustc_hash::FxHashMap;

use super::super::records::ExportedDispatch;
use super::super::shapes::Shape;
use super::columns::{COLUMNS, Get, Source};
use super::dictionary::Dictionary;
use super::{MAX_TEXT_BYTES, write_column};
use crate::files::FileWriter;

/// How many dispatches go into one row group.
const ROWS: usize = 1 << 17;

/// A class's shape, the index of its range's name, and whether it is suspect.
type Key = (Shape, usize, bool);

/// Rows that agree in all shared columns form a *class*, and those columns are kept for each class.
pub struct Group {
    /// The numbers of the current process's classes.
    numbers: FxHashMap<Key, u32>,
    class_count: u32,
    /// The class of each row.
    classes: Vec<u32>,
    /// The shared columns, and about how many bytes their values take.
    shared: Vec<(Source, Dictionary)>,
    shared_bytes: usize,
    own: Vec<(Get<i64>, Vec<i64>)>,
    /// The columns of times, without their nulls.
    times: Vec<(Get<i64>, Vec<i64>)>,
    /// 1 for each row that has times, and 0 for each other. Parquet calls these definition levels.
    timed: Vec<i16>,
}

impl Group {
    pub fn new() -> Self {
        let (mut shared, mut own, mut times) = (Vec::new(), Vec::new(), Vec::new());
        for &(_, source) in COLUMNS {
            match source {
                Source::Own(get) => own.push((get, Vec::new())),
                Source::Time(get) => times.push((get, Vec::new())),
                _ => shared.push((source, Dictionary::default())),
            }
        }
        let (numbers, class_count, classes, shared_bytes, timed) = Default::default();
        Self {
            numbers,
            class_count,
            classes,
            shared,
            shared_bytes,
            own,
            times,
            timed,
        }
    }

    pub fn next_process(&mut self) {
        self.numbers.clear();
    }

    pub fn add(&mut self, row: &ExportedDispatch<'_>) {
        let range = row.range.map_or(usize::MAX, |(index, _)| index);
        let key = (Shape::of(row), range, row.dispatch.suspect());
        let class = match self.numbers.get(&key) {
            Some(&class) => class,
            None => self.add_class(key, row),
        };
        self.classes.push(class);
        let is_timed = !row.dispatch.untimed();
        self.timed.push(is_timed.into());
        let times = if is_timed {
            &mut self.times[..]
        } else {
            &mut []
        };
        for columns in [&mut self.own[..], times] {
            (columns.iter_mut()).for_each(|(get, values)| values.push(get(row)));
        }
    }

    #[cold]
    fn add_class(&mut self, key: Key, row: &ExportedDispatch<'_>) -> u32 {
        let class = self.class_count;
        self.class_count += 1;
        self.numbers.insert(key, class);
        for (source, dictionary) in &mut self.shared {
            match *source {
                Source::SharedText(get) => dictionary.push_text(get(row)),
                Source::SharedOrNull(get) => dictionary.push_number(get(row)),
                Source::Shared(get) | Source::Own(get) | Source::Time(get) => {
                    dictionary.push_number(Some(get(row)));
                }
            }
        }
        self.shared_bytes = self.shared.iter().map(|(_, it)| it.bytes()).sum();
        class
    }

    pub fn is_full(&self) -> bool {
        self.classes.len() == ROWS || self.shared_bytes > MAX_TEXT_BYTES
    }

    /// Writes its rows as the file's next row group, if it has any, and starts again with none.
    pub fn write(&mut self, file: &mut SerializedFileWriter<FileWriter>) -> Result<()> {
        if self.classes.is_empty() {
            return Ok(());
        }
        let descriptors = file.schema_descr().columns().to_vec();
        let mut group = file.next_row_group()?;
        let mut shared = self.shared.iter_mut().map(|(_, dictionary)| dictionary);
        let [mut own, mut times] =
            [&mut self.own, &mut self.times].map(|all| all.iter_mut().map(|(_, values)| values));
        for ((_, source), descriptor) in COLUMNS.iter().zip(descriptors) {
            const LISTED: &str = "each column is in the list for its source";
            match source {
                Source::Own(_) => {
                    write_column::<Int64Type>(&mut group, own.next().expect(LISTED), None)?;
                }
                Source::Time(_) => {
                    let values = times.next().expect(LISTED);
                    write_column::<Int64Type>(&mut group, values, Some(&self.timed))?;
                }
                _ => {
                    let dictionary = std::mem::take(shared.next().expect(LISTED));
                    let (chunk, about) = dictionary.encode(descriptor, &self.classes)?;
                    group.append_column(&chunk, about)?;
                }
            }
        }
        group.close()?;
        self.numbers.clear();
        self.classes.clear();
        self.timed.clear();
        (self.class_count, self.shared_bytes) = (0, 0);
        Ok(())
    }
}
