//! Dispatch tables for a library that has none, and the jumps through them.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{self, offset_of};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use crate::forks;
use crate::handover::{self, LibraryTables};
use crate::lookup::{self, Loaded, Scope};
use crate::thread::{keeping_errno, thread_id};

/// The room, in words, for all dispatch tables of one preload library. It is more than HIP's or
/// roctx's tables need.
const WORDS: usize = 1024;
/// How long a call waits for another thread to fill the dispatch tables. The filling thread may
/// need the dynamic linker's lock, which the waiting thread may hold, so the wait must end. The
/// call then goes on untraced.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// The library whose symbols a preload library takes over.
#[derive(Debug)]
pub struct Library {
    /// The ways in which the library's file name may begin.
    pub files: &'static [&'static str],
    /// The ways in which the names of the library's functions may begin.
    pub prefixes: &'static [&'static str],
    /// Gives the address of the preload library's own version of a function, which is used if the
    /// real library or the function is missing.
    pub fallback: fn(symbol: &CStr) -> Option<usize>,
    /// For each dispatch table, the [library bit](handover::library) under which tools get it.
    /// Neighbouring tables with the same bit are handed over together.
    pub published_as: &'static [u32],
    /// Whether tools get the real library's own dispatch tables by another way, so that the preload
    /// library's need not be published.
    pub has_own_tables: fn(&Loaded) -> bool,
}

/// A symbol of the preload library.
#[derive(Debug)]
pub struct Export {
    /// The symbol's name, followed by a zero byte.
    pub symbol: &'static str,
    /// The index of the word in the dispatch tables through which the symbol's function jumps.
    pub word: usize,
}

impl Export {
    fn name(&self) -> &CStr {
        CStr::from_bytes_until_nul(self.symbol.as_bytes()).unwrap_or_default()
    }
}

/// A preload library's dispatch tables, and the state of filling them.
///
/// One thread fills the tables and the real library's address range, and then sets `ready` with
/// release ordering. Other threads read those fields only after an acquiring load of `ready`, so
/// the accesses to them are relaxed.
#[derive(Debug)]
#[repr(C)]
pub struct Router {
    ready: AtomicBool,
    /// The thread that is filling the dispatch tables, or 0. It serves as a lock. The high half is
    /// the generation of the thread's process, and the low half is the thread's id.
    filling_thread: AtomicU64,
    /// Whether the tables were filled in a forked child, which took no handle on the real library.
    may_be_unloaded: AtomicBool,
    /// Whether a wait for the thread that fills the tables has timed out, after which no call waits
    /// again. It is only a hint, so its accesses are relaxed.
    wait_timed_out: AtomicBool,
    /// The start of the real library's address range. A call whose return address is in that range
    /// is the library calling itself, and goes straight to the real function, unseen by tools.
    start: AtomicUsize,
    length: AtomicUsize,
    /// The dispatch tables that tools patch, end to end. Each is a word with its size in bytes, and
    /// then its entries.
    tables: [AtomicUsize; WORDS],
    /// For each word of the dispatch tables, the function that it held before any tool patched it.
    real: [AtomicUsize; WORDS],
    library: Library,
    sizes: &'static [usize],
    exports: &'static [Export],
}

/// Takes the place of a function that the real library lacks, and returns `hipErrorNotSupported`.
extern "C" fn not_supported() -> u32 {
    const HIP_ERROR_NOT_SUPPORTED: u32 = 801;
    HIP_ERROR_NOT_SUPPORTED
}

/// Sleeps briefly, by a raw system call. The C library's ways to sleep are cancellation points,
/// which the program does not expect inside a HIP or roctx call.
fn sleep_briefly() {
    let time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 200_000,
    };
    // SAFETY: `nanosleep` only reads the local `time`, and accepts a null pointer for the time that
    // remains.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const time, 0_usize) };
}

