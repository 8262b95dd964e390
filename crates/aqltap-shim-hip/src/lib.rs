//! When `libaqltap_shim_hip.so` is preloaded, calls to any build of HIP go through dispatch tables
//! laid out as those of ROCm 6.2 and later.

#![cfg(payload)]

use aqltap_shim::handover::{self, Receiver, library};
use aqltap_shim::{Library, is_defined};

const LIBRARY: Library = Library {
    files: &["libamdhip64"],
    prefixes: &["hip", "__hip", "_Z2"],
    fallback: |_| None,
    published_as: &[
        library::HIP_COMPILER,
        library::HIP_RUNTIME,
        library::HIP_OTHER,
    ],
    has_own_tables: |hip| {
        is_defined(c"aqltap_register_subscribe")
            && hip.has(c"rocprofiler_register_library_api_table")
    },
};

include!("exports.rs");

#[unsafe(no_mangle)]
extern "C" fn aqltap_hip_subscribe(receiver: Receiver) {
    handover::subscribe(receiver);
}
