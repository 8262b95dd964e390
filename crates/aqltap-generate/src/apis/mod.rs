//! Builds the list of traced functions from ROCm's headers, and generates every file that derives
//! from that list.

mod c;
mod coverage;
pub mod newest;
mod parse;
mod rust;
mod shims;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use clang::{Clang, Index};

use crate::{GeneratedFile, hsa_flags};
use parse::{Declaration, Headers, Ty};

const INPUTS: &str = "crates/aqltap-generate/inputs";
const NOTICE: &str = "Generated from ROCm's headers by `cargo xtask generate`. Do not edit.";
const COPYRIGHT: &str = "The headers are Copyright (c) Advanced Micro Devices, Inc., under the MIT (HIP) and NCSA (HSA) licences.";

/// Endings under which later releases export a function with its signature unchanged.
const RENAMINGS: [&str; 2] = ["_spt", "R0600"];
/// The name of the extra dispatch table for HIP functions that have no entry in HIP's own tables.
const OTHER: &str = "HipOther";

/// The dispatch tables by name. Each entry of a table lists the symbols that lead to it, of which
/// the first is the function's name.
type Tables = BTreeMap<String, Vec<Vec<String>>>;

/// A traced function. Its id is its place in [`Apis::functions`].
struct Function {
    name: String,
    table: String,
    slot: usize,
    declaration: Declaration,
}

struct Apis {
    functions: Vec<Function>,
    tables: Tables,
    /// The declarations of the newest HSA headers, together with those of HIP's headers.
    headers: Headers,
}

impl Apis {
    /// The names of the enums and of the structs that the traced functions' signatures use,
    /// directly or through pointers and fields.
    fn types(&self) -> (BTreeSet<&str>, BTreeSet<&str>) {
        let (mut enums, mut structs) = (BTreeSet::new(), BTreeSet::new());
        let declarations = self.functions.iter().map(|function| &function.declaration);
        let mut waiting: Vec<&Ty> = declarations
            .flat_map(|d| d.parameters.iter().map(|p| &p.1).chain([&d.result]))
            .collect();
        while let Some(ty) = waiting.pop() {
            match ty {
                Ty::Enum(name) => _ = enums.insert(name.as_str()),
                Ty::Struct(name) if structs.insert(name.as_str()) => {
                    waiting.extend(self.headers.structs[name].iter().map(|field| &field.1));
                }
                Ty::Pointer { to, .. } => waiting.push(to),
                _ => {}
            }
        }
        (enums, structs)
    }
}

fn input(root: &Path, name: &str) -> Result<String> {
    fs::read_to_string(root.join(INPUTS).join(name)).with_context(|| format!("cannot read {name}"))
}

/// The lines of an input file, without blank lines and `#` comments.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The `[heading]`s of an input file, each with its lines.
fn sections(text: &str) -> Vec<(&str, Vec<&str>)> {
    let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in lines(text) {
        match (line.strip_prefix('['), sections.last_mut()) {
            (None, Some(section)) => section.1.push(line),
            (heading, _) => sections.push((heading.unwrap_or(line).trim_end_matches(']'), vec![])),
        }
    }
    sections
}

/// Lists the function names in the text `given`, followed by each of `names` that is not among
/// them. A name's position in the result is its id, so existing ids never change.
fn extend_ids<'a>(given: &'a str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut ids: Vec<_> = lines(given).collect();
    for name in names {
        if !ids.contains(&name) {
            ids.push(name);
        }
    }
    ids
}

/// What the installed HIP headers and `declared.hpp` declare.
fn installed_hip(index: &Index<'_>, root: &Path) -> Result<Headers> {
    let declared = root.join(INPUTS).join("declared.hpp");
    Headers::parse(index, &declared, &["-D__HIP_PLATFORM_AMD__".into()])
}

/// Generates the API files from two releases of ROCm: the newer under `prefix`, and the older under
/// `/usr`.
pub fn generate(root: &Path, prefix: &Path) -> Result<Vec<GeneratedFile>> {
    let clang = Clang::new().map_err(|error| anyhow!(error))?;
    let index = Index::new(&clang, false, false);
    let hsa = |prefix: &Path| Headers::parse(&index, &root.join("wrapper.h"), &hsa_flags(prefix));
    let (mut headers, older) = (hsa(prefix)?, hsa(Path::new("/usr"))?);
    let mut hip = installed_hip(&index, root)?;
    newest::add(root, &mut hip)?;

    let mut tables = Tables::new();
    for (ours, theirs) in [("HsaCore", "CoreApiTable"), ("HsaAmd", "AmdExtTable")] {
        let entries = headers
            .tables
            .get(theirs)
            .with_context(|| format!("no {theirs}"))?;
        tables.insert(
            ours.into(),
            entries.iter().map(|name| vec![name.clone()]).collect(),
        );
    }
    for (table, entries) in sections(&input(root, "tables.txt")?) {
        let symbols = |entry: &&str| entry.split(' ').map(String::from).collect();
        tables.insert(table.into(), entries.iter().map(symbols).collect());
    }
    let placed: BTreeSet<_> = tables.values().flatten().flatten().collect();
    let others = hip.functions.keys().filter(|name| !placed.contains(name));
    let others = others.map(|name| vec![name.clone()]).collect();
    tables.insert(OTHER.into(), others);
    headers.functions.extend(hip.functions);
    headers.enums.extend(hip.enums);
    headers.structs.extend(hip.structs);

    let (functions, ids) = number(&tables, &headers, &input(root, "ids.txt")?)?;
    let apis = Apis {
        functions,
        tables,
        headers,
    };
    let reasons = input(root, "reasons.txt")?;
    let mut files = vec![
        GeneratedFile::new(format!("{INPUTS}/ids.txt"), ids),
        coverage::check(&apis, &older, prefix, &sections(&reasons))?,
        c::header(&apis),
    ];
    files.extend(rust::files(&apis));
    files.extend(shims::files(&apis));
    Ok(files)
}

/// Gives an id to every table entry that has a declaration. Returns those functions in the order of
/// their ids, and the new text of `ids.txt`.
fn number(tables: &Tables, headers: &Headers, given: &str) -> Result<(Vec<Function>, String)> {
    let mut found = BTreeMap::new();
    for (table, entries) in tables {
        for (slot, name) in entries.iter().map(|symbols| &symbols[0]).enumerate() {
            let base = RENAMINGS
                .iter()
                .find_map(|ending| name.strip_suffix(ending));
            let declared = [Some(name.as_str()), base].into_iter().flatten();
            if let Some(declaration) = declared.filter_map(|n| headers.functions.get(n)).next() {
                found.insert(name.as_str(), (table, slot, declaration));
            }
        }
    }
    let ids = extend_ids(given, found.keys().copied());
    let function = |&name: &&str| {
        let lost = || format!("{name} has an id, which it must keep, but is no longer declared");
        let &(table, slot, declaration) = found.get(name).with_context(lost)?;
        Ok(Function {
            name: name.into(),
            table: table.clone(),
            slot,
            declaration: declaration.clone(),
        })
    };
    let text = "# A function's id is its place in this list, from 0. Traces and tools hold ids, so the\n\
                # generator only ever appends.\n";
    Ok((
        ids.iter().map(function).collect::<Result<_>>()?,
        text.to_owned() + &ids.join("\n") + "\n",
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_new_function_takes_the_next_id_wherever_it_sorts() {
        let ids = super::extend_ids("# note\nb\nd\n", ["a", "b", "c", "d"].into_iter());
        assert_eq!(ids, ["b", "d", "a", "c"]);
    }
}
