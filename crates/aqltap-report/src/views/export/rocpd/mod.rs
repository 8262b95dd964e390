//! Writes AMD's rocpd database, with a few tables of our own beside its tables.

mod database;
mod entities;
mod schema;

use anyhow::Result;
use rusqlite::params;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::OutputFiles;
use super::agents::type_name;
use super::allocations::ExportedAllocation;
use super::operations::{KERNEL_DISPATCH, KINDS, MEMORY_ALLOCATION, MEMORY_COPY, Operations};
use super::records::{
    ExportTotals, ExportedCopy, ExportedDispatch, Exporter, ProcessStart, Region, RegionKind,
};
use super::sites::Site;
use super::tools::ToolRow;
use crate::gather::names::{direction_name, entry};
use database::{Batch, Database};
use entities::Entities;

pub struct Rocpd {
    db: Database,
    entities: Entities,
    operations: Operations,
    /// The id of the latest record, which is also that of its event.
    last_id: i64,
    /// The ids of the strings that name each kind of record and each range, by index, once known.
    categories: [Option<i64>; KINDS.len()],
    ranges: Vec<Option<i64>>,
    /// The id of the empty string, which is the region of a kernel outside every range.
    no_range: i64,
    /// For each kernel name, by index, whether it has been inserted into its table yet.
    names: Vec<bool>,
    /// The ids of the stacks that have been inserted.
    sites: FxHashSet<u64>,
    events: Batch<4>,
    dispatches: Batch<21>,
    dispatch_details: Batch<5>,
    regions: Batch<8>,
    copies: Batch<12>,
    copy_details: Batch<3>,
}

impl Rocpd {
    pub fn new(out: OutputFiles<'_>) -> Result<Self> {
        let mut db = Database::create(out)?;
        Ok(Self {
            entities: Entities::new(out.options.naming),
            operations: Operations::new(),
            last_id: 0,
            categories: Default::default(),
            ranges: Vec::new(),
            no_range: db.string("")?,
            names: Vec::new(),
            sites: FxHashSet::default(),
            events: db.batch("rocpd_event", "id, category_id, stack_id, parent_stack_id"),
            dispatches: db.batch(
                "rocpd_kernel_dispatch",
                "id, event_id, nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, \
                 stream_id, start, end, private_segment_size, group_segment_size, \
                 workgroup_size_x, workgroup_size_y, workgroup_size_z, \
                 grid_size_x, grid_size_y, grid_size_z, region_name_id",
            ),
            dispatch_details: db.batch(
                "dispatch_detail",
                "id, name_id, submit, suspect, call_stack_id",
            ),
            regions: db.batch(
                "rocpd_region",
                "id, event_id, nid, pid, tid, start, end, name_id",
            ),
            copies: db.batch(
                "rocpd_memory_copy",
                "id, event_id, nid, pid, tid, start, end, name_id, src_agent_id, dst_agent_id, \
                 size, stream_id",
            ),
            copy_details: db.batch("copy_detail", "id, suspect, call_stack_id"),
            db,
        })
    }

    /// Inserts a stack if it is new. Returns its id, or 0 for none.
    fn stack_id(&mut self, site: Option<&Site>) -> Result<i64> {
        let Some(site) = site else { return Ok(0) };
        if self.sites.insert(site.id) {
            let [caller, stack, replay] = site.texts();
            self.db.insert(
                "call_stacks",
                "id, caller, call_stack, replay_stack",
                params![site.id as i64, caller, stack, replay],
            )?;
        }
        Ok(site.id as i64)
    }

    fn category(&mut self, kind: usize) -> Result<i64> {
        cached_string(&mut self.db, &mut self.categories[kind], KINDS[kind])
    }

    /// Adds the event of a record, and returns the id for both. rocpd calls a correlation id
    /// `stack_id`, and makes the call that launched a kernel or a copy its parent.
    fn event(&mut self, kind: usize, correlation: u64) -> Result<i64> {
        self.last_id += 1;
        let stack = correlation as i64;
        let is_launched = matches!(kind, KERNEL_DISPATCH | MEMORY_COPY);
        let parent = if is_launched { stack } else { 0 };
        let row = [self.last_id, self.category(kind)?, stack, parent];
        self.events.add(&self.db, row)?;
        Ok(self.last_id)
    }

    /// Adds the event of a mark or a range, which is where AMD's tools look for its text.
    fn marker_event(&mut self, kind: usize, row: &Region<'_>) -> Result<i64> {
        self.last_id += 1;
        let (category, extdata) = (self.category(kind)?, json!({"message": row.name}));
        self.db.insert(
            "rocpd_event",
            "id, category_id, stack_id, extdata",
            params![
                self.last_id,
                category,
                row.correlation as i64,
                extdata.to_string()
            ],
        )
    }
}

/// The id of a string, which is kept in `cache` so that a long text is not hashed for every record.
fn cached_string(db: &mut Database, cache: &mut Option<i64>, text: &str) -> Result<i64> {
    match *cache {
        Some(id) => Ok(id),
        None => Ok(*cache.insert(db.string(text)?)),
    }
}

