//! How rocprofv3's formats describe a kernel's symbol and its code object.

use aqltap_trace::names::{decode, demangle};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::agents;
use super::records::{ExportedDispatch, ProcessAgent};
use crate::gather::names::{Naming, truncate};

/// What rocprofv3 gives as the `size` of a symbol or a code object, which is that of its C struct.
/// An unused place in a list has the size 0.
const STRUCT_SIZE: u32 = 88;

/// An element of the JSON's `kernel_symbols`. What a trace does not hold is 0.
#[derive(Default, Serialize)]
pub struct Symbol {
    size: u32,
    kernel_id: u32,
    code_object_id: u32,
    /// The symbol of the kernel's descriptor, which ends in `.kd`.
    pub kernel_name: String,
    kernel_object: u64,
    kernarg_segment_size: u32,
    kernarg_segment_alignment: u32,
    group_segment_size: u32,
    private_segment_size: u32,
    sgpr_count: u32,
    arch_vgpr_count: u32,
    accum_vgpr_count: u32,
    kernel_code_entry_byte_offset: u64,
    kernel_address: Handle,
    pub formatted_kernel_name: String,
    demangled_kernel_name: String,
    truncated_kernel_name: String,
}

#[derive(Default, Serialize)]
struct Handle {
    handle: u64,
}

impl Symbol {
    /// Describes the kernel that a dispatch ran.
    pub fn of(row: &ExportedDispatch<'_>, naming: Naming, id: u32, code_object: u32) -> Self {
        let kernel = row.kernel;
        // A damaged trace may lack the kernel, and the dispatch then has a made-up symbol.
        let name = match &row.name.symbol {
            Some(symbol) if kernel.name.is_empty() => symbol.as_bytes(),
            _ => &kernel.name,
        };
        let (symbol, full) = (decode(name), demangle(name));
        Self {
            size: STRUCT_SIZE,
            kernel_id: id,
            code_object_id: code_object,
            kernel_name: format!("{symbol}.kd"),
            kernel_object: kernel.address,
            kernarg_segment_size: kernel.kernarg_size,
            group_segment_size: kernel.static_lds,
            private_segment_size: kernel.static_scratch,
            sgpr_count: kernel.sgprs,
            arch_vgpr_count: kernel.vgprs,
            accum_vgpr_count: kernel.accum_vgprs,
            formatted_kernel_name: naming.of_symbol(name) + &naming.of_use(&kernel.tool_use),
            truncated_kernel_name: truncate(&full, &symbol).to_owned(),
            demangled_kernel_name: full.to_string(),
            ..Self::default()
        }
    }
}

/// Numbers the code objects. A trace does not say which file a kernel came from, so all that one
/// process ran on one GPU counts as one code object.
#[derive(Default)]
pub struct CodeObjects {
    last: u32,
    of_device: FxHashMap<u32, u32>,
}

impl CodeObjects {
    pub fn next_process(&mut self) {
        self.of_device.clear();
    }

    /// The id of the current process's code object on `device`, and its description if it is new.
    pub fn on(&mut self, device: &ProcessAgent) -> (u32, Option<Value>) {
        let mut new = None;
        let id = *self.of_device.entry(device.id).or_insert_with(|| {
            self.last += 1;
            let agent = agents::handle(device.id);
            new = Some(code_object(STRUCT_SIZE, self.last, agent));
            self.last
        });
        (id, new)
    }

    /// What stands at the place 0 of the JSON's `code_objects`, since ids start at 1.
    pub fn unused() -> Value {
        code_object(0, 0, 0)
    }
}

fn code_object(size: u32, id: u32, agent: u64) -> Value {
    json!({
        "size": size, "code_object_id": id, "agent_id": {"handle": agent}, "uri": "",
        "load_base": 0, "load_size": 0, "load_delta": 0, "storage_type": 0,
    })
}
