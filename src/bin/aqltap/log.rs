//! `aqltap log`: API calls, a line each, as `strace` prints system calls.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use aqltap_apis::Function;
use aqltap_apis::snapshot::{Printed, Quoted};
use aqltap_report::text::losses;
use aqltap_trace::model::{Call, Definitions, Mark, Range};
use aqltap_trace::read::{Visitor, Wants};

use crate::traces::Input;
use crate::window::Window;

/// How many lines are held back so that they can be printed in the order in which the calls
/// started. Calls are recorded as they return, so one that outlasts this many others is printed
/// late.
const MOST_HELD: usize = 500_000;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  aqltap run --hip-trace --args -- ./app && aqltap log")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    window: Window,
}

struct Seconds(u64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{:09}",
            self.0 / 1_000_000_000,
            self.0 % 1_000_000_000
        )
    }
}

struct Log<W> {
    out: W,
    /// The lines that wait to be printed, each with the time and the correlation id by which they
    /// are sorted.
    held: BinaryHeap<Reverse<(u64, u64, String)>>,
    lines: u64,
    failure: Option<io::Error>,
}

impl<W: Write> Log<W> {
    fn add(
        &mut self,
        of: &Definitions,
        thread: u32,
        at_ns: u64,
        correlation: u64,
        what: fmt::Arguments<'_>,
    ) {
        let line = format!("[{} {thread}] {} {what}\n", of.process.pid, Seconds(at_ns));
        self.held.push(Reverse((at_ns, correlation, line)));
        self.lines += 1;
        self.release(MOST_HELD);
    }

    fn release(&mut self, keep: usize) {
        while self.held.len() > keep
            && let Some(Reverse((.., line))) = self.held.pop()
        {
            if self.failure.is_none() {
                self.failure = self.out.write_all(line.as_bytes()).err();
            }
        }
    }
}

impl<W: Write> Visitor for Log<W> {
    fn wants(&self) -> Wants {
        Wants::CALLS
    }

    fn call(&mut self, of: &Definitions, call: &Call<'_>) {
        let name = of.api_name(call.domain, call.api);
        let text = match Function::with_id(call.api)
            .filter(|function| name.is_none_or(|name| name == function.name()))
        {
            Some(function) => Printed {
                function,
                snapshot: call.args,
                result: Some(call.result),
            }
            .to_string(),
            // This aqltap does not know the function, so a later version wrote the trace. Only the
            // call's name and its raw result can be shown.
            None => format!(
                "{}(...) = {:#x}",
                name.unwrap_or("?").escape_debug(),
                call.result
            ),
        };
        let took = Seconds(call.end_ns.saturating_sub(call.start_ns));
        self.add(
            of,
            call.thread,
            call.start_ns,
            call.correlation,
            format_args!("{text} <{took}>"),
        );
    }

    fn mark(&mut self, of: &Definitions, mark: &Mark) {
        let text = Quoted(&mark.text);
        self.add(
            of,
            mark.thread,
            mark.at_ns,
            mark.correlation,
            format_args!("--- mark {text} ---"),
        );
    }

    fn range_opened(&mut self, of: &Definitions, range: &Range) {
        let text = Quoted(&range.text);
        self.add(
            of,
            range.thread,
            range.start_ns,
            range.correlation,
            format_args!("--- range {text} opens ---"),
        );
    }

    fn range(&mut self, of: &Definitions, range: &Range) {
        let text = Quoted(&range.text);
        self.add(
            of,
            range.thread,
            range.end_ns,
            u64::MAX - range.id,
            format_args!("--- range {text} closes ---"),
        );
    }

    fn stop(&self) -> bool {
        self.failure.is_some()
    }
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let set = args.input.open_within(&args.window)?;
    let out = BufWriter::new(io::stdout().lock());
    let mut log = Log {
        out,
        held: BinaryHeap::new(),
        lines: 0,
        failure: None,
    };
    let warn = |what: fmt::Arguments<'_>| crate::say(format_args!("warning: {what}"));
    set.unreadable
        .iter()
        .for_each(|error| warn(format_args!("{error}")));
    for trace in &set.traces {
        let read = trace.read(&mut log);
        log.release(0);
        if let Some(failure) = log.failure {
            return Err(failure.into());
        }
        match read {
            Ok(summary) => {
                let path = trace.path();
                if !summary.damage.is_empty() {
                    warn(format_args!("{path:?} is damaged, so calls may be missing"));
                }
                for loss in losses(summary.losses.by_kind()) {
                    warn(format_args!("{path:?}: {loss}"));
                }
            }
            Err(error) => warn(format_args!("{error}")),
        }
    }
    log.out.flush()?;
    if log.lines == 0 {
        crate::say(
            "There are no API calls in the trace. Record them with `aqltap run --hip-trace --args`, or --hsa-trace.",
        );
    }
    Ok(ExitCode::SUCCESS)
}
