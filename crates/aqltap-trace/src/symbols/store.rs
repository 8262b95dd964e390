//! The launcher's thread that adds symbols to the traces of processes that have ended.
//!
//! Reading debug information can take seconds, which the folding of other traces must not wait for.

use super::{OpenFiles, resolve};
use crate::fold;
use crate::format::definition::Definition;
use crate::format::stacks::StackDefinition;
use crate::os::threads;
use crate::read::Trace;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

const STACK_BYTES: usize = 16 << 20;

pub(crate) struct Symbolizer {
    jobs: Sender<(PathBuf, u128, OpenFiles)>,
    /// The thread closes this as it ends.
    done: Receiver<()>,
}

impl Symbolizer {
    pub fn start() -> io::Result<Self> {
        let (jobs, waiting) = mpsc::channel::<(PathBuf, u128, OpenFiles)>();
        let (ending, done) = mpsc::channel();
        threads::spawn_with_stack(c"aqltap-symbols", STACK_BYTES, move || {
            // A trace that this fails for is still whole, and its readers look the symbols up.
            waiting.iter().for_each(|job| _ = store(job));
            drop(ending);
        })?;
        Ok(Self { jobs, done })
    }

    /// Has symbols added to the folded trace with this `id`.
    pub fn add_to(&self, trace: PathBuf, id: u128, open: OpenFiles) {
        _ = self.jobs.send((trace, id, open));
    }

    /// Waits until every trace has its symbols.
    pub fn finish(self) {
        drop(self.jobs);
        _ = self.done.recv();
    }
}

fn store((path, id, open): (PathBuf, u128, OpenFiles)) -> Option<()> {
    let follower = Trace::open(&path).ok()?.follow().ok()?;
    let mut stacks = follower.into_stored_stacks().ok()?;
    let found = resolve(&mut stacks, &open);
    let definitions = (found.into_iter())
        .map(|place| Definition::Stack(StackDefinition::Symbols(place, &stacks.symbols[&place])));
    fold::add_definitions(&path, id, definitions).ok()
}
