//! Writes rocprofv3's JSON. The format has a list with an element for each process, but the tools
//! that read it take only the first, so we put all processes into one element.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use aqltap_trace::model::{Direction, Process};
use aqltap_trace::names::{decode, demangle};
use rustc_hash::FxHashMap;
use serde_json::{Value, json, to_writer};

use super::OutputFiles;
use super::allocations::{self, ExportedAllocation};
use super::csv::{AGENT_NUMBERS, agent_number};
use super::records::{
    ExportTotals, ExportedCopy, ExportedDispatch, Exporter, ProcessStart, RecordGroup, Region,
};
use super::tools::{self, ToolRow};
use crate::files::{FileWriter, Spool};
use crate::gather::machines::Device;
use crate::gather::names::{Naming, direction_name, truncate};

/// rocprofv3's kinds of record. A record's `kind` is an index into this list, and its `operation`
/// is an index into the list of operations that the file gives for that kind.
const KINDS: [&str; 13] = [
    "NONE",
    "HSA_CORE_API",
    "HSA_AMD_EXT_API",
    "HSA_IMAGE_EXT_API",
    "HSA_FINALIZE_EXT_API",
    "HIP_RUNTIME_API",
    "HIP_COMPILER_API",
    "MARKER_CORE_API",
    "MARKER_CONTROL_API",
    "MARKER_NAME_API",
    "MEMORY_COPY",
    "KERNEL_DISPATCH",
    "MEMORY_ALLOCATION",
];
const MEMORY_COPY: usize = 10;
const KERNEL_DISPATCH: usize = 11;
const MEMORY_ALLOCATION: usize = 12;
/// The numbers by which rocprofv3 gives an agent's type.
const CPU: u8 = 1;
const GPU: u8 = 2;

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

    fn write(self, before: &str, file: &mut FileWriter) -> Result<()> {
        writeln!(file, "{before}[")?;
        self.spool.drain_into(file)?;
        Ok(file.write_all(b"]")?)
    }
}

pub struct Json {
    naming: Naming,
    /// The output file. Dispatches are most of the records, so their array comes first and is
    /// written here directly, without a temporary file.
    file: FileWriter,
    no_dispatch_yet: bool,
    records: BTreeMap<RecordGroup, Array>,
    symbols: Array,
    marker_texts: Array,
    tool_actions: Array,
    operations: [FxHashMap<String, usize>; KINDS.len()],
    /// The texts of the marker ranges that kernels are named after, by the number that their
    /// dispatches have as `correlation_id.external`.
    renames: BTreeMap<usize, String>,
    first: Option<(Process, u64)>,
}

impl Json {
    pub fn new(out: OutputFiles<'_>) -> Result<Self> {
        let path = out.options.path("results.json");
        let array = || Spool::beside(&path).map(|spool| Array { spool, empty: true });
        let mut file = out.pending.create(&path)?;
        writeln!(
            file,
            r#"{{"rocprofiler-sdk-tool":[{{"buffer_records":{{"kernel_dispatch":["#
        )?;
        let others = RecordGroup::ALL
            .into_iter()
            .filter(|&group| group != RecordGroup::Kernel);
        let mut json = Self {
            naming: out.options.naming,
            file,
            no_dispatch_yet: true,
            records: others
                .map(|group| Ok((group, array()?)))
                .collect::<Result<_>>()?,
            symbols: array()?,
            marker_texts: array()?,
            tool_actions: array()?,
            operations: Default::default(),
            renames: BTreeMap::new(),
            first: None,
        };
        // Users' scripts use a kernel's id as an index into the list of symbols. Ids start at 1, so
        // the list begins with an empty entry.
        json.symbols.push(&json!({
            "kernel_id": 0, "kernel_name": "", "formatted_kernel_name": "",
            "demangled_kernel_name": "", "truncated_kernel_name": "",
        }))?;
        json.operation(KERNEL_DISPATCH, "KERNEL_DISPATCH_COMPLETE");
        for &direction in Direction::ALL {
            json.operation(MEMORY_COPY, direction_name(direction));
        }
        for name in allocations::OPERATIONS {
            json.operation(MEMORY_ALLOCATION, name);
        }
        Ok(json)
    }

    fn operation(&mut self, kind: usize, name: &str) -> usize {
        let operations = &mut self.operations[kind];
        operations.get(name).copied().unwrap_or_else(|| {
            operations.insert(name.to_owned(), operations.len());
            operations.len() - 1
        })
    }

    fn record(&mut self, group: RecordGroup) -> Result<&mut FileWriter> {
        self.records
            .get_mut(&group)
            .expect("only kernels have no array")
            .next()
    }
}

fn agent(device: &Device) -> Value {
    let agent = &device.agent;
    let mut value = json!({
        "id": {"handle": device.id}, "type": if agent.gpu_index.is_some() { GPU } else { CPU },
        "node_id": agent.node, "logical_node_id": device.id,
        "gpu_index": agent.gpu_index.map_or(-1, i64::from),
        "name": agent.name, "vendor_name": agent.vendor, "product_name": agent.product,
        "hostname": device.host,
    });
    for column in AGENT_NUMBERS.split(',') {
        value[column.to_ascii_lowercase()] = agent_number(device, column).into();
    }
    value
}

