//! A small client of the HSA runtime, which it opens at run time: `aqltap` links no ROCm library.

pub mod queue;

use std::ffi::{CStr, CString, c_void};
use std::{mem, ptr};

use anyhow::{Context, Result, bail, ensure};
use hsa_sys::*;

use crate::rocm::{self, Library};

/// Looks up a function of the HSA runtime by the name of its field in `CoreApiTable`, and gives it
/// that field's type.
macro_rules! function {
    ($runtime:expr, $slot:ident) => {
        $runtime.export(hsa_sys::CoreApiTable::default().$slot, stringify!($slot))
    };
}

/// Calls a function of the HSA runtime, named by its field in `CoreApiTable`, and turns a bad
/// status into an error. It must stand in an `unsafe` block.
macro_rules! call {
    ($runtime:expr, $slot:ident($($argument:expr),*)) => {
        $crate::hsa::function!($runtime, $slot)
            .and_then(|function| $runtime.check(stringify!($slot), function($($argument),*)))
    };
}

use {call, function};

/// The HSA runtime, started. Dropping this value shuts the runtime down, which frees all memory and
/// code that was allocated through it.
pub struct Runtime {
    library: Library,
    started: bool,
}

/// A GPU, as the HSA runtime lists it.
pub struct Gpu {
    pub agent: hsa_agent_t,
    /// The GPU's instruction set, such as `gfx90a`.
    pub target: String,
}

/// Where an allocation is placed.
#[derive(Clone, Copy)]
pub enum Memory {
    /// Host memory that both the host and the GPU can reach. Kernel arguments must be here.
    Shared,
    /// The memory that is fastest for the GPU. The host may be unable to reach it.
    Device,
}

/// A loaded kernel, with the values that a dispatch packet needs for it.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub object: u64,
    pub scratch_bytes: u32,
    pub lds_bytes: u32,
}

/// A kernel together with its arguments, which can be dispatched any number of times on any queue.
#[derive(Clone, Copy)]
pub struct Launch {
    kernel: Kernel,
    arguments: *mut c_void,
}

impl Runtime {
    /// Opens the runtime that the dynamic loader finds, or else AMD's usual one, and starts it.
    pub fn start() -> Result<Self> {
        let mut runtime = Self {
            library: Library::runtime()?,
            started: false,
        };
        // SAFETY: `hsa_init` takes no arguments, and may be called at any time.
        unsafe { call!(runtime, hsa_init_fn()) }?;
        runtime.started = true;
        Ok(runtime)
    }

    fn export<F: Copy>(&self, _typed_as: Option<F>, slot: &str) -> Result<F> {
        let name = slot.trim_end_matches("_fn");
        let address = self.library.function(&CString::new(name)?);
        let address = address.with_context(|| format!("{} lacks {name}", rocm::RUNTIME))?;
        // SAFETY: the `function!` macro is the only caller. It makes `F` the function pointer type
        // of a `CoreApiTable` field, which is the type of the runtime's export of the same name.
        Ok(unsafe { mem::transmute_copy(&address) })
    }

    fn check(&self, slot: &str, status: hsa_status_t) -> Result<()> {
        if status == hsa_status_t::HSA_STATUS_SUCCESS {
            return Ok(());
        }
        let name = slot.trim_end_matches("_fn");
        let mut text = ptr::null();
        // SAFETY: `hsa_status_string` writes one pointer, to the local `text`.
        unsafe { function!(self, hsa_status_string_fn)?(status, &mut text) };
        ensure!(!text.is_null(), "{name} failed with status {:#x}", status.0);
        // SAFETY: `hsa_status_string` gave a pointer that is not null, and its texts are static C
        // strings.
        let text = unsafe { CStr::from_ptr(text) };
        bail!("{name} failed: {}", text.to_string_lossy())
    }

    /// The GPUs that this process may use.
    pub fn gpus(&self) -> Result<Vec<Gpu>> {
        let mut agents: Vec<hsa_agent_t> = Vec::new();
        // SAFETY: the callback `collect` is given a vector of the type of handle that the runtime
        // passes it, and the runtime calls it only before this call returns.
        unsafe { call!(self, hsa_iterate_agents_fn(Some(collect), out(&mut agents))) }?;
        let mut gpus = Vec::new();
        for agent in agents {
            let (mut kind, mut name) = (hsa_device_type_t::HSA_DEVICE_TYPE_CPU, [0u8; 64]);
            for (attribute, value) in [
                (hsa_agent_info_t::HSA_AGENT_INFO_DEVICE, out(&mut kind)),
                (hsa_agent_info_t::HSA_AGENT_INFO_NAME, out(&mut name)),
            ] {
                // SAFETY: the runtime writes each attribute to a local variable, which has the type
                // that the HSA specification gives that attribute.
                unsafe { call!(self, hsa_agent_get_info_fn(agent, attribute, value)) }?;
            }
            if kind == hsa_device_type_t::HSA_DEVICE_TYPE_GPU {
                let target = CStr::from_bytes_until_nul(&name)?.to_string_lossy().into();
                gpus.push(Gpu { agent, target });
            }
        }
        Ok(gpus)
    }

    /// Allocates `count` uninitialised values, which last until the runtime shuts down.
    pub fn allocate<T>(&self, gpu: &Gpu, memory: Memory, count: usize) -> Result<*mut T> {
        use hsa_region_global_flag_t as Flag;
        let shared = self.region(gpu, Flag::HSA_REGION_GLOBAL_FLAG_KERNARG)?;
        let region = match memory {
            Memory::Shared => shared,
            Memory::Device => self
                .region(gpu, Flag::HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED)?
                .or(shared),
        };
        let region = region.context("the GPU offers no memory")?;
        let mut address = ptr::null_mut();
        // SAFETY: the region is one that the runtime listed, and `hsa_memory_allocate` writes one
        // pointer, to the local `address`.
        unsafe {
            call!(
                self,
                hsa_memory_allocate_fn(region, count * size_of::<T>(), &mut address)
            )
        }?;
        Ok(address.cast())
    }

