//! A crate outside the workspace that depends on aqltap as a tool's author would.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::repository;

/// The source file of the tool that is built as the outside crate's library.
const LIBRARY: &str = "examples/counter.rs";
/// The source of a test as a tool's author would write it, in a crate outside this workspace. It
/// runs the tool through `aqltap::testing::EndToEnd`.
const TEST: &str = "tests/tools/counter_end_to_end.rs";
/// The source files of the other Rust tools that tests load. They are built as examples of the
/// outside crate, so that aqltap and its dependencies are compiled once for all of them.
const TOOLS: &[&str] = &[
    "examples/barriers.rs",
    "examples/capture.rs",
    "examples/nan_check.rs",
    "examples/priority.rs",
    "examples/swap.rs",
    "examples/table_hook.rs",
    "examples/timer.rs",
    "tests/tools/exerciser.rs",
    "tests/tools/steering.rs",
    "benches/programs/forwarders.rs",
];

/// A generated crate outside the workspace, in which Rust tools are built as their authors would
/// build them. It keeps its own target folder, so only its first build is slow.
#[derive(Clone, Debug)]
pub struct OutsideCrate {
    folder: PathBuf,
    release: bool,
}

impl OutsideCrate {
    /// Makes the crate's folder under `scratch`, which should be `CARGO_TARGET_TMPDIR`.
    pub fn new(scratch: impl AsRef<Path>, release: bool) -> Self {
        let folder = scratch.as_ref().join(if release {
            "outside-release"
        } else {
            "outside"
        });
        fs::create_dir_all(&folder).expect("the target folder is writable");
        Self { folder, release }
    }

    fn manifest() -> String {
        let (root, path) = (repository(), |file| repository().join(file));
        let api_tool = path("tests/tools/api_tool.rs");
        let trace = path("crates/aqltap-trace");
        let mut text = format!(
            r#"[package]
name = "counter"
edition = "2024"

[workspace]

[dependencies]
aqltap = {{ path = {root:?}, default-features = false }}

[dev-dependencies]
aqltap = {{ path = {root:?}, default-features = false, features = ["end-to-end"] }}
aqltap-trace = {{ path = {trace:?} }}

[features]
api-calls = ["aqltap/api-calls"]

[[example]]
name = "api_tool"
path = {api_tool:?}
crate-type = ["cdylib"]
required-features = ["api-calls"]

[profile.dev]
debug = false

[lib]
path = {:?}
crate-type = ["cdylib"]

[[test]]
name = "end_to_end"
path = {:?}
"#,
            path(LIBRARY),
            path(TEST)
        );
        for tool in TOOLS {
            let tool = path(tool);
            let name = tool.file_stem().expect("a source has a name");
            text += &format!(
                "\n[[example]]\nname = {name:?}\npath = {tool:?}\ncrate-type = [\"cdylib\"]\n"
            );
        }
        text
    }

    /// Gives the crate the test `name`, with this source.
    pub fn add_test(&self, name: &str, source: &str) {
        let folder = self.folder.join("tests");
        fs::create_dir_all(&folder).expect("the target folder is writable");
        fs::write(folder.join(format!("{name}.rs")), source).expect("the folder is writable");
    }

    /// Runs `cargo ARGS` in the crate with these environment variables, and returns its standard
    /// output. Panics if cargo fails.
    #[track_caller]
    pub fn cargo(&self, args: &[&str], variables: &[(&str, &Path)]) -> String {
        const WRITABLE: &str = "the target folder is writable";
        let lock = File::create(self.folder.join(".lock")).expect(WRITABLE);
        lock.lock().expect("the target folder supports locks");
        let (manifest, text) = (self.folder.join("Cargo.toml"), Self::manifest());
        if fs::read_to_string(&manifest).ok().as_ref() != Some(&text) {
            fs::write(&manifest, text).expect(WRITABLE);
        }
        // Copy the workspace's lock file, so that cargo picks versions that have already been
        // downloaded and can build offline.
        fs::copy(
            repository().join("Cargo.lock"),
            self.folder.join("Cargo.lock"),
        )
        .expect(WRITABLE);

        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(args)
            .current_dir(&self.folder)
            .envs(variables.iter().copied());
        cargo
            .env("CARGO_NET_OFFLINE", "true")
            .env("CARGO_TARGET_DIR", self.folder.join("target"));
        let output = cargo.output().expect("cargo can be started");
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(
            output.status.success(),
            "cargo {args:?} failed:\n{stdout}\n{stderr}"
        );
        stdout
    }

    /// Builds the tool whose source file is `NAME.rs`, and returns the path of its shared library.
    #[track_caller]
    pub fn build(&self, name: &str) -> PathBuf {
        let (profile, folder) = if self.release {
            ("--profile=release", "release")
        } else {
            ("--profile=dev", "debug")
        };
        let built = self.folder.join("target").join(folder);
        if Path::new(LIBRARY).file_stem() == Some(name.as_ref()) {
            self.cargo(&["build", profile, "--lib"], &[]);
            return built.join(format!("lib{name}.so"));
        }
        let features = if name == "api_tool" { "api-calls" } else { "" };
        self.cargo(
            &["build", profile, "--example", name, "--features", features],
            &[],
        );
        built.join(format!("examples/lib{name}.so"))
    }
}