impl Exporter for Json {
    fn begin(&mut self, source: &ProcessStart<'_>) -> Result<()> {
        let definitions = source.definitions;
        self.first
            .get_or_insert_with(|| (definitions.process.clone(), source.start_ns));
        for kernel in definitions.kernels.values() {
            let (symbol, full) = (decode(&kernel.name), demangle(&kernel.name));
            let bare = truncate(&full, &symbol);
            let formatted = self.naming.shown(&symbol, &full).to_owned()
                + &self.naming.of_use(&kernel.tool_use);
            self.symbols.push(&json!({
                "kernel_id": kernel.id.wrapping_add(source.kernel_base),
                "kernel_name": symbol, "formatted_kernel_name": formatted,
                "demangled_kernel_name": full, "truncated_kernel_name": bare,
                "kernel_object": kernel.address, "kernarg_segment_size": kernel.kernarg_size,
                "group_segment_size": kernel.static_lds,
                "private_segment_size": kernel.static_scratch,
                "arch_vgpr_count": kernel.vgprs, "accum_vgpr_count": kernel.accum_vgprs,
                "sgpr_count": kernel.sgprs,
            }))?;
        }
        Ok(())
    }

    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        let d = &row.dispatch;
        let renamed = row.range.filter(|_| self.naming.after_range);
        let external = renamed.map_or(0, |(index, text)| {
            self.renames.entry(index).or_insert_with(|| text.to_owned());
            index
        });
        if !std::mem::take(&mut self.no_dispatch_yet) {
            self.file.write_all(b",\n")?;
        }
        let ([wx, wy, wz], [gx, gy, gz]) = (d.workgroup, d.grid);
        Ok(write!(
            self.file,
            concat!(
                r#"{{"kind":{},"operation":0,"thread_id":{},"#,
                r#""correlation_id":{{"internal":{},"external":{}}},"#,
                r#""start_timestamp":{},"end_timestamp":{},"stream_id":{{"handle":{}}},"#,
                r#""dispatch_info":{{"agent_id":{{"handle":{}}},"queue_id":{{"handle":{}}},"#,
                r#""kernel_id":{},"dispatch_id":{},"private_segment_size":{},"#,
                r#""group_segment_size":{},"workgroup_size":{{"x":{},"y":{},"z":{}}},"#,
                r#""grid_size":{{"x":{},"y":{},"z":{}}}}}}}"#,
            ),
            KERNEL_DISPATCH,
            d.thread,
            d.correlation,
            external,
            d.start_ns,
            d.end_ns,
            d.stream,
            row.device.id,
            d.queue,
            d.kernel,
            d.id,
            d.scratch,
            d.lds,
            wx,
            wy,
            wz,
            gx,
            gy,
            gz,
        )?)
    }

    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        let kind = KINDS
            .iter()
            .position(|&kind| kind == row.kind.domain())
            .unwrap_or(0);
        let operation = self.operation(kind, row.kind.function().unwrap_or(row.name));
        if row.kind.function().is_some() {
            self.marker_texts
                .push(&json!({"key": row.correlation, "value": row.name}))?;
        }
        let file = self.record(row.kind.group())?;
        write!(
            file,
            concat!(
                r#"{{"kind":{},"operation":{},"thread_id":{},"#,
                r#""correlation_id":{{"internal":{},"external":0}},"#,
                r#""start_timestamp":{},"end_timestamp":{},"name":"#,
            ),
            kind, operation, row.thread, row.correlation, row.start_ns, row.end_ns,
        )?;
        to_writer(&mut *file, row.name)?;
        Ok(file.write_all(b"}")?)
    }

    fn copy(&mut self, row: &ExportedCopy<'_>) -> Result<()> {
        let copy = &row.copy;
        let record = json!({
            "kind": MEMORY_COPY,
            "operation": self.operation(MEMORY_COPY, direction_name(copy.direction)),
            "thread_id": copy.thread,
            "correlation_id": {"internal": copy.correlation, "external": 0},
            "start_timestamp": copy.start_ns, "end_timestamp": copy.end_ns,
            "stream_id": {"handle": copy.stream},
            "src_agent_id": {"handle": row.source.id},
            "dst_agent_id": {"handle": row.destination.id},
            "bytes": copy.bytes,
        });
        Ok(to_writer(self.record(RecordGroup::Copy)?, &record)?)
    }

    fn allocation(&mut self, row: &ExportedAllocation<'_>) -> Result<()> {
        let record = json!({
            "kind": MEMORY_ALLOCATION, "operation": row.operation(), "thread_id": row.thread,
            "correlation_id": {"internal": row.correlation, "external": 0},
            "start_timestamp": row.start_ns, "end_timestamp": row.end_ns,
            "agent_id": {"handle": row.device.map_or(0, |device| device.id)},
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
        self.symbols.write("},\n\"kernel_symbols\":", &mut file)?;
        (self.tool_actions).write(",\n\"tool_actions\":", &mut file)?;
        self.marker_texts
            .write(",\n\"strings\":{\"marker_api\":", &mut file)?;

        let kinds = KINDS
            .iter()
            .zip(&self.operations)
            .map(|(kind, operations)| {
                let mut names: Vec<_> = operations.keys().collect();
                names.sort_by_key(|&name| operations[name]);
                json!({"kind": kind, "operations": names})
            });
        let kinds: Value = kinds.collect();
        let renames = self.renames.iter();
        let renames: Value = renames
            .map(|(key, text)| json!({"key": key, "value": text}))
            .collect();
        let agents: Value = totals.devices.iter().map(agent).collect();
        let (process, start_ns) = self.first.unwrap_or_default();
        let metadata = json!({
            "pid": process.pid, "init_time": start_ns, "fini_time": totals.end_ns,
            "command": process.command, "node": {"hostname": process.host},
        });
        writeln!(
            file,
            r#","buffer_records":{kinds},"correlation_id":{{"external":{renames}}}}},"#
        )?;
        writeln!(file, r#""agents":{agents},"metadata":{metadata}}}]}}"#)?;
        Ok(file.flush()?)
    }
}
