//! Demangles C++ names. A kernel's is spelt by libstdc++, as rocprofv3's is. `cpp_demangle` takes the names
//! that libstdc++ refuses or misreads, and those of a stack's frames, which have no parameters.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::{mem, ptr};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::decode;
use crate::os::threads;

/// The most bytes of a demangled name. A limit is needed because back references let a short symbol
/// expand to gigabytes.
const MAX_DEMANGLED: usize = 1 << 20;
/// How deep `cpp_demangle` may recurse on the caller's stack.
const SHALLOW: u32 = 64;
/// How deep it may recurse on a thread with a large stack. This is enough for over a hundred levels of
/// nested templates.
const DEEP: u32 = 1024;
const DEEP_STACK: usize = 64 << 20;
/// The types that libstdc++ misreads before GCC 13.
const HALF_TYPES: [&str; 2] = ["_Float16", "std::bfloat16_t"];

/// libstdc++'s `__cxa_demangle`.
type Demangler =
    unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;

static LIBSTDCXX: OnceLock<Option<Demangler>> = OnceLock::new();
/// Whether callers may be on a fibre's small stack. Relaxed: it is set before there is a kernel to name.
static IS_IN_PROGRAM: AtomicBool = AtomicBool::new(false);

/// Readies [`demangle`] for use inside a traced program, whose runtime has loaded libstdc++. It then
/// loads no library, and needs neither the dynamic linker's lock nor much of the caller's stack.
pub fn prepare_in_program() {
    IS_IN_PROGRAM.store(true, Relaxed);
    libstdcxx(libc::RTLD_NOLOAD);
}

/// The library is not linked, because a preloaded aqltap would then force the system's on a program that
/// brings a newer one.
fn libstdcxx(flags: c_int) -> Option<Demangler> {
    // SAFETY: the names are terminated. The library is never closed, and the C++ ABI fixes the type.
    *LIBSTDCXX.get_or_init(|| unsafe {
        let library = libc::dlopen(c"libstdc++.so.6".as_ptr(), libc::RTLD_LAZY | flags);
        let address =
            (!library.is_null()).then(|| libc::dlsym(library, c"__cxa_demangle".as_ptr()));
        libc::dlerror();
        mem::transmute::<*mut c_void, Option<Demangler>>(address?)
    })
}

fn by_libstdcxx(symbol: &[u8]) -> Option<String> {
    let (demangle, symbol, mut status) = (libstdcxx(0)?, CString::new(symbol).ok()?, 0);
    // SAFETY: given no buffer, it returns null, or a terminated string from `malloc` that is ours to free.
    unsafe {
        let name = demangle(
            symbol.as_ptr(),
            ptr::null_mut(),
            ptr::null_mut(),
            &raw mut status,
        );
        let text = (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned());
        libc::free(name.cast());
        text
    }
}

/// A string that refuses to grow past [`MAX_DEMANGLED`], which stops the demangler.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        (self.0.len() <= MAX_DEMANGLED)
            .then_some(())
            .ok_or(fmt::Error)
    }
}

enum Failure {
    /// It is not understood, or nested too deeply.
    Unread,
    TooLong,
}

fn by_cpp_demangle(symbol: &[u8], depth: u32, style: DemangleOptions) -> Result<String, Failure> {
    let options = ParseOptions::default().recursion_limit(depth);
    let parsed = Symbol::new_with_options(symbol, &options).map_err(|_| Failure::Unread)?;
    let mut name = Bounded(String::new());
    match parsed.structured_demangle(&mut name, &style.recursion_limit(depth)) {
        Ok(()) => Ok(name.0),
        Err(_) if name.0.len() > MAX_DEMANGLED => Err(Failure::TooLong),
        Err(_) => Err(Failure::Unread),
    }
}

/// Chooses between the two spellings. libstdc++ has no limit of size, so `ours` comes first.
fn spell(symbol: &[u8], ours: Result<String, Failure>) -> Option<String> {
    let halves = |name: &str| HALF_TYPES.map(|half| name.matches(half).count());
    match ours {
        Ok(ours) => {
            (by_libstdcxx(symbol).filter(|theirs| halves(theirs) >= halves(&ours))).or(Some(ours))
        }
        Err(Failure::Unread) => by_libstdcxx(symbol),
        Err(Failure::TooLong) => None,
    }
}

