//! The program and the libraries that are loaded, as the dynamic linker lists them.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;

use aqltap_trace::make;
use aqltap_trace::model::Binary;
use libc::{Elf64_Phdr, dl_phdr_info};

use super::forks::between_forks;
use super::python::Python;
use super::unwind::{self, Rule};
use crate::os::PAGE;

const THIS_PROGRAM: &str = "/proc/self/exe";

/// Calls `visit` for each loaded binary until it returns false. None is unloaded meanwhile.
#[inline]
fn each<F: FnMut(&dl_phdr_info) -> bool>(mut visit: F) {
    unsafe extern "C" fn one<F: FnMut(&dl_phdr_info) -> bool>(
        info: *mut dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker passes a valid description, and the pointer that it was given.
        unsafe { (!(*visit.cast::<F>())(&*info)).into() }
    }
    // SAFETY: `one` is given a pointer to `visit`, which outlives the call.
    between_forks(|| _ = unsafe { libc::dl_iterate_phdr(Some(one::<F>), (&raw mut visit).cast()) });
}

fn changes_in(info: &dl_phdr_info) -> u64 {
    info.dlpi_adds + info.dlpi_subs
}

/// How often a library has been loaded or unloaded.
#[inline]
pub(super) fn changes() -> u64 {
    let mut count = 0;
    each(|info| {
        count = changes_in(info);
        false
    });
    count
}

/// The loaded binaries at one moment.
#[derive(Default)]
pub(super) struct Binaries {
    /// What [`changes`] gave at that moment.
    pub changes: u64,
    /// In the order of their addresses.
    loaded: Vec<Loaded>,
    /// The Python interpreter among them, or the version of one that we cannot read.
    pub python: Option<Result<Python, String>>,
}

impl Binaries {
    pub(super) fn now() -> Self {
        let mut all = Self::default();
        each(|info| {
            // SAFETY: the description is the dynamic linker's, which keeps the binary loaded until
            // this closure returns.
            let mut loaded = unsafe { Loaded::new(info, all.loaded.is_empty()) };
            if all.python.is_none() {
                // SAFETY: the binary is still loaded, and has a dynamic section at that address.
                let symbol = |name: &CStr| unsafe {
                    let dynamic = loaded.segment(libc::PT_DYNAMIC)?.start;
                    aqltap_shim::symbol_in(loaded.bias, dynamic, name)
                };
                // SAFETY: `symbol` gives the addresses of that binary's symbols.
                all.python = unsafe { Python::among(symbol) };
                loaded.has_python = all.python.is_some();
            }
            all.changes = changes_in(info);
            all.loaded.push(loaded);
            true
        });
        all.loaded.sort_by_key(|loaded| loaded.span.start);
        all
    }

    pub(super) fn at(&self, address: usize) -> Option<&Loaded> {
        let after = (self.loaded).partition_point(|loaded| loaded.span.start <= address);
        let last = self.loaded[..after].last();
        last.filter(|loaded| loaded.span.contains(&address))
    }
}

/// One loaded program or library.
pub(super) struct Loaded {
    /// The difference between its addresses in memory and those in its file.
    pub bias: usize,
    span: Range<usize>,
    segments: Vec<Elf64_Phdr>,
    /// The path that it was opened by.
    pub name: PathBuf,
    pub build_id: Vec<u8>,
    has_python: bool,
}

/// The bytes at `range`.
///
/// # Safety
/// They belong to a binary that stays loaded for as long as they are used.
unsafe fn bytes(range: Range<usize>) -> &'static [u8] {
    // SAFETY: the caller promises that the range is mapped.
    unsafe { slice::from_raw_parts(range.start as *const u8, range.len()) }
}

/// The GNU build id among a segment's notes.
fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
    const BUILD_ID: usize = 3;
    loop {
        let (header, rest) = notes.split_at_checked(12)?;
        let word = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]) as usize;
        let (owner, rest) = rest.split_at_checked(word(0).next_multiple_of(4))?;
        if (owner, word(2)) == (b"GNU\0", BUILD_ID) {
            return rest.get(..word(1));
        }
        notes = rest.get(word(1).next_multiple_of(4)..)?;
    }
}

