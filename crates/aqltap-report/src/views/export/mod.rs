//! Writes traces in other tools' formats. One pass over the traces serves all the formats that were
//! asked for.

mod agents;
mod allocations;
mod chrome;
mod clock;
mod csv;
mod csv_line;
mod details;
mod folded;
mod ids;
mod json;
mod numbers;
mod operations;
mod output;
mod parquet;
mod pass;
mod pftrace;
mod records;
mod rocpd;
mod rocprof;
mod shapes;
mod sites;
mod stats;
mod symbols;
mod timeline;
mod tools;
mod tracks;
mod worker;

use std::path::{Path, PathBuf};

use anyhow::Result;
use aqltap_trace::read::Trace;

use crate::files::PendingFiles;
use crate::gather::names::Naming;
use output::Output;
use records::Exporter;
use timeline::TimelineExporter;

/// A format to export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// rocprofv3's CSV files.
    Csv,
    /// rocprofv3's JSON.
    Json,
    /// The CSV files of rocprof, version 1.
    Rocprof,
    /// Perfetto's protobuf.
    Pftrace,
    /// Chrome's Trace Event JSON.
    Chrome,
    /// AMD's rocpd database, in SQLite.
    Rocpd,
    /// Parquet, partitioned by rank.
    Parquet,
    /// Folded stacks, for flame graphs.
    Folded,
}

impl Format {
    /// Every format, with its name on the command line.
    pub const ALL: &[(Self, &str)] = &[
        (Self::Csv, "csv"),
        (Self::Json, "json"),
        (Self::Rocprof, "rocprof"),
        (Self::Pftrace, "pftrace"),
        (Self::Chrome, "chrome"),
        (Self::Rocpd, "rocpd"),
        (Self::Parquet, "parquet"),
        (Self::Folded, "folded"),
    ];
}

/// How CSV files and timelines name an agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AgentIndex {
    /// `Agent N`, by the driver's node id.
    Absolute,
    /// `Agent N`, by logical node id.
    #[default]
    Relative,
    /// `GPU N`, among the GPUs that the process saw.
    TypeRelative,
}

/// What to export, and where.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The formats.
    pub formats: Vec<Format>,
    /// The folder for the files.
    pub folder: PathBuf,
    /// What their names start with; it may include folders. The default is `aqltap`.
    pub prefix: Option<PathBuf>,
    /// How kernels are named.
    pub naming: Naming,
    /// How agents are named.
    pub agent_index: AgentIndex,
    /// Write rocprofv3's `*_stats.csv` files too.
    pub stats: bool,
    /// Write the allocations and frees too. Timelines show the memory held either way.
    pub allocations: bool,
    /// Give timelines a track for each queue, and not for each HIP stream.
    pub group_by_queue: bool,
}

impl Options {
    fn prefix(&self) -> &Path {
        self.prefix.as_deref().unwrap_or(Path::new("aqltap"))
    }

    /// Returns the path of an output file, which is `FOLDER/PREFIX_name`.
    fn path(&self, name: &str) -> PathBuf {
        let mut path = self.folder.join(self.prefix()).into_os_string();
        path.push("_");
        path.push(name);
        path.into()
    }
}

/// The result of an export.
#[derive(Debug, Default)]
pub struct Exported {
    /// The files.
    pub files: Vec<PathBuf>,
    /// How many dispatches they hold.
    pub dispatches: u64,
    /// What the traces lack, in sentences.
    pub warnings: Vec<String>,
}

/// A function that is called now and then with how many bytes of trace have been exported, and how
/// many there are in all. If it returns an error, the export ends.
pub type OnProgress<'a> = &'a mut dyn FnMut(u64, u64) -> Result<()>;

/// Exports `traces` together. They must be in the order of a `TraceSet`.
///
/// If it fails, no file is left half written, and none that was there has changed.
pub fn export(traces: &[Trace], options: &Options, progress: OnProgress<'_>) -> Result<Exported> {
    let mut formats = options.formats.clone();
    formats.sort();
    formats.dedup();
    let pending = PendingFiles::making_folders();
    let out = OutputFiles {
        options,
        pending: &pending,
    };
    let open = |format| -> Result<Box<dyn Exporter + '_>> {
        Ok(match format {
            Format::Csv => Box::new(csv::Csv::new(out)),
            Format::Json => Box::new(json::Json::new(out)?),
            Format::Rocprof => Box::new(rocprof::Rocprof::new(out)?),
            Format::Pftrace => {
                Box::new(TimelineExporter::new(pftrace::Pftrace::new(out)?, options))
            }
            Format::Chrome => Box::new(TimelineExporter::new(chrome::Chrome::new(out)?, options)),
            Format::Rocpd => Box::new(rocpd::Rocpd::new(out)?),
            Format::Parquet => Box::new(parquet::Parquet::new(out)),
            Format::Folded => Box::new(folded::Folded::new(out)?),
        })
    };
    let has_csv = formats.contains(&Format::Csv) || formats.contains(&Format::Rocprof);
    let mut exporters: Vec<_> = formats.into_iter().map(open).collect::<Result<_>>()?;
    if has_csv {
        exporters.push(Box::new(tools::ToolCsv::new(out)));
    }
    let mut exported = pass::run(traces, options, exporters, &mut *progress)?;
    let bytes = traces.iter().map(Trace::size).sum();
    exported.files = pending.commit_if(|| progress(bytes, bytes))?;
    Ok(exported)
}

/// What a format needs to create its output files: the options that name them, and the set of
/// pending files to add them to.
#[derive(Clone, Copy)]
struct OutputFiles<'a> {
    options: &'a Options,
    pending: &'a PendingFiles,
}

impl OutputFiles<'_> {
    /// Starts a file that has something for each record.
    fn create_long(self, path: &Path) -> Result<Output> {
        Ok(Output::new(self.pending.create(path)?)?)
    }
}
