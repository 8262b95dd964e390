//! The records as exporters receive them: with names resolved, with times on one clock for all
//! hosts, and with ids that no two processes share.

use std::collections::BTreeMap;

use anyhow::Result;
use aqltap_trace::model::{Agent, Barrier, Definitions, Dispatch, Domain};
use aqltap_trace::model::{Kernel, MemoryCopy, Process};
use rustc_hash::FxHashMap;

use super::allocations::ExportedAllocation;
use super::sites::Site;
use super::tools::ToolRow;
use crate::gather::durations::Durations;
use crate::gather::machines::Device;
use crate::gather::names::Name;

/// Writes one export format. It gets `begin` and then the records for each process in turn, and
/// `finish` at the end.
#[allow(unused_variables)]
pub trait Exporter {
    fn begin(&mut self, source: &ProcessStart<'_>) -> Result<()> {
        Ok(())
    }
    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()>;
    fn barrier(&mut self, barrier: &Barrier, device: &ProcessAgent) -> Result<()> {
        Ok(())
    }
    fn region(&mut self, row: &Region<'_>) -> Result<()> {
        Ok(())
    }
    fn copy(&mut self, row: &ExportedCopy<'_>) -> Result<()> {
        Ok(())
    }
    fn allocation(&mut self, row: &ExportedAllocation<'_>) -> Result<()> {
        Ok(())
    }
    fn tool_action(&mut self, row: &ToolRow<'_>) -> Result<()> {
        Ok(())
    }
    /// The process holds this many bytes of a device's memory from `at_ns` on.
    fn memory_held(&mut self, device: &ProcessAgent, at_ns: u64, bytes: u64) -> Result<()> {
        Ok(())
    }
    /// The process has no more records. It is known to have been alive until `end_ns`.
    fn end_process(&mut self, end_ns: u64) -> Result<()> {
        Ok(())
    }
    fn finish(self: Box<Self>, totals: &ExportTotals<'_>) -> Result<()>;
}

/// Describes a process to the exporters, before they get any of its records.
pub struct ProcessStart<'a> {
    /// The process's definitions. Their ids and times are as in the trace, not renumbered or moved
    /// to the common clock.
    pub definitions: &'a Definitions,
    /// When the process's trace began, on the common clock.
    pub start_ns: u64,
    /// Each agent in `definitions`, by logical node.
    pub agents: &'a FxHashMap<u32, ProcessAgent>,
}

/// An agent as one process saw it.
#[derive(Clone, Default)]
pub struct ProcessAgent {
    /// The [`Device::id`] of the physical device, which is the same for all processes that used it.
    pub id: u32,
    pub agent: Agent,
}

pub struct ExportedDispatch<'a> {
    pub process: &'a Process,
    pub dispatch: &'a Dispatch,
    /// Its renumbered stream, unless that was not recorded. Use it in place of the record's own.
    pub stream: Option<u32>,
    pub name: &'a Name,
    pub kernel: &'a Kernel,
    pub device: &'a ProcessAgent,
    /// The name's index and the text of the innermost marker range around the dispatch's launch, or
    /// around its capture.
    pub range: Option<(usize, &'a str)>,
    pub site: Option<&'a Site>,
}

pub struct ExportedCopy<'a> {
    pub copy: MemoryCopy,
    /// Its renumbered stream, unless that was not recorded. Use it in place of the record's own.
    pub stream: Option<u32>,
    pub source: &'a ProcessAgent,
    pub destination: &'a ProcessAgent,
    pub site: Option<&'a Site>,
}

/// Something that a host thread did, with its start and end: an API call, a marker range, or a
/// mark.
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
    /// A marker range that was pushed and popped, and so nests with the others of its thread.
    Nested,
    /// A marker range that was started and stopped, and so may overlap others in any way.
    Detached,
}

impl RegionKind {
    /// The name that rocprofv3 gives to the domain of this kind of region.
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

    /// The roctx function that makes this kind of marker, or `None` for an API call.
    pub fn function(self) -> Option<&'static str> {
        match self {
            Self::Call(_) => None,
            Self::Mark => Some("roctxMarkA"),
            Self::Nested => Some("roctxRangePushA"),
            Self::Detached => Some("roctxRangeStartA"),
        }
    }

    pub fn group(self) -> RecordGroup {
        match self {
            Self::Call(Domain::HSA_CORE | Domain::HSA_AMD) => RecordGroup::Hsa,
            Self::Call(Domain::HIP_RUNTIME | Domain::HIP_COMPILER) => RecordGroup::Hip,
            _ => RecordGroup::Marker,
        }
    }
}

/// The groups into which rocprofv3 divides records. Each group has its own trace file and its own
/// statistics.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RecordGroup {
    Kernel,
    Hip,
    Hsa,
    Marker,
    Copy,
    Allocation,
}

impl RecordGroup {
    pub const ALL: [Self; 6] = [
        Self::Kernel,
        Self::Hip,
        Self::Hsa,
        Self::Marker,
        Self::Copy,
        Self::Allocation,
    ];

    /// The group's part in the names of rocprofv3's files, such as `hip_api` in
    /// `hip_api_trace.csv`.
    pub fn stem(self) -> &'static str {
        [
            "kernel",
            "hip_api",
            "hsa_api",
            "marker_api",
            "memory_copy",
            "memory_allocation",
        ][self as usize]
    }

    /// The group's name in rocprofv3's `domain_stats.csv`.
    pub fn title(self) -> &'static str {
        [
            "KERNEL_DISPATCH",
            "HIP_API",
            "HSA_API",
            "MARKER_API",
            "MEMORY_COPY",
            "MEMORY_ALLOCATION",
        ][self as usize]
    }
}

/// The durations of all the exported records that have one name, such as the dispatches of one
/// kernel.
pub struct Stat<'a> {
    pub name: &'a str,
    /// The mangled symbol, if the name is a kernel's.
    pub symbol: Option<&'a str>,
    pub durations: &'a Durations,
}

/// What the exporters get at the end, because it is known only when all records have been read.
pub struct ExportTotals<'a> {
    pub devices: &'a [Device],
    /// For each group that has records with trusted times: the durations of all of them together,
    /// and those for each name, sorted by total time with the largest first.
    pub stats: BTreeMap<RecordGroup, (&'a Durations, Vec<Stat<'a>>)>,
    /// The latest time at which any of the processes is known to have been alive.
    pub end_ns: u64,
}
