//! Compares the functions in ROCm's headers, tables and libraries with those that aqltap traces.
//! Each function that is left out needs a reason in `reasons.txt`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSymbol, SymbolKind};

use super::parse::Headers;
use super::{Apis, rust};
use crate::GeneratedFile;

/// The prefix that marks a reason in `reasons.txt` as explaining a signature that differs between
/// releases. A reason without it explains why functions are not traced.
const DIFFERS: &str = "differs: ";
/// The endings by which HSA 1.0 named memory orders, each with its newer form. The runtime sends a
/// call by the old name to the table entry of the newer one.
const OLD_ORDERS: [(&str, &str); 3] = [
    ("_acquire", "_scacquire"),
    ("_release", "_screlease"),
    ("_acq_rel", "_scacq_screl"),
];

fn exported(library: &Path) -> Result<Vec<String>> {
    let bytes = fs::read(library).with_context(|| format!("cannot read {}", library.display()))?;
    let file = object::File::parse(&*bytes)?;
    let functions = file
        .dynamic_symbols()
        .filter(|s| s.is_definition() && s.kind() == SymbolKind::Text);
    functions
        .map(|symbol| Ok(symbol.name()?.to_owned()))
        .collect()
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern
        .strip_suffix('*')
        .map_or(pattern == name, |start| name.starts_with(start))
}

/// Returns a complaint for each function in `gaps` that no reason's pattern covers, and for each
/// pattern that covers no function in `gaps`.
fn unexplained(what: &str, gaps: &BTreeSet<&str>, patterns: &[&str]) -> Vec<String> {
    let open = gaps
        .iter()
        .filter(|name| !patterns.iter().any(|pattern| matches(pattern, name)));
    let stale = patterns
        .iter()
        .filter(|pattern| !gaps.iter().any(|name| matches(pattern, name)));
    let open = open.map(|name| format!("{name} {what}, and no reason is stated"));
    open.chain(stale.map(|name| format!("a reason says that {name} {what}, which is not so")))
        .collect()
}

/// Fails if a function is untraced, or differs between releases, with no stated reason. Otherwise
/// generates the tables of reasons and aliases that `aqltap apis` prints from.
pub(super) fn check(
    apis: &Apis,
    older: &Headers,
    prefix: &Path,
    reasons: &[(&str, Vec<&str>)],
) -> Result<GeneratedFile> {
    let mut known: BTreeSet<String> = apis.tables.values().flatten().flatten().cloned().collect();
    for folder in [&prefix.join("lib"), Path::new("/usr/lib/x86_64-linux-gnu")] {
        known.extend(exported(&folder.join("libhsa-runtime64.so.1"))?);
        known.extend(exported(&folder.join("libamdhip64.so"))?);
    }
    known.extend(
        apis.headers
            .functions
            .keys()
            .chain(older.functions.keys())
            .cloned(),
    );
    known.extend(
        ["CoreApiTable", "AmdExtTable"]
            .iter()
            .flat_map(|table| older.tables[*table].clone()),
    );

    let traced: BTreeSet<&str> = apis
        .functions
        .iter()
        .map(|function| &*function.name)
        .collect();
    let mut aliases = BTreeMap::new();
    for symbols in apis.tables.values().flatten() {
        aliases.extend(
            symbols[1..]
                .iter()
                .map(|alias| (alias.as_str(), symbols[0].clone())),
        );
    }
    for name in known.iter().filter(|name| name.starts_with("hsa_")) {
        let newer = OLD_ORDERS
            .iter()
            .find_map(|(old, new)| Some(name.strip_suffix(old)?.to_owned() + new));
        aliases.extend(newer.map(|newer| (name.as_str(), newer)));
    }
    aliases.retain(|_, name| traced.contains(name.as_str()));

    let untraced = known.iter().map(String::as_str);
    let untraced = untraced.filter(|name| !traced.contains(name) && !aliases.contains_key(name));
    let (mut differing, mut faults) = (BTreeSet::new(), Vec::new());
    for function in &apis.functions {
        let (name, ours) = (&function.name, &function.declaration);
        if let Some(old) = older
            .functions
            .get(name)
            .filter(|old| old.signature != ours.signature)
        {
            differing.insert(name.as_str());
            if old.abi() != ours.abi() {
                faults.push(format!(
                    "one wrapper cannot serve {name}: {} and {}",
                    old.signature, ours.signature
                ));
            }
        }
    }

    let mut entries = String::new();
    let mut patterns = [Vec::new(), Vec::new()];
    for (reason, lines) in reasons {
        let (differs, reason) = reason
            .strip_prefix(DIFFERS)
            .map_or((false, *reason), |rest| (true, rest));
        let names: Vec<_> = lines.iter().flat_map(|line| line.split(' ')).collect();
        entries += &format!(
            "    Gap {{ traced: {differs}, reason: {reason:?}, patterns: &{names:?} }},\n"
        );
        patterns[usize::from(differs)].extend(names);
    }
    faults.extend(unexplained(
        "is not traced",
        &untraced.collect(),
        &patterns[0],
    ));
    faults.extend(unexplained(
        "differs between releases",
        &differing,
        &patterns[1],
    ));
    ensure!(
        faults.is_empty(),
        "{}\nReasons are in {}/reasons.txt",
        faults.join("\n"),
        super::INPUTS
    );

    let aliases: String = aliases
        .iter()
        .map(|pair| format!("    {pair:?},\n"))
        .collect();
    let text = format!(
        "const GAPS: &[Gap] = &[\n{entries}];\n\nconst ALIASES: &[(&str, &str)] = &[\n{aliases}];\n"
    );
    Ok(rust::file("coverage", &text))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gap_with_no_reason_and_a_reason_with_no_gap_both_fail() {
        let gaps = ["hiprtcA", "hipNew"].into();
        assert_eq!(
            super::unexplained("is not traced", &gaps, &["hiprtc*", "hipOld"]),
            [
                "hipNew is not traced, and no reason is stated",
                "a reason says that hipOld is not traced, which is not so"
            ]
        );
    }
}
