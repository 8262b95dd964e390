//! Describes one run of a program: its ROCm release, its GPUs, and the way in which aqltap is
//! loaded.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::process::{GPU_LOG_DIR, Outcome, Running, TRACE_DIR};
use crate::{Program, Rocm};

/// How long a program may run before its test fails. The limit is there only to end a hang, and is
/// long so that a busy machine does not reach it.
const TIMEOUT: Duration = Duration::from_secs(90);

/// Environment variables that start with one of these prefixes are removed before a program runs,
/// because a developer's own settings would change what is tested.
const CLEARED_PREFIXES: &[&str] = &["AQLTAP_", "HSA_", "HIP_", "ROCP", "ROCR_", "LD_"];

/// The paths of the built files that are under test. Only the root package knows them at compile
/// time, so its tests make this value with the `testbed!` macro.
#[derive(Clone, Copy, Debug)]
pub struct Testbed {
    /// The software GPU's shared library.
    pub softgpu: &'static str,
    /// The tool library.
    pub tool: &'static str,
    /// The `aqltap` command.
    pub aqltap: &'static str,
}

/// The [`Testbed`] of the root package, for its tests and benchmarks.
#[macro_export]
macro_rules! testbed {
    () => {
        $crate::Testbed {
            softgpu: env!("AQLTAP_SOFTGPU_LIB"),
            tool: env!("AQLTAP_TOOL_LIB"),
            aqltap: env!("CARGO_BIN_EXE_aqltap"),
        }
    };
}

impl Testbed {
    /// Prepares to run `program` on the software GPU: untraced, on the newest release.
    pub fn run(&self, program: impl Into<Program>) -> Run {
        Run {
            bed: *self,
            program: program.into(),
            args: Vec::new(),
            rocm: Rocm::newest().clone(),
            env: BTreeMap::new(),
            tools: Vec::new(),
            preloads: Vec::new(),
            wrapper: Vec::new(),
            software_gpu: true,
            gpu_log: true,
            timeout: TIMEOUT,
        }
    }

    /// Prepares to run `aqltap ARGS` as a user would, with nothing preloaded.
    pub fn aqltap(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.run(self.aqltap).args(args).without_gpu()
    }
}

/// One of the two ways in which aqltap can put a proxy in front of a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// aqltap's own ring, the default.
    OwnRing,
    /// ROCr's intercept queue.
    Runtime,
}

impl Backend {
    /// Every back end, with the default first.
    pub const ALL: [Backend; 2] = [Backend::OwnRing, Backend::Runtime];

    /// The value of `ROCP_PROXY_QUEUE` that selects this back end.
    pub fn name(self) -> &'static str {
        match self {
            Backend::OwnRing => "rocp",
            Backend::Runtime => "hsa",
        }
    }
}

/// A program that is ready to start. Each start gets a new, empty working folder.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `success`, `output` or `spawn`"]
pub struct Run {
    bed: Testbed,
    program: Program,
    args: Vec<OsString>,
    rocm: Rocm,
    env: BTreeMap<OsString, Option<OsString>>,
    tools: Vec<OsString>,
    preloads: Vec<OsString>,
    wrapper: Vec<OsString>,
    software_gpu: bool,
    gpu_log: bool,
    timeout: Duration,
}

