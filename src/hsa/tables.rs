//! The runtime's API tables, and the copy of them through which we make every call.

use std::borrow::Cow;
use std::cell::UnsafeCell;
use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::{fmt, ptr, slice};

use hsa_sys::layout::{self, Layout};
use hsa_sys::newer::AmdExtTail;
use hsa_sys::{AmdExtTable, ApiTableVersion, CoreApiTable, HsaApiTable, hsa_status_t};

use crate::os::linker;

/// The core and AMD tables in the layout that `hsa-sys` declares, whatever the running release.
/// An entry that the release lacks is `None`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Tables {
    pub core: CoreApiTable,
    pub amd: AmdExtTable,
    /// The entries that newer releases have added to the end of the AMD table.
    pub newer: AmdExtTail,
}

const WORD: usize = size_of::<usize>();

impl Tables {
    // SAFETY: the tables hold only integers and optional function pointers, for which 0 is valid.
    pub(crate) const EMPTY: Self = unsafe { std::mem::zeroed() };

    /// Checks that the runtime has the functions that a proxy cannot do without. If one were
    /// missing, queues would hang or the trace's times would be wrong.
    pub(crate) fn check_complete(&self) -> Result<(), Unusable> {
        macro_rules! require {
            ($($table:ident.$entry:ident),+) => {$(
                let name = stringify!($entry).trim_end_matches("_fn");
                self.$table.$entry.ok_or(Unusable::Lacks(name))?;
            )+};
        }
        require!(
            core.hsa_queue_load_read_index_scacquire_fn,
            core.hsa_queue_load_write_index_relaxed_fn,
            core.hsa_queue_store_write_index_relaxed_fn,
            core.hsa_queue_cas_write_index_relaxed_fn,
            core.hsa_signal_store_screlease_fn,
            amd.hsa_amd_profiling_convert_tick_to_system_domain_fn,
            amd.hsa_amd_signal_create_fn
        );
        Ok(())
    }

    /// The tables as an array of machine words, so that an entry can be picked by its position.
    fn words(&self) -> &[usize] {
        // SAFETY: the tables are `repr(C)` and consist of whole words with no padding, so every
        // byte of the slice is initialised.
        unsafe { slice::from_raw_parts(ptr::from_ref(self).cast(), size_of::<Self>() / WORD) }
    }
}

/// The tables as they were before our hooks went in.
struct Saved(UnsafeCell<Tables>);

// SAFETY: only `save` writes the saved tables, and it runs while no other thread is using the
// runtime. At all other times threads only read them.
unsafe impl Sync for Saved {}

static SAVED: Saved = Saved(UnsafeCell::new(Tables::EMPTY));

/// The functions below our hooks: the runtime's own, or those of a tool loaded before us.
#[inline(always)]
pub(crate) fn saved() -> &'static Tables {
    // SAFETY: the saved tables are written only while the runtime starts, when no other thread
    // reads them. No caller keeps this reference across a restart of the runtime.
    unsafe { &*SAVED.0.get() }
}

/// Makes `tables` the ones that [`saved`] gives.
///
/// # Safety
/// No other thread may be using the runtime, as holds inside `OnLoad`.
pub(crate) unsafe fn save(tables: Tables) {
    // SAFETY: the caller promises that no other thread is using the runtime, so none is reading the
    // saved tables.
    unsafe { SAVED.0.get().write(tables) }
}

/// The file of the tool that has put `function` in a table, or `None` if it is the runtime's own.
pub(crate) fn tool_at(function: *const c_void) -> Option<Cow<'static, str>> {
    let file = linker::object_at(function).map_or("another tool".into(), CStr::to_string_lossy);
    (!file.contains(RUNTIME_LIBRARY)).then_some(file)
}

/// How the name of the runtime's file begins.
pub(crate) const RUNTIME_LIBRARY: &str = "libhsa-runtime64";

/// A return type of the runtime's functions, with the value that `next!` gives in place of a result
/// when the running release lacks the function.
pub(crate) trait Absent {
    const VALUE: Self;
}

impl Absent for hsa_status_t {
    const VALUE: Self = Self::HSA_STATUS_ERROR;
}

impl Absent for u32 {
    const VALUE: Self = 0;
}

impl Absent for u64 {
    const VALUE: Self = 0;
}

impl Absent for i64 {
    const VALUE: Self = 0;
}

impl Absent for () {
    const VALUE: Self = ();
}

/// Calls the function that was in the runtime's table before our hooks went in, as in
/// `next!(core.hsa_queue_destroy_fn(queue))`. It must be used inside an `unsafe` block.
macro_rules! next {
    ($table:ident.$entry:ident($($argument:expr),* $(,)?)) => {
        match $crate::hsa::tables::saved().$table.$entry {
            Some(function) => function($($argument),*),
            None => $crate::hsa::tables::Absent::VALUE,
        }
    };
}
pub(crate) use next;

/// The status of a call that worked.
pub(crate) const SUCCESS: hsa_status_t = hsa_status_t::HSA_STATUS_SUCCESS;

/// Turns the status of a call to the runtime into a `Result`, in which any status but success is an
/// error.
pub(crate) fn check(status: hsa_status_t) -> Result<(), hsa_status_t> {
    if status == SUCCESS {
        Ok(())
    } else {
        Err(status)
    }
}

