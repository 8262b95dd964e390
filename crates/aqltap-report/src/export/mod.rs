//! Writes traces in other tools' formats, all of them in one pass.

mod cells;
mod chrome;
mod clock;
mod columns;
mod csv;
mod feed;
mod ids;
mod json;
mod lanes;
mod parquet;
mod pftrace;
mod rocpd;
mod rocprof;
mod rows;
mod stats;
mod timeline;

use std::path::{Path, PathBuf};

use anyhow::Result;
use aqltap_trace::read::Trace;

use crate::files::Staging;
use crate::names::Naming;
use rows::Sink;
use timeline::Timeline;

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
    /// SQLite, with rocpd's views.
    Rocpd,
    /// Parquet, partitioned by rank.
    Parquet,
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
    ];
}

/// One end of a window of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Nanoseconds after the first trace began.
    Elapsed(u64),
    /// A timestamp, as the exports have them.
    Timestamp(u64),
}

/// How rocprofv3's CSV files name an agent.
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
    /// Leave out what ended before this.
    pub from: Option<Moment>,
    /// Leave out what started after this.
    pub to: Option<Moment>,
}

impl Options {
    /// `FOLDER/PREFIX_name`.
    fn path(&self, name: &str) -> PathBuf {
        let prefix = self.prefix.as_deref().unwrap_or(Path::new("aqltap"));
        let mut path = self.folder.join(prefix).into_os_string();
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
    /// How many the window left out.
    pub outside_window: u64,
    /// What the traces lack, in sentences.
    pub warnings: Vec<String>,
}

/// Told now and then how many bytes of trace are done, and how many there are. An error ends the
/// export.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64) -> Result<()>;

/// Exports `traces` together. They must be in the order of a `TraceSet`.
///
/// If it fails, no file is left half written, and none that was there has changed.
pub fn export(traces: &[Trace], options: &Options, progress: Progress<'_>) -> Result<Exported> {
    let mut formats = options.formats.clone();
    formats.sort();
    formats.dedup();
    let staging = Staging::making_folders();
    let out = Output {
        options,
        staging: &staging,
    };
    let open = |format| -> Result<Box<dyn Sink + '_>> {
        Ok(match format {
            Format::Csv => Box::new(csv::Csv::new(out)),
            Format::Json => Box::new(json::Json::new(out)?),
            Format::Rocprof => Box::new(rocprof::Rocprof::new(out)?),
            Format::Pftrace => Box::new(Timeline::new(pftrace::Pftrace::new(out)?)),
            Format::Chrome => Box::new(Timeline::new(chrome::Chrome::new(out)?)),
            Format::Rocpd => Box::new(rocpd::Rocpd::new(out)?),
            Format::Parquet => Box::new(parquet::Parquet::new(out)),
        })
    };
    let sinks = formats.into_iter().map(open).collect::<Result<_>>()?;
    let mut exported = feed::feed(traces, options, sinks, &mut *progress)?;
    let bytes = traces.iter().map(Trace::size).sum();
    exported.files = staging.commit_if(|| progress(bytes, bytes))?;
    Ok(exported)
}

/// Where a format puts its files.
#[derive(Clone, Copy)]
struct Output<'a> {
    options: &'a Options,
    staging: &'a Staging,
}
