//! The ROCm releases on this machine.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fmt, fs};

use crate::paths::{cache_dir, in_ci};

const RUNTIME: &str = "libhsa-runtime64.so.1";
const CONDA_RELEASE: &str = "6.3.3";

/// One installed ROCm release.
#[derive(Clone, Debug)]
pub struct Rocm {
    /// Major, minor and patch number.
    pub version: [u32; 3],
    /// The folder that holds the release's `bin` and `include` folders.
    pub prefix: PathBuf,
    /// The folder that holds the release's ROCr and HIP libraries.
    pub lib_dir: PathBuf,
    /// The dynamic loader that programs must start through, for a release that was built
    /// against a newer C library than this machine's.
    pub loader: Option<PathBuf>,
}

impl Rocm {
    /// Every release that the tests run on, oldest first.
    ///
    /// `AQLTAP_TEST_ROCM=6.3` keeps only the releases whose version starts that way.
    /// `AQLTAP_TEST_ROCM=sid` gives the one that was unpacked from that Debian suite instead.
    pub fn all() -> &'static [Rocm] {
        static ALL: OnceLock<Vec<Rocm>> = OnceLock::new();
        ALL.get_or_init(|| {
            let mut all = Self::installed().to_vec();
            assert!(
                all.len() >= 2 || !in_ci(),
                "CI demands two ROCm releases, and found only {}: run `cargo xtask test`",
                all[0]
            );
            if let Ok(wanted) = env::var("AQLTAP_TEST_ROCM") {
                if let Some(later) = Self::from_suite(&wanted) {
                    return vec![later];
                }
                all.retain(|rocm| rocm.to_string().starts_with(&wanted));
                assert!(!all.is_empty(), "ROCm {wanted} is not installed");
            }
            all
        })
    }

    /// Returns the newest release under test, which is the one that a test uses if it needs only
    /// one.
    pub fn newest() -> &'static Rocm {
        Self::all().last().expect("`all` is never empty")
    }

    /// Returns this release if the system's dynamic loader can run it, and otherwise the oldest
    /// installed release. It is for tests that cannot go through a release's own loader, because
    /// they rely on `LD_LIBRARY_PATH`, change user, or have the program start itself again.
    pub fn or_installed(&'static self) -> &'static Rocm {
        match self.loader {
            Some(_) => &Self::installed()[0],
            None => self,
        }
    }

    /// Every release that was found, oldest first. Programs are compiled against the first.
    pub fn installed() -> &'static [Rocm] {
        static INSTALLED: OnceLock<Vec<Rocm>> = OnceLock::new();
        INSTALLED.get_or_init(|| {
            let found = [Self::from_debian(), Self::from_amd(), Self::from_conda()];
            let mut found: Vec<_> = found.into_iter().flatten().collect();
            assert!(
                !found.is_empty(),
                "no ROCm is installed: run `cargo xtask test`"
            );
            found.sort_by_key(|rocm| rocm.version);
            found
        })
    }

    /// Finds a release that was installed from AMD's own packages, in `ROCM_PATH` or `/opt/rocm`.
    pub fn from_amd() -> Option<Rocm> {
        let prefix = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
        let version = fs::read_to_string(prefix.join(".info/version")).ok()?;
        Self::at(&version, prefix, "lib")
    }

    /// The release that `cargo xtask test` takes from conda-forge.
    pub fn from_conda() -> Option<Rocm> {
        Self::at(CONDA_RELEASE, Self::conda_prefix(), "lib")
    }

    /// The folder into which `cargo xtask test` installs the release from conda-forge.
    pub fn conda_prefix() -> PathBuf {
        cache_dir().join(format!("rocm-{CONDA_RELEASE}"))
    }

    /// The release that `cargo xtask test --all-releases` takes from a later Debian suite.
    pub fn from_suite(suite: &str) -> Option<Rocm> {
        let root = Self::suite_root(suite);
        let version = fs::read_to_string(root.join("version")).ok()?;
        let mut rocm = Self::at(&version, root.join("usr"), "lib/x86_64-linux-gnu")?;
        rocm.loader = Some(rocm.lib_dir.join("ld-linux-x86-64.so.2"));
        Some(rocm)
    }

    /// The folder into which `cargo xtask test --all-releases` unpacks the release from a Debian
    /// suite.
    pub fn suite_root(suite: &str) -> PathBuf {
        cache_dir().join(format!("debian-{suite}"))
    }

    fn from_debian() -> Option<Rocm> {
        let query = Command::new("dpkg-query")
            .args(["--show", "--showformat=${Version}", "libhsa-runtime64-1"])
            .output()
            .ok()?;
        let version = String::from_utf8(query.stdout).ok()?;
        Self::at(&version, "/usr".into(), "lib/x86_64-linux-gnu")
    }

    fn at(version: &str, prefix: PathBuf, lib: &str) -> Option<Rocm> {
        let mut numbers = version.split(|c: char| !c.is_ascii_digit());
        let mut number = || numbers.next()?.parse().ok();
        let version = [number()?, number()?, number()?];
        let lib_dir = prefix.join(lib);
        lib_dir.join(RUNTIME).exists().then_some(Rocm {
            version,
            prefix,
            lib_dir,
            loader: None,
        })
    }

    /// The major version.
    pub fn major(&self) -> u32 {
        self.version[0]
    }

    /// The path of the release's HSA runtime library, ROCr.
    pub fn runtime(&self) -> PathBuf {
        self.lib_dir.join(RUNTIME)
    }
}

impl fmt::Display for Rocm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.version;
        write!(f, "{major}.{minor}.{patch}")
    }
}
