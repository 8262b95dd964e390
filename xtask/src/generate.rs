//! Files that are generated and committed, so that building aqltap needs none of their tools.

mod demo_kernels;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::packages::Purpose;
use crate::setup;
use crate::shell::{root, select};

/// What one generated file should hold.
pub struct Generated {
    /// From the top of the checkout.
    pub path: PathBuf,
    pub contents: Vec<u8>,
}

/// Makes files in memory, and writes nothing to the checkout.
type Generator = fn() -> Result<Vec<Generated>>;

const GENERATORS: &[(&str, Generator)] = &[
    // The code objects of `aqltap demo`.
    ("demo-kernels", demo_kernels::generate),
];

pub fn run(args: &[String]) -> Result<()> {
    let (check, names): (Vec<_>, Vec<_>) = args.iter().cloned().partition(|arg| arg == "--check");
    let generators = select(GENERATORS, &names)?;
    setup::ensure(Purpose::Generate)?;

    let mut stale = Vec::new();
    for (name, generator) in generators {
        for file in generator().with_context(|| format!("cannot generate {name}"))? {
            let path = root().join(&file.path);
            if fs::read(&path).is_ok_and(|committed| committed == file.contents) {
                continue;
            }
            if check.is_empty() {
                eprintln!("xtask: writing {}", file.path.display());
                fs::create_dir_all(path.parent().unwrap_or(root()))?;
                fs::write(&path, file.contents)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            } else {
                stale.push(file.path.display().to_string());
            }
        }
    }
    ensure!(
        stale.is_empty(),
        "out of date: {}\n  Run `cargo xtask generate`, and commit the result.",
        stale.join(", ")
    );
    Ok(())
}
