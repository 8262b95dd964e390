//! The records as formats get them: named, on one clock, and with ids that no two processes share.

use std::collections::BTreeMap;

use anyhow::Result;
use aqltap_trace::model::{Agent, Barrier, Definitions, Dispatch, Domain};
use aqltap_trace::model::{Kernel, MemoryCopy, Process};

use crate::durations::Durations;
use crate::machines::Device;
use crate::names::Name;

/// A format. Processes come one after the other.
#[allow(unused_variables)]
pub trait Sink {
    fn begin(&mut self, source: &Source<'_>) -> Result<()> {
        Ok(())
    }
    fn kernel(&mut self, row: &KernelRow<'_>) -> Result<()>;
    fn barrier(&mut self, barrier: &Barrier, place: &Place) -> Result<()> {
        Ok(())
    }
    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        Ok(())
    }
    fn copy(&mut self, row: &CopyRow<'_>) -> Result<()> {
        Ok(())
    }
    fn finish(self: Box<Self>, totals: &Totals<'_>) -> Result<()>;
}

/// A process whose records are about to come.
pub struct Source<'a> {
    /// Its ids and times are the trace's own.
    pub definitions: &'a Definitions,
    /// When it began, on the common clock.
    pub start_ns: u64,
    /// What is added to its kernel ids.
    pub kernel_base: u32,
}

/// An agent as one process saw it.
#[derive(Clone, Default)]
pub struct Place {
    /// The [`Device::id`].
    pub device: u32,
    pub agent: Agent,
}

pub struct KernelRow<'a> {
    pub process: &'a Process,
    pub dispatch: Dispatch,
    pub name: &'a Name,
    pub kernel: &'a Kernel,
    pub place: &'a Place,
    /// The index and text of the innermost range around its launch.
    pub range: Option<(usize, &'a str)>,
}

pub struct CopyRow<'a> {
    pub copy: MemoryCopy,
    pub source: &'a Place,
    pub destination: &'a Place,
}

/// What the host did for a time.
pub struct Region<'a> {
    pub process: &'a Process,
    pub kind: RegionKind,
    pub name: &'a str,
    pub thread: u32,
    pub correlation: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RegionKind {
    Call(Domain),
    Mark,
    /// A range that was pushed and popped.
    Nested,
    /// A range that was started and stopped.
    Detached,
}

impl RegionKind {
    /// rocprofv3's name for it.
    pub fn domain(self) -> &'static str {
        match self {
            Self::Call(Domain::HSA_CORE) => "HSA_CORE_API",
            Self::Call(Domain::HSA_AMD) => "HSA_AMD_EXT_API",
            Self::Call(Domain::HIP_RUNTIME) => "HIP_RUNTIME_API",
            Self::Call(Domain::HIP_COMPILER) => "HIP_COMPILER_API",
            Self::Call(_) => "MARKER_CONTROL_API",
            Self::Mark | Self::Nested | Self::Detached => "MARKER_CORE_API",
        }
    }

    /// The function that makes a marker.
    pub fn function(self) -> Option<&'static str> {
        match self {
            Self::Call(_) => None,
            Self::Mark => Some("roctxMarkA"),
            Self::Nested => Some("roctxRangePushA"),
            Self::Detached => Some("roctxRangeStartA"),
        }
    }

    pub fn family(self) -> Family {
        match self {
            Self::Call(Domain::HSA_CORE | Domain::HSA_AMD) => Family::Hsa,
            Self::Call(Domain::HIP_RUNTIME | Domain::HIP_COMPILER) => Family::Hip,
            _ => Family::Marker,
        }
    }
}

/// Records that share a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Kernel,
    Hip,
    Hsa,
    Marker,
    Copy,
}

impl Family {
    pub const ALL: [Self; 5] = [Self::Kernel, Self::Hip, Self::Hsa, Self::Marker, Self::Copy];

    /// As in the names of rocprofv3's files.
    pub fn stem(self) -> &'static str {
        ["kernel", "hip_api", "hsa_api", "marker_api", "memory_copy"][self as usize]
    }

    /// As in its `domain_stats`.
    pub fn title(self) -> &'static str {
        [
            "KERNEL_DISPATCH",
            "HIP_API",
            "HSA_API",
            "MARKER_API",
            "MEMORY_COPY",
        ][self as usize]
    }
}

/// The statistics of one name.
pub struct Stat<'a> {
    pub name: &'a str,
    /// A kernel's symbol.
    pub symbol: Option<&'a str>,
    pub durations: &'a Durations,
}

/// What is known once all records have come.
pub struct Totals<'a> {
    pub devices: &'a [Device],
    /// For each family with trusted times: all of them together, and each name, largest first.
    pub stats: BTreeMap<Family, (&'a Durations, Vec<Stat<'a>>)>,
    /// The last sign of life of any process.
    pub end_ns: u64,
}
