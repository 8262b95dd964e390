//! Builds the shared libraries that the `aqltap` command carries inside itself.
//!
//! Each library is built by a nested cargo with `--cfg=payload`, which switches its C exports on. A
//! cargo feature would not do: `--all-features` would then put the software GPU's `ioctl` into the
//! command.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// A shared library to embed.
struct Payload {
    /// The compile-time environment variable that gives the library's path to the command and the
    /// tests.
    variable: &'static str,
    /// The cargo arguments that select the library's package and features.
    select: &'static [&'static str],
    /// The name of the library file that cargo makes, without `.so`.
    stem: &'static str,
}

const PAYLOADS: &[Payload] = &[
    Payload {
        variable: "AQLTAP_TOOL_LIB",
        // The nested build runs this script again. It is without the `cli` feature, so that run
        // returns at once instead of starting another nested build.
        select: &["--no-default-features", "--features=built-in"],
        stem: "libaqltap",
    },
    Payload {
        variable: "AQLTAP_SOFTGPU_LIB",
        select: &["--package=aqltap-softgpu"],
        stem: "libaqltap_softgpu",
    },
    Payload {
        variable: "AQLTAP_HIP_LIB",
        select: &["--package=aqltap-shim-hip"],
        stem: "libaqltap_shim_hip",
    },
    Payload {
        variable: "AQLTAP_ROCTX_LIB",
        select: &["--package=aqltap-shim-roctx"],
        stem: "libaqltap_shim_roctx",
    },
    Payload {
        variable: "AQLTAP_REGISTER_LIB",
        select: &["--package=aqltap-shim-register"],
        stem: "libaqltap_shim_register",
    },
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_CLI").is_none() {
        return;
    }
    // Cargo's `.d` files, by which the libraries' sources are watched, name no manifest and no
    // dependency. The manifests and the lock file are therefore watched separately.
    let members = fs::read_dir("crates").into_iter().flatten().flatten();
    let manifests = members.map(|member| member.path().join("Cargo.toml"));
    for file in manifests.chain(["Cargo.toml", "Cargo.lock"].map(PathBuf::from)) {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    for payload in PAYLOADS {
        let library = build(payload);
        watch_sources(&library.with_extension("d"));
        announce(payload.variable, &library);
    }
    announce("AQLTAP_DEMO_LIB", &build_demo());
}

/// Gives a library's path to the command and the tests, in `variable`.
fn announce(variable: &str, library: &Path) {
    println!("cargo::rustc-env={variable}={}", library.display());
    // A hash of the library's bytes names the cache folder that the command unpacks it into, so that
    // different builds never share a file.
    let mut hash = DefaultHasher::new();
    hash.write(&fs::read(library).expect("the library was built"));
    println!("cargo::rustc-env={variable}_HASH={:016x}", hash.finish());
}

/// Compiles the program of `aqltap demo`. It has line numbers under any profile, and names its source
/// from the top of the checkout.
fn build_demo() -> PathBuf {
    const SOURCE: &str = "demo/heat.rs";
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = Path::new(&variable("OUT_DIR")).join("libheat.so");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args([SOURCE, "--edition=2024", "--crate-type=cdylib"])
        .args(["--cfg=payload", "--target", &variable("TARGET")])
        .args(["-Copt-level=1", "-Cdebuginfo=line-tables-only"])
        .args(["-Cpanic=abort", "-Cforce-unwind-tables=yes"])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg("--remap-path-prefix")
        .arg(variable("CARGO_MANIFEST_DIR") + "=")
        .arg("-o")
        .arg(&library);
    let status = rustc.status().expect("rustc can be started");
    assert!(status.success(), "{SOURCE} did not build");
    library
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name} for build scripts"))
}

fn build(payload: &Payload) -> PathBuf {
    let (target, folder) = (variable("TARGET"), variable("PROFILE"));
    let profile = if folder == "release" {
        "release"
    } else {
        "dev"
    };
    let target_dir = Path::new(&variable("OUT_DIR")).join("payload");

    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .args(["rustc", "--locked", "--lib", "--crate-type=cdylib"])
        .args(["--profile", profile, "--target", &target, "--target-dir"])
        .arg(&target_dir)
        .args(payload.select)
        // `nodelete` keeps a library mapped after `dlclose`, because the HSA runtime closes tools
        // while their threads and hooks may still run.
        .args(["--", "--cfg=payload", "-Clink-arg=-Wl,-z,nodelete"])
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        // Whole-program optimisation lets the code that runs for every packet be inlined across
        // crates, and keeps small what is loaded into the traced program.
        .env("CARGO_PROFILE_RELEASE_LTO", "fat")
        .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")
        // The libraries always unwind on a panic, whatever the outer profile says, so that a panic
        // in an interceptor can be caught.
        .env(
            format!("CARGO_PROFILE_{}_PANIC", profile.to_uppercase()),
            "unwind",
        )
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"CARGO_FEATURE_") {
            cargo.env_remove(name);
        }
    }
    let status = cargo.status().expect("cargo can be started");
    assert!(status.success(), "{}.so did not build", payload.stem);
    target_dir
        .join(target)
        .join(folder)
        .join(payload.stem)
        .with_extension("so")
}

/// Has cargo run this script again when a source named in the make-style file `depfile` changes.
fn watch_sources(depfile: &Path) {
    let rule = fs::read_to_string(depfile).expect("cargo writes a .d file beside a library");
    let (_, sources) = rule.split_once(": ").expect("a .d file holds a rule");
    for source in sources.replace("\\ ", "\0").split_ascii_whitespace() {
        println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
    }
}
