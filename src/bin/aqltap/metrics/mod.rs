//! `aqltap metrics`: prints or serves Prometheus metrics of the processes that write to a folder.

mod serve;

use std::collections::HashSet;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use aqltap_report::metrics::Metrics;
use aqltap_trace::os::allow_more_descriptors;
use aqltap_trace::read::{ErrorKind, TraceSet};

use crate::say;
use crate::traces::{DEFAULT_FOLDER, SymbolOptions};
use crate::window::Window;

const EXAMPLES: &str = "\
Examples:
  aqltap metrics aqltap-out
  aqltap metrics aqltap-out --listen 9464
  aqltap metrics aqltap-out --listen 0.0.0.0:9464";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder of traces
    #[arg(value_name = "DIR", default_value = DEFAULT_FOLDER)]
    folder: PathBuf,

    /// Serve /metrics over HTTP at HOST:PORT. A port alone means loopback
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    #[arg(conflicts_with_all = ["last", "from", "to"])]
    listen: Option<SocketAddr>,

    /// Name the first N kernels that were dispatched, and count the rest as "other"
    #[arg(long, value_name = "N", default_value_t = 500)]
    max_kernels: usize,

    #[command(flatten)]
    window: Window,

    #[command(flatten)]
    names: SymbolOptions,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let first = text.to_socket_addrs().and_then(|mut all| {
        all.next()
            .ok_or_else(|| io::Error::other("the host has no address"))
    });
    first.map_err(|cause| format!("{cause}\n  Give a port up to 65535, or HOST:PORT."))
}

/// Makes the text of each scrape.
struct Scraper {
    folder: PathBuf,
    metrics: Metrics,
    /// The warnings of the previous scrape, which are not repeated.
    warnings: HashSet<String>,
}

impl Scraper {
    fn scrape(&mut self) -> String {
        let set = TraceSet::open([&self.folder]).unwrap_or_else(|error| TraceSet {
            traces: Vec::new(),
            unreadable: vec![error],
        });
        self.text_of(set)
    }

    fn text_of(&mut self, mut set: TraceSet) -> String {
        // A trace may be removed between the listing of its folder and its opening.
        (set.unreadable).retain(|it| it.path == self.folder || !is_missing(&it.kind));
        self.metrics.update(&set.traces, set.unreadable);
        let warnings = HashSet::from_iter(self.metrics.unreadable.iter().map(ToString::to_string));
        for warning in warnings.difference(&self.warnings) {
            say(format_args!("warning: {warning}"));
        }
        self.warnings = warnings;
        self.metrics.text()
    }
}

fn is_missing(kind: &ErrorKind) -> bool {
    matches!(kind, ErrorKind::Io(error) if error.kind() == io::ErrorKind::NotFound)
}

pub fn main(args: Args) -> Result<ExitCode> {
    allow_more_descriptors();
    let mut scraper = Scraper {
        folder: args.folder,
        metrics: Metrics::new(args.names.naming(), args.max_kernels),
        warnings: HashSet::new(),
    };
    let found = TraceSet::open([&scraper.folder]);
    let Some(address) = args.listen else {
        let mut set = found?;
        args.window.apply(&mut set)?;
        io::stdout().write_all(scraper.text_of(set).as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    };
    let listener = std::net::TcpListener::bind(address);
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    // The first reading is the longest, and no client is to wait for it.
    match found {
        // The server may start before the job that makes the folder.
        Err(error) if is_missing(&error.kind) => scraper.scrape(),
        found => scraper.text_of(found?),
    };
    let address = listener.local_addr()?;
    say(format_args!("aqltap: serving http://{address}/metrics"));
    match serve::for_ever(listener, move || scraper.scrape())? {}
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn only_a_named_host_leaves_loopback() {
        for (text, meant) in [
            ("9464", "127.0.0.1:9464"),
            (":9464", "127.0.0.1:9464"),
            ("0.0.0.0:9464", "0.0.0.0:9464"),
            ("[::1]:9464", "[::1]:9464"),
        ] {
            assert_eq!(address(text).unwrap().to_string(), meant);
        }
        for text in ["", "65536", "127.0.0.1", "127.0.0.1:x"] {
            assert!(address(text).unwrap_err().contains("HOST:PORT"));
        }
    }
}
