//! Proves that an installed `aqltap` carries everything that it needs.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use aqltap_testbed::repository;

use crate::packages::Purpose;
use crate::setup;
use crate::shell::{Execute, cargo, command};

pub fn run() -> Result<()> {
    setup::ensure(Purpose::Demo)?;
    let url = format!("file://{}", repository().display());
    let scratch = tempfile::tempdir()?;
    check(&scratch.path().join("path"), &["--path", "."])?;
    check(&scratch.path().join("git"), &["--git", &url, "aqltap"])
}

fn check(prefix: &Path, source: &[&str]) -> Result<()> {
    fs::create_dir_all(prefix)?;
    cargo("install --debug --locked --target-dir target --root")
        .arg(prefix)
        .args(source)
        .execute()?;

    let aqltap = |args: &[&str]| {
        command("timeout")
            .arg("120")
            .arg(prefix.join("bin/aqltap"))
            .args(args)
            .current_dir(prefix)
            .env("XDG_CACHE_HOME", prefix.join("cache"))
            .capture()
            .map(|output| String::from_utf8_lossy(&output).into_owned())
    };
    let library = aqltap(&["lib"])?;
    ensure!(
        !Path::new(library.trim_end()).starts_with(repository()),
        "the installed aqltap uses {library}, which lies in the checkout"
    );
    aqltap(&["demo"])?;
    let report = aqltap(&["report", "aqltap-out"])?;
    ensure!(
        report.contains("matrix_product"),
        "the demo's kernels are missing from its trace:\n{report}"
    );
    let callers = aqltap(&["report", "aqltap-out", "--by", "caller"])?;
    ensure!(
        callers.contains("solve (demo/heat.rs:"),
        "the demo's lines are missing from its trace:\n{callers}"
    );
    Ok(())
}
