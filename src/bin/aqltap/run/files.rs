//! Options for the files that a run exports when it ends, under rocprofv3's names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use aqltap_report::Naming;
use aqltap_report::export::{self, AgentIndex, Format};
use aqltap_report::text::printable;
use aqltap_trace::read::Trace;

use super::keys::Keys;
use super::tracing::Tracing;
use crate::export::{Formats, agent_index, formats};
use crate::say;

#[derive(clap::Args)]
#[command(next_help_heading = "Files")]
pub struct Files {
    /// Export at the end: csv, json, rocprof, pftrace, chrome, rocpd, parquet, folded [default: csv, if a
    /// rocprofv3 option asks for files]
    #[arg(short = 'f', long, env = "AQLTAP_OUTPUT_FORMAT", value_name = "FORMAT")]
    #[arg(num_args = 1.., value_parser = formats)]
    output_format: Vec<Formats>,

    /// What the exported files' names start with; %pid%, %rank% and other keys are replaced
    /// [default: %hostname%/%pid%]
    #[arg(short = 'o', long, env = "AQLTAP_OUTPUT_FILE", value_name = "PREFIX")]
    output_file: Option<PathBuf>,

    /// Write the *_stats.csv files too
    #[arg(long, env = "AQLTAP_STATS")]
    stats: bool,

    /// How CSV files number agents
    #[arg(short = 'A', long, env = "AQLTAP_AGENT_INDEX", value_name = "HOW")]
    #[arg(default_value = "relative", value_parser = agent_index())]
    agent_index: AgentIndex,
}

/// What a run will export when it ends. The `%key%` patterns in the folder and in the file name
/// prefix are not yet replaced.
pub struct Plan(export::Options);

impl Files {
    /// Decides what to export, and returns `None` if no file is wanted. Any of rocprofv3's
    /// options for `tracing` asks for CSV files, as it does in rocprofv3.
    pub fn plan(&self, folder: &Path, naming: Naming, tracing: &Tracing) -> Option<Plan> {
        let chosen = self.output_format.iter().flat_map(|formats| &formats.0);
        let mut formats: Vec<_> = chosen.copied().collect();
        if formats.is_empty() && (tracing.is_given() || self.stats || self.output_file.is_some()) {
            formats.push(Format::Csv);
        }
        let prefix = self.output_file.clone();
        (!formats.is_empty()).then(|| {
            Plan(export::Options {
                formats,
                folder: folder.to_owned(),
                prefix: prefix.or(Some("%hostname%/%pid%".into())),
                naming,
                agent_index: self.agent_index,
                stats: self.stats,
                allocations: tracing.wants_allocations(),
                ..export::Options::default()
            })
        })
    }
}

impl Plan {
    /// The export's folder and file name prefix with their `%key%` patterns replaced, or `None` if
    /// one of them needs a process id that is not known yet.
    pub fn name(&self, keys: &Keys) -> Option<(PathBuf, PathBuf)> {
        let expand = |pattern: &Path| keys.expand(pattern.as_os_str()).map(PathBuf::from);
        Some((expand(&self.0.folder)?, expand(self.0.prefix.as_ref()?)?))
    }

    /// The chosen export formats, written as the `-f` option takes them.
    pub fn formats(&self) -> String {
        let chosen = Format::ALL
            .iter()
            .filter(|(format, _)| self.0.formats.contains(format));
        chosen.map(|&(_, name)| name).collect::<Vec<_>>().join(" ")
    }

    /// Exports the traces. Processes whose folder and prefix expand to the same name are written
    /// into one set of files.
    pub fn export(&self, traces: &[Trace], launcher: &Keys) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<Trace>>::new();
        for trace in traces {
            let name = self.name(&launcher.of(trace.process()));
            let name = name.expect("a process has a value for every key");
            groups.entry(name).or_default().push(trace.clone());
        }
        for ((folder, prefix), traces) in groups {
            let prefix = Some(prefix);
            let options = export::Options {
                folder,
                prefix,
                ..self.0.clone()
            };
            for file in crate::export::write(&traces, &options)?.files {
                say(format_args!("wrote {}", printable(&file.to_string_lossy())));
            }
        }
        Ok(())
    }
}
