//! Has the runtime load a tool's own code object.

use std::collections::HashMap;
use std::sync::Arc;
use std::{io, mem, ptr};

use hsa_sys::{
    hsa_code_object_reader_t, hsa_default_float_rounding_mode_t as Rounding, hsa_executable_t,
    hsa_profile_t,
};

use super::attempt;
use crate::hsa::kernels::{kernels_of, last_loaded};
use crate::hsa::tables::next;
use crate::hsa::{CodeObject, Gpu, Runtime};
use crate::os::invalid;

/// # Safety
/// `elf` is a whole code object.
pub(super) unsafe fn load(runtime: &Runtime, gpu: &Gpu, elf: &[u8]) -> io::Result<CodeObject> {
    if !elf.starts_with(b"\x7fELF") {
        return Err(invalid(
            "the code object is no ELF file; an offload bundle must be unpacked first",
        ));
    }
    let file = Arc::<[u8]>::from(elf);
    let mut reader = hsa_code_object_reader_t { handle: 0 };
    let mut executable = hsa_executable_t { handle: 0 };
    let mut steps = || {
        // SAFETY: the caller vouches for the bytes, which outlive the reader and the executable.
        // Each handle is used only after the call that makes it has succeeded.
        unsafe {
            let status = next!(core.hsa_code_object_reader_create_from_memory_fn(
                file.as_ptr().cast(),
                file.len(),
                &mut reader
            ));
            attempt("read the code object", status)?;
            let status = next!(core.hsa_executable_create_alt_fn(
                hsa_profile_t::HSA_PROFILE_FULL,
                Rounding::HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                ptr::null(),
                &mut executable
            ));
            attempt("make an executable", status)?;
            let status = next!(core.hsa_executable_load_agent_code_object_fn(
                executable,
                gpu.agent(),
                reader,
                ptr::null(),
                ptr::null_mut()
            ));
            attempt(&format!("load the code object on a {}", gpu.name()), status)?;
            let status = next!(core.hsa_executable_freeze_fn(executable, ptr::null()));
            attempt("link the code object", status)
        }
    };
    if let Err(error) = steps() {
        // SAFETY: both handles are ours, and nothing else has seen them.
        unsafe {
            if executable.handle != 0 {
                next!(core.hsa_executable_destroy_fn(executable));
            }
            if reader.handle != 0 {
                next!(core.hsa_code_object_reader_destroy_fn(reader));
            }
        }
        return Err(error);
    }
    let files = HashMap::from_iter(last_loaded(executable).map(|object| (object, file.clone())));
    // The runtime keeps a pointer to the bytes for debuggers, and destroys the executable only after
    // it has unloaded us.
    mem::forget(file);
    Ok(CodeObject {
        handle: executable.handle,
        kernels: kernels_of(executable, runtime, &files).collect(),
    })
}
