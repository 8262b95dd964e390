//! End-to-end tests: real programs on the real ROCm runtime, over the software GPU.
//!
//! They form one binary, because linking many would be slow. `docs/testing.md` says how to add one.

mod api;
mod demo;
mod dispatch;
mod faults;
mod loading;
mod queues;
mod support;

mod diagnosing;
mod differential;
mod formats;
mod layers;
mod limits;
mod memory;
mod patch_files;
mod patch_loading;
mod recorder;
mod server;
mod soak;
mod software_gpu;
mod stacks;
mod testbed;
mod tools;
