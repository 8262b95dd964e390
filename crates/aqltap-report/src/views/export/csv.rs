//! rocprofv3's CSV files, with the columns of ROCm 7.

use std::collections::btree_map::{BTreeMap, Entry};

use anyhow::Result;

use super::agents::{AGENT_NUMBERS, agent_number, type_name};
use super::allocations::ExportedAllocation;
use super::csv_line::CsvLine;
use super::output::Output;
use super::records::{
    ExportTotals, ExportedCopy, ExportedDispatch, Exporter, ProcessAgent, ProcessStart,
    RecordGroup, Region, Stat,
};
use super::shapes::Encodings;
use super::{AgentIndex, OutputFiles};
use crate::gather::machines::Device;
use crate::gather::names::direction_name;

const KERNEL: &str = "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,\
    Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,\
    VGPR_Count,Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,\
    Grid_Size_X,Grid_Size_Y,Grid_Size_Z";
const API: &str =
    "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp";
const COPY: &str = "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,\
    Start_Timestamp,End_Timestamp";
const ALLOCATION: &str = "Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,\
    Start_Timestamp,End_Timestamp";
/// rocprofv3 rounds a kernel's LDS up to a multiple of this many bytes.
const LDS_BLOCK: u64 = 512;
const STATS: &str = "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev";

pub struct Csv<'a> {
    out: OutputFiles<'a>,
    line: CsvLine,
    /// The open trace file of each group of records. A file is created at the group's first record,
    /// so a group without records gets none.
    traces: BTreeMap<RecordGroup, Output>,
    kernels: Encodings<3>,
}

/// The three stretches of a kernel's row that its shape decides.
fn shared_cells(row: &ExportedDispatch<'_>, agent_index: AgentIndex) -> [Vec<u8>; 3] {
    let (d, kernel, mut line) = (row.dispatch, row.kernel, CsvLine::default());
    let (word, number) = agent_index.label(row.device);
    [
        line.text("KERNEL_DISPATCH")
            .label(word, number)
            .numbers([d.queue])
            .optional(row.stream)
            .numbers([d.thread])
            .take(),
        line.numbers([d.kernel]).text(&row.name.shown).take(),
        line.numbers([u64::from(kernel.static_lds).next_multiple_of(LDS_BLOCK)])
            .numbers([d.scratch, kernel.vgprs, kernel.accum_vgprs, kernel.sgprs])
            .numbers(d.workgroup)
            .take(),
    ]
}

impl<'a> Csv<'a> {
    pub fn new(out: OutputFiles<'a>) -> Self {
        let (line, traces, kernels) = Default::default();
        Self {
            out,
            line,
            traces,
            kernels,
        }
    }

    fn agent(&mut self, device: &ProcessAgent) -> &mut CsvLine {
        let (word, number) = self.out.options.agent_index.label(device);
        self.line.label(word, number)
    }

    /// Writes the current line to a group's trace file, which is first created with `header` if it
    /// is new.
    fn end(&mut self, group: RecordGroup, header: &str) -> Result<()> {
        let file = match self.traces.entry(group) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => new.insert(create(
                self.out,
                &format!("{}_trace", group.stem()),
                header,
            )?),
        };
        Ok(self.line.end(file)?)
    }

    fn stats(&mut self, stem: &str, rows: &[Stat<'_>]) -> Result<()> {
        let mut file = create(self.out, &format!("{stem}_stats"), STATS)?;
        let whole: f64 = rows.iter().map(|row| row.durations.total() as f64).sum();
        for Stat {
            name, durations, ..
        } in rows
        {
            self.line
                .text(name)
                .numbers([durations.calls(), durations.total()])
                .bare(&real(durations.mean()))
                .bare(&percentage(
                    100.0 * durations.total() as f64 / whole.max(1.0),
                ))
                .numbers([durations.min(), durations.max()])
                .bare(&real(durations.deviation()))
                .end(&mut file)?;
        }
        Ok(file.finish()?)
    }

    fn agent_info(&mut self, devices: &[Device]) -> Result<()> {
        let header = format!(
            "Node_Id,Logical_Node_Id,Agent_Type,{AGENT_NUMBERS},Name,Vendor_Name,Product_Name,Model_Name"
        );
        let mut file = create(self.out, "agent_info", &header)?;
        let mut devices: Vec<_> = devices.iter().collect();
        devices.sort_by_key(|device| (&device.host, device.agent.node));
        for device in devices {
            let agent = &device.agent;
            self.line
                .numbers([agent.node, device.id])
                .text(type_name(agent))
                .numbers(
                    AGENT_NUMBERS
                        .split(',')
                        .map(|name| agent_number(device, name)),
                )
                .text(&agent.name)
                .text(&agent.vendor)
                .text(&agent.product)
                .text(agent.gpu_index.map_or("", |_| &agent.name))
                .end(&mut file)?;
        }
        Ok(file.finish()?)
    }
}

