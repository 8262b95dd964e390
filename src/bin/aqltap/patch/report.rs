//! What `patch` says about its work: on the terminal, and in the map.

use std::io::{self, Write};
use std::sync::Arc;

use aqltap_codeobj::{Moved, Route, Rules, Site};
use aqltap_report::text::printable;
use serde::Serialize;

/// One code object, and what was done to it.
pub struct Changed {
    /// The name of the original, by its content.
    pub name: String,
    pub target: String,
    pub already_patched: bool,
    pub candidates: Vec<u64>,
    pub sites: Vec<Site>,
    pub moved: Vec<Moved>,
    pub warnings: Vec<String>,
}

impl Changed {
    /// The sites and the moves of each patched function. Two local functions can have equal names,
    /// but never share the allocation.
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
    code_objects: Vec<ObjectRow<'a>>,
}

#[derive(Serialize)]
struct ObjectRow<'a> {
    name: &'a str,
    target: &'a str,
    functions: Vec<FunctionRow<'a>>,
}

#[derive(Serialize)]
struct FunctionRow<'a> {
    name: &'a str,
    route: String,
    sites: Vec<SiteRow>,
    moved: Vec<MovedRow>,
}

#[derive(Serialize)]
struct SiteRow {
    rule: usize,
    site: u64,
    old: Hex,
    new: Hex,
    inserted: usize,
}

#[derive(Serialize)]
struct MovedRow {
    old: Hex,
    new: Hex,
    size: u64,
}

/// An address, as debuggers and disassemblers show it.
struct Hex(u64);

impl Serialize for Hex {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

pub fn write_map(mut out: impl Write, rules: &Rules, objects: &[Changed]) -> io::Result<()> {
    let rows = objects.iter().map(|object| ObjectRow {
        name: &object.name,
        target: &object.target,
        functions: object.functions().map(function_row).collect(),
    });
    serde_json::to_writer(
        &mut out,
        &Map {
            rules: rules.each().collect(),
            code_objects: rows.collect(),
        },
    )?;
    writeln!(out)?;
    out.flush()
}

fn function_row<'a>((sites, moved): (&'a [Site], &[Moved])) -> FunctionRow<'a> {
    let site_row = |site: &Site| SiteRow {
        rule: site.rule + 1,
        site: site.number,
        old: Hex(site.address),
        new: Hex(site.new_address),
        inserted: site.inserted,
    };
    let moved_row = |run: &Moved| MovedRow {
        old: Hex(run.old),
        new: Hex(run.new),
        size: run.size,
    };
    FunctionRow {
        name: &sites[0].function,
        route: sites[0].route.to_string(),
        sites: sites.iter().map(site_row).collect(),
        moved: moved.iter().map(moved_row).collect(),
    }
}
