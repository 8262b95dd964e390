//! `aqltap apis`: which functions of the ROCm in use are traced, and why any other is not.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use aqltap_apis::coverage;
use object::{Object, ObjectSymbol, SymbolKind};

use crate::rocm::{self, Library};

/// For each library whose calls can be traced: the file names that it may have, and one function
/// that it exports, by which its path is found once it is loaded.
const LIBRARIES: [(&[&str], &CStr); 4] = [
    (&[rocm::RUNTIME], c"hsa_init"),
    (
        &[
            "libamdhip64.so",
            "libamdhip64.so.7",
            "libamdhip64.so.6",
            "libamdhip64.so.5",
        ],
        c"hipInit",
    ),
    (&["libroctx64.so.4"], c"roctxMarkA"),
    (&["librocprofiler-sdk-roctx.so"], c"roctxMarkA"),
];
const UNKNOWN: &str = "newer than this aqltap, or no part of the API";

#[derive(clap::Args)]
pub struct Args {
    /// HSA, HIP or roctx libraries [default: those that a program would load]
    #[arg(value_name = "LIB")]
    libraries: Vec<PathBuf>,

    /// List the traced functions too, with their ids
    #[arg(long)]
    all: bool,
}

/// The paths of the HSA, HIP and roctx libraries that a program on this machine would load.
fn installed() -> Vec<PathBuf> {
    let find = |(names, function)| Library::open(names).ok()?.file_with(function);
    LIBRARIES.into_iter().filter_map(find).collect()
}

fn exported(library: &Path) -> Result<BTreeSet<String>> {
    ensure!(fs::metadata(library)?.is_file(), "it is not a file");
    let bytes = fs::read(library)?;
    let file = object::File::parse(&*bytes).context("it is not a shared library")?;
    let functions = file
        .dynamic_symbols()
        .filter(|s| s.is_definition() && s.kind() == SymbolKind::Text);
    Ok(functions
        .filter_map(|symbol| Some(symbol.name_bytes().ok()?.escape_ascii().to_string()))
        .collect())
}

pub fn main(args: Args) -> Result<ExitCode> {
    let libraries = if args.libraries.is_empty() {
        installed()
    } else {
        args.libraries
    };
    ensure!(
        !libraries.is_empty(),
        "found no ROCm library\n  Set ROCM_PATH, or name one: `aqltap apis /path/to/libamdhip64.so`."
    );
    let mut out = BufWriter::new(io::stdout().lock());
    for library in libraries {
        let symbols = exported(&library).with_context(|| format!("cannot read {library:?}"))?;
        let (mut groups, mut traced) = (BTreeMap::<String, Vec<String>>::new(), 0);
        for symbol in &symbols {
            let coverage = coverage::of(symbol);
            traced += usize::from(coverage.traced_as.is_some());
            let (heading, line) = match (coverage.traced_as, coverage.reason) {
                (None, reason) => (
                    format!("Not traced: {}", reason.unwrap_or(UNKNOWN)),
                    symbol.clone(),
                ),
                (Some(_), Some(reason)) => (
                    format!("Traced, with a signature that differs: {reason}"),
                    symbol.clone(),
                ),
                (Some(_), None) if !args.all => continue,
                (Some(f), None) if f.name() == symbol => {
                    ("Traced".into(), format!("{symbol} ({})", f.id()))
                }
                (Some(f), None) => (
                    "Traced".into(),
                    format!("{symbol} ({}, as {})", f.id(), f.name()),
                ),
            };
            groups.entry(heading).or_default().push(line);
        }
        let file = fs::canonicalize(&library).unwrap_or(library);
        let file = aqltap_report::text::printable(&file.to_string_lossy()).to_string();
        writeln!(
            out,
            "{file}: {traced} of {} functions are traced",
            symbols.len()
        )?;
        for (heading, lines) in groups {
            writeln!(out, "  {heading}")?;
            lines
                .iter()
                .try_for_each(|line| writeln!(out, "    {line}"))?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
