//! Tests of `run --stacks`, and of all that shows stacks.

mod graphs;
mod native;
mod python;
mod symbols;
mod views;

use std::collections::BTreeMap;

use aqltap_testbed::{Program, Run};
use aqltap_trace::model::{Dispatch, Frame, Stacks};

use crate::support::{BED, Traced};

const STACKS: &[&str] = &["--stacks", "--marker-trace"];

/// The HIP program whose launches each ask for as many bytes of LDS as the number of their line.
fn planted() -> Program {
    Program::new("stacks/lines.hip").flags(["-O2", "-g", "-Wl,--build-id"])
}

fn unusual(scenario: &str) -> Run {
    let program = Program::new("stacks/unusual.cpp").flags(["-O2", "-fomit-frame-pointer"]);
    BED.run(program).arg(scenario)
}

impl Traced {
    fn stacks(&self) -> &Stacks {
        &self.summary.definitions.stacks
    }

    /// The dispatches of the program's own kernels.
    fn planted(&self) -> Vec<&Dispatch> {
        let is_own = |d: &&Dispatch| !self.name(d).starts_with("__amd_rocclr");
        self.dispatches().iter().filter(is_own).collect()
    }

    #[track_caller]
    fn caller(&self, stack: u32) -> Frame {
        self.stacks().caller(stack).expect("there is a stack").0
    }

    /// Checks that each planted dispatch is put down to its line of `file`. Returns how many each
    /// line has, in the order of the lines.
    #[track_caller]
    fn assert_lines(&self, file: &str) -> Vec<usize> {
        let mut counts = BTreeMap::<u32, usize>::new();
        for dispatch in self.planted() {
            let caller = self.caller(dispatch.stack);
            let frames = self.stacks().frames(dispatch.stack);
            assert!(caller.file.ends_with(file), "{frames:#?}");
            assert_eq!(caller.line, dispatch.lds, "{frames:#?}");
            *counts.entry(caller.line).or_default() += 1;
        }
        counts.into_values().collect()
    }
}
