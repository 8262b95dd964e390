//! Asks the runtime's loader about the kernels of a frozen executable.

use aqltap_trace::{make, model};
use hsa_sys::{
    hsa_executable_symbol_info_t as Info, hsa_executable_symbol_t, hsa_executable_t,
    hsa_extension_t, hsa_symbol_kind_t, hsa_ven_amd_loader_1_01_pfn_t as LoaderTable,
};

use super::image::{Files, Image, host_address, objects_of, visit};
use super::{Kernel, descriptor};
use crate::hsa::Runtime;
use crate::hsa::tables::next;

/// The major version of AMD's loader extension whose table of functions we know.
pub(crate) const LOADER_MAJOR_VERSION: u16 = 1;
/// A kernel's symbol names its descriptor, and is the kernel's name with this ending.
const DESCRIPTOR_SUFFIX: &[u8] = b".kd";

fn loader() -> LoaderTable {
    let mut loader = LoaderTable::default();
    let extension = hsa_extension_t::HSA_EXTENSION_AMD_LOADER.0 as u16;
    // SAFETY: the runtime writes no more of the loader's table than the size that we pass with it.
    unsafe {
        next!(core.hsa_system_get_major_extension_table_fn(
            extension,
            LOADER_MAJOR_VERSION,
            size_of_val(&loader),
            (&raw mut loader).cast()
        ))
    };
    loader
}

/// The handle of the code object that was last loaded into `executable`.
pub(crate) fn last_loaded(executable: hsa_executable_t) -> Option<u64> {
    Some(objects_of(executable, &loader()).last()?.handle)
}

/// Registers each kernel of `executable`, which must have been frozen.
pub(crate) fn kernels_of(
    executable: hsa_executable_t,
    runtime: &Runtime,
    files: &Files,
) -> impl Iterator<Item = &'static Kernel> {
    let mut symbols = Vec::<hsa_executable_symbol_t>::new();
    // SAFETY: `visit` expects a pointer to a vector of symbols, and this one outlives the call.
    unsafe {
        next!(core.hsa_executable_iterate_symbols_fn(
            executable,
            Some(visit),
            (&raw mut symbols).cast()
        ))
    };
    let loader = loader();
    let images = Image::all_of(executable, &loader, files);
    symbols.into_iter().filter_map(move |symbol| {
        let about = describe(symbol, &loader, runtime)?;
        let image = (images.iter()).find(|image| image.addresses.contains(&about.address));
        Some(Kernel::register_in(about, image.copied()))
    })
}

/// Describes the kernel that `symbol` stands for. Returns `None` for a symbol that is not a kernel.
fn describe(
    symbol: hsa_executable_symbol_t,
    loader: &LoaderTable,
    runtime: &Runtime,
) -> Option<model::Kernel> {
    let number = |attribute| {
        let mut value = 0u64;
        // SAFETY: each attribute asked for here is an integer of at most 64 bits, and the host is
        // little-endian.
        unsafe {
            next!(core.hsa_executable_symbol_get_info_fn(
                symbol,
                attribute,
                (&raw mut value).cast()
            ))
        };
        value
    };
    if number(Info::HSA_EXECUTABLE_SYMBOL_INFO_TYPE)
        != u64::from(hsa_symbol_kind_t::HSA_SYMBOL_KIND_KERNEL.0)
    {
        return None;
    }

    let length = number(Info::HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH) as usize;
    let mut name = vec![0u8; length + 1];
    // SAFETY: the runtime writes the `length` bytes of the symbol's name. The buffer has one byte
    // more, in case a release adds a terminator.
    unsafe {
        next!(core.hsa_executable_symbol_get_info_fn(
            symbol,
            Info::HSA_EXECUTABLE_SYMBOL_INFO_NAME,
            name.as_mut_ptr().cast()
        ))
    };
    name.truncate(if name[..length].ends_with(DESCRIPTOR_SUFFIX) {
        length - DESCRIPTOR_SUFFIX.len()
    } else {
        length
    });

    let mut kernel = make!(model::Kernel {
        name,
        address: number(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT),
        static_lds: number(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE) as u32,
        static_scratch: number(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE) as u32,
        kernarg_size: number(Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE) as u32,
    });
    let gpu = runtime.gpu(number(Info::HSA_EXECUTABLE_SYMBOL_INFO_AGENT));
    if let (Some(gpu), Some(bytes)) = (gpu, host_copy(loader, kernel.address)) {
        descriptor::read_registers(&bytes, gpu.name(), &mut kernel);
    }
    Some(kernel)
}

/// Reads the kernel descriptor that is at a device address. It is taken from the loader's copy in
/// host memory, because the host may be unable to read the device's memory.
fn host_copy(loader: &LoaderTable, address: u64) -> Option<[u8; 64]> {
    let host = host_address(loader, address)?;
    // SAFETY: the loader's copy of a kernel object has at least 64 bytes. It lives as long as its
    // executable, which the program is still in the call to freeze.
    unsafe { host.cast::<[u8; 64]>().as_ref() }.copied()
}
