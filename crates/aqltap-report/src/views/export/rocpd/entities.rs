//! Adds the things that records refer to, each at its first use: hosts, processes, threads, agents,
//! queues, streams and kernels.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::Result;
use aqltap_trace::model::Process;
use rusqlite::params;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::agents::{self, type_index, type_name};
use super::super::records::{ExportedDispatch, ProcessAgent, ProcessStart};
use super::super::symbols::{CodeObjects, Symbol};
use super::database::Database;
use crate::gather::machines::Device;
use crate::gather::names::Naming;

/// The ids of one table's rows. As in rocpd, a row's id is the number of its process, thread or
/// node. Hosts and containers reuse those, so the second row that wants one gets a spare id.
#[derive(Default)]
struct RowIds(BTreeSet<i64>);

impl RowIds {
    /// Spare ids lie above every number that a row can want.
    const FIRST_SPARE: i64 = 1 << 32;

    fn take(&mut self, wanted: u32) -> i64 {
        let id = match self.0.last() {
            Some(&last) if self.0.contains(&wanted.into()) => Self::FIRST_SPARE.max(last + 1),
            _ => wanted.into(),
        };
        self.0.insert(id);
        id
    }
}

#[derive(Default)]
pub struct Entities {
    /// The ids of the current process's host and of the process itself.
    pub nid: i64,
    pub pid: i64,
    process: Process,
    naming: Naming,
    nodes: FxHashMap<String, i64>,
    process_ids: RowIds,
    thread_ids: RowIds,
    agent_ids: RowIds,
    /// The rows of the current process's threads, and of their tracks of marks.
    threads: FxHashMap<u32, i64>,
    tracks: FxHashMap<i64, i64>,
    /// Processes share a row for an agent if they agree on its host, device and three indices.
    agents: FxHashMap<(i64, [u32; 4]), i64>,
    queues: FxHashSet<u32>,
    streams: FxHashSet<u32>,
    kernels: FxHashSet<u32>,
    code_objects: CodeObjects,
}

impl Entities {
    pub fn new(naming: Naming) -> Self {
        Self {
            naming,
            ..Self::default()
        }
    }

    pub fn begin_process(&mut self, db: &mut Database, source: &ProcessStart<'_>) -> Result<()> {
        let p = &source.definitions.process;
        self.threads.clear();
        self.tracks.clear();
        self.code_objects.next_process();
        self.process = p.clone();
        self.nid = self.node(db)?;
        self.pid = self.process_ids.take(p.pid);
        let (start, command) = (source.start_ns as i64, p.command.join(" "));
        // AMD's converter to Perfetto crashes on a command that has no word.
        let shown = if command.trim().is_empty() {
            "unknown"
        } else {
            &command
        };
        db.insert(
            "rocpd_info_process",
            "id, nid, ppid, pid, init, start, command",
            params![self.pid, self.nid, p.ppid, p.pid, start, start, shown],
        )?;
        let (rank, unix_ns) = (p.rank.unwrap_or(0), p.start_unix_ns as i64);
        db.insert(
            "process",
            "id, pid, ppid, rank, hostname, command, start, start_unix_ns",
            params![
                self.pid, p.pid, p.ppid, rank, p.host, command, start, unix_ns
            ],
        )?;
        for node in source.definitions.agents.keys() {
            self.agent(db, &source.agents[node])?;
        }
        Ok(())
    }

    pub fn end_process(&self, db: &Database, end_ns: u64) -> Result<()> {
        let sql = "UPDATE rocpd_info_process{run} SET fini = ?1, end = ?1 WHERE id = ?2";
        db.execute(sql, (end_ns as i64, self.pid))
    }

    /// A trace knows its host by the id of its boot, which stands in for the machine's id.
    fn node(&mut self, db: &mut Database) -> Result<i64> {
        let Process { host, boot_id, .. } = &self.process;
        let machine = if boot_id.is_empty() { host } else { boot_id };
        if let Some(&id) = self.nodes.get(machine) {
            return Ok(id);
        }
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(machine) >> 1;
        let id = db.insert(
            "rocpd_info_node",
            "hash, machine_id, system_name, hostname, release, version, hardware_name, domain_name",
            params![hash as i64, machine, "Linux", host, "", "", "", ""],
        )?;
        self.nodes.insert(machine.clone(), id);
        Ok(id)
    }

