//! Dispatch tables for a library that has none, and the jumps through them.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_void};
use std::mem::offset_of;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use crate::lookup::{self, Loaded};
use crate::offer::{self, Offer};

/// More words than any library's tables have.
const WORDS: usize = 1024;
/// How long a call waits for another thread to fill the tables. That thread may need the dynamic
/// linker's lock, which this one may hold; so the wait ends, and the call goes on untraced.
const PATIENCE: Duration = Duration::from_secs(2);

/// The library whose symbols a preload library takes over.
#[derive(Debug)]
pub struct Library {
    /// How the name of its file may begin.
    pub files: &'static [&'static str],
    /// How its symbols may begin.
    pub prefixes: &'static [&'static str],
    /// Our own version of a function, for when the library or the function is missing.
    pub stand_in: fn(symbol: &CStr) -> Option<usize>,
    /// For each table, the [library](offer::library) that it is offered as. Neighbours that have
    /// the same are offered together.
    pub offers: &'static [u32],
    /// Whether tools get the library's own tables, so that ours need not be offered.
    pub offers_its_own: fn(&Loaded) -> bool,
}

/// A symbol of the preload library.
#[derive(Debug)]
pub struct Export {
    /// It ends in a zero byte.
    pub symbol: &'static str,
    /// The word that it jumps through.
    pub word: usize,
}

impl Export {
    fn name(&self) -> &CStr {
        CStr::from_bytes_until_nul(self.symbol.as_bytes()).unwrap_or_default()
    }
}

/// A preload library's state. Fields with no word on ordering are relaxed: `ready` publishes them.
#[derive(Debug)]
#[repr(C)]
pub struct Router {
    ready: AtomicBool,
    /// The thread that is filling the tables, or 0.
    filler: AtomicUsize,
    /// A wait for that thread has timed out.
    impatient: AtomicBool,
    /// Where the real library lies. Its calls to itself go to `real`, and no tool sees them.
    start: AtomicUsize,
    length: AtomicUsize,
    /// The tables that tools patch, end to end: each is its size in bytes, then its entries.
    tables: [AtomicUsize; WORDS],
    real: [AtomicUsize; WORDS],
    library: Library,
    sizes: &'static [usize],
    exports: &'static [Export],
}

/// Stands for a function that the library lacks: `hipErrorNotSupported`.
extern "C" fn missing() -> u32 {
    801
}

/// Sleeps briefly. The C library's ways to do so are cancellation points.
fn nap() {
    let time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 200_000,
    };
    // SAFETY: the call only reads `time`.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const time, 0_usize) };
}

/// What `dlsym` does: it jumps to `forward_to` unless that is 0, and else returns `address`.
#[repr(C)]
struct Answer {
    address: usize,
    forward_to: usize,
}

impl Router {
    /// For [`exports!`](crate::exports).
    pub const fn new(
        library: Library,
        sizes: &'static [usize],
        exports: &'static [Export],
    ) -> Self {
        assert!(exports[exports.len() - 1].word < WORDS && sizes.len() == library.offers.len());
        Self {
            ready: AtomicBool::new(false),
            filler: AtomicUsize::new(0),
            impatient: AtomicBool::new(false),
            start: AtomicUsize::new(0),
            length: AtomicUsize::new(0),
            tables: [const { AtomicUsize::new(0) }; WORDS],
            real: [const { AtomicUsize::new(0) }; WORDS],
            library,
            sizes,
            exports,
        }
    }

