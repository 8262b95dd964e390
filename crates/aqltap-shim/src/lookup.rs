//! Finds libraries and symbols, without going through our own `dlsym`.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, mem, ops, slice};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// The address of the `dlsym` that follows ours: the C library's, or another preloaded one.
pub(crate) fn next_dlsym() -> usize {
    // Relaxed: every thread finds the same address.
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    if NEXT.load(Relaxed) == 0 {
        // SAFETY: every glibc for x86-64 has that version of the function, with that signature.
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

/// The symbol's address, or 0. A failure stays in `dlerror`.
pub(crate) fn find_noisily(handle: *mut c_void, symbol: &CStr) -> usize {
    // SAFETY: the address is that of a `dlsym`, and the handle is ours or the application's own.
    let found = unsafe { mem::transmute::<usize, Dlsym>(next_dlsym())(handle, symbol.as_ptr()) };
    // `RTLD_NEXT` goes by the return address, which a tail call would move out of this library.
    std::hint::black_box(found)
}

/// The symbol's address, or 0.
pub(crate) fn find(handle: *mut c_void, symbol: &CStr) -> usize {
    let found = find_noisily(handle, symbol);
    // SAFETY: it only clears this thread's last error.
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

/// The path and the addresses of each loaded object.
fn objects() -> Vec<(CString, ops::Range<usize>)> {
    unsafe extern "C" fn visit(
        object: *mut libc::dl_phdr_info,
        _: usize,
        list: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker describes a loaded object, and `list` is the vector below.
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
    // SAFETY: `visit` gets the vector that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut list).cast()) };
    list
}

/// The addresses of the preload library itself.
pub(crate) fn own_span() -> ops::Range<usize> {
    let mut spans = objects().into_iter().map(|object| object.1);
    spans
        .find(|span| span.contains(&(own_span as *const () as usize)))
        .unwrap_or(0..0)
}

impl Loaded {
    /// The first library, other than ours, whose file's name begins with one of `names`. It is
    /// never unloaded after this.
    pub(crate) fn named(names: &[&str]) -> Option<Self> {
        let ours = own_span();
        let (path, span) = objects().into_iter().find(|(path, span)| {
            let file = path
                .to_bytes()
                .rsplit(|&byte| byte == b'/')
                .next()
                .unwrap_or_default();
            *span != ours && names.iter().any(|name| file.starts_with(name.as_bytes()))
        })?;
        // SAFETY: with `RTLD_NOLOAD` no constructor runs, and no second copy is loaded.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Self { path, handle, span })
    }

    /// Whether it, or a library that it needs, defines `symbol`.
    pub fn has(&self, symbol: &CStr) -> bool {
        find(self.handle, symbol) != 0
    }

    /// Major × 10000 + minor × 100, from the name of its file. Asking HIP would start it.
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
