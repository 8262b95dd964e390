//! Proves that an installed `aqltap` carries everything that it needs.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::packages::Purpose;
use crate::setup;
use crate::shell::{Execute, cargo, command, root};

pub fn run(args: &[String]) -> Result<()> {
    ensure!(args.is_empty(), "install-check takes no arguments");
    setup::ensure(Purpose::Demo)?;
    let scratch = std::env::temp_dir().join(format!("aqltap-install-{}", std::process::id()));
    let url = format!("file://{}", root().display());
    let outcome = check(&scratch.join("path"), &["--path", "."])
        .and_then(|()| check(&scratch.join("git"), &["--git", &url, "aqltap"]));
    let removed = fs::remove_dir_all(&scratch);
    outcome.and(removed.map_err(Into::into))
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
        !Path::new(library.trim_end()).starts_with(root()),
        "the installed aqltap uses {library}, which lies in the checkout"
    );
    aqltap(&["demo"])?;
    let report = aqltap(&["report", "aqltap-out"])?;
    ensure!(
        report.contains("matrix_product"),
        "the demo's kernels are missing from its trace:\n{report}"
    );
    Ok(())
}
