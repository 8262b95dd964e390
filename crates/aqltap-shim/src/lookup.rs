//! Finds loaded libraries and their symbols, without going through the preload library's own
//! replacement of `dlsym`. In a forked child, only [`find`] and [`Loaded::keep_loaded`] use the
//! dynamic linker, and they are for calls in which the program uses it too.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, mem, ops, slice};

use crate::forks;
use crate::unlocked::{self, Object};

ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn before_any_fork() {
        unlocked::LOADED_BEFORE.store(objects().len(), Relaxed);
    }
}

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

/// The address of `symbol` in the program or a library in its global scope.
pub fn global_symbol(symbol: &CStr) -> Option<usize> {
    if forks::is_child() {
        unlocked::global(symbol)
    } else {
        Scope::Handle(libc::RTLD_DEFAULT).find(symbol)
    }
}

/// Whether the program or a library in its global scope defines `symbol`.
pub fn is_defined(symbol: &CStr) -> bool {
    global_symbol(symbol).is_some()
}

/// Some libraries in which to look for symbols.
#[derive(Debug)]
pub(crate) enum Scope {
    /// Those that `dlsym` searches for this handle.
    Handle(*mut c_void),
    /// These, in a forked child.
    Objects(Vec<Object>),
}

impl Scope {
    /// The libraries that come after this preload library in the search order.
    pub(crate) fn next() -> Self {
        if forks::is_child() {
            Self::Objects(unlocked::after_this_library())
        } else {
            Self::Handle(libc::RTLD_NEXT)
        }
    }

    pub(crate) fn find(&self, symbol: &CStr) -> Option<usize> {
        match self {
            Self::Handle(handle) => Some(find(*handle, symbol)).filter(|&at| at != 0),
            Self::Objects(objects) => objects.iter().find_map(|object| object.symbol(symbol)),
        }
    }
}

/// A library that the process has loaded, in whatever scope.
#[derive(Debug)]
pub struct Loaded {
    path: CString,
    /// The library and its dependencies.
    pub(crate) scope: Scope,
    pub(crate) span: ops::Range<usize>,
}

/// The addresses that an object with these program headers takes, when it is loaded at `bias`.
pub(crate) fn span_of(bias: usize, segments: &[libc::Elf64_Phdr]) -> ops::Range<usize> {
    let loaded = || segments.iter().filter(|s| s.p_type == libc::PT_LOAD);
    let start = loaded().map(|s| s.p_vaddr).min().unwrap_or(0);
    let end = loaded().map(|s| s.p_vaddr + s.p_memsz).max().unwrap_or(0);
    bias.wrapping_add(start as usize)..bias.wrapping_add(end as usize)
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
            let span = span_of(object.dlpi_addr as usize, segments);
            let path = CStr::from_ptr(object.dlpi_name).to_owned();
            (*list.cast::<Vec<(CString, ops::Range<usize>)>>()).push((path, span));
        }
        0
    }
    if forks::is_child() {
        let describe = |object: Object| (object.path().to_owned(), object.span());
        return unlocked::objects().map(describe).collect();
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
    /// one of `names`. Except in a forked child, that also keeps it from ever being unloaded.
    pub(crate) fn named(names: &[&str]) -> Option<Self> {
        let ours = own_span();
        let (path, span) = objects()
            .into_iter()
            .find(|(path, span)| *span != ours && names.iter().any(|name| is_named(path, name)))?;
        let scope = if forks::is_child() {
            let object = unlocked::objects().find(|object| object.path() == &*path)?;
            Scope::Objects(object.with_dependencies())
        } else {
            Scope::Handle(open_loaded(&path)?)
        };
        Some(Self { path, scope, span })
    }

    /// Keeps the library that begins at `start` from ever being unloaded.
    pub(crate) fn keep_loaded(start: usize) {
        if let Some((path, _)) = objects().iter().find(|object| object.1.start == start) {
            open_loaded(path);
        }
    }

    /// Whether this library, or one that it depends on, defines `symbol`.
    pub fn has(&self, symbol: &CStr) -> bool {
        self.scope.find(symbol).is_some()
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

/// Takes a handle, which is never closed, on a library that is loaded already.
fn open_loaded(path: &CStr) -> Option<*mut c_void> {
    // SAFETY: the path is a C string, and with `RTLD_NOLOAD` no constructor runs and no second copy
    // of the library is loaded.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    (!handle.is_null()).then_some(handle)
}

/// The last part of `path`.
pub(crate) fn file_name(path: &CStr) -> &[u8] {
    let mut parts = path.to_bytes().rsplit(|&byte| byte == b'/');
    parts.next().unwrap_or_default()
}

fn is_named(path: &CStr, name: &str) -> bool {
    file_name(path).starts_with(name.as_bytes())
}

/// The path of a loaded library whose file name begins with `name`.
pub fn loaded_library(name: &str) -> Option<CString> {
    let mut paths = objects().into_iter().map(|object| object.0);
    paths.find(|path| is_named(path, name))
}
