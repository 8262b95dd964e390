//! Writes an SQLite database, with the views that rocpd's documented queries use.

use std::path::PathBuf;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags, Params, params, params_from_iter};
use rustc_hash::FxHashSet;

use super::OutputFiles;
use super::allocations::ExportedAllocation;
use super::columns::{NUMBERS, numbers};
use super::records::{
    ExportTotals, ExportedCopy, ExportedDispatch, Exporter, ProcessStart, Region,
};
use super::sites::Site;
use super::tools::ToolRow;
use crate::gather::names::{direction_name, entry};

/// How many dispatches one `INSERT` statement adds. Running a statement has a fixed cost, which
/// batching spreads.
const BATCH: usize = 64;
const WIDTH: usize = 4 + NUMBERS.len();

pub struct Rocpd {
    database: Connection,
    path: PathBuf,
    process: i64,
    /// For each kernel name and each range name, by index, whether it has been inserted into its
    /// table yet.
    names: Vec<bool>,
    ranges: Vec<bool>,
    /// The ids of the stacks that have been inserted.
    sites: FxHashSet<u64>,
    /// The column values of the dispatches that have not been inserted yet, one dispatch after
    /// another.
    waiting: Vec<Option<i64>>,
    insert_batch: String,
}

/// Returns the SQL statement that inserts `rows` dispatches at once.
fn insert_dispatches(rows: usize) -> String {
    let row = format!("(NULL{})", ",?".repeat(WIDTH));
    format!("INSERT INTO dispatch VALUES {}", vec![row; rows].join(","))
}

impl Rocpd {
    pub fn new(out: OutputFiles<'_>) -> Result<Self> {
        let path = out.options.path("results.db");
        let list = |each: fn(&str) -> String| {
            let columns = NUMBERS.iter().map(|(name, _)| each(name));
            columns.collect::<Vec<_>>().join(", ")
        };
        let schema = include_str!("rocpd.sql")
            .replace(
                "{typed numbers}",
                &list(|name| format!("\"{name}\" INTEGER")),
            )
            .replace("{numbers}", &list(|name| format!("d.\"{name}\"")));
        let (_, hidden) = out.pending.reserve(&path)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // The `unix-none` VFS takes no file locks. No other process knows of the hidden file, and
        // some cluster file systems do not support locks.
        let database = Connection::open_with_flags_and_vfs(hidden, flags, "unix-none")
            .and_then(|database| database.execute_batch(&schema).map(|()| database))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            database,
            path,
            process: 0,
            names: Vec::new(),
            ranges: Vec::new(),
            sites: FxHashSet::default(),
            waiting: Vec::new(),
            insert_batch: insert_dispatches(BATCH),
        })
    }

    /// Inserts a stack if it is new. Returns its id, or 0 for none.
    fn stack_id(&mut self, site: Option<&Site>) -> Result<i64> {
        let Some(site) = site else { return Ok(0) };
        if self.sites.insert(site.id) {
            let [caller, stack, replay] = site.texts();
            let values = (site.id as i64, caller, stack, replay);
            self.execute("INSERT INTO call_stacks VALUES (?,?,?,?)", values)?;
        }
        Ok(site.id as i64)
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        let statement = self.database.prepare_cached(sql);
        let done = statement.and_then(|mut statement| statement.execute(values));
        done.map(drop)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Exporter for Rocpd {
    fn begin(&mut self, source: &ProcessStart<'_>) -> Result<()> {
        let p = &source.definitions.process;
        self.process += 1;
        self.execute(
            "INSERT INTO process VALUES (?,?,?,?,?,?,?,?)",
            params![
                self.process,
                p.pid,
                p.ppid,
                p.rank.unwrap_or(0),
                p.host,
                p.command.join(" "),
                source.start_ns as i64,
                p.start_unix_ns as i64,
            ],
        )
    }

    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        let name = row.name;
        if !std::mem::replace(entry(&mut self.names, name.index), true) {
            let values = (
                name.index as i64,
                &name.shown,
                name.symbol.as_deref().unwrap_or(""),
            );
            self.execute("INSERT INTO kernel_name VALUES (?,?,?)", values)?;
        }
        if let Some((index, text)) = row.range
            && !std::mem::replace(entry(&mut self.ranges, index), true)
        {
            self.execute("INSERT INTO range_name VALUES (?,?)", (index as i64, text))?;
        }
        let range = row.range.map_or(0, |(index, _)| index as i64);
        self.waiting
            .extend([self.process, name.index as i64, range].map(Some));
        self.waiting.extend(numbers(row));
        let stack = self.stack_id(row.site)?;
        self.waiting.push(Some(stack));
        if self.waiting.len() == BATCH * WIDTH {
            self.execute(&self.insert_batch, params_from_iter(&self.waiting))?;
            self.waiting.clear();
        }
        Ok(())
    }

    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        self.execute(
            "INSERT INTO region VALUES (NULL,?,?,?,?,?,?,?)",
            params![
                self.process,
                row.kind.domain(),
                row.name,
                row.thread,
                row.start_ns as i64,
                row.end_ns as i64,
                row.correlation as i64,
            ],
        )
    }

    fn copy(&mut self, row: &ExportedCopy<'_>) -> Result<()> {
        let (copy, stack) = (&row.copy, self.stack_id(row.site)?);
        self.execute(
            "INSERT INTO memory_copy VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?,?)",
            params![
                self.process,
                direction_name(copy.direction),
                copy.thread,
                copy.start_ns as i64,
                copy.end_ns as i64,
                copy.bytes as i64,
                copy.stream,
                row.source.agent.node,
                row.destination.agent.node,
                copy.correlation as i64,
                copy.suspect,
                stack,
            ],
        )
    }

    fn allocation(&mut self, row: &ExportedAllocation<'_>) -> Result<()> {
        let agent = row.device.map(|device| &device.agent);
        self.execute(
            "INSERT INTO memory_allocation VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?)",
            params![
                self.process,
                if row.is_free { "FREE" } else { "ALLOC" },
                if row.is_virtual { "VIRTUAL" } else { "REAL" },
                row.thread,
                row.start_ns as i64,
                row.end_ns as i64,
                row.address as i64,
                i64::try_from(row.bytes).unwrap_or(i64::MAX),
                agent.map(|agent| agent.node),
                agent.map(|agent| agent.gpu_index.map_or("CPU", |_| "GPU")),
                row.correlation as i64,
            ],
        )
    }

    fn tool_action(&mut self, row: &ToolRow<'_>) -> Result<()> {
        let ([action, name, detail], [a, b, c, d, e, f]) = (row.texts(), row.numbers());
        self.execute(
            "INSERT INTO tool_actions VALUES (?,?,?,?,?,?,?,?,?,?)",
            params![self.process, action, name, detail, a, b, c, d, e, f],
        )
    }

    fn finish(self: Box<Self>, totals: &ExportTotals<'_>) -> Result<()> {
        if let rows @ 1.. = self.waiting.len() / WIDTH {
            self.execute(&insert_dispatches(rows), params_from_iter(&self.waiting))?;
        }
        for device in totals.devices {
            let agent = &device.agent;
            self.execute(
                "INSERT INTO agent VALUES (?,?,?,?,?,?,?,?)",
                params![
                    device.id,
                    device.host,
                    agent.gpu_index.map_or("CPU", |_| "GPU"),
                    agent.node,
                    agent.name,
                    agent.product,
                    agent.uuid,
                    device.agent.pci_address(),
                ],
            )?;
        }
        self.execute("COMMIT", [])
    }
}