/// What the preload library's `dlsym` does with one call. It jumps to the function at `forward_to`
/// if that is not 0, and otherwise returns `address`.
#[repr(C)]
struct DlsymOutcome {
    address: usize,
    forward_to: usize,
}

impl Router {
    /// Makes the state of a preload library whose tables are not filled yet. Only
    /// [`exports!`](crate::exports) calls it.
    pub const fn new(
        library: Library,
        sizes: &'static [usize],
        exports: &'static [Export],
    ) -> Self {
        assert!(
            exports[exports.len() - 1].word < WORDS && sizes.len() == library.published_as.len()
        );
        Self {
            ready: AtomicBool::new(false),
            filling_thread: AtomicU64::new(0),
            may_be_unloaded: AtomicBool::new(false),
            wait_timed_out: AtomicBool::new(false),
            start: AtomicUsize::new(0),
            length: AtomicUsize::new(0),
            tables: [const { AtomicUsize::new(0) }; WORDS],
            real: [const { AtomicUsize::new(0) }; WORDS],
            library,
            sizes,
            exports,
        }
    }

    /// Continues the program's call at the function in a dispatch table. `r10` holds the router's
    /// address, and `r11` the index of the table word. The first call fills the tables.
    ///
    /// # Safety
    /// Only an export may jump here, with the stack and the arguments as its caller left them.
    #[unsafe(naked)]
    pub unsafe extern "C" fn jump() {
        naked_asm!(
            // Every load on x86-64 has acquire ordering. This load of `ready` pairs with the
            // release at the end of `Router::fill`, so the filled tables are visible.
            "cmp byte ptr [r10 + {ready}], 0",
            "je 3f",
            "lea r11, [r10 + 8 * r11]",
            // `rax` can be overwritten, because it carries an argument only to variadic functions,
            // and no exported function is variadic.
            "mov rax, [rsp]",
            "sub rax, [r10 + {start}]",
            "cmp rax, [r10 + {length}]",
            "jb 2f",
            "jmp [r11 + {tables}]",
            "2:",
            "jmp [r11 + {real}]",
            "3:",
            ".irp register, rdi, rsi, rdx, rcx, r8, r9",
            "push \\register",
            ".endr",
            "sub rsp, 136",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movups [rsp + 16 * \\n], xmm\\n",
            ".endr",
            "mov rdi, r10",
            "mov rsi, r11",
            "call {first_call}",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movups xmm\\n, [rsp + 16 * \\n]",
            ".endr",
            "add rsp, 136",
            ".irp register, r9, r8, rcx, rdx, rsi, rdi",
            "pop \\register",
            ".endr",
            "jmp rax",
            ready = const offset_of!(Self, ready),
            start = const offset_of!(Self, start),
            length = const offset_of!(Self, length),
            tables = const offset_of!(Self, tables),
            real = const offset_of!(Self, real),
            first_call = sym Self::first_call,
        )
    }

    /// The body of the exported `dlsym`, for the router whose address is in `rdx`. A call that is
    /// passed on to the real `dlsym` keeps the program's return address, by which the dynamic
    /// linker resolves `RTLD_NEXT` and `RTLD_DEFAULT`.
    ///
    /// # Safety
    /// Only the exported `dlsym` may jump here.
    #[unsafe(naked)]
    pub unsafe extern "C" fn dlsym() {
        naked_asm!(
            "push rdi",
            "push rsi",
            "push rdx",
            "call {decide_dlsym}",
            "pop rsi",
            "pop rsi",
            "pop rdi",
            "test rdx, rdx",
            "jz 2f",
            "jmp rdx",
            "2:",
            "ret",
            decide_dlsym = sym Self::decide_dlsym,
        )
    }

