//! The symbols that the preloaded library exports. They get their C names only under
//! `cfg(payload)`, so that a program that merely reads logs keeps its own libc.

#![cfg_attr(not(payload), expect(dead_code))]

mod control;
mod devices;
mod drm;
mod interpose;
mod sysfs;
mod sysfs_files;