    /// Continues the application's call at the function in word `r11` of the router at `r10`.
    ///
    /// # Safety
    /// Only an export may jump here, with the stack and the arguments as its caller left them.
    #[unsafe(naked)]
    pub unsafe extern "C" fn jump() {
        naked_asm!(
            // Every load on x86-64 acquires: this one pairs with the store in `fill`.
            "cmp byte ptr [r10 + {ready}], 0",
            "je 3f",
            "lea r11, [r10 + 8 * r11]",
            // No export is variadic, so `rax` is free.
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

    /// `dlsym`, for the router at `rdx`. What it passes on keeps its return address, by which the
    /// dynamic linker resolves `RTLD_NEXT` and `RTLD_DEFAULT`.
    ///
    /// # Safety
    /// Only the exported `dlsym` may jump here.
    #[unsafe(naked)]
    pub unsafe extern "C" fn dlsym() {
        naked_asm!(
            "push rdi",
            "push rsi",
            "push rdx",
            "call {answer}",
            "pop rsi",
            "pop rsi",
            "pop rdi",
            "test rdx, rdx",
            "jz 2f",
            "jmp rdx",
            "2:",
            "ret",
            answer = sym Self::answer,
        )
    }

    /// Where a call goes that finds the tables not ready.
    extern "C" fn first_call(&self, word: usize) -> usize {
        // SAFETY: the thread's `errno` is valid for as long as the thread.
        let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
        let function = if self.prepare() {
            self.tables[word].load(Relaxed)
        } else {
            self.resolve(Loaded::named(self.library.files).as_ref(), word)
        };
        // SAFETY: as above.
        unsafe { errno.write(saved) };
        function
    }

    /// The function that the application would have reached without us. Another preloaded library
    /// comes first; a library loaded with `RTLD_LOCAL` is found only by its handle.
    fn resolve(&self, library: Option<&Loaded>, word: usize) -> usize {
        let names = self
            .exports
            .iter()
            .filter(|export| export.word == word)
            .map(Export::name);
        let handles = [Some(libc::RTLD_NEXT), library.map(|library| library.handle)];
        let real = |name| {
            handles
                .iter()
                .flatten()
                .map(|&handle| lookup::find(handle, name))
                .find(|&at| at != 0)
        };
        let found = names
            .clone()
            .find_map(real)
            .or_else(|| names.clone().find_map(self.library.stand_in));
        found.unwrap_or(missing as *const () as usize)
    }

    /// Fills and offers the tables, unless that is done. Returns whether they are ready.
    fn prepare(&self) -> bool {
        // SAFETY: the call has no precondition.
        let (me, began) = (unsafe { libc::pthread_self() } as usize, Instant::now());
        // Acquire: pairs with the store in `fill`.
        while !self.ready.load(Acquire) {
            // Acquire and Release: `filler` is a lock.
            match self.filler.compare_exchange(0, me, Acquire, Relaxed) {
                Ok(_) => {
                    let ready = self.ready.load(Relaxed) || self.fill();
                    self.filler.store(0, Release);
                    return ready;
                }
                // A tool that is being given the tables has called the library.
                Err(filler) if filler == me || self.impatient.load(Relaxed) => return false,
                Err(_) if began.elapsed() > PATIENCE => self.impatient.store(true, Relaxed),
                Err(_) => nap(),
            }
        }
        true
    }

    fn fill(&self) -> bool {
        let library = Loaded::named(self.library.files);
        let is_there =
            |export: &Export| self.resolve(None, export.word) != missing as *const () as usize;
        if library.is_none() && !is_there(&self.exports[0]) {
            // The program may yet load HIP. roctx never gets here, as its stand-ins are always
            // there: they keep the calls even if the program loads a real roctx later.
            return false;
        }
        for export in self.exports {
            let function = self.resolve(library.as_ref(), export.word);
            self.real[export.word].store(function, Relaxed);
            self.tables[export.word].store(function, Relaxed);
        }
        if let Some(library) = &library {
            self.start.store(library.span.start, Relaxed);
            self.length.store(library.span.len(), Relaxed);
        }
        if !library.as_ref().is_some_and(self.library.offers_its_own) {
            self.offer(library.as_ref().map_or(0, Loaded::version));
        }
        // Release: pairs with the loads in `jump` and `prepare`.
        self.ready.store(true, Release);
        true
    }

    fn offer(&self, version: u64) {
        let (mut offers, mut word) = (Vec::<Offer>::new(), 0);
        for (&size, &library) in self.sizes.iter().zip(self.library.offers) {
            self.tables[word].store(size * size_of::<usize>(), Relaxed);
            let table = self.tables[word..].as_ptr() as usize;
            match offers.last_mut().filter(|last| last.library == library) {
                Some(last) => last.tables.push(table),
                None => offers.push(Offer {
                    library,
                    version,
                    instance: 0,
                    tables: vec![table],
                }),
            }
            word += size;
        }
        offers.into_iter().for_each(offer::publish);
    }

    /// A sanitizer may call this before `malloc` works, so other symbols pass with no allocation.
    unsafe extern "C" fn answer(
        handle: *mut c_void,
        symbol: *const c_char,
        router: &Self,
    ) -> Answer {
        let forward = Answer {
            address: 0,
            forward_to: lookup::next_dlsym(),
        };
        if handle == libc::RTLD_NEXT || symbol.is_null() {
            return forward;
        }
        // SAFETY: `dlsym` takes a string.
        let symbol = unsafe { CStr::from_ptr(symbol) };
        router
            .redirect(handle, symbol)
            .map_or(forward, |address| Answer {
                address,
                forward_to: 0,
            })
    }

    /// Our export in place of the library's function, and nothing in place of an export that has
    /// no function behind it.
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
            let is_missing = self.resolve(Loaded::named(self.library.files).as_ref(), word)
                == missing as *const () as usize;
            return is_missing.then(|| lookup::find_noisily(libc::RTLD_NEXT, symbol));
        }
        if found == 0 || !self.prepare() {
            return None;
        }
        // A second copy of the library keeps its callers. So does the first, if another preloaded
        // library stands between us and it: that one may be asking, for the function to call next.
        let library =
            self.start.load(Relaxed)..self.start.load(Relaxed) + self.length.load(Relaxed);
        let real = self.real[word].load(Relaxed);
        let is_same = real == found || library.contains(&found) && library.contains(&real);
        let export = lookup::find(libc::RTLD_DEFAULT, symbol);
        ((is_same || ours.contains(&real)) && ours.contains(&export)).then_some(export)
    }
}
