//! Running other programs from the top of the checkout.

use std::env;
use std::ffi::OsStr;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use aqltap_testbed::repository;

/// A command that starts at the top of the checkout.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(repository());
    command
}

/// A cargo command that starts at the top of the checkout, with `args` split at spaces.
pub fn cargo(args: &str) -> Command {
    let mut cargo = command(env::var_os("CARGO").unwrap_or("cargo".into()));
    // `cargo run` has set the `CARGO_PKG_*` and `CARGO_MANIFEST_*` variables to describe xtask
    // itself. They are removed because some build scripts watch them, and would run again at each
    // change between `cargo xtask` and plain cargo.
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

/// The entries of `table` that `names` asks for, or all of them if `names` is empty. An unknown
/// name is an error.
pub fn select<'t, T>(table: &'t [(&'t str, T)], names: &[String]) -> Result<Vec<&'t (&'t str, T)>> {
    let known: Vec<_> = table.iter().map(|entry| entry.0).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("`{name}` is none of: {}", known.join(", "));
    }
    let wanted = |entry: &&(&str, T)| names.is_empty() || names.iter().any(|name| name == entry.0);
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
