//! Finds loaded libraries and their symbols, without going through the preload library's own
//! replacement of `dlsym`.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, mem, ops, slice};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// The address of the `dlsym` that comes after this preload library's in the search order: the C
/// library's, or that of another preloaded library.
pub(crate) fn next_dlsym() -> usize {
    // Relaxed: every thread that looks for `dlsym` finds the same address, and that address leads
    // to code, not to newly written data.
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    if NEXT.load(Relaxed) == 0 {
        // SAFETY: every glibc for x86-64 has `dlsym` in version `GLIBC_2.2.5`, so one of the two
        // look-ups finds it, and it has the signature that it is called with.
        let next = unsafe {
            let glibc = libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr());
            let glibc = if glibc.is_null() {
                libc::dlvsym(
                    libc::RTLD_DEFAULT,
                    c"dlsym".as_ptr(),
                    c"GLIBC_2.2.5".as_ptr(),
                )
            } else {
                glibc
            };
            match mem::transmute::<*mut c_void, Dlsym>(glibc)(libc::RTLD_NEXT, c"dlsym".as_ptr()) {
                0 => glibc as usize,
                next => next,
            }
        };
        NEXT.store(next, Relaxed);
    }
    NEXT.load(Relaxed)
}

/// Looks `symbol` up in `handle`, and returns its address or 0. After a failure, the program can
/// read the reason from `dlerror`.
pub(crate) fn find_keeping_error(handle: *mut c_void, symbol: &CStr) -> usize {
    // SAFETY: `next_dlsym` gives the address of a real `dlsym`. The handle is a pseudo-handle, one
    // that this library opened, or one that the program itself passed to `dlsym`.
    let found = unsafe { mem::transmute::<usize, Dlsym>(next_dlsym())(handle, symbol.as_ptr()) };
    // `dlsym` resolves `RTLD_NEXT` relative to its caller's return address. `black_box` prevents a
    // tail call, which would put that address outside this library.
    std::hint::black_box(found)
}

/// Looks `symbol` up in `handle`, and returns its address or 0. A failure leaves no message in
/// `dlerror` for the program to find.
pub(crate) fn find(handle: *mut c_void, symbol: &CStr) -> usize {
    let found = find_keeping_error(handle, symbol);
    // SAFETY: `dlerror` only clears this thread's last loader error, and its result is not used.
    unsafe { libc::dlerror() };
    found
}

/// Whether the program or a library in its global scope defines `symbol`.
pub fn is_defined(symbol: &CStr) -> bool {
    find(libc::RTLD_DEFAULT, symbol) != 0
}

/// A library that the process has loaded, in whatever scope.
#[derive(Debug)]
pub struct Loaded {
    path: CString,
    pub(crate) handle: *mut c_void,
    pub(crate) span: ops::Range<usize>,
}

/// The path and the address range of the program and of each library that is loaded.
fn objects() -> Vec<(CString, ops::Range<usize>)> {
    unsafe extern "C" fn visit(
        object: *mut libc::dl_phdr_info,
        _: usize,
        list: *mut c_void,
    ) -> c_int {
        // SAFETY: `dl_iterate_phdr` passes a valid description of a loaded object, and `list`
        // points to the vector that the enclosing function gave it.
        unsafe {
            let object = &*object;
            let segments = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            let loaded = segments
                .iter()
                .filter(|segment| segment.p_type == libc::PT_LOAD);
            let start = loaded
                .clone()
                .map(|segment| segment.p_vaddr)
                .min()
                .unwrap_or(0);
            let end = loaded
                .map(|segment| segment.p_vaddr + segment.p_memsz)
                .max()
                .unwrap_or(0);
            let [start, end] = [start, end].map(|at| object.dlpi_addr.wrapping_add(at) as usize);
            let path = CStr::from_ptr(object.dlpi_name).to_owned();
            (*list.cast::<Vec<(CString, ops::Range<usize>)>>()).push((path, start..end));
        }
        0
    }
    let mut list = Vec::<(CString, ops::Range<usize>)>::new();
    // SAFETY: the callback `visit` is given a pointer to the type of vector that it casts to, and
    // is called only before `dl_iterate_phdr` returns.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut list).cast()) };
    list
}

/// The address range in which this preload library itself is loaded.
pub(crate) fn own_span() -> ops::Range<usize> {
    let mut spans = objects().into_iter().map(|object| object.1);
    spans
        .find(|span| span.contains(&(own_span as *const () as usize)))
        .unwrap_or(0..0)
}

impl Loaded {
    /// Finds the first loaded library, other than this preload library, whose file name begins with
    /// one of `names`. The handle that is taken keeps it from ever being unloaded.
    pub(crate) fn named(names: &[&str]) -> Option<Self> {
        let ours = own_span();
        let (path, span) = objects()
            .into_iter()
            .find(|(path, span)| *span != ours && names.iter().any(|name| is_named(path, name)))?;
        // SAFETY: the path is a C string, and with `RTLD_NOLOAD` no constructor runs and no second
        // copy of the library is loaded.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Self { path, handle, span })
    }

    /// Whether this library, or one that it depends on, defines `symbol`.
    pub fn has(&self, symbol: &CStr) -> bool {
        find(self.handle, symbol) != 0
    }

    /// The library's version, as major × 10000 + minor × 100. It is read from the file's name,
    /// because asking HIP for its version would start HIP.
    pub(crate) fn version(&self) -> u64 {
        let file = fs::canonicalize(OsStr::from_bytes(self.path.to_bytes())).unwrap_or_default();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let numbers = name.split_once(".so.").unwrap_or_default().1.split('.');
        numbers
            .zip([10_000, 100])
            .map(|(number, scale)| number.parse::<u16>().map_or(0, u64::from) * scale)
            .sum()
    }
}

/// Whether the last part of `path` begins with `name`.
fn is_named(path: &CStr, name: &str) -> bool {
    let file = path.to_bytes().rsplit(|&byte| byte == b'/').next();
    file.is_some_and(|file| file.starts_with(name.as_bytes()))
}

/// The path of a loaded library whose file name begins with `name`.
pub fn loaded_library(name: &str) -> Option<CString> {
    let mut paths = objects().into_iter().map(|object| object.0);
    paths.find(|path| is_named(path, name))
}
