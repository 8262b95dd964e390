//! Running other programs from the top of the checkout.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use aqltap_testbed::repository;

/// Runs `work` in a new temporary folder, and removes the folder whatever the outcome.
pub fn with_scratch(name: &str, work: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let scratch = env::temp_dir().join(format!("aqltap-{name}-{}", std::process::id()));
    fs::create_dir(&scratch)?;
    let outcome = work(&scratch);
    let removed = fs::remove_dir_all(&scratch);
    outcome.and(removed.map_err(Into::into))
}

/// A command that starts at the top of the checkout.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(repository());
    command
}

/// Cargo, with `args` split at spaces.
pub fn cargo(args: &str) -> Command {
    let mut cargo = command(env::var_os("CARGO").unwrap_or("cargo".into()));
    // `cargo run` describes xtask in these. Some build scripts watch them, and would run again
    // at each change between `cargo xtask` and plain cargo.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo.args(args.split(' '));
    cargo
}

/// Whether `program` is on the `PATH`.
pub fn on_path(program: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

/// The rows of `table` that `names` asks for, or all of them if it is empty.
pub fn select<'t, T>(table: &'t [(&'t str, T)], names: &[String]) -> Result<Vec<&'t (&'t str, T)>> {
    let known: Vec<_> = table.iter().map(|row| row.0).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("`{name}` is none of: {}", known.join(", "));
    }
    let wanted = |row: &&(&str, T)| names.is_empty() || names.iter().any(|name| name == row.0);
    Ok(table.iter().filter(wanted).collect())
}

/// Runs a command to its end. A failure is an error that names the command.
pub trait Execute {
    /// Lets the command write to our own output.
    fn execute(&mut self) -> Result<()>;
    /// Returns the command's standard output.
    fn capture(&mut self) -> Result<Vec<u8>>;
}

impl Execute for Command {
    fn execute(&mut self) -> Result<()> {
        self.stdout(Stdio::inherit()).capture().map(drop)
    }

    fn capture(&mut self) -> Result<Vec<u8>> {
        let words: Vec<_> = [self.get_program()]
            .into_iter()
            .chain(self.get_args())
            .map(OsStr::to_string_lossy)
            .collect();
        let line = words.join(" ");
        let output = self
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot start `{line}`"))?;
        ensure!(
            output.status.success(),
            "`{line}` failed ({})",
            output.status
        );
        Ok(output.stdout)
    }
}
