//! Options for the files that a run exports when it ends, under rocprofv3's names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};
use aqltap_report::SummaryStyle;
use aqltap_report::export::{self, AgentIndex, Format};
use aqltap_report::files::PendingFiles;
use aqltap_report::summary::summarize;
use aqltap_report::text::{Layout, count, printable};
use aqltap_trace::model::Process;
use aqltap_trace::read::{Trace, TraceSet};

use super::Options;
use super::amount::holds_kib;
use super::keys::Keys;
use super::locks::Exclusive;
use super::sharing::{RunId, digest};
use crate::export::{Formats, agent_index, formats};
use crate::say;

#[derive(clap::Args)]
#[command(next_help_heading = "Files")]
pub struct Files {
    /// Export at the end: csv, json, rocprof, pftrace, chrome, rocpd, parquet, folded, or none [default:
    /// csv, if a rocprofv3 option asks for files and there is no --max-size]
    #[arg(short = 'f', long, env = "AQLTAP_OUTPUT_FORMAT", value_name = "FORMAT")]
    #[arg(num_args = 1.., value_parser = formats_or_none)]
    output_format: Vec<Formats>,

    /// What the exported files' names start with; %pid%, %rank% and other keys are replaced
    /// [default: %hostname%/%pid%]
    #[arg(short = 'o', long, env = "AQLTAP_OUTPUT_FILE", value_name = "PREFIX")]
    pub output_file: Option<PathBuf>,

    /// Write the *_stats.csv files too
    #[arg(long, env = "AQLTAP_STATS")]
    stats: bool,

    /// How CSV files number agents
    #[arg(short = 'A', long, env = "AQLTAP_AGENT_INDEX", value_name = "HOW")]
    #[arg(default_value = "relative", value_parser = agent_index())]
    agent_index: AgentIndex,

    /// Give timelines a track for each queue, and not for each HIP stream
    #[arg(long, env = "AQLTAP_GROUP_BY_QUEUE")]
    group_by_queue: bool,

    /// Export nothing for processes with less than this many KiB of records, at 128 bytes each
    #[arg(
        long,
        env = "AQLTAP_MINIMUM_OUTPUT_DATA",
        value_name = "KB",
        default_value = "0"
    )]
    minimum_output_data: u64,

    /// Write the run's options to PREFIX_config.json, in the form that -i reads
    #[arg(long, env = "AQLTAP_OUTPUT_CONFIG")]
    output_config: bool,
}

fn formats_or_none(text: &str) -> Result<Formats, String> {
    let is_none = |name: &str| name.eq_ignore_ascii_case("none");
    match text {
        _ if is_none(text) => Ok(Formats(Vec::new())),
        _ if text.split([',', ' ']).any(is_none) => Err(NONE_STANDS_ALONE.into()),
        _ => formats(text),
    }
}

const NONE_STANDS_ALONE: &str = "`-f none` cannot go with a format";

impl Files {
    pub fn check(&self) -> Result<()> {
        let mut are_none = self.output_format.iter().map(|it| it.0.is_empty());
        let first = are_none.next();
        ensure!(are_none.all(|it| Some(it) == first), NONE_STANDS_ALONE);
        Ok(())
    }
}

/// What a run will export when it ends.
pub struct Plan {
    /// The `%key%` patterns in its folder and in its prefix are not yet replaced.
    export: export::Options,
    least_kib: u64,
    /// The end of the name of a file with the summary, and that summary's style.
    summary: Option<(String, SummaryStyle)>,
    /// The text of a file with the run's options.
    config: Option<String>,
}

/// The folder of a set of files, and what their names start with.
type Name = (PathBuf, PathBuf);

impl Plan {
    /// Decides what to export, and returns `None` if no file is wanted. Any of rocprofv3's
    /// options for tracing asks for CSV files, as it does in rocprofv3. That does not hold under a
    /// size limit: a job that is left on is not to write an export at each restart.
    pub fn of(options: &Options) -> Option<Self> {
        let Options { files, tracing, .. } = options;
        let chosen = files.output_format.iter().flat_map(|formats| &formats.0);
        let mut formats: Vec<_> = chosen.copied().collect();
        let names_files = files.stats || files.output_file.is_some();
        let is_implied = files.output_format.is_empty() && (tracing.is_given() || names_files);
        if is_implied && options.recording.max_size.is_none() {
            formats.push(Format::Csv);
        }
        let summary = options.summary.file();
        let is_wanted = !formats.is_empty() || summary.is_some() || files.output_config;
        if is_implied && names_files && !is_wanted {
            say("note: under --max-size, files are exported only if -f names a format");
        }
        is_wanted.then(|| Self {
            export: export::Options {
                formats,
                folder: options.output_directory.clone(),
                prefix: (files.output_file.clone()).or(Some("%hostname%/%pid%".into())),
                naming: options.names.naming(),
                agent_index: files.agent_index,
                stats: files.stats,
                group_by_queue: files.group_by_queue,
                allocations: tracing.wants_allocations(),
            },
            least_kib: files.minimum_output_data,
            summary,
            config: files.output_config.then(|| options.given.as_input_file()),
        })
    }

