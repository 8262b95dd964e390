//! The types and tables of `hsa-sys`, from `wrapper.h`.

use std::path::Path;

use anyhow::{Context, Result};
use bindgen::{Abi, EnumVariation};

use crate::{Output, hsa_flags};

const PREAMBLE: &str = "\
// Generated from wrapper.h and the headers of ROCm 6.3.3 by `cargo xtask generate`. Do not edit.
// The headers are Copyright (c) Advanced Micro Devices, Inc.; see LICENSE-NCSA.";

/// Runs bindgen over the headers under `prefix`.
pub fn generate(root: &Path, prefix: &Path) -> Result<Output> {
    let bindings = bindgen::builder()
        .header(root.join("wrapper.h").to_string_lossy())
        .clang_args(["-x", "c++", "-std=c++17"])
        .clang_args(hsa_flags(prefix))
        .allowlist_file(r".*/include/hsa/(amd_)?hsa[^/]*\.h")
        // A wrapper for C++ callers, with a constructor; no part of the ABI.
        .blocklist_type("HsaApiTableContainer")
        // Everything is called through the tables.
        .ignore_functions()
        .ignore_methods()
        // A newer runtime may hand us a value that these headers lack.
        .default_enum_style(EnumVariation::NewType {
            is_bitfield: false,
            is_global: false,
        })
        // C++ exceptions from an application's callbacks pass through our hooks.
        .override_abi(Abi::CUnwind, ".*")
        .derive_default(true)
        .derive_partialeq(false)
        .generate_comments(false)
        .use_core()
        .disable_header_comment()
        .raw_line(PREAMBLE)
        .generate()
        .context("bindgen cannot read wrapper.h")?;
    Ok(Output::new(
        "crates/hsa-sys/src/bindings.rs",
        bindings.to_string(),
    ))
}
