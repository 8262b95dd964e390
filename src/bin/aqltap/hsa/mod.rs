//! A small client of the HSA runtime, which it opens at run time: `aqltap` links no ROCm library.

pub mod queue;

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{self, NonNull};
use std::{env, mem};

use anyhow::{Context, Result, bail, ensure};
use hsa_sys::*;

const LIBRARY: &str = "libhsa-runtime64.so.1";

/// Looks up the export that matches a slot of the core table, with that slot's type.
macro_rules! function {
    ($runtime:expr, $slot:ident) => {
        $runtime.export(hsa_sys::CoreApiTable::default().$slot, stringify!($slot))
    };
}

/// Calls such a function, and turns a bad status into an error. It needs an `unsafe` block.
macro_rules! call {
    ($runtime:expr, $slot:ident($($argument:expr),*)) => {
        $crate::hsa::function!($runtime, $slot)
            .and_then(|function| $runtime.check(stringify!($slot), function($($argument),*)))
    };
}

use {call, function};

/// The started runtime. Dropping it shuts it down, which frees all that was made through it.
pub struct Runtime {
    library: NonNull<c_void>,
    started: bool,
}

/// A GPU agent.
pub struct Gpu {
    pub agent: hsa_agent_t,
    /// Such as `gfx90a`.
    pub target: String,
}

/// Where memory lies.
#[derive(Clone, Copy)]
pub enum Memory {
    /// On the host, where both sides reach it and kernel arguments may lie.
    Shared,
    /// Wherever the GPU is fastest. The host may be unable to reach it.
    Device,
}

/// A loaded kernel.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub object: u64,
    pub scratch_bytes: u32,
    pub lds_bytes: u32,
}

impl Runtime {
    /// Opens the runtime that the dynamic loader finds, or else AMD's usual one, and starts it.
    pub fn start() -> Result<Self> {
        let mut runtime = Self {
            library: open_library()?,
            started: false,
        };
        // SAFETY: it takes no arguments.
        unsafe { call!(runtime, hsa_init_fn()) }?;
        runtime.started = true;
        Ok(runtime)
    }

    fn export<F: Copy>(&self, _typed_as: Option<F>, slot: &str) -> Result<F> {
        let name = slot.trim_end_matches("_fn");
        // SAFETY: the library is never closed, and the name ends in a NUL.
        let address = unsafe { libc::dlsym(self.library.as_ptr(), CString::new(name)?.as_ptr()) };
        ensure!(!address.is_null(), "{LIBRARY} lacks {name}");
        // SAFETY: `function!` is the only caller. There `F` is a function pointer, and each slot
        // is declared with the type of the export whose name it bears.
        Ok(unsafe { mem::transmute_copy(&address) })
    }

    fn check(&self, slot: &str, status: hsa_status_t) -> Result<()> {
        if status == hsa_status_t::HSA_STATUS_SUCCESS {
            return Ok(());
        }
        let name = slot.trim_end_matches("_fn");
        let mut text = ptr::null();
        // SAFETY: it writes one pointer.
        unsafe { function!(self, hsa_status_string_fn)?(status, &mut text) };
        ensure!(!text.is_null(), "{name} failed with status {:#x}", status.0);
        // SAFETY: the runtime gave a static C string.
        let text = unsafe { CStr::from_ptr(text) };
        bail!("{name} failed: {}", text.to_string_lossy())
    }

    /// The GPUs that this process may use.
    pub fn gpus(&self) -> Result<Vec<Gpu>> {
        let mut agents: Vec<hsa_agent_t> = Vec::new();
        // SAFETY: `collect` gets the vector that it expects, and only during the call.
        unsafe { call!(self, hsa_iterate_agents_fn(Some(collect), out(&mut agents))) }?;
        let mut gpus = Vec::new();
        for agent in agents {
            let (mut kind, mut name) = (hsa_device_type_t::HSA_DEVICE_TYPE_CPU, [0u8; 64]);
            for (attribute, value) in [
                (hsa_agent_info_t::HSA_AGENT_INFO_DEVICE, out(&mut kind)),
                (hsa_agent_info_t::HSA_AGENT_INFO_NAME, out(&mut name)),
            ] {
                // SAFETY: each value has the type that the specification gives its attribute.
                unsafe { call!(self, hsa_agent_get_info_fn(agent, attribute, value)) }?;
            }
            if kind == hsa_device_type_t::HSA_DEVICE_TYPE_GPU {
                let target = CStr::from_bytes_until_nul(&name)?.to_string_lossy().into();
                gpus.push(Gpu { agent, target });
            }
        }
        Ok(gpus)
    }

