//! `libaqltap_shim_hip.so`: preloaded, it gives any build of HIP the dispatch tables of ROCm 6.2+.

#![cfg(payload)]

use aqltap_shim::offer::{self, Receiver, library};
use aqltap_shim::{Library, is_defined};

const LIBRARY: Library = Library {
    files: &["libamdhip64"],
    prefixes: &["hip", "__hip", "_Z2"],
    stand_in: |_| None,
    offers: &[
        library::HIP_COMPILER,
        library::HIP_RUNTIME,
        library::HIP_OTHER,
    ],
    offers_its_own: |hip| {
        is_defined(c"aqltap_register_subscribe")
            && hip.has(c"rocprofiler_register_library_api_table")
    },
};

include!("exports.rs");

#[unsafe(no_mangle)]
extern "C" fn aqltap_hip_subscribe(receiver: Receiver) {
    offer::subscribe(receiver);
}
