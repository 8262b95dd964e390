//! Set-up, tests and benchmarks for aqltap's developers.

fn main() {}