    /// Allocates `count` uninitialised values, which last until shut-down.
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
        // SAFETY: it writes one pointer.
        unsafe {
            call!(
                self,
                hsa_memory_allocate_fn(region, count * size_of::<T>(), &mut address)
            )
        }?;
        Ok(address.cast())
    }

    /// The first region with `flag`. The runtime lists a GPU's own memory before the host's.
    fn region(&self, gpu: &Gpu, flag: hsa_region_global_flag_t) -> Result<Option<hsa_region_t>> {
        let mut regions: Vec<hsa_region_t> = Vec::new();
        // SAFETY: `collect` gets the vector that it expects, and only during the call.
        unsafe {
            call!(
                self,
                hsa_agent_iterate_regions_fn(gpu.agent, Some(collect), out(&mut regions))
            )
        }?;
        for region in regions {
            let attribute = hsa_region_info_t::HSA_REGION_INFO_GLOBAL_FLAGS;
            let mut flags = 0u32;
            // SAFETY: the attribute is a u32.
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

    /// Loads a code object, which stays loaded until shut-down.
    pub fn load(&self, gpu: &Gpu, code: &'static [u8]) -> Result<hsa_executable_t> {
        let mut reader = hsa_code_object_reader_t::default();
        let mut executable = hsa_executable_t::default();
        let profile = hsa_profile_t::HSA_PROFILE_FULL;
        let rounding = hsa_default_float_rounding_mode_t::HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT;
        let (bytes, no_options) = (code.as_ptr().cast(), ptr::null());
        // SAFETY: `code` outlives the reader, the options and the loaded object may be null, and
        // each handle is written before it is used.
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

    /// Finds the kernel whose descriptor is `symbol`.
    pub fn kernel(&self, gpu: &Gpu, executable: hsa_executable_t, symbol: &CStr) -> Result<Kernel> {
        use hsa_executable_symbol_info_t as Info;
        let (name, mut symbol) = (symbol.as_ptr(), hsa_executable_symbol_t::default());
        // SAFETY: the name ends in a NUL, and it writes one handle.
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
            // SAFETY: each value has the type that the specification gives its attribute.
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
            // SAFETY: it takes no arguments, and every queue borrowed `self`, so none is left.
            let _ = unsafe { call!(self, hsa_shut_down_fn()) };
        }
    }
}

/// Where ROCm's libraries are, if the loader does not find them itself.
pub fn library_folder() -> PathBuf {
    PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into())).join("lib")
}

/// Loads the runtime, without starting it.
pub fn open_library() -> Result<NonNull<c_void>> {
    let mut reasons = String::new();
    for path in [LIBRARY.into(), library_folder().join(LIBRARY)] {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the path ends in a NUL, and the runtime's constructors are harmless.
        if let Some(library) = NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) })
        {
            return Ok(library);
        }
        // SAFETY: after a failed `dlopen` on this thread, `dlerror` gives a C string.
        let reason = unsafe { CStr::from_ptr(libc::dlerror()) };
        reasons += &format!("\n  {}", reason.to_string_lossy());
    }
    bail!(
        "cannot load the ROCm runtime{reasons}\n  \
         Install it (on Debian, `sudo apt install libhsa-runtime64-1`), or set ROCM_PATH."
    )
}

fn out<T>(value: &mut T) -> *mut c_void {
    ptr::from_mut(value).cast()
}

/// The callback of an `iterate` function whose data is a `Vec<T>`.
unsafe extern "C-unwind" fn collect<T>(item: T, list: *mut c_void) -> hsa_status_t {
    // SAFETY: callers pass a vector that nothing else uses meanwhile.
    unsafe { &mut *list.cast::<Vec<T>>() }.push(item);
    hsa_status_t::HSA_STATUS_SUCCESS
}
