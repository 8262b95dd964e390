//! What `aqltap patch` says about its work: the lines on the terminal, and the JSON file that maps
//! old addresses to new ones.

use std::io::{self, Write};
use std::sync::Arc;

use aqltap_codeobj::{Moved, Route, Rules, Site};
use aqltap_report::text::printable;
use serde::Serialize;

/// One code object, and the changes that patching made to it.
pub struct Changed {
    /// The file name of the unpatched code object, which is derived from its content.
    pub name: String,
    pub target: String,
    pub already_patched: bool,
    pub candidates: Vec<u64>,
    pub sites: Vec<Site>,
    pub moved: Vec<Moved>,
    pub warnings: Vec<String>,
}

impl Changed {
    /// For each patched function, the places where code was inserted and the runs of instructions
    /// that moved. Functions are told apart by the address of their shared name, since two local
    /// functions can have equal names.
    fn functions(&self) -> impl Iterator<Item = (&[Site], &[Moved])> {
        let sites = self
            .sites
            .chunk_by(|a, b| Arc::ptr_eq(&a.function, &b.function));
        sites.zip(
            self.moved
                .chunk_by(|a, b| Arc::ptr_eq(&a.function, &b.function)),
        )
    }
}

pub fn warn(rules: &Rules, objects: &[Changed]) {
    for object in objects {
        for warning in &object.warnings {
            crate::say(format_args!(
                "warning: {}: {}",
                object.name,
                printable(warning)
            ));
        }
    }
    for (index, rule) in rules.each().enumerate() {
        let applied = |object: &Changed| {
            object.already_patched || object.sites.iter().any(|site| site.rule == index)
        };
        if !objects.iter().any(applied) {
            let most = objects
                .iter()
                .map(|object| object.candidates[index])
                .max()
                .unwrap_or(0);
            let why = match most {
                0 => "no instruction matches".to_owned(),
                _ => format!("its sites, numbered 0..{most}, are not selected or need nothing"),
            };
            crate::say(format_args!(
                "warning: `{}` inserted nothing: {why}",
                printable(&rule)
            ));
        }
    }
}

pub fn print(mut out: impl Write, objects: &[Changed], quiet: bool) -> io::Result<()> {
    for object in objects {
        let Changed {
            name,
            target,
            sites,
            ..
        } = object;
        let target = printable(target);
        if object.already_patched {
            writeln!(out, "{name} for {target}: has these rules already")?;
            continue;
        }
        let copied = sites
            .iter()
            .filter(|site| site.route == Route::Copy)
            .count();
        let found: u64 = object.candidates.iter().sum();
        let (patched, direct) = (sites.len(), sites.len() - copied);
        writeln!(
            out,
            "{name} for {target}: patched {patched} of {found} sites, {direct} by trampoline and {copied} in copies"
        )?;
        for (function, _) in object.functions().filter(|_| !quiet) {
            writeln!(
                out,
                "  {} ({})",
                printable(&function[0].function),
                function[0].route
            )?;
            for site in function {
                let rule = if object.candidates.len() > 1 {
                    format!("rule {} ", site.rule + 1)
                } else {
                    String::new()
                };
                writeln!(
                    out,
                    "    {rule}site {:<5} {:<7} +{:<#7x} {:#x} -> {:#x}, {} inserted",
                    site.number,
                    site.class,
                    site.offset,
                    site.address,
                    site.new_address,
                    site.inserted
                )?;
            }
        }
    }
    out.flush()
}

#[derive(Serialize)]
struct Map<'a> {
    rules: Vec<String>,
    code_objects: Vec<ObjectEntry<'a>>,
}

#[derive(Serialize)]
struct ObjectEntry<'a> {
    name: &'a str,
    target: &'a str,
    functions: Vec<FunctionEntry<'a>>,
}

#[derive(Serialize)]
struct FunctionEntry<'a> {
    name: &'a str,
    route: String,
    sites: Vec<SiteEntry>,
    moved: Vec<MovedEntry>,
}

#[derive(Serialize)]
struct SiteEntry {
    rule: usize,
    site: u64,
    old: Hex,
    new: Hex,
    inserted: usize,
}

#[derive(Serialize)]
struct MovedEntry {
    old: Hex,
    new: Hex,
    size: u64,
}

/// An address that is written to JSON as a hexadecimal string, as debuggers and disassemblers show
/// it.
struct Hex(u64);

impl Serialize for Hex {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

pub fn write_map(mut out: impl Write, rules: &Rules, objects: &[Changed]) -> io::Result<()> {
    let entries = objects.iter().map(|object| ObjectEntry {
        name: &object.name,
        target: &object.target,
        functions: object.functions().map(function_entry).collect(),
    });
    serde_json::to_writer(
        &mut out,
        &Map {
            rules: rules.each().collect(),
            code_objects: entries.collect(),
        },
    )?;
    writeln!(out)?;
    out.flush()
}

fn function_entry<'a>((sites, moved): (&'a [Site], &[Moved])) -> FunctionEntry<'a> {
    let site_entry = |site: &Site| SiteEntry {
        rule: site.rule + 1,
        site: site.number,
        old: Hex(site.address),
        new: Hex(site.new_address),
        inserted: site.inserted,
    };
    let moved_entry = |run: &Moved| MovedEntry {
        old: Hex(run.old),
        new: Hex(run.new),
        size: run.size,
    };
    FunctionEntry {
        name: &sites[0].function,
        route: sites[0].route.to_string(),
        sites: sites.iter().map(site_entry).collect(),
        moved: moved.iter().map(moved_entry).collect(),
    }
}
