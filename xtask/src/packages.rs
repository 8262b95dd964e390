//! What each task needs on a machine that has only Rust.

/// What a package is needed for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Demo,
    Test,
    Clients,
    Bench,
    Generate,
    Package,
    PackageCheck,
    LintDependencies,
    LintC,
    LintShell,
    LintPython,
    LintJavaScript,
}

/// Where a package comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Registry {
    /// The package comes from Debian.
    Apt,
    /// The package is part of ROCm, and comes from Debian unless the machine has a ROCm from
    /// elsewhere, such as `/opt/rocm`. [`Purpose::Generate`] always takes it from Debian.
    AptRocm,
    /// The package comes from Debian, and is only unpacked into the developer's cache, because
    /// installing it would start a service.
    AptUnpacked,
    /// The package comes from PyPI, and goes into a virtual environment in the developer's cache.
    Pip,
    /// The package comes from PyPI, and goes into a virtual environment that has only the frameworks.
    PipClients,
    /// The package is part of the second ROCm release that the tests run on. It comes from
    /// conda-forge, and goes into that release's prefix.
    CondaRocm,
    /// The package is a program from conda-forge, and goes into a prefix for developers' tools.
    Conda,
}

use Purpose::*;
use Registry::*;

#[rustfmt::skip]
pub const PACKAGES: &[(Registry, &str, &[Purpose])] = &[
    (AptRocm,   "libhsa-runtime64-1",    &[Demo, Test, Clients, Bench, LintC, PackageCheck]),
    (AptRocm,   "libhsa-runtime-dev",    &[Test, Bench, Generate, LintC]),
    (AptRocm,   "libamdhip64-dev",       &[Test, Bench, Generate, LintC, PackageCheck]),
    (AptRocm,   "hipcc",                 &[Test, Bench, LintC, PackageCheck]),
    (AptRocm,   "rocminfo",              &[Test]),
    (CondaRocm, "rocr-runtime=6.3.3",    &[Test, Bench, Generate]),
    (CondaRocm, "hip-runtime-amd=6.3.3", &[Test, Bench, Generate]),
    (Apt,       "g++",                   &[Demo, Test, Clients, Bench, Generate, LintC, PackageCheck]),
    (Apt,       "python3",               &[Test]),
    (Apt,       "python3-dev",           &[Clients]),
    (Apt,       "binutils",              &[Test, Package]),
    (Apt,       "clang-22",              &[Test, Bench, Generate]),
    (Apt,       "lld-22",                &[Test, Clients, Bench, Generate]),
    (Apt,       "llvm-22",               &[Test, Bench]),
    (Apt,       "clang-tools-22",        &[Test]),
    (Apt,       "librocrand1",           &[Test, Bench]),
    (Apt,       "librocsparse0",         &[Test]),
    (Apt,       "gcc-12-offload-amdgcn", &[Test]),
    (Apt,       "libclang-22-dev",       &[Generate]),
    (Apt,       "valgrind",              &[Test, Bench, LintC]),
    (Apt,       "clang-tidy-22",         &[LintC]),
    (Apt,       "shellcheck",            &[LintShell]),
    (Apt,       "eslint",                &[LintJavaScript]),
    (Apt,       "node-typescript",       &[LintJavaScript]),
    (Apt,       "chromium",              &[Test]),
    (Apt,       "tmux",                  &[Test, Bench]),
    (Apt,       "nodejs",                &[Test]),
    (Apt,       "musl-tools",            &[Test]),
    (Apt,       "libc6-i386",            &[Test]),
    (Apt,       "openmpi-bin",           &[Test]),
    (Apt,       "pkgconf",               &[PackageCheck]),
    (AptUnpacked, "prometheus",          &[Test]),
    (Conda,     "cargo-machete=0.9.1",   &[LintDependencies]),
    (Pip,       "pandas",                &[Test]),
    (Pip,       "duckdb",                &[Test, Bench]),
    (Pip,       "perfetto==0.59.1",      &[Test]),
    (Pip,       "viztracer==1.1.1",      &[Test]),
    (Pip,       "maturin",               &[Package]),
    (Pip,       "ziglang",               &[Package]),
    (Pip,       "ruff==0.17.8",          &[LintPython]),
    (Pip,       "mypy==2.5.0",           &[LintPython]),
    (PipClients, "jax==0.9.1",                    &[Clients]),
    (PipClients, "jax-rocm7-pjrt==0.9.1.post6",   &[Clients]),
    (PipClients, "jax-rocm7-plugin==0.9.1.post6", &[Clients]),
    (PipClients, "triton==3.9.0",                 &[Clients]),
];
