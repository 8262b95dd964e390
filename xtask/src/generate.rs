//! Files that are generated and committed, so that building aqltap needs none of their tools.

mod demo_kernels;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use aqltap_testbed::{Rocm, repository};

use crate::packages::Purpose;
use crate::setup;
use crate::shell::{Execute, cargo, select};

/// What one generated file should hold.
pub struct Generated {
    /// The file's path from the top of the checkout.
    pub path: PathBuf,
    pub contents: Vec<u8>,
}

/// A function that rewrites one group of generated files or, if `check` is set, fails if one of
/// them is out of date.
type Generator = fn(check: bool) -> Result<()>;

const GENERATORS: &[(&str, Generator)] = &[
    ("bindings", bindings),
    ("demo-kernels", |check| {
        store(demo_kernels::generate()?, check)
    }),
];

pub fn run(args: &[String]) -> Result<()> {
    let (check, names): (Vec<_>, Vec<_>) = args.iter().cloned().partition(|arg| arg == "--check");
    let generators = select(GENERATORS, &names)?;
    setup::ensure(Purpose::Generate)?;
    for (name, generator) in generators {
        generator(!check.is_empty()).context(*name)?;
    }
    Ok(())
}

/// Generates the files that derive from ROCm's headers. The generator is a package of its own, so
/// that xtask does not depend on bindgen.
fn bindings(check: bool) -> Result<()> {
    let rocm = Rocm::from_conda().context("the headers of ROCm 6.3.3 are missing")?;
    cargo("run --quiet --locked --package aqltap-generate --")
        .arg(rocm.prefix)
        .args(check.then_some("--check"))
        .execute()
}

fn store(files: Vec<Generated>, check: bool) -> Result<()> {
    for file in files {
        let (path, name) = (repository().join(&file.path), file.path.display());
        if fs::read(&path).is_ok_and(|committed| committed == file.contents) {
            continue;
        }
        ensure!(!check, "{name} is out of date: run `cargo xtask generate`");
        eprintln!("xtask: writing {name}");
        fs::create_dir_all(path.parent().unwrap_or(repository()))?;
        fs::write(&path, file.contents).with_context(|| format!("cannot write {name}"))?;
    }
    Ok(())
}
