//! `aqltap report`: the summary of traces.

use std::path::PathBuf;
use std::process::ExitCode;

use aqltap_report::groups::{self, Key};
use aqltap_report::summary::summarize;
use aqltap_report::text::{Layout, TimeUnit};
use aqltap_report::{Section, SummaryStyle, html};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::print::PrintOptions;
use crate::say;
use crate::traces::{Input, NameOptions};
use crate::window::Window;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    printing: PrintOptions,

    /// Print the evidence on one topic in full, instead of the summary
    #[arg(long, value_name = "TOPIC", conflicts_with_all = ["json", "html"])]
    #[arg(value_parser = PossibleValuesParser::new(Section::NAMES).try_map(|word| word.parse::<Section>()))]
    show: Option<Section>,

    /// Show kernel time by kernel, grid, range, caller, stream, gpu or rank, or by several
    #[arg(
        long,
        value_name = "KEY[,KEY…]",
        value_delimiter = ',',
        conflicts_with_all = ["html", "show"]
    )]
    by: Vec<Key>,

    /// Write one page with a timeline, histograms and idle gaps instead. It needs no network
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "top"])]
    html: Option<PathBuf>,

    /// The unit of the times in the summary's tables [default: what suits each]
    #[arg(short = 'u', long, value_name = "UNIT", value_parser = time_unit())]
    #[arg(conflicts_with_all = ["json", "html", "show", "by"])]
    summary_units: Option<TimeUnit>,

    #[command(flatten)]
    window: Window,

    #[command(flatten)]
    names: NameOptions,
}

pub fn time_unit() -> impl TypedValueParser<Value = TimeUnit> {
    PossibleValuesParser::new(["sec", "msec", "usec", "nsec"]).map(|name| match &*name {
        "sec" => TimeUnit::Second,
        "msec" => TimeUnit::Millisecond,
        "usec" => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    })
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(file) = &args.html {
        anyhow::ensure!(
            file.extension().is_none_or(|end| end != "aqltap"),
            "{file:?} is the name of a trace; --html takes that of the page to write"
        );
    }
    let (set, naming) = (args.input.open_to_merge(&args.window)?, args.names.naming());
    if !args.by.is_empty() {
        let groups = groups::group(&set, &args.by, naming);
        (args.printing).print(&groups, |layout| groups.display(layout))?;
        return Ok(ExitCode::SUCCESS);
    }
    let report = summarize(&set, naming);
    if report.processes.is_empty() {
        anyhow::bail!("{}", report.unreadable.join("\n  "));
    }
    let printing = &args.printing;
    let style = SummaryStyle {
        unit: args.summary_units.unwrap_or_default(),
        groups: Vec::new(),
    };
    match &args.html {
        Some(file) => {
            html::write(file, &set, &report, naming)?;
            say(format_args!("aqltap: wrote {file:?}"));
        }
        None => match args.show {
            Some(topic) => {
                printing.print(&report, |layout| report.display_section(topic, layout))?
            }
            None => printing.print_briefly(Layout::SUMMARY_ROWS, &report, |l| {
                report.display_as(l, &style)
            })?,
        },
    }
    Ok(ExitCode::SUCCESS)
}
