//! Test programs, built on demand into a cache that all test processes and checkouts share.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Rocm;
use crate::paths::{KERNEL_FLAGS, cache_dir, header_flags, repository};

const WARNINGS: &[&str] = &["-Wall", "-Wextra", "-Werror"];

/// The folders that are searched for source files and headers, relative to the top of the checkout.
const SOURCE_DIRS: &[&str] = &["tests/programs", "include", ""];

/// Something to run or load: a source file to build, or a program that exists already.
///
/// A string converts to one: a name ending in `.c`, `.cpp` or `.hip` is a source file, anything
/// else a command. Sources are named from `tests/programs` or from the top of the checkout.
#[derive(Clone, Debug)]
pub struct Program {
    path: PathBuf,
    flags: Vec<String>,
}

impl<P: AsRef<Path>> From<P> for Program {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

impl Program {
    /// Names a source file to build, or a command that exists already.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().into(),
            flags: Vec::new(),
        }
    }

    /// Adds compiler flags. Those that start with `-l`, `-L` or `-Wl,` go to the linker.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Builds the program for the release `rocm` if it is a source file, and returns the path to
    /// run. C and C++ programs are the same for every release. A HIP program is compiled once, and
    /// linked again for each release.
    pub fn executable(&self, rocm: &Rocm) -> PathBuf {
        match self.extension() {
            "c" | "cpp" => {
                let mut compiler = self.host_compiler();
                // Link against the oldest release's runtime. Every release's runtime has the same
                // soname, so the program can load any of them when it runs.
                compiler.arg("-Wl,--as-needed,--allow-shlib-undefined");
                compiler.arg(Rocm::installed()[0].runtime());
                build(compiler, &self.source(), "")
            }
            "hip" => {
                let mut linker = Command::new("g++");
                linker.arg(self.hip_object());
                linker.args(["-pthread", "-Wl,--allow-shlib-undefined"]);
                // Resolve the link to HIP's versioned file name. Built programs are cached by their
                // command line, which must therefore change when the HIP library does.
                let hip = rocm.lib_dir.join("libamdhip64.so").canonicalize();
                linker.arg(hip.expect("there is no HIP library: run `cargo xtask test`"));
                linker.args(self.flags.iter().filter(|flag| is_for_linker(flag)));
                build(linker, &self.source(), "")
            }
            _ => self.path.clone(),
        }
    }

    /// Builds a C or C++ source file as a shared library, such as a tool, and returns its path. The
    /// library is not linked with any ROCm library.
    pub fn library(&self) -> PathBuf {
        let mut compiler = self.host_compiler();
        compiler.args(["-shared", "-fPIC"]);
        build(compiler, &self.source(), "so")
    }

    /// Builds an OpenCL C or assembly file as a code object for `target`, such as `gfx90a`, and
    /// returns its path.
    pub fn code_object(&self, target: &str) -> PathBuf {
        let mut compiler = Command::new("clang-22");
        compiler.args(KERNEL_FLAGS).arg(format!("-mcpu={target}"));
        // Warnings are not errors here. clang makes a second, unused function from each OpenCL
        // kernel that uses LDS, and then warns about that function.
        compiler.args(["-Wno-unused-command-line-argument", "-Wno-error"]);
        compiler.args(&self.flags).arg(self.source());
        build(compiler, &self.source(), "hsaco")
    }

    /// Whether the program may be one that loads `kernels.cl` through `harness.hpp`. If so, the
    /// testbed must build those kernels for it. HIP programs carry their own kernels.
    pub(crate) fn may_load_kernels(&self) -> bool {
        self.extension() != "hip"
    }

    fn extension(&self) -> &str {
        self.path
            .extension()
            .and_then(|text| text.to_str())
            .unwrap_or("")
    }

    fn source(&self) -> PathBuf {
        find_source(repository(), &self.path)
            .unwrap_or_else(|| panic!("there is no source file {}", self.path.display()))
    }

    fn host_compiler(&self) -> Command {
        let (compiler, standard) = match self.extension() {
            "c" => ("gcc", "-std=gnu11"),
            _ => ("g++", "-std=c++17"),
        };
        let mut command = Command::new(compiler);
        command
            .args([standard, "-O1", "-g1", "-pthread"])
            .args(WARNINGS);
        command.args(header_flags(&Rocm::installed()[0]));
        command.arg(self.source()).args(&self.flags);
        command
    }

    /// Compiles a HIP source file into an object file, and returns its path. The device code is for
    /// gfx90a, unless the program's flags hold an `--offload-arch`.
    fn hip_object(&self) -> PathBuf {
        let hipcc = Rocm::installed()
            .iter()
            .map(|rocm| rocm.prefix.join("bin/hipcc"))
            .find(|path| path.exists())
            .expect("there is no hipcc: run `cargo xtask test`");
        let mut compiler = Command::new(hipcc);
        compiler
            .args(["-c", "-std=c++17", "-O1", "-fPIC"])
            .args(WARNINGS);
        if !self
            .flags
            .iter()
            .any(|flag| flag.starts_with("--offload-arch"))
        {
            compiler.arg("--offload-arch=gfx90a");
        }
        for folder in ["include", "tests/programs"] {
            compiler.arg(format!("-I{}/{folder}", repository().display()));
        }
        compiler.args(self.flags.iter().filter(|flag| !is_for_linker(flag)));
        compiler.args(["-x", "hip"]).arg(self.source());
        build(compiler, &self.source(), "o")
    }
}

