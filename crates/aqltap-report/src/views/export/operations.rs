//! The numbers by which rocprofv3 gives a record's kind and its operation.

use aqltap_apis::{Function, Table};
use aqltap_trace::model::{Direction, Domain};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::allocations;
use super::records::{Region, RegionKind};
use crate::gather::names::{direction_name, entry};

/// The kinds of record, as far as the last that we write. A kind's number is its place here.
pub const KINDS: [&str; 17] = [
    "NONE",
    "HSA_CORE_API",
    "HSA_AMD_EXT_API",
    "HSA_IMAGE_EXT_API",
    "HSA_FINALIZE_EXT_API",
    "HIP_RUNTIME_API",
    "HIP_COMPILER_API",
    "MARKER_CORE_API",
    "MARKER_CONTROL_API",
    "MARKER_NAME_API",
    "MEMORY_COPY",
    "KERNEL_DISPATCH",
    "SCRATCH_MEMORY",
    "CORRELATION_ID_RETIREMENT",
    "RCCL_API",
    "OMPT",
    "MEMORY_ALLOCATION",
];
const HSA_CORE: usize = 1;
const HSA_AMD: usize = 2;
const HIP_RUNTIME: usize = 5;
const HIP_COMPILER: usize = 6;
const MARKER_CORE: usize = 7;
const MARKER_CONTROL: usize = 8;
const MARKER_NAME: usize = 9;
pub const MEMORY_COPY: usize = 10;
pub const KERNEL_DISPATCH: usize = 11;
pub const MEMORY_ALLOCATION: usize = 16;

const DISPATCH_OPERATIONS: [&str; 3] = [
    "KERNEL_DISPATCH_NONE",
    "KERNEL_DISPATCH_ENQUEUE",
    "KERNEL_DISPATCH_COMPLETE",
];
/// The operation of every dispatch that has ended.
pub const DISPATCH_COMPLETE: usize = 2;

/// The operation of a copy. rocprofv3 lists the directions in the same order as a trace does.
pub fn of_copy(direction: Direction) -> usize {
    let place = Direction::ALL.iter().position(|&known| known == direction);
    place.unwrap_or(0)
}

/// The operations of every kind. An API function's number is its place in its library's table of
/// functions. A function that has no such place is numbered after those that do.
pub struct Operations {
    /// For each kind, the names by number. A function that we do not trace has an empty name.
    names: [Vec<String>; KINDS.len()],
    /// The kind and the operation of each function that has a place in a table.
    functions: FxHashMap<&'static str, (usize, usize)>,
}

impl Operations {
    pub fn new() -> Self {
        let mut names: [Vec<String>; KINDS.len()] = Default::default();
        names[KERNEL_DISPATCH] = DISPATCH_OPERATIONS.map(String::from).into();
        names[MEMORY_ALLOCATION] = allocations::OPERATIONS.map(String::from).into();
        names[MEMORY_COPY] = (Direction::ALL.iter())
            .map(|&direction| direction_name(direction).to_owned())
            .collect();
        let mut functions = FxHashMap::default();
        for function in Function::all() {
            let (table, slot) = function.place();
            let kind = match table {
                Table::HsaCore => HSA_CORE,
                Table::HsaAmd => HSA_AMD,
                Table::HipRuntime => HIP_RUNTIME,
                Table::HipCompiler => HIP_COMPILER,
                Table::RoctxCore => MARKER_CORE,
                Table::RoctxControl => MARKER_CONTROL,
                Table::RoctxName => MARKER_NAME,
                Table::HipOther => continue,
            };
            *entry(&mut names[kind], slot) = function.name().to_owned();
            functions.insert(function.name(), (kind, slot));
        }
        Self { names, functions }
    }

    /// The kind and the operation of a call or a marker.
    pub fn of_region(&mut self, row: &Region<'_>) -> (usize, usize) {
        let function = row.kind.function().unwrap_or(row.name);
        self.functions.get(function).copied().unwrap_or_else(|| {
            let kind = match row.kind {
                RegionKind::Call(Domain::HSA_CORE) => HSA_CORE,
                RegionKind::Call(Domain::HSA_AMD) => HSA_AMD,
                RegionKind::Call(Domain::HIP_RUNTIME) => HIP_RUNTIME,
                RegionKind::Call(Domain::HIP_COMPILER) => HIP_COMPILER,
                _ => MARKER_CONTROL,
            };
            let names = &mut self.names[kind];
            let known = names.iter().rposition(|name| name == function);
            let operation = known.unwrap_or_else(|| {
                names.push(function.to_owned());
                names.len() - 1
            });
            (kind, operation)
        })
    }

    /// The list in which a reader of the JSON looks up a record's kind and operation.
    pub fn describe(&self) -> Value {
        (KINDS.iter().zip(&self.names))
            .map(|(kind, names)| json!({"kind": kind, "operations": names}))
            .collect()
    }
}
