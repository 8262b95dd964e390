//! Runs each language's usual linter on every source file of that language, and looks for unused
//! dependencies.

use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, ensure};
use aqltap_testbed::{Rocm, header_flags, python_env, repository};

use crate::packages::Purpose;
use crate::setup;
use crate::shell::{Execute, cargo, command, select};

/// A function that lints one language. It is given the path of every file in the checkout, and
/// picks those of its language.
type Linter = fn(&[&str]) -> Result<()>;

const LINTERS: &[(&str, Linter)] = &[
    ("rust", rust),
    ("dependencies", dependencies),
    ("c", c),
    ("shell", shell),
    ("python", python),
    ("javascript", javascript),
];

pub fn run(names: &[String]) -> Result<()> {
    let listing = command("git")
        .args([
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ])
        .capture()?;
    let listing = String::from_utf8(listing)?;
    let files: Vec<_> = listing
        .split('\0')
        .filter(|file| repository().join(file).is_file())
        .collect();

    let mut failed = Vec::new();
    for (name, linter) in select(LINTERS, names)? {
        eprintln!("xtask: linting {name}");
        if let Err(error) = linter(&files) {
            eprintln!("error: {error:#}");
            failed.push(*name);
        }
    }
    ensure!(failed.is_empty(), "lints failed: {}", failed.join(", "));
    Ok(())
}

fn extension(file: &str) -> &str {
    let extension = Path::new(file).extension();
    extension.and_then(|text| text.to_str()).unwrap_or("")
}

fn rust(_files: &[&str]) -> Result<()> {
    [
        "fmt --all --check",
        // `--all-targets` leaves out the tests that `cargo test` does.
        "clippy --locked --workspace --all-targets --test clients --all-features -- -D warnings",
        // The preload and tool libraries are linted again with `--cfg=payload`, because their C
        // exports exist only under that cfg.
        "clippy --locked -p aqltap --lib --no-default-features --features=built-in -- --cfg=payload -D warnings",
        "clippy --locked -p aqltap-shim-hip -p aqltap-shim-roctx -p aqltap-shim-register -- --cfg=payload -D warnings",
        "clippy --locked -p aqltap --lib --no-default-features --features=api-calls -- -D warnings",
        "clippy --locked -p aqltap-softgpu --lib -- --cfg=payload -D warnings",
    ]
    .map(|args| cargo(args).execute())
    .into_iter()
    .collect()
}

/// Fails on a dependency that a crate's code never names, and on a `[workspace.dependencies]` entry
/// that no crate takes.
fn dependencies(files: &[&str]) -> Result<()> {
    let read = |file: &&str| fs::read_to_string(repository().join(file));
    let manifests = files.iter().filter(|file| file.ends_with("Cargo.toml"));
    let manifests = manifests.map(read).collect::<Result<Vec<_>, _>>()?;
    let workspace = read(&"Cargo.toml")?;
    let unused = unused_in_workspace(&workspace, &manifests.join("\n"));
    ensure!(
        unused.is_empty(),
        "no crate uses these [workspace.dependencies]: {}",
        unused.join(", ")
    );
    setup::ensure(Purpose::LintDependencies)?;
    // Without `--with-metadata`, cargo-machete does not look at dev-dependencies.
    command(setup::tools_prefix().join("bin/cargo-machete"))
        .arg("--with-metadata")
        .execute()
}

/// The `[workspace.dependencies]` of the manifest `workspace` that no line of `manifests` inherits.
/// cargo-machete does not check that table.
fn unused_in_workspace<'a>(workspace: &'a str, manifests: &str) -> Vec<&'a str> {
    let is_inherited = |name: &str| {
        let mut rests = manifests.lines().filter_map(|line| line.strip_prefix(name));
        rests.any(|rest| rest.starts_with(['.', ' ']) && rest.contains("workspace = true"))
    };
    let lines = workspace.lines();
    let table = lines.skip_while(|line| *line != "[workspace.dependencies]");
    let table = table.skip(1).take_while(|line| !line.starts_with('['));
    let names = table
        .filter_map(|line| line.split_once(" = "))
        .map(|pair| pair.0);
    names
        .filter(|name| !name.starts_with('#') && !is_inherited(name))
        .collect()
}