    /// The first of the GPU's memory regions that has `flag`. The runtime lists a GPU's own memory
    /// before the host's.
    fn region(&self, gpu: &Gpu, flag: hsa_region_global_flag_t) -> Result<Option<hsa_region_t>> {
        let mut regions: Vec<hsa_region_t> = Vec::new();
        // SAFETY: the callback `collect` is given a vector of the type of handle that the runtime
        // passes it, and the runtime calls it only before this call returns.
        unsafe {
            call!(
                self,
                hsa_agent_iterate_regions_fn(gpu.agent, Some(collect), out(&mut regions))
            )
        }?;
        for region in regions {
            let attribute = hsa_region_info_t::HSA_REGION_INFO_GLOBAL_FLAGS;
            let mut flags = 0u32;
            // SAFETY: the runtime writes a region's global flags as a `u32`, which is the type of
            // `flags`.
            unsafe {
                call!(
                    self,
                    hsa_region_get_info_fn(region, attribute, out(&mut flags))
                )
            }?;
            if flags & flag.0 != 0 {
                return Ok(Some(region));
            }
        }
        Ok(None)
    }

    /// Loads a code object onto the GPU, where it stays until the runtime shuts down.
    pub fn load(&self, gpu: &Gpu, code: &'static [u8]) -> Result<hsa_executable_t> {
        let mut reader = hsa_code_object_reader_t::default();
        let mut executable = hsa_executable_t::default();
        let profile = hsa_profile_t::HSA_PROFILE_FULL;
        let rounding = hsa_default_float_rounding_mode_t::HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT;
        let (bytes, no_options) = (code.as_ptr().cast(), ptr::null());
        // SAFETY: the code object's bytes are static, so they outlive the runtime's reader. HSA
        // allows null for the options and for the loaded object, and each handle is written by one
        // call before a later one uses it.
        unsafe {
            call!(
                self,
                hsa_code_object_reader_create_from_memory_fn(bytes, code.len(), &mut reader)
            )?;
            call!(
                self,
                hsa_executable_create_alt_fn(profile, rounding, no_options, &mut executable)
            )?;
            call!(
                self,
                hsa_executable_load_agent_code_object_fn(
                    executable,
                    gpu.agent,
                    reader,
                    no_options,
                    ptr::null_mut()
                )
            )?;
            call!(self, hsa_executable_freeze_fn(executable, no_options))?;
        }
        Ok(executable)
    }

    /// Finds the kernel whose descriptor is `symbol`, and copies its arguments to shared memory.
    pub fn prepare<T>(
        &self,
        gpu: &Gpu,
        executable: hsa_executable_t,
        symbol: &CStr,
        arguments: T,
    ) -> Result<Launch> {
        let memory = self.allocate::<T>(gpu, Memory::Shared, 1)?;
        // SAFETY: the allocation is new, page-aligned, as large as a `T`, and in shared memory
        // that the host can write.
        unsafe { memory.write(arguments) };
        Ok(Launch {
            kernel: self.kernel(gpu, executable, symbol)?,
            arguments: memory.cast(),
        })
    }

    /// Finds the kernel whose descriptor is `symbol`.
    pub fn kernel(&self, gpu: &Gpu, executable: hsa_executable_t, symbol: &CStr) -> Result<Kernel> {
        use hsa_executable_symbol_info_t as Info;
        let (name, mut symbol) = (symbol.as_ptr(), hsa_executable_symbol_t::default());
        // SAFETY: the kernel's name ends in a NUL, and the runtime writes one handle, to the local
        // `symbol`.
        unsafe {
            call!(
                self,
                hsa_executable_get_symbol_by_name_fn(executable, name, &gpu.agent, &mut symbol)
            )
        }?;
        let (mut object, mut scratch_bytes, mut lds_bytes) = (0u64, 0u32, 0u32);
        for (attribute, value) in [
            (
                Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                out(&mut object),
            ),
            (
                Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE,
                out(&mut scratch_bytes),
            ),
            (
                Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE,
                out(&mut lds_bytes),
            ),
        ] {
            // SAFETY: the runtime writes each attribute to a local variable, which has the type
            // that the HSA specification gives that attribute.
            unsafe {
                call!(
                    self,
                    hsa_executable_symbol_get_info_fn(symbol, attribute, value)
                )
            }?;
        }
        Ok(Kernel {
            object,
            scratch_bytes,
            lds_bytes,
        })
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if self.started {
            // SAFETY: the runtime was started, and no queue is left to use it, because every queue
            // borrows this `Runtime`.
            let _ = unsafe { call!(self, hsa_shut_down_fn()) };
        }
    }
}

fn out<T>(value: &mut T) -> *mut c_void {
    ptr::from_mut(value).cast()
}

/// The callback for HSA's `iterate` functions. It appends each item to the `Vec<T>` that the
/// iteration's data pointer points to.
unsafe extern "C-unwind" fn collect<T>(item: T, list: *mut c_void) -> hsa_status_t {
    // SAFETY: every caller passes a pointer to a `Vec<T>` that nothing else uses during the
    // iteration.
    unsafe { &mut *list.cast::<Vec<T>>() }.push(item);
    hsa_status_t::HSA_STATUS_SUCCESS
}