    /// The body of the exported `dlclose`. The program is about to take the dynamic linker's lock,
    /// so here even a forked child can take a handle on the real library.
    ///
    /// # Safety
    /// `handle` is fit to pass to `dlclose`.
    pub unsafe fn dlclose(&self, handle: *mut c_void) -> c_int {
        // Acquire: pairs with the store in `fill`, so that the library's address is visible.
        if self.may_be_unloaded.load(Acquire) {
            Loaded::keep_loaded(self.start.load(Relaxed));
            // Relaxed: a thread that misses this only takes another handle.
            self.may_be_unloaded.store(false, Relaxed);
        }
        let next = lookup::find(libc::RTLD_NEXT, c"dlclose");
        // SAFETY: the C library defines `dlclose` with this type, and comes after any library that
        // takes its place. The caller vouches for the handle.
        unsafe { mem::transmute::<usize, unsafe extern "C" fn(*mut c_void) -> c_int>(next)(handle) }
    }

    /// Handles a call that finds the dispatch tables not yet filled, and returns the address at
    /// which the call continues. The program's `errno` is left as it was.
    extern "C" fn first_call(&self, word: usize) -> usize {
        keeping_errno(|| match self.prepare() {
            true => self.tables[word].load(Relaxed),
            false => self.resolve_now(word),
        })
    }

    /// Finds the function that the program would have reached through the table word `word` without
    /// this preload library. Another preloaded library's version comes first. If the real library
    /// was loaded with `RTLD_LOCAL`, its function is found only through its handle.
    fn resolve(&self, next: &Scope, library: Option<&Loaded>, word: usize) -> usize {
        let names = self
            .exports
            .iter()
            .filter(|export| export.word == word)
            .map(Export::name);
        let real = |name| next.find(name).or_else(|| library?.scope.find(name));
        let found = names
            .clone()
            .find_map(real)
            .or_else(|| names.clone().find_map(self.library.fallback));
        found.unwrap_or(not_supported as *const () as usize)
    }

    /// Resolves `word` among the libraries that are loaded at this moment.
    fn resolve_now(&self, word: usize) -> usize {
        let library = Loaded::named(self.library.files);
        self.resolve(&Scope::next(), library.as_ref(), word)
    }

    /// Fills the dispatch tables and hands them to tools, unless that has been done. Returns
    /// whether the tables are ready for use.
    fn prepare(&self) -> bool {
        let me = u64::from(forks::generation()) << u32::BITS | u64::from(thread_id());
        let began = Instant::now();
        // Acquire: pairs with the release of `ready` at the end of `Router::fill`, so that the
        // filled tables are visible.
        while !self.ready.load(Acquire) {
            // `filling_thread` is a lock. This acquire pairs with the release by which the previous
            // holder cleared it, so `ready` can be read relaxed while the lock is held.
            match self
                .filling_thread
                .compare_exchange(0, me, Acquire, Relaxed)
            {
                Ok(_) => {
                    let ready = self.ready.load(Relaxed) || self.fill();
                    self.filling_thread.store(0, Release);
                    return ready;
                }
                // The call goes on without the tables if waiting is pointless: either this very
                // thread is filling them, and a tool that it handed them to has called the library,
                // or that thread stayed behind in a fork, or an earlier wait timed out.
                Err(filling_thread)
                    if filling_thread == me
                        || !forks::is_current((filling_thread >> u32::BITS) as u32)
                        || self.wait_timed_out.load(Relaxed) =>
                {
                    return false;
                }
                Err(_) if began.elapsed() > LONGEST_WAIT => {
                    self.wait_timed_out.store(true, Relaxed)
                }
                Err(_) => sleep_briefly(),
            }
        }
        true
    }