    pub fn thread(&mut self, db: &mut Database, tid: u32) -> Result<i64> {
        if let Some(&id) = self.threads.get(&tid) {
            return Ok(id);
        }
        let id = self.thread_ids.take(tid);
        self.threads.insert(tid, id);
        db.insert(
            "rocpd_info_thread",
            "id, nid, ppid, pid, tid",
            params![id, self.nid, self.process.ppid, self.pid, tid],
        )
    }

    /// The track of the marks of the thread with this row. `name` is the id of a string.
    pub fn track(&mut self, db: &mut Database, thread: i64, name: i64) -> Result<i64> {
        if let Some(&id) = self.tracks.get(&thread) {
            return Ok(id);
        }
        let values = params![self.nid, self.pid, thread, name];
        let id = db.insert("rocpd_track", "nid, pid, tid, name_id", values)?;
        self.tracks.insert(thread, id);
        Ok(id)
    }

    pub fn agent(&mut self, db: &mut Database, device: &ProcessAgent) -> Result<i64> {
        let agent = &device.agent;
        let numbers = [device.id, agent.node, agent.logical_node, type_index(agent)];
        if let Some(&id) = self.agents.get(&(self.nid, numbers)) {
            return Ok(id);
        }
        let id = self.agent_ids.take(agent.node);
        self.agents.insert((self.nid, numbers), id);
        let about = agents::describe(&Device {
            id: device.id,
            host: self.process.host.clone(),
            agent: agent.clone(),
        });
        db.insert("process_agent", "id, agent_id", params![id, device.id])?;
        db.insert(
            "rocpd_info_agent",
            "id, nid, pid, type, absolute_index, logical_index, type_index, uuid, name, \
             model_name, vendor_name, product_name, user_name, extdata",
            params![
                id,
                self.nid,
                self.pid,
                type_name(agent),
                agent.node,
                agent.logical_node,
                type_index(agent),
                about["device_id"].as_i64(),
                agent.name,
                about["model_name"].as_str(),
                agent.vendor,
                agent.product,
                agent.product,
                about.to_string(),
            ],
        )
    }

    pub fn queue(&mut self, db: &mut Database, id: u32) -> Result<i64> {
        if self.queues.insert(id) {
            let values = params![id, self.nid, self.pid, format!("Queue {id}")];
            db.insert("rocpd_info_queue", "id, nid, pid, name", values)?;
        }
        Ok(id.into())
    }

    pub fn stream(&mut self, db: &mut Database, stream: Option<u32>) -> Result<Option<i64>> {
        if let Some(id) = stream.filter(|&id| self.streams.insert(id)) {
            let name = match id {
                0 => "Default Stream".to_owned(),
                _ => format!("Stream {id}"),
            };
            let values = params![id, self.nid, self.pid, name];
            db.insert("rocpd_info_stream", "id, nid, pid, name", values)?;
        }
        Ok(stream.map(i64::from))
    }

    /// The kernel of a dispatch, which ran on the agent with the row `agent`.
    pub fn kernel(
        &mut self,
        db: &mut Database,
        row: &ExportedDispatch<'_>,
        agent: i64,
    ) -> Result<i64> {
        let (id, kernel) = (row.dispatch.kernel, row.kernel);
        if !self.kernels.insert(id) {
            return Ok(id.into());
        }
        let (code_object, new) = self.code_objects.on(row.device);
        if let Some(about) = new {
            db.insert(
                "rocpd_info_code_object",
                "id, nid, pid, agent_id, uri, extdata",
                params![
                    code_object,
                    self.nid,
                    self.pid,
                    agent,
                    "",
                    about.to_string()
                ],
            )?;
        }
        let symbol = Symbol::of(row, self.naming, id, code_object);
        db.insert(
            "rocpd_info_kernel_symbol",
            "id, nid, pid, code_object_id, kernel_name, display_name, kernel_object, \
             kernarg_segment_size, group_segment_size, private_segment_size, sgpr_count, \
             arch_vgpr_count, accum_vgpr_count, extdata",
            params![
                id,
                self.nid,
                self.pid,
                code_object,
                symbol.kernel_name,
                symbol.formatted_kernel_name,
                kernel.address as i64,
                kernel.kernarg_size,
                kernel.static_lds,
                kernel.static_scratch,
                kernel.sgprs,
                kernel.vgprs,
                kernel.accum_vgprs,
                serde_json::to_string(&symbol)?,
            ],
        )
    }
}
