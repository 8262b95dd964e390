//! Compares aqltap's spelling of kernels' names with that of `c++filt`, on the kernels of ROCm's libraries.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::Command;

use aqltap_trace::names::demangle;

use crate::support::{BED, Traced};

/// The mangled names of a library's kernels. Each has a descriptor, whose symbol ends in `.kd`.
fn kernels_of(library: &str) -> Vec<String> {
    let mut grep = Command::new("grep");
    grep.env("LC_ALL", "C")
        .args(["-aoP", r"_Z[\w$]+(?=\.kd\x00)"]);
    let found = grep
        .arg(format!("/usr/lib/x86_64-linux-gnu/{library}"))
        .output()
        .unwrap();
    assert!(
        found.status.success(),
        "{library} has no kernels: {found:?}"
    );
    let text = String::from_utf8(found.stdout).unwrap();
    text.lines().map(String::from).collect()
}

#[test]
fn thousands_of_real_names_are_spelt_as_cxxfilt_spells_them() {
    let symbols = BTreeSet::from_iter(
        ["librocrand.so.1", "librocsparse.so.0"]
            .into_iter()
            .flat_map(kernels_of),
    );
    let list = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &list,
        Vec::from_iter(symbols.iter().map(String::as_str)).join("\n"),
    )
    .unwrap();
    let theirs = Command::new("c++filt")
        .stdin(File::open(&list).unwrap())
        .output()
        .unwrap();
    let theirs = String::from_utf8(theirs.stdout).unwrap();
    let mut answered = 0;
    for (symbol, name) in symbols
        .iter()
        .zip(theirs.lines())
        .filter(|(symbol, name)| symbol != name)
    {
        assert_eq!(demangle(symbol.as_bytes()), name, "{symbol}");
        answered += 1;
    }
    println!("{answered} of {} names were compared", symbols.len());
    assert!(answered > 3000, "{answered}");
}

#[test]
fn a_filter_takes_rocprofv3s_spelling() {
    let options = ["--kernel-include-regex", r"^void tile<16u>\(\)$"];
    let outcome = BED
        .run("stream_ids.hip")
        .arg("eight")
        .launched(&options)
        .success();
    let ledger = Traced::of(&outcome).summary.ledger;
    assert_eq!(ledger.recorded, 16);
}
