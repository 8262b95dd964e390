//! Folders and compiler flags that the tests share with `cargo xtask`.

use std::env;
use std::path::{Path, PathBuf};

use crate::Rocm;

/// The flags with which `clang-22` compiles kernels into a code object that every ROCm release can
/// load. The caller adds `-mcpu`.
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

/// Returns the folder for downloads and built test programs, which all checkouts share. The folder
/// is safe to delete.
pub(crate) fn cache_dir() -> PathBuf {
    env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .expect("neither XDG_CACHE_HOME nor HOME is set")
        .join("aqltap-dev")
}

/// Returns the Python virtual environment into which `cargo xtask` installs the packages that the
/// tests need.
pub fn python_env() -> PathBuf {
    cache_dir().join("python")
}

/// Returns the Python virtual environment into which `cargo xtask clients` installs JAX and Triton.
pub fn clients_env() -> PathBuf {
    cache_dir().join("clients")
}

/// The name by which [`Rocm::from_suite`] finds the release that those run on.
pub const CLIENTS_ROCM: &str = "clients";

/// The versions of CPython whose stacks are tested, each with its package on conda-forge. The first is
/// too old for aqltap to read.
pub const PYTHONS: &[(&str, &str)] = &[
    ("3.8", "python=3.8"),
    ("3.9", "python=3.9"),
    ("3.10", "python=3.10"),
    ("3.11", "python=3.11"),
    ("3.12", "python=3.12"),
    ("3.13", "python=3.13"),
    ("3.14", "python=3.14"),
    ("3.14t", "python-freethreading=3.14"),
    ("3.15", "python=3.15"),
];

/// Returns the folder into which `cargo xtask` installs one of [`PYTHONS`].
pub fn python_prefix(version: &str) -> PathBuf {
    cache_dir().join(format!("python-{version}"))
}

/// Returns the folder into which `cargo xtask` unpacks a Debian package that it does not install.
pub fn unpacked(package: &str) -> PathBuf {
    cache_dir().join(format!("debian-{package}"))
}

/// Whether the tests are running in CI, where it is a failure to find fewer than two ROCm releases.
pub fn in_ci() -> bool {
    env::var("CI").is_ok_and(|value| !matches!(value.as_str(), "" | "0" | "false"))
}

/// Returns the flags that let a C or C++ compiler find `<hsa/hsa.h>`, `<hsa/hsa_api_trace.h>` and
/// this project's headers.
pub fn header_flags(rocm: &Rocm) -> Vec<String> {
    let include = rocm.prefix.join("include");
    let mut flags = vec![
        "-DAMD_INTERNAL_BUILD".into(),
        "-D__HIP_PLATFORM_AMD__".into(),
        format!("-I{}/include", repository().display()),
        format!("-I{}/tests/programs", repository().display()),
        format!("-isystem{}/hsa", include.display()),
    ];
    // Do not pass `/usr/include` with `-isystem`. That would move it up the compiler's search
    // order, and libstdc++'s `#include_next` would no longer find the C headers.
    if include != Path::new("/usr/include") {
        flags.push(format!("-isystem{}", include.display()));
    }
    flags
}
