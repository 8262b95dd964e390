//! Generates the committed sources that derive from ROCm's headers. `cargo xtask generate` runs it.
//!
//! The generator is a package of its own, so that nothing else in the workspace needs libclang.

mod apis;
mod hsa_sys;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

/// The path and the new contents of one generated file.
struct GeneratedFile {
    /// The file's path from the top of the repository.
    path: PathBuf,
    text: String,
}

impl GeneratedFile {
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
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (prefix, check) = match arguments.as_slice() {
        [prefix] => (Path::new(prefix), false),
        [prefix, flag] if flag == "--check" => (Path::new(prefix), true),
        [prefix, flag] if flag == "--newest-hip" => {
            let file = apis::newest::read(&root, Path::new(prefix))?;
            return Ok(fs::write(root.join(file.path), file.text)?);
        }
        _ => {
            bail!("usage: aqltap-generate ROCM_6_3_3_PREFIX [--check], or HIP_PREFIX --newest-hip")
        }
    };
    let mut files = apis::generate(&root, prefix)?;
    files.push(hsa_sys::generate(&root, prefix)?);
    for file in files {
        let (path, name) = (root.join(&file.path), file.path.display());
        if fs::read_to_string(&path).is_ok_and(|text| text == file.text) {
            continue;
        }
        ensure!(
            !check,
            "{name} differs from what the headers give; run `cargo xtask generate`"
        );
        fs::write(&path, file.text).with_context(|| format!("cannot write {name}"))?;
    }
    Ok(())
}
