//! `aqltap top`: a live view of every process that writes to a folder.

mod screen;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::Result;
use aqltap_report::live::{Frame, Monitor};
use aqltap_trace::os::allow_more_descriptors;
use aqltap_trace::read::TraceSet;

use crate::print::terminal_width;
use crate::traces::{Input, SymbolOptions};
use crate::window::{Window, length};
use screen::{Event, Screen};

/// The longest wait for the first frame with rates in it, however long `--interval` is.
const FIRST_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Watch for one interval, print one plain frame, and end. This is the default without a terminal
    #[arg(long)]
    once: bool,

    /// Print one plain frame after another, until stopped
    #[arg(long, conflicts_with_all = ["once", "last", "from", "to"])]
    follow: bool,

    /// Print the frame as one line of JSON, and end unless --follow is given
    #[arg(long)]
    json: bool,

    /// The time between frames, over which shares and rates are taken
    #[arg(long, value_name = "TIME", value_parser = interval, default_value = "1s")]
    interval: Duration,

    #[command(flatten)]
    window: Window,

    #[command(flatten)]
    names: SymbolOptions,
}

fn interval(text: &str) -> Result<Duration, String> {
    let time = length(text)?;
    let sensible = Duration::from_millis(50)..=Duration::from_secs(60);
    (sensible.contains(&time).then_some(time)).ok_or("it must be from 50ms to 1min".into())
}

pub fn main(args: Args) -> Result<ExitCode> {
    // Each watched process takes two descriptors, and a job may have thousands of processes.
    allow_more_descriptors();
    let mut monitor = Monitor::new(args.names.naming());
    if args.window.is_given() {
        let set = args.input.open_within(&args.window)?;
        print(&monitor.frame(&set.traces), args.json)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut look = || -> Result<Frame> {
        // The folder is searched for traces again for every frame, since processes start and end.
        Ok(monitor.frame(&TraceSet::open(&args.input.paths)?.traces))
    };
    let mut frame = look()?;

    let dumb = env::var_os("TERM").is_some_and(|term| term == "dumb");
    if args.once || args.follow || args.json || dumb || !io::stdout().is_terminal() {
        loop {
            thread::sleep(args.interval);
            print(&look()?, args.json)?;
            if !args.follow {
                return Ok(ExitCode::SUCCESS);
            }
        }
    }

    let mut screen = Screen::open()?;
    let mut due = Instant::now() + args.interval.min(FIRST_INTERVAL);
    loop {
        screen.draw(&frame)?;
        match screen.wait(due)? {
            Event::Quit => return Ok(ExitCode::SUCCESS),
            Event::Redraw => {}
            Event::Due => (frame, due) = (look()?, Instant::now() + args.interval),
        }
    }
}

fn print(frame: &Frame, as_json: bool) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if as_json {
        return writeln!(out, "{}", frame.json());
    }
    let width = terminal_width(io::stdout()).unwrap_or(usize::MAX);
    (frame.lines(width, usize::MAX).iter()).try_for_each(|line| writeln!(out, "{}", line.text))
}