    /// The export's folder and file name prefix with their `%key%` patterns replaced, or `None` if
    /// one of them needs a process id that is not known yet.
    pub fn name(&self, keys: &Keys) -> Option<Name> {
        let expand = |pattern: &Path| keys.expand(pattern.as_os_str()).map(PathBuf::from);
        Some((
            expand(&self.export.folder)?,
            expand(self.export.prefix.as_ref()?)?,
        ))
    }

    fn name_for(&self, process: &Process, keys: &Keys) -> Name {
        (self.name(&keys.of(process))).expect("a process has a value for every key")
    }

    /// A digest that is the same for commands that would give any one process's files the same name.
    pub fn pattern(&self, keys: &Keys) -> String {
        digest(full_path(
            &self.name_for(&Process::default(), &keys.without_rank()),
        ))
    }

    /// The chosen export formats, written as the `-f` option takes them.
    pub fn formats(&self) -> String {
        let chosen = Format::ALL
            .iter()
            .filter(|(format, _)| self.export.formats.contains(format));
        chosen.map(|&(_, name)| name).collect::<Vec<_>>().join(" ")
    }

    /// Exports the traces of the run `id` and of its job, which are in `folder`. Processes whose
    /// names expand alike are written into one set of files, whichever command ran them.
    pub fn export(&self, folder: &Path, id: &RunId, keys: &Keys) -> Result<()> {
        let company = || id.company(&TraceSet::directly_in(folder).traces);
        let names = self.by_name(company().job, keys).into_keys();
        let names = Vec::from_iter(names);
        // Names share 256 locks, which all commands take in the same order. The folder is read again
        // under them, so that these files lack nothing that the ones they replace had.
        let locks = names
            .iter()
            .map(|name| format!("export-{:.2}", digest(full_path(name))));
        let locks = BTreeSet::from_iter(locks);
        let _held = Vec::from_iter(locks.iter().map(|lock| Exclusive::take(folder, lock)));

        let all = company();
        let mut job = self.by_name(all.job, keys);
        let mut rest = self.by_name([all.others, all.earlier].concat(), &keys.without_rank());
        for name in names {
            // Only the runs that have this name decide what its files hold.
            let alike = [&mut job, &mut rest].map(|it| it.remove(&name).unwrap_or_default());
            let alike = id.company(&alike.concat());
            let shared_with = alike.others.len() as u64;
            let traces = [alike.job, alike.others].concat();
            let set = TraceSet::of(traces);
            if !holds_kib(&set.traces, self.least_kib) {
                say(format_args!(
                    "note: {:?} is not exported: it has less than --minimum-output-data",
                    name.0.join(&name.1)
                ));
                continue;
            }
            self.write(&name, &set)?;
            if shared_with > 0 {
                say(format_args!(
                    "note: those files also hold {} that ran at the same time with the same -d and -o",
                    count(shared_with, "other process")
                ));
            }
            if !alike.earlier.is_empty() {
                say(
                    "note: an earlier run had files of this name. Its traces are still in the folder",
                );
            }
        }
        Ok(())
    }

    fn by_name(&self, traces: Vec<Trace>, keys: &Keys) -> BTreeMap<Name, Vec<Trace>> {
        let mut groups = BTreeMap::<_, Vec<Trace>>::new();
        for trace in traces {
            let name = self.name_for(trace.process(), keys);
            groups.entry(name).or_default().push(trace);
        }
        groups
    }

    fn write(&self, (folder, prefix): &Name, set: &TraceSet) -> Result<()> {
        let mut files = Vec::new();
        if !self.export.formats.is_empty() {
            let options = export::Options {
                folder: folder.clone(),
                prefix: Some(prefix.clone()),
                ..self.export.clone()
            };
            files = crate::export::write(&set.traces, &options)?.files;
        }
        let texts = PendingFiles::making_folders();
        let write = |end: &str, text: String| {
            let mut path = folder.join(prefix).into_os_string();
            path.push(format!("_{end}"));
            texts.write(path.as_ref(), text.as_bytes())
        };
        if let Some((end, style)) = &self.summary {
            let (width, rows) = (usize::MAX, usize::MAX);
            let report = summarize(set, self.export.naming);
            write(
                end,
                report.display_as(Layout { width, rows }, style).to_string(),
            )?;
        }
        if let Some(config) = &self.config {
            write("config.json", format!("{config}\n"))?;
        }
        for file in files.into_iter().chain(texts.commit()?) {
            say(format_args!("wrote {}", printable(&file.to_string_lossy())));
        }
        Ok(())
    }
}

/// What the paths of a set of files start with, however the folder was spelt.
pub fn full_path((folder, prefix): &Name) -> PathBuf {
    let path = folder.join(prefix);
    path::absolute(&path).unwrap_or(path)
}
