//! Makes trace files from plain data, for tests and benchmarks.
#![allow(unused_variables, missing_docs)]

use crate::model::*;
use std::{io, path::Path};

/// Writes one process's trace as it is given, in bounded memory. Errors wait for `finish`.
pub struct Builder {}

impl Builder {
    /// Creates or replaces the file. Name it `*.aqltap` for it to be found in a folder.
    pub fn create(path: impl AsRef<Path>, process: &Process) -> io::Result<Self> {
        unimplemented!()
    }
    pub fn agent(&mut self, agent: &Agent) {}
    pub fn queue(&mut self, queue: &Queue) {}
    pub fn queue_destroyed(&mut self, id: u32, at_ns: u64) {}
    pub fn kernel(&mut self, kernel: &Kernel) {}
    pub fn api(&mut self, api: &Api) {}
    pub fn label(&mut self, n: u32, text: &str) {}
    pub fn note(&mut self, text: &str) {}
    pub fn counter(&mut self, counter: &Counter) {}
    pub fn dispatch(&mut self, dispatch: &Dispatch) {}
    pub fn barrier(&mut self, barrier: &Barrier) {}
    pub fn call(&mut self, call: &Call<'_>) {}
    pub fn mark(&mut self, mark: &Mark) {}
    /// It stays open if its end is 0.
    pub fn range(&mut self, range: &Range) {}
    pub fn copy(&mut self, copy: &MemoryCopy) {}
    pub fn copy_in_flight(&mut self, copy: &MemoryCopy) {}
    pub fn in_flight(&mut self, packet: &Packet) {}
    pub fn filtered(&mut self, count: u64) {}
    pub fn lost(&mut self, count: u64) {}
    /// Ends the file as of `at_ns`.
    pub fn finish(self, ending: Ending, at_ns: u64) -> io::Result<()> {
        unimplemented!()
    }
}