/// A callback for the runtime's `iterate` functions, which pushes each item onto a vector.
///
/// # Safety
/// `list` points to a `Vec<T>` that nothing else is using.
pub(crate) unsafe extern "C-unwind" fn collect<T>(item: T, list: *mut c_void) -> hsa_status_t {
    // SAFETY: the caller promises that `list` points to a `Vec<T>` that nothing else is using.
    unsafe { (*list.cast::<Vec<T>>()).push(item) };
    SUCCESS
}

/// Why we cannot work with a runtime.
#[derive(Debug)]
pub(crate) enum Unusable {
    NoTable,
    Layout(layout::Unknown),
    Lacks(&'static str),
}

impl From<layout::Unknown> for Unusable {
    fn from(unknown: layout::Unknown) -> Self {
        Self::Layout(unknown)
    }
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTable => f.write_str("the runtime gave no API table"),
            Self::Layout(unknown) => unknown.fmt(f),
            Self::Lacks(what) => write!(f, "the runtime lacks {what}"),
        }
    }
}

/// The runtime's own tables, through which the program's calls go.
pub(crate) struct LiveTables {
    /// One pair for each function that the running release has: the index of its word in our
    /// [`Tables`], and the address of its entry in the runtime's table.
    entries: Vec<(usize, *mut usize)>,
    core_version: ApiTableVersion,
    amd_version: ApiTableVersion,
}

// SAFETY: the pointers lead to the runtime's tables, which belong to no particular thread.
unsafe impl Send for LiveTables {}
// SAFETY: we read and write through the pointers to the runtime's tables only in `OnLoad` and
// `OnUnload`, and the runtime never runs two of those calls at once.
unsafe impl Sync for LiveTables {}

impl LiveTables {
    /// Finds where each function's entry lies in the runtime's core and AMD tables, which the table
    /// at `root` points to.
    ///
    /// # Safety
    /// `root` is null or what the runtime gave to `OnLoad`; the result is used until `OnUnload`.
    pub(crate) unsafe fn locate(root: *mut HsaApiTable) -> Result<Self, Unusable> {
        let version_of = |table: *mut u8| {
            // SAFETY: every table begins with its version. No reference to a whole table is made,
            // as an older runtime's is shorter than ours.
            unsafe { table.cast::<ApiTableVersion>().as_ref() }
                .copied()
                .ok_or(Unusable::NoTable)
        };
        Layout::check_root(version_of(root.cast())?)?;
        // SAFETY: the root table's version has just been checked, and every version that we accept
        // has the pointers to the core and AMD tables.
        let (core, amd) = unsafe { ((*root).core_.cast::<u8>(), (*root).amd_ext_.cast::<u8>()) };
        let (core_version, amd_version) = (version_of(core)?, version_of(amd)?);

        let amd_at = offset_of!(Tables, amd);
        let mut entries = Vec::new();
        for (table, layout, ours) in [
            (core, Layout::core(core_version)?, 0..amd_at),
            (amd, Layout::amd(amd_version)?, amd_at..size_of::<Tables>()),
        ] {
            let words = (ours.start + size_of::<ApiTableVersion>()) / WORD..ours.end / WORD;
            entries.extend(words.enumerate().filter_map(|(index, word)| {
                Some((word, table.wrapping_add(layout.offset_of(index)?).cast()))
            }));
        }
        Ok(Self {
            entries,
            core_version,
            amd_version,
        })
    }

    /// Copies the functions that are in the runtime's tables now into our own layout.
    pub(crate) fn read(&self) -> Tables {
        let mut tables = Tables::EMPTY;
        (tables.core.version, tables.amd.version) = (self.core_version, self.amd_version);
        let words = ptr::from_mut(&mut tables).cast::<usize>();
        for &(word, entry) in &self.entries {
            // SAFETY: `locate` made sure that `word` lies within our tables and `entry` within the
            // runtime's. Both hold a pointer to the same type of function.
            unsafe { words.add(word).write(entry.read()) }
        }
        tables
    }

    /// Writes each function of `hooks` into the runtime's tables. A hook is left out if its entry
    /// there is empty, because the hook would have no function to pass calls on to.
    pub(crate) fn install(&self, hooks: &Tables) {
        self.replace(|word, now| Some(hooks.words()[word]).filter(|&hook| hook != 0 && now != 0));
    }

    /// Takes our `hooks` out of the runtime's tables, and puts back the functions of `below`. An
    /// entry that another tool has overwritten since is left alone.
    pub(crate) fn restore(&self, hooks: &Tables, below: &Tables) {
        self.replace(|word, now| {
            (now != 0 && now == hooks.words()[word]).then(|| below.words()[word])
        });
    }

    /// Offers each entry of the runtime's tables to `choose`, as the index of its word in
    /// [`Tables`] and the function that it holds now. If `choose` returns a function, that is
    /// written to the entry.
    fn replace(&self, choose: impl Fn(usize, usize) -> Option<usize>) {
        for &(word, entry) in &self.entries {
            // SAFETY: the entry lies within the runtime's table, which tools are meant to write,
            // and the new value comes from the entry of the same type in a `Tables`.
            unsafe {
                if let Some(function) = choose(word, entry.read()) {
                    entry.write(function);
                }
            }
        }
    }
}
