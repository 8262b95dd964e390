//! Writes rocprofv3's JSON. The format has a list with an element for each process, but the tools
//! that read it take only the first, so we put all processes into one element.

mod summary;
mod symbol_list;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use aqltap_trace::model::Process;
use serde_json::{Value, json, to_writer};

use super::allocations::ExportedAllocation;
use super::numbers::put_decimal;
use super::operations::{
    self, DISPATCH_COMPLETE, KERNEL_DISPATCH, MEMORY_ALLOCATION, MEMORY_COPY, Operations,
};
use super::output::Output;
use super::records::{
    ExportTotals, ExportedCopy, ExportedDispatch, Exporter, ProcessStart, RecordGroup, Region,
};
use super::tools::{self, ToolRow};
use super::{Format, Options, OutputFiles, agents};
use crate::files::{FileWriter, Spool};
use symbol_list::SymbolList;

/// What rocprofv3 gives as each record's `size`, which is that of its C struct.
const DISPATCH_SIZE: u64 = 184;
const DISPATCH_INFO_SIZE: u64 = 72;
const CALL_SIZE: u32 = 64;
const COPY_SIZE: u32 = 104;
const ALLOCATION_SIZE: u32 = 88;

/// rocprofv3's lists of the records that aqltap does not have. Scripts expect them, if only empty.
const OTHER_RECORDS: [&str; 6] = [
    "rccl_api",
    "scratch_memory",
    "rocdecode_api",
    "rocjpeg_api",
    "pc_sample_host_trap",
    "pc_sample_stochastic",
];

/// A JSON array whose elements are collected in a temporary file. Records of all kinds arrive
/// mixed, but each kind has its own array in the output.
struct Array {
    spool: Spool,
    empty: bool,
}

impl Array {
    /// Writes a comma if one is needed, and returns the file to write the array's next element to.
    fn next(&mut self) -> Result<&mut FileWriter> {
        if !std::mem::take(&mut self.empty) {
            self.spool.0.write_all(b",\n")?;
        }
        Ok(&mut self.spool.0)
    }

    fn push(&mut self, value: &Value) -> Result<()> {
        Ok(to_writer(self.next()?, value)?)
    }

    fn write(self, before: &str, file: &mut Output) -> Result<()> {
        writeln!(file, "{before}[")?;
        self.spool.drain_into(file)?;
        Ok(file.write_all(b"]")?)
    }
}

pub struct Json<'a> {
    options: &'a Options,
    /// The output file. Dispatches are most of the records, so their array comes first and is
    /// written here directly, without a temporary file.
    file: Output,
    no_dispatch_yet: bool,
    records: BTreeMap<RecordGroup, Array>,
    symbols: SymbolList,
    marker_texts: Array,
    tool_actions: Array,
    operations: Operations,
    /// The texts of the marker ranges that kernels are named after, by the number that their
    /// dispatches have as `correlation_id.external`.
    renames: BTreeMap<usize, String>,
    first: Option<(Process, u64)>,
}

impl<'a> Json<'a> {
    pub fn new(out: OutputFiles<'a>) -> Result<Self> {
        let path = out.options.path("results.json");
        let array = || Spool::beside(&path).map(|spool| Array { spool, empty: true });
        let mut file = out.create_long(&path)?;
        writeln!(
            file,
            r#"{{"rocprofiler-sdk-tool":[{{"buffer_records":{{"kernel_dispatch":["#
        )?;
        let others = RecordGroup::ALL
            .into_iter()
            .filter(|&group| group != RecordGroup::Kernel);
        Ok(Self {
            options: out.options,
            file,
            no_dispatch_yet: true,
            records: others
                .map(|group| Ok((group, array()?)))
                .collect::<Result<_>>()?,
            symbols: SymbolList::new(out.options.naming),
            marker_texts: array()?,
            tool_actions: array()?,
            operations: Operations::new(),
            renames: BTreeMap::new(),
            first: None,
        })
    }