impl Loaded {
    /// # Safety
    /// `info` describes a binary that stays loaded during the call.
    unsafe fn new(info: &dl_phdr_info, is_program: bool) -> Self {
        // SAFETY: the description has a C string, and that many program headers.
        let (name, segments) = unsafe {
            let segments = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (CStr::from_ptr(info.dlpi_name), segments.to_vec())
        };
        let mut loaded = Self {
            bias: info.dlpi_addr as usize,
            span: 0..0,
            segments,
            name: match is_program {
                true => THIS_PROGRAM.into(),
                false => OsStr::from_bytes(name.to_bytes()).into(),
            },
            build_id: Vec::new(),
            has_python: false,
        };
        let whole = (loaded.all(libc::PT_LOAD)).reduce(|first, next| first.start..next.end);
        loaded.span = whole.unwrap_or_default();
        let is_mapped = |notes: &Range<usize>| loaded.rest_of_segment(notes.start).is_some();
        let notes = loaded.all(libc::PT_NOTE).filter(is_mapped);
        // SAFETY: the notes lie in a loaded segment, and are copied before this call returns.
        let id = notes.filter_map(|notes| build_id(unsafe { bytes(notes) }));
        loaded.build_id = id.last().unwrap_or_default().to_vec();
        loaded
    }

    fn all(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        let segments = self.segments.iter().filter(move |it| it.p_type == kind);
        segments.map(|segment| {
            let start = self.bias.wrapping_add(segment.p_vaddr as usize);
            start..start + segment.p_memsz as usize
        })
    }

    fn segment(&self, kind: u32) -> Option<Range<usize>> {
        self.all(kind).next()
    }

    fn rest_of_segment(&self, address: usize) -> Option<Range<usize>> {
        let segment = self.all(libc::PT_LOAD).find(|it| it.contains(&address));
        segment.map(|segment| address..segment.end)
    }

    /// Whether it holds aqltap's own code.
    pub(super) fn is_ours(&self) -> bool {
        self.span.contains(&(changes as *const () as usize))
    }

    /// What its unwind tables say of `address`.
    ///
    /// # Safety
    /// The binary is still loaded, as it is while the calling thread has a frame in it.
    pub(super) unsafe fn rule(&self, address: usize) -> Option<Rule> {
        // SAFETY: the caller promises that the segments are mapped, and the rule borrows none.
        let rest = |start| Some(unsafe { bytes(self.rest_of_segment(start)?) });
        let header = rest(self.segment(libc::PT_GNU_EH_FRAME)?.start)?;
        unwind::rule(header, rest, address)
    }

    /// Opens its file, and describes it. A file that has been deleted opens only if it is the
    /// program's, or the process may look into its own mappings.
    pub(super) fn open(&self) -> (Binary, Option<File>) {
        let mapped = || {
            let first = self.segment(libc::PT_LOAD)?;
            let (start, end) = (first.start / PAGE * PAGE, first.end.next_multiple_of(PAGE));
            File::open(format!("/proc/self/map_files/{start:x}-{end:x}")).ok()
        };
        let file = File::open(&self.name).ok().or_else(mapped);
        let metadata = file.as_ref().and_then(|file| file.metadata().ok());
        let (size, modified_ns) = metadata.as_ref().map_or((0, 0), Binary::version_of);
        let path = fs::canonicalize(&self.name).or_else(|_| fs::read_link(&self.name));
        let binary = make!(Binary {
            path: path.unwrap_or_else(|_| self.name.clone()),
            build_id: self.build_id.clone(),
            size,
            modified_ns,
            is_program: self.name == Path::new(THIS_PROGRAM),
            has_python: self.has_python,
        });
        (binary, file)
    }
}
