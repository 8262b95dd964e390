//! What aqltap's small preload libraries share.
//!
//! The preload libraries trace nothing themselves. Each gets hold of a library's dispatch tables,
//! or makes such tables for a library that has none, and [hands them over](handover) to the tools
//! in the process.

pub mod forks;
pub mod handover;
mod lookup;
mod probe;
mod route;
mod thread;
mod unlocked;

pub use lookup::{Loaded, global_symbol, is_defined, loaded_library};
pub use probe::{PAGE, is_readable};
pub use route::{Export, Library, Router};
pub use thread::{keeping_errno, thread_id};
pub use unlocked::{program_headers, symbol_in};

/// Defines the exported symbols of a preload library. It takes the sizes of the library's dispatch
/// tables in words, and each symbol with the index of its word in those tables. The caller must
/// have a `const LIBRARY: Library`.
///
/// An exported function only jumps to the address in its table word, so it is right for any
/// signature, and leaves no stack frame.
#[macro_export]
macro_rules! exports {
    ($sizes:expr; $($symbol:ident = $word:literal,)*) => {
        static ROUTER: $crate::Router = $crate::Router::new(
            LIBRARY,
            &$sizes,
            &[$($crate::Export { symbol: concat!(stringify!($symbol), "\0"), word: $word }),*],
        );

        $(const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = stringify!($symbol))]
            unsafe extern "C" fn export() {
                std::arch::naked_asm!(concat!("mov r11d, ", $word), "jmp {}", sym route)
            }
        };)*

        /// Continues an exported function's call at the table word whose index is in `r11`. Only
        /// `r11` and `r10` are changed, and neither carries an argument.
        #[unsafe(naked)]
        unsafe extern "C" fn route() {
            std::arch::naked_asm!(
                "lea r10, [rip + {router}]",
                "jmp {jump}",
                router = sym ROUTER,
                jump = sym $crate::Router::jump,
            )
        }

        /// Replaces `dlsym`. Otherwise a program that looks functions up in a library's handle, as
        /// Python's `ctypes` does, would bypass the preload library.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn dlsym() {
            std::arch::naked_asm!(
                "lea rdx, [rip + {router}]",
                "jmp {dlsym}",
                router = sym ROUTER,
                dlsym = sym $crate::Router::dlsym,
            )
        }

        /// Replaces `dlclose`, so that a forked child cannot unload the library that the tables
        /// lead to.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn dlclose(handle: *mut std::ffi::c_void) -> std::ffi::c_int {
            // SAFETY: the handle is the one that the program passed to `dlclose`.
            unsafe { ROUTER.dlclose(handle) }
        }
    };
}