/// The flags with which clang must read `file`, or `None` if the file is not C, C++, HIP or OpenCL.
fn c_dialect(file: &str) -> Option<&'static [&'static str]> {
    Some(match extension(file) {
        // `wrapper.h` is written for bindgen, which reads ROCr's API tables as C++.
        "h" if file.ends_with("wrapper.h") => &["-xc++", "-std=c++17"],
        "c" | "h" => &["-xc", "-std=gnu11"],
        "cpp" if file.starts_with("kernels/") => {
            &["--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib"]
        }
        "cpp" => &["-xc++", "-std=c++17"],
        "hpp" => &["-xc++-header", "-std=c++17"],
        "hip" => &[
            "-xhip",
            "-std=c++17",
            "--cuda-host-only",
            "-nogpulib",
            "--rocm-path=/usr",
            // HIP 5's headers need this macro, which clang no longer defines.
            "-D__AMDGCN_WAVEFRONT_SIZE=64",
        ],
        "cl" => &[
            "-xcl",
            "-cl-std=CL2.0",
            "--target=amdgcn-amd-amdhsa",
            "-mcpu=gfx90a",
            "-nogpulib",
        ],
        _ => return None,
    })
}

fn c(files: &[&str]) -> Result<()> {
    setup::ensure(Purpose::LintC)?;
    let headers = header_flags(&Rocm::installed()[0]);
    let sources = files
        .iter()
        .filter_map(|file| Some((*file, c_dialect(file)?)));
    let waiting = Mutex::new(sources);
    let failed = Mutex::new(Vec::new());
    let work = || {
        let next = || waiting.lock().unwrap().next();
        while let Some((file, dialect)) = next() {
            let mut tidy = command("clang-tidy-22");
            tidy.args(["--quiet", file, "--", "-Wall", "-Wextra"]);
            if tidy.args(dialect).args(&headers).execute().is_err() {
                failed.lock().unwrap().push(file);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let failed = failed.into_inner().unwrap();
    ensure!(
        failed.is_empty(),
        "clang-tidy objects to {}",
        failed.join(", ")
    );
    Ok(())
}

fn shell(files: &[&str]) -> Result<()> {
    let is_script = |file: &&&str| match extension(file) {
        "sh" => true,
        "" => fs::read_to_string(repository().join(file)).is_ok_and(|text| {
            let first = text.lines().next().unwrap_or("");
            first.starts_with("#!") && first.ends_with("sh")
        }),
        _ => false,
    };
    setup::ensure(Purpose::LintShell)?;
    command("shellcheck")
        .args(files.iter().filter(is_script))
        .execute()
}

fn python(files: &[&str]) -> Result<()> {
    let sources: Vec<_> = files
        .iter()
        .filter(|file| extension(file) == "py")
        .collect();
    if sources.is_empty() {
        return Ok(());
    }
    setup::ensure(Purpose::LintPython)?;
    let tool = |name: &str, args: &[&str]| {
        command(python_env().join("bin").join(name))
            .args(args)
            .args(&sources)
            .execute()
    };
    tool("ruff", &["check", "--no-cache"])?;
    tool("ruff", &["format", "--no-cache", "--check"])?;
    tool(
        "mypy",
        &[
            "--strict",
            "--ignore-missing-imports",
            "--cache-dir=target/mypy",
        ],
    )
}

fn javascript(files: &[&str]) -> Result<()> {
    setup::ensure(Purpose::LintJavaScript)?;
    let sources = files.iter().filter(|file| extension(file) == "js");
    // Debian installs its JavaScript packages in a folder that only Debian's own Node searches by
    // default. `NODE_PATH` lets any other Node find them.
    command("eslint")
        .env("NODE_PATH", "/usr/share/nodejs")
        .args(["--format", "unix"])
        .args(sources.clone())
        .execute()?;
    command("tsc")
        .args(["--allowJs", "--checkJs", "--strict", "--noEmit"])
        .args(["--target", "es2020", "--skipLibCheck"])
        .args(sources.filter(|file| !file.starts_with("tests/")))
        .execute()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_workspace_dependency_counts_as_used_only_if_a_crate_inherits_it() {
        let workspace = "[workspace.dependencies]\na = \"1\"\nb = \"1\"\n\n# c = \"1\"\n\
                         own = \"1\"\nserde = \"1\"\n\n[package]\nname = \"x\"\n";
        let crates = "a.workspace = true\nb = { workspace = true, optional = true }\n\
                      own = \"1\"\nserde_json.workspace = true\n";
        assert_eq!(
            super::unused_in_workspace(workspace, crates),
            ["own", "serde"]
        );
    }
}
