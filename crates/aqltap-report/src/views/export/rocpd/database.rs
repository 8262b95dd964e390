//! The SQLite file, and the ways to add rows to it.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags, Params, ToSql};
use rustc_hash::FxHashMap;

use super::super::OutputFiles;
use super::schema;

/// How many rows of a [`Batch`] one statement adds. Running a statement has a fixed cost, which
/// batching spreads.
const BATCH_ROWS: usize = 64;
/// Once the strings whose ids we remember take this many bytes, we forget them, and ask the
/// database again as needed.
const MAX_STRING_BYTES: usize = 16 << 20;
/// An estimate of the bytes that remembering a string takes, beyond the string itself.
const STRING_OVERHEAD: usize = 64;

pub struct Database {
    connection: Connection,
    path: PathBuf,
    /// The suffix of rocpd's tables.
    run: String,
    /// The statement that adds one row, by table and columns.
    inserts: FxHashMap<(&'static str, &'static str), String>,
    strings: FxHashMap<Box<str>, i64>,
    string_bytes: usize,
}

/// Rows of integers that wait to be added to one table.
pub struct Batch<const WIDTH: usize> {
    table: &'static str,
    columns: &'static str,
    waiting: Vec<[Option<i64>; WIDTH]>,
    /// The statement that adds a full batch.
    insert: String,
}

/// A random UUID. AMD's importer tells the rows of several files apart by it.
fn new_guid() -> String {
    let [high, low] = [0, 1].map(|half| RandomState::new().hash_one(half));
    let (a, b, c) = (high >> 32, high >> 16 & 0xffff, high & 0xfff);
    let (d, e) = (0x8000 | low >> 50, low & 0xffff_ffff_ffff);
    format!("{a:08x}-{b:04x}-4{c:03x}-{d:04x}-{e:012x}")
}

/// The statement that adds `rows` rows to a table. `columns` has commas between the names.
fn insert_statement(run: &str, table: &str, columns: &str, rows: usize) -> String {
    let suffix = if table.starts_with("rocpd_") { run } else { "" };
    let row = format!("({})", vec!["?"; columns.split(',').count()].join(","));
    let rows = vec![row; rows].join(",");
    // With `OR FAIL`, SQLite keeps no copy of pages to undo half a statement with.
    format!("INSERT OR FAIL INTO {table}{suffix} ({columns}) VALUES {rows}")
}

impl Database {
    pub fn create(out: OutputFiles<'_>) -> Result<Self> {
        let path = out.options.path("results.db");
        let (_, hidden) = out.pending.reserve(&path)?;
        let open = || -> rusqlite::Result<_> {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            // The `unix-none` VFS takes no file locks. No other process knows of the hidden file,
            // and some cluster file systems do not support locks.
            let connection = Connection::open_with_flags_and_vfs(hidden, flags, "unix-none")?;
            connection.set_prepared_statement_cache_capacity(64);
            connection.execute_batch(
                "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN",
            )?;
            let run = schema::create(&connection, &new_guid())?;
            Ok((connection, run))
        };
        let (connection, run) =
            open().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            connection,
            path,
            run,
            inserts: FxHashMap::default(),
            strings: FxHashMap::default(),
            string_bytes: 0,
        })
    }

    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Adds one row to a table, which is named without its suffix. Returns the row's id.
    pub fn insert(
        &mut self,
        table: &'static str,
        columns: &'static str,
        values: &[&dyn ToSql],
    ) -> Result<i64> {
        let sql = (self.inserts.entry((table, columns)))
            .or_insert_with(|| insert_statement(&self.run, table, columns, 1));
        let statement = self.connection.prepare_cached(sql);
        let done = statement.and_then(|mut statement| statement.execute(values));
        self.checked(done)?;
        Ok(self.connection.last_insert_rowid())
    }

    /// Runs a statement in which `{run}` stands for the suffix of rocpd's tables.
    pub fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        let done = (self.connection).execute(&sql.replace("{run}", &self.run), values);
        self.checked(done).map(drop)
    }

    /// The id of a text in the table of strings, to which it is added if it is new.
    pub fn string(&mut self, text: &str) -> Result<i64> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        if self.string_bytes > MAX_STRING_BYTES {
            (self.strings, self.string_bytes) = Default::default();
        }
        let sql = format!(
            "INSERT INTO rocpd_string{} (string) VALUES (?) \
             ON CONFLICT (string) DO UPDATE SET guid = guid RETURNING id",
            self.run
        );
        let statement = self.connection.prepare_cached(&sql);
        let id = statement.and_then(|mut statement| statement.query_row([text], |row| row.get(0)));
        let id = self.checked(id)?;
        self.strings.insert(text.into(), id);
        self.string_bytes += text.len() + STRING_OVERHEAD;
        Ok(id)
    }

    pub fn batch<const WIDTH: usize>(
        &self,
        table: &'static str,
        columns: &'static str,
    ) -> Batch<WIDTH> {
        Batch {
            table,
            columns,
            waiting: Vec::new(),
            insert: insert_statement(&self.run, table, columns, BATCH_ROWS),
        }
    }
}

impl<const WIDTH: usize> Batch<WIDTH> {
    pub fn add(&mut self, database: &Database, row: [i64; WIDTH]) -> Result<()> {
        self.add_with_nulls(database, row.map(Some))
    }

    pub fn add_with_nulls(&mut self, database: &Database, row: [Option<i64>; WIDTH]) -> Result<()> {
        self.waiting.push(row);
        if self.waiting.len() == BATCH_ROWS {
            self.write(database, &self.insert)?;
            self.waiting.clear();
        }
        Ok(())
    }

    /// Adds the rows that still wait.
    pub fn finish(self, database: &Database) -> Result<()> {
        match self.waiting.len() {
            0 => Ok(()),
            rows => {
                let sql = insert_statement(&database.run, self.table, self.columns, rows);
                self.write(database, &sql)
            }
        }
    }

    fn write(&self, database: &Database, sql: &str) -> Result<()> {
        let statement = database.connection.prepare_cached(sql);
        let done = statement.and_then(|mut statement| {
            for (place, value) in (1usize..).zip(self.waiting.as_flattened()) {
                statement.raw_bind_parameter(place, value)?;
            }
            statement.raw_execute()
        });
        database.checked(done).map(drop)
    }
}