    fn fill(&self) -> bool {
        let (next, library) = (Scope::next(), Loaded::named(self.library.files));
        let is_there = |export: &Export| {
            self.resolve(&next, None, export.word) != not_supported as *const () as usize
        };
        if library.is_none() && !is_there(&self.exports[0]) {
            // The real library is not loaded, but the program may load HIP later, so the tables
            // stay unfilled for now. This never happens for roctx, whose fallback functions always
            // exist. They keep getting the calls even if the program loads a real roctx later.
            return false;
        }
        for export in self.exports {
            let function = self.resolve(&next, library.as_ref(), export.word);
            self.real[export.word].store(function, Relaxed);
            self.tables[export.word].store(function, Relaxed);
        }
        if let Some(library) = &library {
            self.start.store(library.span.start, Relaxed);
            self.length.store(library.span.len(), Relaxed);
            // Release: pairs with the load in `dlclose`.
            self.may_be_unloaded.store(forks::is_child(), Release);
        }
        if !library.as_ref().is_some_and(self.library.has_own_tables) {
            self.publish(library.as_ref().map_or(0, Loaded::version));
        }
        // Release: pairs with the loads of `ready` in `Router::jump` and `Router::prepare`, and
        // publishes the filled tables to them.
        self.ready.store(true, Release);
        true
    }

    fn publish(&self, version: u64) {
        let (mut published, mut word) = (Vec::<LibraryTables>::new(), 0);
        for (&size, &library) in self.sizes.iter().zip(self.library.published_as) {
            self.tables[word].store(size * size_of::<usize>(), Relaxed);
            let table = self.tables[word..].as_ptr() as usize;
            match published.last_mut().filter(|last| last.library == library) {
                Some(last) => last.tables.push(table),
                None => published.push(LibraryTables {
                    library,
                    version,
                    instance: 0,
                    tables: vec![table],
                }),
            }
            word += size;
        }
        published.into_iter().for_each(handover::publish);
    }

    /// Decides what the exported `dlsym` does with one call. A sanitizer may call `dlsym` before
    /// `malloc` works, so symbols of other libraries are passed on without allocating.
    unsafe extern "C" fn decide_dlsym(
        handle: *mut c_void,
        symbol: *const c_char,
        router: &Self,
    ) -> DlsymOutcome {
        let forward = DlsymOutcome {
            address: 0,
            forward_to: lookup::next_dlsym(),
        };
        if handle == libc::RTLD_NEXT || symbol.is_null() {
            return forward;
        }
        // SAFETY: the pointer is not null, and the caller of `dlsym` passes the symbol's name as a
        // C string.
        let symbol = unsafe { CStr::from_ptr(symbol) };
        router
            .redirect(handle, symbol)
            .map_or(forward, |address| DlsymOutcome {
                address,
                forward_to: 0,
            })
    }

    /// Decides what `dlsym(handle, symbol)` returns if the symbol is one that this preload library
    /// exports. The program gets the export in place of the real library's function, and a failure
    /// in place of an export that has no real function behind it. `None` means that the real
    /// `dlsym` should answer.
    fn redirect(&self, handle: *mut c_void, symbol: &CStr) -> Option<usize> {
        self.library
            .prefixes
            .iter()
            .find(|prefix| symbol.to_bytes().starts_with(prefix.as_bytes()))?;
        let word = self
            .exports
            .iter()
            .find(|export| export.name() == symbol)?
            .word;
        let (found, ours) = (lookup::find(handle, symbol), lookup::own_span());
        if ours.contains(&found) {
            let is_missing = self.resolve_now(word) == not_supported as *const () as usize;
            return is_missing.then(|| lookup::find_keeping_error(libc::RTLD_NEXT, symbol));
        }
        if found == 0 || !self.prepare() {
            return None;
        }
        // The export replaces the function that was found only if the export leads to that same
        // library. A look-up in a second copy of the library is left alone. So is one in the first
        // copy if another preloaded library stands between this one and it, since that library may
        // be asking for the function to call next.
        let library =
            self.start.load(Relaxed)..self.start.load(Relaxed) + self.length.load(Relaxed);
        let real = self.real[word].load(Relaxed);
        let is_same = real == found || library.contains(&found) && library.contains(&real);
        let export = lookup::find(libc::RTLD_DEFAULT, symbol);
        ((is_same || ours.contains(&real)) && ours.contains(&export)).then_some(export)
    }
}
