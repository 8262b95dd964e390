//! Options for the summary at the end of a run.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use aqltap_report::summary::Report;
use aqltap_report::text::{Layout, TimeUnit, printable};
use aqltap_report::{SUMMARY_DOMAINS, SummaryStyle};
use regex_lite::RegexBuilder;

use crate::options;
use crate::print::terminal_width;
use crate::report::time_unit;
use crate::say;

/// The width of the summary, in columns, when it does not go to a terminal.
const LOG_WIDTH: usize = 200;

#[derive(clap::Args)]
#[command(next_help_heading = "Summary")]
pub struct Summary {
    /// Print the summary. With `no`, it is printed only if something is missing
    #[arg(short = 'S', long, env = "AQLTAP_SUMMARY", value_name = "BOOL")]
    #[arg(action = clap::ArgAction::Set, value_parser = options::truth, default_value = "yes")]
    summary: bool,

    /// Where it goes: stderr, stdout, or the file PREFIX_NAME.txt among the exports
    #[arg(long, env = "AQLTAP_SUMMARY_OUTPUT_FILE", value_name = "NAME")]
    #[arg(default_value = "stderr")]
    summary_output_file: String,

    /// The unit of the times in its tables [default: what suits each]
    #[arg(short = 'u', long, env = "AQLTAP_SUMMARY_UNITS", value_name = "UNIT")]
    #[arg(value_parser = time_unit())]
    summary_units: Option<TimeUnit>,

    /// Add a table for each of HSA_API, HIP_API, MARKER_API, KERNEL_DISPATCH and MEMORY_COPY
    #[arg(short = 'D', long, env = "AQLTAP_SUMMARY_PER_DOMAIN")]
    summary_per_domain: bool,

    /// Add one table for all of those domains whose whole name matches
    #[arg(long, env = "AQLTAP_SUMMARY_GROUPS", value_name = "REGEX")]
    #[arg(num_args = 1.., value_parser = group)]
    summary_groups: Vec<Group>,
}

/// A regular expression, and the domains that it matches.
#[derive(Clone)]
struct Group(String, Vec<&'static str>);

fn group(text: &str) -> Result<Group> {
    text.parse::<options::Pattern>()
        .map_err(anyhow::Error::msg)?;
    let whole = RegexBuilder::new(&format!("^(?:{text})$")).build()?;
    let domains = SUMMARY_DOMAINS.into_iter().filter(|it| whole.is_match(it));
    Ok(Group(text.to_owned(), domains.collect()))
}

impl Summary {
    /// Checks the options, before the program starts.
    pub fn check(&self) -> Result<()> {
        ensure!(
            !self.summary_output_file.is_empty(),
            "--summary-output-file takes stderr, stdout or a name"
        );
        for Group(text, _) in self.summary_groups.iter().filter(|it| it.1.is_empty()) {
            let domains = SUMMARY_DOMAINS.join(", ");
            say(format_args!(
                "warning: --summary-groups {text} matches none of {domains}"
            ));
        }
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        self.summary || self.summary_per_domain || !self.summary_groups.is_empty()
    }

    fn goes_to(&self, stream: &str) -> bool {
        self.is_wanted() && self.summary_output_file.eq_ignore_ascii_case(stream)
    }

    fn style(&self) -> SummaryStyle {
        let singles = SUMMARY_DOMAINS.iter().filter(|_| self.summary_per_domain);
        let groups = self.summary_groups.iter().map(|group| group.1.clone());
        SummaryStyle {
            unit: self.summary_units.unwrap_or_default(),
            groups: singles.map(|&domain| vec![domain]).chain(groups).collect(),
        }
    }

    /// The end of the summary file's name, and the style of its text, if a file is wanted.
    pub fn file(&self) -> Option<(String, SummaryStyle)> {
        (self.is_wanted() && !self.goes_to("stderr") && !self.goes_to("stdout"))
            .then(|| (format!("{}.txt", self.summary_output_file), self.style()))
    }

    /// Prints the summary where it is wanted. One that is empty or lost records also goes to stderr
    /// if it would otherwise not be printed.
    pub fn print(&self, report: &Report, folder: &std::path::Path) {
        let text = |width: Option<usize>| {
            let layout = Layout {
                width: width.unwrap_or(LOG_WIDTH),
                rows: Layout::SUMMARY_ROWS,
            };
            let (style, folder) = (self.style(), folder.to_string_lossy());
            format!(
                "\n{}trace: {}",
                report.display_as(layout, &style),
                printable(&folder)
            )
        };
        if self.goes_to("stdout") {
            // A closed pipe must not change how the run ends.
            let _ = writeln!(io::stdout(), "{}", text(terminal_width(io::stdout())));
        } else if self.goes_to("stderr") || report.empty_because.is_some() || report.lost_anything()
        {
            say(text(terminal_width(io::stderr())));
        }
    }
}
