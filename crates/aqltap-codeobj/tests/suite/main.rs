//! Checks against LLVM 22's tools and Debian's rocRAND. No ROCm runtime is needed.

mod checker;
mod corrupt;
mod execution;
mod files;
mod interpreter;
mod lengths;
mod listing;
mod llvm;
mod long_jumps;
mod patching;
mod reach;
mod refusals;
mod rules;

use aqltap_codeobj::{Patched, Result, patch};

/// Patches `input` by the rules in the line `rules`, which must be well formed.
fn try_patch<'a>(input: &'a [u8], rules: &str) -> Result<Patched<'a>> {
    patch(input, &rules.parse().unwrap())
}

/// Patches a code object with `rules`, and fails the test if the patch is refused.
fn patched(input: &[u8], rules: &str) -> Vec<u8> {
    try_patch(input, rules).unwrap().bytes.into_owned()
}

/// The factor by which the randomised tests multiply their usual number of cases.
fn effort() -> usize {
    std::env::var("AQLTAP_TEST_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

/// A seeded generator of random numbers (SplitMix64), so that a failing test fails again when it is
/// rerun.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