fn on_large_stack(symbol: &[u8], work: fn(&[u8]) -> Option<String>) -> Option<String> {
    let (symbol, name) = (symbol.to_vec(), Arc::new(OnceLock::new()));
    let found = name.clone();
    let work = move || _ = found.set(work(&symbol));
    threads::spawn_with_stack(c"aqltap-demangle", DEEP_STACK, work)
        .ok()?
        .join();
    Arc::into_inner(name)?.into_inner()?
}

/// What `work` makes of a symbol, or else the symbol itself.
fn if_mangled(symbol: &[u8], work: impl FnOnce() -> Option<String>) -> String {
    // Without the test for `_Z`, a kernel named `f` would be taken for the type `float`.
    let is_mangled = symbol.starts_with(b"_Z") && str::from_utf8(symbol).is_ok();
    (is_mangled.then(work).flatten()).unwrap_or_else(|| decode(symbol).into_owned())
}

/// A kernel's C++ name. What cannot be demangled stays as it is.
pub fn demangle(symbol: &[u8]) -> String {
    let deeply = |symbol: &[u8]| {
        spell(
            symbol,
            by_cpp_demangle(symbol, DEEP, DemangleOptions::new()),
        )
    };
    let shallow = || by_cpp_demangle(symbol, SHALLOW, DemangleOptions::new());
    if_mangled(symbol, || {
        match (!IS_IN_PROGRAM.load(Relaxed)).then(shallow) {
            Some(Err(Failure::Unread)) | None => on_large_stack(symbol, deeply),
            Some(ours) => spell(symbol, ours),
        }
    })
}

/// A C++ or Rust function's name as a stack shows it, without its parameters, its type or its hash.
#[cfg(feature = "symbols")]
pub(crate) fn function(symbol: &[u8]) -> String {
    fn bare(symbol: &[u8], depth: u32) -> Option<String> {
        by_cpp_demangle(
            symbol,
            depth,
            DemangleOptions::new().no_params().no_return_type(),
        )
        .ok()
    }
    if let Ok(rust) = rustc_demangle::try_demangle(&decode(symbol)) {
        return format!("{rust:#}");
    }
    // The compiler gives a function's parts and copies suffixes such as `.cold` and `.isra.0`.
    let whole = symbol.split(|&byte| byte == b'.').next();
    let whole = whole.filter(|whole| !whole.is_empty()).unwrap_or(symbol);
    if_mangled(whole, || {
        bare(whole, SHALLOW).or_else(|| on_large_stack(whole, |it| bare(it, DEEP)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_are_spelt_as_rocprofv3_spells_them() {
        assert_eq!(demangle(b"_Z4tileILj16EEvv"), "void tile<16u>()");
        assert_eq!(demangle(b"_Z5aDF16ILm2EEvv"), "void aDF16<2ul>()");
    }

    #[test]
    fn half_types_and_clones_demangle() {
        assert_eq!(demangle(b"_Z1kPDF16_"), "k(_Float16*)");
        assert_eq!(demangle(b"_Z1kPDF16b"), "k(std::bfloat16_t*)");
        assert_eq!(demangle(b"_Z1kv.jit.123"), "k() [clone .jit.123]");
    }

    #[test]
    #[cfg(feature = "symbols")]
    fn a_frame_has_the_bare_name_in_either_language() {
        assert_eq!(function(b"_ZN3app4stepEi.cold"), "app::step");
        assert_eq!(function(b"_ZN3app4step17h0123456789abcdefE"), "app::step");
        assert_eq!(function(b"_RNvCs1234_3app4step"), "app::step");
    }

    #[test]
    fn deeply_nested_templates_demangle() {
        let symbol = format!("_Z1k{}i{}", "1aI".repeat(100), "E".repeat(100));
        assert!(demangle(symbol.as_bytes()).starts_with("k(a<a<a<"));
    }

    #[test]
    fn what_cannot_be_demangled_stays_as_it_is() {
        let deep = format!("_Z1k{}i", "P".repeat(70_000));
        let digit = |n| char::from_digit(n, 36).unwrap().to_ascii_uppercase();
        let doubling = (0..35).map(|n| format!("S_IS{0}_S{0}_E", digit(n)));
        let huge = format!("_Z1k1aIiE{}", doubling.collect::<String>());
        for symbol in ["f", "_Z", "_Z1kv$jit$1$", &deep, &huge] {
            assert_eq!(demangle(symbol.as_bytes()), symbol);
        }
    }
}