impl Exporter for Rocpd {
    fn begin(&mut self, source: &ProcessStart<'_>) -> Result<()> {
        self.entities.begin_process(&mut self.db, source)
    }

    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        let (d, name) = (row.dispatch, row.name);
        let id = self.event(KERNEL_DISPATCH, d.correlation)?;
        let stack = self.stack_id(row.site)?;
        let (db, entities) = (&mut self.db, &mut self.entities);
        if !std::mem::replace(entry(&mut self.names, name.index), true) {
            let symbol = name.symbol.as_deref().unwrap_or("");
            let values = params![name.index as i64, name.shown, symbol];
            db.insert("kernel_name", "id, name, mangled_name", values)?;
        }
        let range = match row.range {
            Some((index, text)) => cached_string(db, entry(&mut self.ranges, index), text)?,
            None => self.no_range,
        };
        let agent = entities.agent(db, row.device)?;
        let [start, end] = [d.start_ns, d.end_ns].map(|ns| (!d.untimed()).then_some(ns as i64));
        let ([wx, wy, wz], [gx, gy, gz]) = (d.workgroup.map(i64::from), d.grid.map(i64::from));
        let values = [
            Some(id),
            Some(id),
            Some(entities.nid),
            Some(entities.pid),
            Some(entities.thread(db, d.thread)?),
            Some(agent),
            Some(entities.kernel(db, row, agent)?),
            Some(d.id as i64),
            Some(entities.queue(db, d.queue)?),
            entities.stream(db, row.stream)?,
            start,
            end,
            Some(d.scratch.into()),
            Some(d.lds.into()),
            Some(wx),
            Some(wy),
            Some(wz),
            Some(gx),
            Some(gy),
            Some(gz),
            Some(range),
        ];
        self.dispatches.add_with_nulls(db, values)?;
        let (name, submit) = (name.index as i64, d.submit_ns as i64);
        (self.dispatch_details).add(db, [id, name, submit, d.suspect().into(), stack])
    }

    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        let (kind, _) = self.operations.of_region(row);
        let id = match row.kind {
            RegionKind::Call(_) => self.event(kind, row.correlation),
            _ => self.marker_event(kind, row),
        }?;
        let thread = self.entities.thread(&mut self.db, row.thread)?;
        let (start, end) = (row.start_ns as i64, row.end_ns as i64);
        if row.kind == RegionKind::Mark {
            let category = self.category(kind)?;
            let track = self.entities.track(&mut self.db, thread, category)?;
            let columns = "id, event_id, track_id, timestamp";
            let values = params![id, id, track, start];
            return self.db.insert("rocpd_sample", columns, values).map(drop);
        }
        let (Entities { nid, pid, .. }, name) = (&self.entities, self.db.string(row.name)?);
        (self.regions).add(&self.db, [id, id, *nid, *pid, thread, start, end, name])
    }

    fn copy(&mut self, row: &ExportedCopy<'_>) -> Result<()> {
        let copy = &row.copy;
        let id = self.event(MEMORY_COPY, copy.correlation)?;
        let stack = self.stack_id(row.site)?;
        let (db, entities) = (&mut self.db, &mut self.entities);
        let values = [
            Some(id),
            Some(id),
            Some(entities.nid),
            Some(entities.pid),
            Some(entities.thread(db, copy.thread)?),
            Some(copy.start_ns as i64),
            // AMD's converter to Perfetto hangs on a copy that ends before it starts.
            Some(copy.end_ns.max(copy.start_ns) as i64),
            Some(db.string(direction_name(copy.direction))?),
            Some(entities.agent(db, row.source)?),
            Some(entities.agent(db, row.destination)?),
            Some(copy.bytes as i64),
            entities.stream(db, row.stream)?,
        ];
        self.copies.add_with_nulls(db, values)?;
        self.copy_details.add(db, [id, copy.suspect.into(), stack])
    }

    fn allocation(&mut self, row: &ExportedAllocation<'_>) -> Result<()> {
        let id = self.event(MEMORY_ALLOCATION, row.correlation)?;
        let (db, entities) = (&mut self.db, &mut self.entities);
        let thread = entities.thread(db, row.thread)?;
        let agent = row.device.map(|device| entities.agent(db, device));
        db.insert(
            "rocpd_memory_allocate",
            "id, event_id, nid, pid, tid, agent_id, type, level, start, end, address, size",
            params![
                id,
                id,
                entities.nid,
                entities.pid,
                thread,
                agent.transpose()?,
                if row.is_free { "FREE" } else { "ALLOC" },
                if row.is_virtual { "VIRTUAL" } else { "REAL" },
                row.start_ns as i64,
                row.end_ns as i64,
                row.address as i64,
                i64::try_from(row.bytes).unwrap_or(i64::MAX),
            ],
        )?;
        Ok(())
    }

    fn tool_action(&mut self, row: &ToolRow<'_>) -> Result<()> {
        let ([action, name, detail], [a, b, c, d, e, f]) = (row.texts(), row.numbers());
        self.db.insert(
            "tool_actions",
            "process_id, action, name, detail, value, queue_id, sequence, dispatch_id, start, end",
            params![self.entities.pid, action, name, detail, a, b, c, d, e, f],
        )?;
        Ok(())
    }

    fn end_process(&mut self, end_ns: u64) -> Result<()> {
        self.entities.end_process(&self.db, end_ns)
    }

    fn finish(self: Box<Self>, totals: &ExportTotals<'_>) -> Result<()> {
        let mut db = self.db;
        self.events.finish(&db)?;
        self.dispatches.finish(&db)?;
        self.dispatch_details.finish(&db)?;
        self.regions.finish(&db)?;
        self.copies.finish(&db)?;
        self.copy_details.finish(&db)?;
        for device in totals.devices {
            let agent = &device.agent;
            db.insert(
                "agent",
                "id, hostname, type, absolute_index, name, product_name, uuid, pci",
                params![
                    device.id,
                    device.host,
                    type_name(agent),
                    agent.node,
                    agent.name,
                    agent.product,
                    agent.uuid,
                    agent.pci_address(),
                ],
            )?;
        }
        db.execute("COMMIT", [])
    }
}
