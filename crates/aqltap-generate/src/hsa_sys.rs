//! Generates the types and API tables of `hsa-sys` from the HSA headers that `wrapper.h` includes.

use std::path::Path;

use anyhow::{Context, Result};
use bindgen::{Abi, EnumVariation};

use crate::{GeneratedFile, hsa_flags};

const PREAMBLE: &str = "\
// Generated from wrapper.h and the headers of ROCm 6.3.3 by `cargo xtask generate`. Do not edit.
// The headers are Copyright (c) Advanced Micro Devices, Inc.; see LICENSE-NCSA.";

/// Runs bindgen over the headers under `prefix`.
pub fn generate(root: &Path, prefix: &Path) -> Result<GeneratedFile> {
    let bindings = bindgen::builder()
        .header(root.join("wrapper.h").to_string_lossy())
        .clang_args(["-x", "c++", "-std=c++17"])
        .clang_args(hsa_flags(prefix))
        .allowlist_file(r".*/include/hsa/(amd_)?hsa[^/]*\.h")
        // `HsaApiTableContainer` is a helper class for C++ callers, with a constructor, and is no
        // part of the ABI.
        .blocklist_type("HsaApiTableContainer")
        // No functions are declared, because aqltap calls the runtime only through its API tables.
        .ignore_functions()
        .ignore_methods()
        // C enums become newtypes instead of Rust enums, because a newer runtime may pass a value
        // that these headers lack.
        .default_enum_style(EnumVariation::NewType {
            is_bitfield: false,
            is_global: false,
        })
        // Function pointers may unwind, because C++ exceptions from the program's callbacks pass
        // through aqltap's hooks.
        .override_abi(Abi::CUnwind, ".*")
        .derive_default(true)
        .derive_partialeq(false)
        .generate_comments(false)
        .use_core()
        .disable_header_comment()
        .raw_line(PREAMBLE)
        .generate()
        .context("bindgen cannot read wrapper.h")?;
    Ok(GeneratedFile::new(
        "crates/hsa-sys/src/bindings.rs",
        bindings.to_string(),
    ))
}
