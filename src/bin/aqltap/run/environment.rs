//! The variables that the traced program starts with.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::platforms;
use crate::options::{self, tools_lib};

/// The changes that the command makes to its own environment for the traced program. A value of
/// `None` unsets the variable.
#[derive(Default)]
pub struct Environment(BTreeMap<&'static str, Option<OsString>>);

impl Environment {
    /// Sets a variable.
    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.0.insert(name, Some(value.into()));
    }

    /// Sets a variable if there is a value, and else unsets it.
    pub fn option(&mut self, name: &'static str, value: Option<impl ToString>) {
        self.0.insert(name, value.map(|v| v.to_string().into()));
    }

    /// Sets a variable to `1`, or unsets it. Unsetting lets `--switch=no` on the command line win
    /// over a value that the command inherited.
    pub fn switch(&mut self, name: &'static str, on: bool) {
        self.option(name, on.then_some(1));
    }

    /// The value of a variable as the program would see it: the changed value, or else the
    /// inherited one.
    pub fn get(&self, name: &str) -> Option<OsString> {
        let changed = self.0.get(name).cloned();
        changed.unwrap_or_else(|| env::var_os(name))
    }

    /// Adds an unpacked library to the end of `LD_PRELOAD`. It goes after the user's own entries, since
    /// sanitizers insist on being loaded first.
    pub fn preload(&mut self, library: &Path) {
        let list = self.get("LD_PRELOAD").unwrap_or_default();
        let entries = list.as_bytes().split(|byte| b" :".contains(byte));
        let entries = entries.filter(|entry| !entry.is_empty());
        let entries = entries.map(|entry| OsStr::from_bytes(entry).as_ref());
        let ours = platforms::preload_entry(library);
        let entries = without_copies(entries, library).chain([&*ours]);
        let list = Vec::from_iter(entries.map(Path::as_os_str)).join(":".as_ref());
        self.set("LD_PRELOAD", list);
        self.skip_asan_link_order_check();
    }

    /// A program that links AddressSanitizer ends at once if anything is preloaded, in case that
    /// library replaces `malloc`. aqltap's libraries replace nothing of the sanitizer's, so the
    /// check is switched off. The user's own `ASAN_OPTIONS` come later in the list, and so win.
    fn skip_asan_link_order_check(&mut self) {
        const OPTION: &str = "verify_asan_link_order=0:";
        let theirs = self.get("ASAN_OPTIONS").unwrap_or_default();
        if !theirs.as_bytes().starts_with(OPTION.as_bytes()) {
            self.set("ASAN_OPTIONS", OsString::from_iter([OPTION.into(), theirs]));
        }
    }

    /// Puts aqltap's tool library first in `HSA_TOOLS_LIB`. The first tool in that list is nearest
    /// the GPU, so no other can move its signals away from the kernels that it times.
    pub fn load_tool(&mut self, library: &Path) {
        let tools = self.tools();
        let others = without_copies(tools.iter().map(AsRef::as_ref), library);
        let tools = [library].into_iter().chain(others);
        self.set(options::TOOLS_LIB.name, tools_lib::join(tools));
    }

    /// Puts a library of the user's second in `HSA_TOOLS_LIB`, right after aqltap's.
    pub fn add_tool(&mut self, library: &Path) {
        let mut tools = self.tools();
        tools.insert(tools.len().min(1), library.into());
        self.set(options::TOOLS_LIB.name, tools_lib::join(tools));
    }

    fn tools(&self) -> Vec<PathBuf> {
        tools_lib::split(&self.get(options::TOOLS_LIB.name).unwrap_or_default())
    }

    /// Adds a folder to the end of `LD_LIBRARY_PATH`.
    pub fn search_last(&mut self, folder: &Path) {
        let mut search = self.get("LD_LIBRARY_PATH").unwrap_or_default();
        search.push(if search.is_empty() { "" } else { ":" });
        search.push(folder);
        self.set("LD_LIBRARY_PATH", search);
    }

    /// The variables that have been given a value.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, &OsStr)> {
        (self.0.iter()).filter_map(|(&name, value)| Some((name, value.as_deref()?)))
    }

    /// Applies the collected changes to the environment that `command` will start with.
    pub fn apply(&self, command: &mut Command) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

/// The `entries` of a list of libraries, without those that have the same file name as `library`.
/// Such an entry comes from an outer `aqltap run`, and two copies would record everything twice.
fn without_copies<'a>(
    entries: impl Iterator<Item = &'a Path>,
    library: &'a Path,
) -> impl Iterator<Item = &'a Path> {
    entries.filter(|entry| entry.file_name() != library.file_name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_callers_tools_are_kept_but_not_a_second_aqltap() {
        let mut environment = Environment::default();
        let theirs = r#""/a b/x.so"  "/old one/libaqltap.so" /c\ libaqltap.so"#;
        environment.set("HSA_TOOLS_LIB", theirs);
        environment.set("LD_PRELOAD", "asan.so /old/libaqltap.so:y.so");
        environment.load_tool(Path::new("/new/libaqltap.so"));
        environment.add_tool(Path::new("first.so"));
        environment.add_tool(Path::new("second.so"));
        environment.preload(Path::new("/new/libaqltap.so"));
        assert_eq!(
            environment.get("HSA_TOOLS_LIB").unwrap(),
            r#"/new/libaqltap.so second.so first.so /a\ b/x.so /c\ libaqltap.so"#
        );
        assert_eq!(
            environment.get("LD_PRELOAD").unwrap(),
            "asan.so:y.so:/new/libaqltap.so"
        );
    }
}
