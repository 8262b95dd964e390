//! Starts a script under `aqltap run`, on the ROCm and the frameworks that were installed for it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use aqltap_testbed::{CLIENTS_ROCM, Program, Rocm, Run, Testbed, clients_env, repository};

pub const BED: Testbed = aqltap_testbed::testbed!();

/// Stacks, HIP's and HSA's calls, copies, markers and memory.
pub const EVERYTHING: &[&str] = &["--sys-trace", "--stacks"];

/// It only ends a hang. Tuning takes about a minute.
const TIMEOUT: Duration = Duration::from_secs(900);

static ROCM: LazyLock<Rocm> =
    LazyLock::new(|| Rocm::from_suite(CLIENTS_ROCM).expect("run `cargo xtask clients`"));

/// A folder in which XLA finds the linker and the device libraries, where AMD's packages have them.
static ROCM_PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("clients-rocm");
    let _ = fs::remove_dir_all(&folder);
    let bitcode = ROCM.prefix.join("lib/llvm-22/lib/clang/22/amdgcn/bitcode");
    for (link, target) in [
        ("amdgcn/bitcode", &*bitcode),
        ("llvm/bin/ld.lld", Path::new("/usr/bin/ld.lld-22")),
    ] {
        let link = folder.join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(target, link).unwrap();
    }
    folder
});

pub fn source(name: &str) -> PathBuf {
    repository().join("tests/clients").join(name)
}

pub fn script(name: &str, options: &[&str]) -> Run {
    let roctracer = Program::new("tests/clients/roctracer.cpp").flags([
        format!("-isystem{}", ROCM.prefix.join("include").display()),
        format!("-Wl,--version-script={}", source("roctracer.map").display()),
        "-Wl,-soname,libroctracer64.so.4".into(),
    ]);
    let run = BED.run(clients_env().join("bin/python")).arg(source(name));
    run.on(&ROCM)
        .launched(options)
        .preload(roctracer.library())
        .env("ROCM_PATH", &*ROCM_PATH)
        .env("TRITON_LIBHIP_PATH", ROCM.lib_dir.join("libamdhip64.so.7"))
        // Triton's launcher must be passed over wherever its cache is.
        .env("TRITON_CACHE_DIR", "compiled")
        .env_remove("JAX_COMPILATION_CACHE_DIR")
        // The testbed then builds no kernels of its own.
        .env("TEST_KERNELS", "")
        .timeout(TIMEOUT)
}
