//! `aqltap export`: writes traces in other tools' formats.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use aqltap_report::export::{self, AgentIndex, Exported, Format};
use aqltap_report::text::printable;
use aqltap_trace::read::Trace;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::traces::{Input, NameOptions};
use crate::window::Window;
use crate::{progress, say};

const EXAMPLES: &str = "\
Examples:
  aqltap export aqltap-out -f csv
  aqltap export aqltap-out -f pftrace --from 10s --to 12.5s
  aqltap export aqltap-out -f rocpd parquet -d results -o run1";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// One or more of csv, json, rocprof, pftrace, chrome, rocpd, parquet and folded
    #[arg(short = 'f', long, visible_alias = "format", value_name = "FORMAT")]
    #[arg(required = true, num_args = 1.., value_parser = formats)]
    output_format: Vec<Formats>,

    /// The folder for the files [default: that of the first DIR]
    #[arg(short = 'd', long, value_name = "OUT")]
    output_directory: Option<PathBuf>,

    /// What the files' names start with [default: aqltap]
    #[arg(short = 'o', long, value_name = "PREFIX")]
    output_file: Option<PathBuf>,

    /// How CSV files and timelines number agents
    #[arg(short = 'A', long, value_name = "HOW", default_value = "relative")]
    #[arg(value_parser = agent_index())]
    agent_index: AgentIndex,

    /// Give timelines a track for each queue, and not for each HIP stream
    #[arg(long)]
    group_by_queue: bool,

    #[command(flatten)]
    window: Window,

    #[command(flatten)]
    names: NameOptions,
}

/// The export formats that one word of the command line, or one variable, lists with commas or
/// spaces between them.
#[derive(Clone)]
pub struct Formats(pub Vec<Format>);

pub fn formats(text: &str) -> Result<Formats, String> {
    let format = |name: &str| {
        let name = name.to_ascii_lowercase();
        let known = Format::ALL.iter().find(|(_, known)| *known == name);
        known.map(|&(format, _)| format).ok_or_else(|| {
            let names: Vec<_> = Format::ALL.iter().map(|(_, name)| *name).collect();
            let advice = match &*name {
                "otf2" => "aqltap does not write otf2; use rocprofv3 for that",
                _ => "no such format (a program must follow `--`, and DIR must come before -f)",
            };
            format!("{advice}\n  The formats are {}.", names.join(", "))
        })
    };
    let names = text.split([',', ' ']).filter(|name| !name.is_empty());
    match names.map(format).collect::<Result<Vec<_>, _>>()? {
        none if none.is_empty() => Err("expected a format".to_owned()),
        formats => Ok(Formats(formats)),
    }
}

pub fn agent_index() -> impl TypedValueParser<Value = AgentIndex> {
    let names = PossibleValuesParser::new(["absolute", "relative", "type-relative"]);
    names.map(|name| match &*name {
        "absolute" => AgentIndex::Absolute,
        "relative" => AgentIndex::Relative,
        _ => AgentIndex::TypeRelative,
    })
}

/// Exports the traces, and shows a progress bar meanwhile if stderr is a terminal.
pub fn write(traces: &[Trace], options: &export::Options) -> Result<Exported> {
    progress::show(|progress| export::export(traces, options, progress))
}

pub fn main(args: Args) -> Result<ExitCode> {
    let set = args.input.open_to_merge(&args.window)?;
    let first = &args.input.paths[0];
    let beside = match first.is_dir() {
        true => first,
        false => first.parent().unwrap_or(Path::new("")),
    };
    let options = export::Options {
        formats: args.output_format.into_iter().flat_map(|f| f.0).collect(),
        folder: args.output_directory.unwrap_or_else(|| beside.to_owned()),
        prefix: args.output_file,
        naming: args.names.naming(),
        agent_index: args.agent_index,
        stats: true,
        allocations: true,
        group_by_queue: args.group_by_queue,
    };
    let exported = write(&set.traces, &options)?;

    let unreadable = set.unreadable.iter().map(ToString::to_string);
    for warning in unreadable.chain(exported.warnings) {
        say(format_args!("warning: {}", printable(&warning)));
    }
    if exported.dispatches == 0 && !args.window.is_given() {
        say("warning: the traces hold no dispatch; `aqltap report` says why");
    }
    for file in exported.files {
        writeln!(io::stdout(), "{}", printable(&file.to_string_lossy()))?;
    }
    Ok(ExitCode::SUCCESS)
}