fn owned(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> impl Iterator<Item = OsString> {
    words.into_iter().map(|word| word.as_ref().to_owned())
}

impl Run {
    /// Adds an argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(owned(args));
        self
    }

    /// Sets an environment variable for the program, overriding any value that the testbed would
    /// give it.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), Some(value.as_ref().into()));
        self
    }

    /// Removes a variable from the program's environment.
    pub fn env_remove(mut self, name: &str) -> Self {
        self.env.insert(name.into(), None);
        self
    }

    /// Chooses the ROCm release that the program runs on.
    pub fn on(mut self, rocm: &Rocm) -> Self {
        self.rocm = rocm.clone();
        self
    }

    /// Sets the number of software GPUs.
    pub fn gpus(self, count: u32) -> Self {
        self.env("AQLTAP_SOFTGPU_GPUS", count.to_string())
    }

    /// Sets the software GPU's target, and builds the tests' kernels for it.
    pub fn target(self, target: &str) -> Self {
        self.env("AQLTAP_SOFTGPU_TARGET", target)
    }

    /// Sets how long the software GPU takes for each ordinary kernel. Kernels that it models, such
    /// as `spin_ns`, are not affected. Zero makes kernels as short as possible.
    pub fn kernel_ns(self, ns: u64) -> Self {
        self.env("AQLTAP_SOFTGPU_KERNEL_NS", ns.to_string())
    }

    /// Runs the program without preloading the software GPU.
    pub fn without_gpu(mut self) -> Self {
        self.software_gpu = false;
        self
    }

    /// Turns the software GPU's log of packets on or off. It is on by default, and long runs turn
    /// it off to save time and disk space.
    pub fn gpu_log(mut self, keep: bool) -> Self {
        self.gpu_log = keep;
        self
    }

    /// Appends a tool library to `HSA_TOOLS_LIB`. The tool that is added last sees the program's
    /// calls first.
    pub fn tool(mut self, library: impl AsRef<Path>) -> Self {
        self.tools
            .push(format!("\"{}\"", library.as_ref().display()).into());
        self
    }

    /// Appends a library to `LD_PRELOAD`.
    pub fn preload(mut self, library: impl AsRef<Path>) -> Self {
        self.preloads.push(library.as_ref().into());
        self
    }

    /// Chooses the back end that aqltap will use if something loads it. This does not load aqltap.
    pub fn backend(self, backend: Backend) -> Self {
        self.env("ROCP_PROXY_QUEUE", backend.name())
    }

    /// Has the runtime load aqltap through `HSA_TOOLS_LIB`, with this back end and without `aqltap
    /// run`.
    pub fn traced(self, backend: Backend) -> Self {
        let tool = self.bed.tool;
        self.tool(tool).backend(backend)
    }

    /// Starts the program through `aqltap run --software-gpu OPTIONS --`.
    pub fn launched(self, options: &[&str]) -> Self {
        let launcher = [self.bed.aqltap, "run", "--software-gpu"];
        self.without_gpu()
            .under(launcher)
            .under(options)
            .under(["--"])
    }

    /// Starts the program through a wrapper command, such as `valgrind`.
    pub fn under(mut self, wrapper: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.wrapper.extend(owned(wrapper));
        self
    }

    /// Sets the time after which the whole process group is killed and the test fails.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Runs the program to its end, and panics unless its exit status is 0.
    #[track_caller]
    pub fn success(&self) -> Outcome {
        let outcome = self.output();
        assert!(
            outcome.status.success(),
            "the program failed: {}",
            outcome.status
        );
        outcome
    }

    /// Runs the program to its end, and panics unless it fails, prints nothing on stdout, and says
    /// `cause` on stderr.
    #[track_caller]
    pub fn refused(&self, cause: &str) -> Outcome {
        let outcome = self.output();
        assert!(!outcome.status.success() && outcome.stdout.is_empty());
        assert!(outcome.stderr.contains(cause), "it did not say {cause:?}");
        outcome
    }

    /// Runs the program to its end, and accepts any exit status.
    #[track_caller]
    pub fn output(&self) -> Outcome {
        self.spawn().wait()
    }

    /// Starts the program, in a process group of its own.
    #[track_caller]
    pub fn spawn(&self) -> Running {
        let folder = tempfile::Builder::new().prefix("aqltap-test-").tempdir();
        let folder = folder.expect("the temporary folder is writable");
        Running::start(self.command(folder.path()), folder, self.timeout)
    }

    fn command(&self, folder: &Path) -> Command {
        let softgpu = self.software_gpu.then(|| self.bed.softgpu.into());
        let preloads: Vec<_> = softgpu.into_iter().chain(self.preloads.clone()).collect();
        let preloads = preloads.join(OsStr::new(":"));

        let mut words = self.wrapper.clone();
        let mut loading = vec![("HSA_TOOLS_LIB", self.tools.join(OsStr::new(" ")))];
        let executable = self.program.executable(&self.rocm);
        // A command that is looked up on the PATH, such as `sh`, cannot use a release that needs
        // its own dynamic loader: the loader does not search the PATH, and the command's children
        // would not be started through it. Such a command runs on the oldest installed release
        // instead.
        let on_path = executable.components().count() == 1;
        let rocm = match self.rocm.loader {
            Some(_) if on_path => &Rocm::installed()[0],
            _ => &self.rocm,
        };
        if let Some(logs) = env::var_os("AQLTAP_TEST_VALGRIND")
            && !on_path
            && !self.tools.is_empty()
        {
            let log = format!("--log-file={}/%p.log", logs.display());
            words.extend(owned(["valgrind", "--quiet", "--fair-sched=yes", &log]));
        }
        let lib_dir = OsString::from(&rocm.lib_dir);
        match &rocm.loader {
            // Give the library path and the preloads to the loader as options. As environment
            // variables they would reach the program's children too, and make the system's loader
            // load this release's newer C library, which it cannot use.
            Some(loader) => words.extend([
                loader.into(),
                "--library-path".into(),
                lib_dir,
                "--preload".into(),
                preloads,
            ]),
            None => loading.extend([("LD_LIBRARY_PATH", lib_dir), ("LD_PRELOAD", preloads)]),
        }
        words.push(executable.into());
        words.extend(self.args.clone());

        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(folder);
        for (name, _) in env::vars_os() {
            if CLEARED_PREFIXES
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start))
            {
                command.env_remove(name);
            }
        }
        command.envs(loading.into_iter().filter(|(_, value)| !value.is_empty()));
        command.env("AQLTAP_OUTPUT", folder.join(TRACE_DIR));
        if self.gpu_log {
            std::fs::create_dir(folder.join(GPU_LOG_DIR)).expect("the folder is ours");
            command.env("AQLTAP_SOFTGPU_LOG", folder.join(GPU_LOG_DIR));
        }
        if self.program.may_load_kernels() {
            let target = self.env.get(OsStr::new("AQLTAP_SOFTGPU_TARGET"));
            let target = target.and_then(|value| value.as_ref()?.to_str());
            if !self.env.contains_key(OsStr::new("TEST_KERNELS")) {
                let kernels = Program::new("kernels.cl").code_object(target.unwrap_or("gfx90a"));
                command.env("TEST_KERNELS", kernels);
            }
        }
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}