    fn record(&mut self, group: RecordGroup) -> Result<&mut FileWriter> {
        self.records
            .get_mut(&group)
            .expect("only kernels have no array")
            .next()
    }
}

/// The options of the export, under the names that rocprofv3 has for them.
fn config(options: &Options) -> Value {
    let has = |format| options.formats.contains(&format);
    json!({
        "output_path": options.folder.to_string_lossy(),
        "output_file": options.prefix().to_string_lossy(),
        "csv_output": has(Format::Csv), "json_output": has(Format::Json),
        "pftrace_output": has(Format::Pftrace), "rocpd_output": has(Format::Rocpd),
        "otf2_output": false, "kernel_rename": options.naming.after_range,
        "group_by_queue": options.group_by_queue,
    })
}

impl Exporter for Json<'_> {
    fn begin(&mut self, source: &ProcessStart<'_>) -> Result<()> {
        self.first
            .get_or_insert_with(|| (source.definitions.process.clone(), source.start_ns));
        self.symbols.next_process();
        Ok(())
    }

    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        let d = row.dispatch;
        let renamed = row.range.filter(|_| self.options.naming.after_range);
        let external = renamed.map_or(0, |(index, text)| {
            self.renames.entry(index).or_insert_with(|| text.to_owned());
            index
        });
        if !std::mem::take(&mut self.no_dispatch_yet) {
            self.file.write_all(b",\n")?;
        }
        let ([wx, wy, wz], [gx, gy, gz]) = (d.workgroup.map(u64::from), d.grid.map(u64::from));
        // Each number follows the text that leads up to it. This is much faster than `write!`.
        let pieces = [
            (r#"{"size":"#, DISPATCH_SIZE),
            (r#","kind":"#, KERNEL_DISPATCH as u64),
            (r#","operation":"#, DISPATCH_COMPLETE as u64),
            (r#","thread_id":"#, d.thread.into()),
            (r#","correlation_id":{"internal":"#, d.correlation),
            (r#","external":"#, external as u64),
            (r#"},"start_timestamp":"#, d.start_ns),
            (r#","end_timestamp":"#, d.end_ns),
            (r#","dispatch_info":{"size":"#, DISPATCH_INFO_SIZE),
            (r#","agent_id":{"handle":"#, agents::handle(row.device.id)),
            (r#"},"queue_id":{"handle":"#, d.queue.into()),
            (r#"},"kernel_id":"#, self.symbols.place(row).into()),
            (r#","dispatch_id":"#, d.id),
            (r#","private_segment_size":"#, d.scratch.into()),
            (r#","group_segment_size":"#, d.lds.into()),
            (r#","workgroup_size":{"x":"#, wx),
            (r#","y":"#, wy),
            (r#","z":"#, wz),
            (r#"},"grid_size":{"x":"#, gx),
            (r#","y":"#, gy),
            (r#","z":"#, gz),
        ];
        let tail = self.file.tail()?;
        for (text, number) in pieces {
            tail.extend_from_slice(text.as_bytes());
            put_decimal(tail, number);
        }
        self.file.write_all(br#"}},"stream_id":{"handle":"#)?;
        to_writer(&mut self.file, &row.stream)?;
        Ok(self.file.write_all(b"}}")?)
    }

    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        let (kind, operation) = self.operations.of_region(row);
        if row.kind.function().is_some() {
            self.marker_texts
                .push(&json!({"key": row.correlation, "value": row.name}))?;
        }
        let file = self.record(row.kind.group())?;
        write!(
            file,
            concat!(
                r#"{{"size":{},"kind":{},"operation":{},"thread_id":{},"#,
                r#""correlation_id":{{"internal":{},"external":0}},"#,
                r#""start_timestamp":{},"end_timestamp":{},"name":"#,
            ),
            CALL_SIZE, kind, operation, row.thread, row.correlation, row.start_ns, row.end_ns,
        )?;
        to_writer(&mut *file, row.name)?;
        Ok(file.write_all(b"}")?)
    }

    fn copy(&mut self, row: &ExportedCopy<'_>) -> Result<()> {
        let copy = &row.copy;
        let record = json!({
            "size": COPY_SIZE, "kind": MEMORY_COPY,
            "operation": operations::of_copy(copy.direction),
            "thread_id": copy.thread,
            "correlation_id": {"internal": copy.correlation, "external": 0},
            "start_timestamp": copy.start_ns, "end_timestamp": copy.end_ns,
            "stream_id": {"handle": row.stream},
            "src_agent_id": {"handle": agents::handle(row.source.id)},
            "dst_agent_id": {"handle": agents::handle(row.destination.id)},
            "bytes": copy.bytes,
        });
        Ok(to_writer(self.record(RecordGroup::Copy)?, &record)?)
    }

    fn allocation(&mut self, row: &ExportedAllocation<'_>) -> Result<()> {
        let record = json!({
            "size": ALLOCATION_SIZE, "kind": MEMORY_ALLOCATION,
            "operation": row.operation(), "thread_id": row.thread,
            "correlation_id": {"internal": row.correlation, "external": 0},
            "start_timestamp": row.start_ns, "end_timestamp": row.end_ns,
            "agent_id": {"handle": row.device.map_or(0, |device| agents::handle(device.id))},
            "stream_id": {"handle": null},
            "address": row.address_text(), "allocation_size": row.bytes,
        });
        Ok(to_writer(self.record(RecordGroup::Allocation)?, &record)?)
    }

    fn tool_action(&mut self, row: &ToolRow<'_>) -> Result<()> {
        let texts = tools::TEXTS.into_iter().zip(row.texts().map(Value::from));
        let numbers = tools::NUMBERS
            .into_iter()
            .zip(row.numbers().map(Value::from));
        self.tool_actions.push(&texts.chain(numbers).collect())
    }

    fn finish(self: Box<Self>, totals: &ExportTotals<'_>) -> Result<()> {
        let mut file = self.file;
        file.write_all(b"]")?;
        for (group, array) in self.records {
            array.write(&format!(",\n\"{}\":", group.stem()), &mut file)?;
        }
        for name in OTHER_RECORDS {
            write!(file, r#","{name}":[]"#)?;
        }
        file.write_all(b"},\n")?;
        self.symbols.write(&mut file)?;
        (self.tool_actions).write(",\n\"tool_actions\":", &mut file)?;
        self.marker_texts
            .write(",\n\"strings\":{\"marker_api\":", &mut file)?;

        let renames = self.renames.iter();
        let renames: Value = renames
            .map(|(key, text)| json!({"key": key, "value": text}))
            .collect();
        let strings = [
            ("buffer_records", self.operations.describe()),
            ("callback_records", json!([])),
            ("correlation_id", json!({"external": renames})),
            ("counters", json!({"dimension_ids": []})),
            ("pc_sample_instructions", json!([])),
            ("pc_sample_comments", json!([])),
            ("att_filenames", json!([])),
            ("code_object_snapshot_filenames", json!([])),
        ];
        let (process, start_ns) = self.first.unwrap_or_default();
        let metadata = json!({
            "pid": process.pid, "init_time": start_ns, "fini_time": totals.end_ns,
            "command": process.command, "config": config(self.options),
            "node": {"hostname": process.host, "system_name": "Linux"},
        });
        let rest = [
            ("metadata", metadata),
            (
                "agents",
                totals.devices.iter().map(agents::describe).collect(),
            ),
            ("summary", summary::summary(totals)),
            ("counters", json!([])),
            ("host_functions", json!([])),
            ("callback_records", json!({"counter_collection": []})),
        ];
        // The first members end the object `strings`, and the others end the process.
        for members in [&strings[..], &rest] {
            for (key, value) in members {
                write!(file, ",\n\"{key}\":{value}")?;
            }
            file.write_all(b"}")?;
        }
        file.write_all(b"]}\n")?;
        Ok(file.finish()?)
    }
}
