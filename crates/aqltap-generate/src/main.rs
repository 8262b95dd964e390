//! Generates the committed sources that derive from ROCm's headers. `cargo xtask generate` runs it.
//!
//! It is a package of its own so that libclang is needed only here.

mod apis;
mod hsa_sys;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

/// A generated file.
struct Output {
    /// Its place in the repository.
    path: PathBuf,
    text: String,
}

impl Output {
    fn new(path: impl Into<PathBuf>, text: String) -> Self {
        let path = path.into();
        Self { path, text }
    }
}

/// The compiler flags that let `wrapper.h` find the HSA headers under `prefix`.
fn hsa_flags(prefix: &Path) -> [String; 2] {
    let folder = prefix.join("include/hsa");
    [
        "-DAMD_INTERNAL_BUILD".into(),
        format!("-I{}", folder.display()),
    ]
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (prefix, check) = match arguments.as_slice() {
        [prefix] => (Path::new(prefix), false),
        [prefix, flag] if flag == "--check" => (Path::new(prefix), true),
        _ => bail!("usage: aqltap-generate ROCM_6_3_3_PREFIX [--check]"),
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut outputs = apis::generate(&root, prefix)?;
    outputs.push(hsa_sys::generate(&root, prefix)?);
    for output in outputs {
        let (path, name) = (root.join(&output.path), output.path.display());
        if fs::read_to_string(&path).is_ok_and(|text| text == output.text) {
            continue;
        }
        ensure!(
            !check,
            "{name} differs from what the headers give; run `cargo xtask generate`"
        );
        fs::write(&path, output.text).with_context(|| format!("cannot write {name}"))?;
    }
    Ok(())
}