fn create(out: OutputFiles<'_>, name: &str, header: &str) -> Result<Output> {
    let mut file = out.create_long(&out.options.path(&format!("{name}.csv")))?;
    CsvLine::default().header(header, &mut file)?;
    Ok(file)
}

impl Exporter for Csv<'_> {
    fn begin(&mut self, _: &ProcessStart<'_>) -> Result<()> {
        self.kernels.clear();
        Ok(())
    }

    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        let (d, agent_index) = (row.dispatch, self.out.options.agent_index);
        let encode = || Ok(shared_cells(row, agent_index));
        let [place, kernel, sizes] = self.kernels.of(row, encode)?;
        self.line
            .cells(place)
            .numbers([d.id])
            .cells(kernel)
            .numbers([d.correlation, d.start_ns, d.end_ns])
            .cells(sizes)
            .numbers(d.grid);
        self.end(RecordGroup::Kernel, KERNEL)
    }

    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        self.line
            .text(row.kind.domain())
            .text(row.name)
            .numbers([row.process.pid, row.thread])
            .numbers([row.correlation, row.start_ns, row.end_ns]);
        self.end(row.kind.group(), API)
    }

    fn copy(&mut self, row: &ExportedCopy<'_>) -> Result<()> {
        let copy = &row.copy;
        self.line
            .text("MEMORY_COPY")
            .text(direction_name(copy.direction));
        self.line.optional(row.stream);
        self.agent(row.source);
        self.agent(row.destination);
        self.line
            .numbers([copy.correlation, copy.start_ns, copy.end_ns]);
        self.end(RecordGroup::Copy, COPY)
    }

    fn allocation(&mut self, row: &ExportedAllocation<'_>) -> Result<()> {
        self.line.text("MEMORY_ALLOCATION").text(row.name());
        match row.device {
            Some(device) => self.agent(device),
            None => self.line.text(""),
        }
        .numbers([row.bytes])
        .text(&row.address_text())
        .numbers([row.correlation, row.start_ns, row.end_ns]);
        self.end(RecordGroup::Allocation, ALLOCATION)
    }

    fn finish(mut self: Box<Self>, totals: &ExportTotals<'_>) -> Result<()> {
        let traces = std::mem::take(&mut self.traces);
        traces.into_values().try_for_each(Output::finish)?;
        self.agent_info(totals.devices)?;
        let OutputFiles { options, pending } = self.out;
        for stem in RecordGroup::ALL.map(RecordGroup::stem) {
            pending.replaces(options.path(&format!("{stem}_trace.csv")));
            pending.replaces(options.path(&format!("{stem}_stats.csv")));
        }
        pending.replaces(options.path("domain_stats.csv"));
        if !options.stats || totals.stats.is_empty() {
            return Ok(());
        }
        let mut domains = Vec::new();
        for (group, &(durations, ref rows)) in &totals.stats {
            self.stats(group.stem(), rows)?;
            let (name, symbol) = (group.title(), None);
            domains.push(Stat {
                name,
                symbol,
                durations,
            });
        }
        domains.sort_by_key(|row| std::cmp::Reverse(row.durations.total()));
        self.stats("domain", &domains)
    }
}

/// Formats a number as C's `%.*e` does, with a sign and at least two digits in the exponent.
fn scientific(value: f64, digits: usize) -> String {
    let text = format!("{value:.digits$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{mantissa}e{:+03}", exponent.parse().unwrap_or(0))
}

fn real(value: f64) -> String {
    match value {
        ..=0.01 => scientific(value, 8),
        _ => format!("{value:.6}"),
    }
}

fn percentage(value: f64) -> String {
    match value {
        ..=0.01 => scientific(value, 3),
        ..1.0 => format!("{value:.4}"),
        _ => format!("{value:.2}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fractions_are_printed_as_rocprofv3_prints_them() {
        assert_eq!(
            [0.0, 0.01, 12.5].map(real),
            ["0.00000000e+00", "1.00000000e-02", "12.500000"]
        );
        assert_eq!(
            [0.004, 0.5, 1.0].map(percentage),
            ["4.000e-03", "0.5000", "1.00"]
        );
    }
}
