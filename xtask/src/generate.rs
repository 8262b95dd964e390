//! Files that are generated and committed, so that building aqltap needs none of their tools.

mod demo_kernels;

use std::fs;

use anyhow::{Context, Result, ensure};
use aqltap_testbed::{Rocm, repository};

use crate::packages::Purpose;
use crate::shell::{Execute, cargo, select};
use crate::{later, setup};

/// A function that rewrites one group of generated files or, if `check` is set, fails if one of
/// them is out of date.
type Generator = fn(check: bool) -> Result<()>;

const GENERATORS: &[(&str, Generator)] = &[
    ("bindings", bindings),
    ("demo-kernels", demo_kernels::generate),
];

const GENERATOR: &str = "run --quiet --locked --package aqltap-generate --";

pub fn run(check: bool, newest_hip: bool, names: &[String]) -> Result<()> {
    let generators = select(GENERATORS, names)?;
    setup::ensure(Purpose::Generate)?;
    if newest_hip {
        cargo(GENERATOR)
            .arg(later::newest()?.prefix)
            .arg("--newest-hip")
            .execute()?;
    }
    for (name, generator) in generators {
        generator(check).context(*name)?;
    }
    Ok(())
}

/// Generates the files that derive from ROCm's headers. The generator is a package of its own, so
/// that xtask does not depend on bindgen.
fn bindings(check: bool) -> Result<()> {
    let rocm = Rocm::from_conda().context("the headers of ROCm 6.3.3 are missing")?;
    cargo(GENERATOR)
        .arg(rocm.prefix)
        .args(check.then_some("--check"))
        .execute()
}

/// Brings the file `name` up to date or, if `check` is set, fails unless it is. The name is a path
/// from the top of the checkout.
fn store(name: &str, contents: &[u8], check: bool) -> Result<()> {
    let path = repository().join(name);
    if fs::read(&path).is_ok_and(|committed| committed == contents) {
        return Ok(());
    }
    ensure!(!check, "{name} is out of date: run `cargo xtask generate`");
    eprintln!("xtask: writing {name}");
    fs::create_dir_all(path.parent().unwrap_or(repository()))?;
    fs::write(&path, contents).with_context(|| format!("cannot write {name}"))
}
