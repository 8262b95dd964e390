//! Keeps finding a run's traces while it runs, in a folder that may hold thousands of others.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use aqltap_trace::read::Trace;

pub struct RunTraces<'a> {
    folder: &'a Path,
    run: &'a str,
    /// The traces whose headers have been read, of whatever run.
    known: HashSet<PathBuf>,
    ours: Vec<Trace>,
}

impl<'a> RunTraces<'a> {
    pub fn new(folder: &'a Path, run: &'a str) -> Self {
        Self {
            folder,
            run,
            known: HashSet::new(),
            ours: Vec::new(),
        }
    }

    /// The traces of the run, and of any that is nested in it. Each file is opened only once.
    pub fn look(&mut self) -> &[Trace] {
        let paths = fs::read_dir(self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path());
        let mut paths =
            HashSet::from_iter(paths.filter(|it| it.extension().is_some_and(|it| it == "aqltap")));
        paths.retain(|path| {
            self.known.contains(path)
                || Trace::open(path).is_ok_and(|trace| {
                    self.ours
                        .extend(trace.process().run.starts_with(self.run).then_some(trace));
                    true
                })
        });
        self.known = paths;
        self.ours.retain(|trace| self.known.contains(trace.path()));
        &self.ours
    }
}
