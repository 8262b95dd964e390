//! The `results.csv` and `results.stats.csv` of rocprof, version 1, as with `--stats`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::OutputFiles;
use super::csv_line::CsvLine;
use super::output::Output;
use super::records::{ExportTotals, ExportedDispatch, Exporter, RecordGroup};

const RESULTS: &str = "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,\
    arch_vgpr,accum_vgpr,sgpr,wave_size,sig,obj,DispatchNs,BeginNs,EndNs,CompleteNs,DurationNs";
const STATS: &str = "Name,Calls,TotalDurationNs,AverageNs,Percentage";

pub struct Rocprof<'a> {
    out: OutputFiles<'a>,
    path: PathBuf,
    file: Output,
    line: CsvLine,
    index: u64,
}

impl<'a> Rocprof<'a> {
    pub fn new(out: OutputFiles<'a>) -> Result<Self> {
        let options = out.options;
        let path = match options.prefix.as_deref().unwrap_or(Path::new("results")) {
            // A prefix that ends in `.csv` is taken as the whole file name, as it is by rocprof's
            // own `-o`.
            name if name.extension().is_some_and(|end| end == "csv") => options.folder.join(name),
            name if name.ends_with("results") => options.folder.join(name).with_extension("csv"),
            _ => options.path("results.csv"),
        };
        let (mut file, mut line) = (out.create_long(&path)?, CsvLine::default());
        line.header(RESULTS, &mut file)?;
        Ok(Self {
            out,
            path,
            file,
            line,
            index: 0,
        })
    }

    /// Returns what to append to a kernel's name. rocprof shows the name of the kernel's
    /// descriptor, which ends in `.kd`, and users' scripts match on that.
    fn suffix(&self, shown: &str, symbol: Option<&str>) -> &'static str {
        match symbol {
            _ if self.out.options.naming.truncated => "",
            Some(symbol) if symbol == shown => ".kd",
            Some(_) => " [clone .kd]",
            None => "",
        }
    }
}

impl Exporter for Rocprof<'_> {
    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        let (d, kernel) = (row.dispatch, row.kernel);
        let suffix = self.suffix(&row.name.shown, row.name.symbol.as_deref());
        self.line
            .numbers([self.index])
            .joined(&row.name.shown, suffix)
            .numbers([row.device.agent.gpu_index.unwrap_or(0), d.queue])
            .numbers([d.sequence])
            .numbers([row.process.pid, d.thread])
            .wide(d.grid.map(u128::from).iter().product::<u128>())
            .numbers([d.workgroup.map(u64::from).iter().product::<u64>()])
            .numbers([d.lds, d.scratch, kernel.vgprs, kernel.accum_vgprs])
            .numbers([kernel.sgprs, kernel.wave_size])
            .text(&format!("{:#x}", d.signal))
            .text(&format!("{:#x}", kernel.address))
            // rocprof's `CompleteNs` is when its host thread saw the kernel finish. We have no such
            // time, so that column repeats the kernel's end.
            .numbers([d.submit_ns, d.start_ns, d.end_ns, d.end_ns])
            .wide(d.end_ns.wrapping_sub(d.start_ns) as i64)
            .end(&mut self.file)?;
        self.index += 1;
        Ok(())
    }

    fn finish(mut self: Box<Self>, totals: &ExportTotals<'_>) -> Result<()> {
        for (group, ending) in [
            (RecordGroup::Kernel, "stats.csv"),
            (RecordGroup::Hip, "hip_stats.csv"),
            (RecordGroup::Hsa, "hsa_stats.csv"),
            (RecordGroup::Copy, "copy_stats.csv"),
        ] {
            let path = self.path.with_extension(ending);
            let Some((all, rows)) = totals.stats.get(&group) else {
                self.out.pending.replaces(path);
                continue;
            };
            let mut file = self.out.pending.create(&path)?;
            self.line.header(STATS, &mut file)?;
            for row in rows {
                let (calls, total) = (row.durations.calls(), row.durations.total());
                let suffix = self.suffix(row.name, row.symbol);
                self.line
                    .joined(row.name, suffix)
                    .numbers([calls, total, total / row.durations.count().max(1)])
                    .bare(&format!(
                        "{:?}",
                        100.0 * total as f64 / all.total().max(1) as f64
                    ))
                    .end(&mut file)?;
            }
            file.flush()?;
        }
        Ok(self.file.finish()?)
    }
}