fn is_for_linker(flag: &str) -> bool {
    ["-l", "-L", "-Wl,"]
        .iter()
        .any(|start| flag.starts_with(start))
}

fn find_source(beside: &Path, name: &Path) -> Option<PathBuf> {
    let elsewhere = SOURCE_DIRS.iter().map(|folder| repository().join(folder));
    [beside.to_owned()]
        .into_iter()
        .chain(elsewhere)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// Hashes `source` and every file of the checkout that it includes, however indirectly.
fn hash_sources(source: &Path, seen: &mut BTreeSet<PathBuf>, hasher: &mut DefaultHasher) {
    let source = source.canonicalize().expect("the source was just found");
    if !seen.insert(source.clone()) {
        return;
    }
    let bytes = fs::read(&source).expect("the source is readable");
    bytes.hash(hasher);
    let folder = source.parent().expect("a file lies in a folder");
    for line in String::from_utf8_lossy(&bytes).lines() {
        let header = line
            .trim_start()
            .strip_prefix("#include")
            .and_then(|rest| rest.split(['"', '<', '>']).nth(1))
            .and_then(|name| find_source(folder, Path::new(name)));
        if let Some(header) = header {
            hash_sources(&header, seen, hasher);
        }
    }
}

/// Builds `source` with the `compiler` command, and returns the path of the result. The result is
/// cached, and is reused until the command, the source or a header that it includes changes.
fn build(mut compiler: Command, source: &Path, extension: &str) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    let checkout = repository().to_string_lossy();
    format!("{compiler:?}")
        .replace(&*checkout, "")
        .hash(&mut hasher);
    hash_sources(source, &mut BTreeSet::new(), &mut hasher);
    Rocm::installed()[0].version.hash(&mut hasher);

    let folder = cache_dir().join(format!("programs/{:016x}", hasher.finish()));
    let name = source.file_stem().expect("a source has a name");
    let output = folder.join(name).with_extension(extension);
    if output.exists() {
        return output;
    }
    fs::create_dir_all(&folder).expect("the cache is writable");
    let lock = File::create(folder.join(".lock")).expect("the cache is writable");
    lock.lock().expect("the cache supports locks");
    if !output.exists() {
        let partial = folder.join("partial").with_extension(extension);
        let result = compiler.arg("-o").arg(&partial).output();
        let result = result.unwrap_or_else(|error| {
            panic!("cannot start {compiler:?}: {error}\n`cargo xtask test` installs it")
        });
        let messages = String::from_utf8_lossy(&result.stderr);
        assert!(result.status.success(), "{compiler:?} failed:\n{messages}");
        fs::rename(partial, &output).expect("the cache is writable");
    }
    output
}
