//! Folders and compiler flags that the tests, the lints and the set-up agree on.

use std::env;
use std::path::{Path, PathBuf};

use crate::Rocm;

/// How `clang-22` turns a source file into a code object that every release loads, given `-mcpu`.
pub const KERNEL_FLAGS: &[&str] = &[
    "--target=amdgcn-amd-amdhsa",
    "-mcode-object-version=4",
    "-nogpulib",
    "-O2",
    "-Wall",
    "-Wextra",
    "-Werror",
];

/// The top of the checkout.
pub fn repository() -> &'static Path {
    let this_crate = Path::new(env!("CARGO_MANIFEST_DIR"));
    this_crate
        .ancestors()
        .nth(2)
        .expect("the crate lies in crates/")
}

/// Holds what is downloaded or built once for all checkouts. It is safe to delete.
pub(crate) fn cache_dir() -> PathBuf {
    env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .expect("neither XDG_CACHE_HOME nor HOME is set")
        .join("aqltap-dev")
}

/// The virtual environment that holds the Python packages of xtask's list.
pub fn python_env() -> PathBuf {
    cache_dir().join("python")
}

/// Whether a missing ROCm release is a failure.
pub fn in_ci() -> bool {
    env::var("CI").is_ok_and(|value| !matches!(value.as_str(), "" | "0" | "false"))
}

/// Lets a C or C++ compiler find `<hsa/hsa.h>`, `<hsa/hsa_api_trace.h>` and our own headers.
pub fn header_flags(rocm: &Rocm) -> Vec<String> {
    let include = rocm.prefix.join("include");
    let mut flags = vec![
        "-DAMD_INTERNAL_BUILD".into(),
        "-D__HIP_PLATFORM_AMD__".into(),
        format!("-I{}/include", repository().display()),
        format!("-I{}/tests/programs", repository().display()),
        format!("-isystem{}/hsa", include.display()),
    ];
    // Naming the compiler's own folder would break libstdc++'s `#include_next`.
    if include != Path::new("/usr/include") {
        flags.push(format!("-isystem{}", include.display()));
    }
    flags
}
