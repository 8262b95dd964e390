//! Running a built tool in a real program, on the software GPU.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use aqltap_softgpu::log;
use tempfile::TempDir;

/// How long a program may run before it counts as hung, unless the test sets another limit.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How often to check whether the program has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A run of `aqltap run --software-gpu --tool TOOL -- PROGRAM`, for a test.
///
/// It needs a ROCm runtime, and the `aqltap` command on `PATH` or named by `AQLTAP_COMMAND`.
/// Everything here panics on failure, with a message that says what is missing.
///
/// ```no_run
/// let outcome = aqltap::testing::EndToEnd::of_this_crate().run();
/// let ran = outcome.gpu_logs[0].application_dispatches().count();
/// assert!(outcome.stderr.contains(&format!("{ran} dispatches")));
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing happens until `run`"]
pub struct EndToEnd {
    tool: PathBuf,
    program: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    timeout: Duration,
}

/// What a program did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// What it wrote to stdout.
    pub stdout: String,
    /// What it, the tool and aqltap wrote to stderr.
    pub stderr: String,
    /// The software GPU's own account of every packet, for each process that made a queue.
    pub gpu_logs: Vec<log::Process>,
    folder: TempDir,
}

impl Outcome {
    /// The folder of aqltap's trace. It is removed when this is dropped.
    pub fn trace_dir(&self) -> PathBuf {
        self.folder.path().join("trace")
    }
}

fn aqltap() -> OsString {
    env::var_os("AQLTAP_COMMAND").unwrap_or_else(|| "aqltap".into())
}

impl EndToEnd {
    /// A run of the tool at this path, in C or Rust, in the program of `aqltap demo`.
    pub fn new(tool: impl AsRef<Path>) -> Self {
        Self {
            tool: tool.as_ref().into(),
            program: vec![aqltap(), "demo-workload".into()],
            variables: Vec::new(),
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// A run of the tool in the package whose tests cargo is running. This builds the package's
    /// `cdylib`.
    #[track_caller]
    pub fn of_this_crate() -> Self {
        let variable = |name| env::var_os(name).expect("the test runs under cargo");
        let manifest = PathBuf::from(variable("CARGO_MANIFEST_PATH"));
        let mut cargo = Command::new(variable("CARGO"));
        cargo.args([
            "build",
            "--lib",
            "--message-format=json-render-diagnostics",
            "--manifest-path",
        ]);
        let built = cargo.arg(&manifest).output().expect("cargo can be started");
        assert!(
            built.status.success(),
            "the tool does not build:\n{}",
            String::from_utf8_lossy(&built.stderr)
        );

        let messages =
            serde_json::Deserializer::from_slice(&built.stdout).into_iter::<serde_json::Value>();
        let ours = messages
            .map_while(Result::ok)
            .filter(|message| message["manifest_path"].as_str() == manifest.to_str());
        let mut files = ours
            .filter_map(|message| message["filenames"].as_array().cloned())
            .flatten();
        let library = files.find_map(|file| {
            file.as_str()
                .filter(|path| path.ends_with(".so"))
                .map(PathBuf::from)
        });
        Self::new(library.expect("Cargo.toml has `crate-type = [\"cdylib\"]` under [lib]"))
    }

    /// Runs this program, with these arguments, in place of the demo's.
    pub fn program(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.program = words.into_iter().map(|word| word.as_ref().into()).collect();
        self
    }

    /// Sets a variable, such as `ROCP_PROXY_QUEUE` or one of the software GPU's.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables
            .push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Sets the time after which the program counts as hung: two minutes at first.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Runs the program to its end.
    ///
    /// # Panics
    /// If it fails or hangs, if the tool could not be loaded, or if any of it was switched off.
    #[track_caller]
    pub fn run(&self) -> Outcome {
        const WRITABLE: &str = "the temporary folder is writable";
        let folder = TempDir::with_prefix("aqltap-tool-test-").expect(WRITABLE);
        let [trace, gpu, stdout, stderr] =
            ["trace", "gpu", "stdout", "stderr"].map(|name| folder.path().join(name));
        fs::create_dir(&gpu).expect(WRITABLE);

        let mut command = Command::new(aqltap());
        command
            .args(["run", "--software-gpu", "-d"])
            .arg(trace)
            .arg("--tool")
            .arg(&self.tool);
        command.arg("--").args(&self.program).process_group(0);
        command
            .env("AQLTAP_SOFTGPU_LOG", &gpu)
            .envs(self.variables.iter().cloned());
        command.stdin(Stdio::null());
        command
            .stdout(File::create(&stdout).expect(WRITABLE))
            .stderr(File::create(&stderr).expect(WRITABLE));
        let child = command
            .spawn()
            .expect("the aqltap command is on PATH, or AQLTAP_COMMAND names it");
        let status = wait(child, self.timeout);

        let [stdout, stderr] = [stdout, stderr]
            .map(|file| String::from_utf8_lossy(&fs::read(file).expect(WRITABLE)).into_owned());
        let Some(status) = status else {
            panic!(
                "the program had not ended after {:?}:\n{stderr}",
                self.timeout
            )
        };
        assert!(status.success(), "the program failed ({status}):\n{stderr}");
        assert!(
            !stderr.lines().any(tells_of_failure),
            "the tool failed:\n{stderr}"
        );
        let gpu_logs = log::read_dir(&gpu).expect("the software GPU's log is readable");
        Outcome {
            stdout,
            stderr,
            gpu_logs,
            folder,
        }
    }
}

/// Whether aqltap says in this line of stderr that the program went on without some of the tool.
fn tells_of_failure(line: &str) -> bool {
    const FAILURES: [&str; 3] = [
        "and is switched off",
        "is left out: ",
        "; the program goes on",
    ];
    let said = line.split_once("aqltap: ");
    said.is_some_and(|(_, text)| FAILURES.iter().any(|failure| text.contains(failure)))
}

/// Waits for `child` to end, and returns its status. If that takes longer than `timeout`, this
/// kills the child's process group and returns `None`.
fn wait(mut child: Child, timeout: Duration) -> Option<ExitStatus> {
    let start = Instant::now();
    while start.elapsed() < timeout {
        if let Some(status) = child.try_wait().expect("the child is ours") {
            return Some(status);
        }
        thread::sleep(POLL_INTERVAL);
    }
    // SAFETY: `killpg` touches no memory. The child leads its process group and has not been
    // reaped, so its id cannot have passed to another group.
    unsafe { libc::killpg(child.id().cast_signed(), libc::SIGKILL) };
    _ = child.wait();
    None
}
