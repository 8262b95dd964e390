//! What aqltap's small preload libraries share.
//!
//! They trace nothing themselves. Each gets hold of a library's dispatch tables, or makes such
//! tables for a library that has none, and [offers](offer) them to the tools in the process.

mod lookup;
pub mod offer;
mod route;

pub use lookup::{Loaded, is_defined};
pub use route::{Export, Library, Router};

/// Defines the exported symbols of a preload library: the sizes of its tables in words, and each
/// symbol with its word. The caller has a `const LIBRARY: Library`.
///
/// An export only jumps through its word, so it is right for any signature, and leaves no frame.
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

        /// Jumps through word `r11`. Only that and `r10`, which carry no argument, are changed.
        #[unsafe(naked)]
        unsafe extern "C" fn route() {
            std::arch::naked_asm!(
                "lea r10, [rip + {router}]",
                "jmp {jump}",
                router = sym ROUTER,
                jump = sym $crate::Router::jump,
            )
        }

        /// Takes over `dlsym`, by which programs such as Python's `ctypes` would go round us.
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
    };
}
