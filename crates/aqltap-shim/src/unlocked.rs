//! Finds loaded libraries and their symbols without the dynamic linker's locks.
//!
//! A forked child must not wait for those: a thread that it does not have may hold them. It reads
//! the list that the dynamic linker keeps for debuggers, and each library's ELF tables. The fork may
//! have come in the middle of a `dlopen` or a `dlclose`, so an entry may describe memory that is not
//! mapped, and the kernel is asked about that first.

use std::ffi::{CStr, c_char, c_int};
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{iter, slice};

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Sym};

use crate::lookup::{file_name, span_of};
use crate::probe::{PAGE, is_readable};

const DT_NEEDED: u64 = 1;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const STT_GNU_IFUNC: u8 = 10;
/// The bit of a symbol's version that says that it is not the default one.
const OLD_VERSION: u16 = 0x8000;

/// A loaded library or program: the start of `struct link_map` in `<link.h>`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Object {
    /// The difference between the object's addresses in memory and those in its file.
    bias: usize,
    path: *const c_char,
    /// The dynamic section: pairs of a tag and a value, up to a tag of 0.
    dynamic: *const [u64; 2],
    next: *const Self,
}

/// The start of `struct r_debug` in `<link.h>`.
#[repr(C)]
struct DebuggerList {
    version: c_int,
    first: *const Object,
}

unsafe extern "C" {
    static _r_debug: DebuggerList;
}

/// How many objects there were when this library was loaded. For a preloaded library, they are the
/// program's global scope. Relaxed: it is stored by a constructor, and publishes no other data.
pub(crate) static LOADED_BEFORE: AtomicUsize = AtomicUsize::new(0);

fn is_mapped<T>(pointer: *const T) -> bool {
    is_readable(pointer.addr()).unwrap_or(true)
}

/// The objects, in the order in which they were loaded.
fn listed() -> impl Iterator<Item = Object> {
    // SAFETY: the pointer comes from the list, and its memory is mapped. The read is volatile
    // because the dynamic linker may be changing the list.
    let read = |entry: *const Object| is_mapped(entry).then(|| unsafe { entry.read_volatile() });
    // SAFETY: the dynamic linker sets the list's head before any constructor runs.
    let first = read(unsafe { _r_debug.first });
    iter::successors(first, move |object| read(object.next))
        .filter(|object| is_mapped(object.path) && is_mapped(object.dynamic))
}

fn loaded_before() -> impl Iterator<Item = Object> {
    listed().take(LOADED_BEFORE.load(Relaxed))
}

/// The loaded objects. From glibc 2.35 on, one that a `dlopen` has not yet relocated is left out.
pub(crate) fn objects() -> impl Iterator<Item = Object> {
    type FindObject = unsafe extern "C" fn(usize, *mut [u64; 16]) -> c_int;
    let find = loaded_before().find_map(|object| object.symbol(c"_dl_find_object"));
    listed().filter(move |object| {
        // SAFETY: glibc's function has this type, takes no lock, and writes at most 96 bytes.
        find.is_none_or(|find| unsafe {
            let find = mem::transmute::<usize, FindObject>(find);
            find(object.dynamic.addr(), MaybeUninit::uninit().as_mut_ptr()) == 0
        })
    })
}

/// Stands for `dlsym(RTLD_DEFAULT)`. The list does not say which libraries were opened with
/// `RTLD_LOCAL`, so they are searched too.
pub(crate) fn global(symbol: &CStr) -> Option<usize> {
    objects().find_map(|object| object.symbol(symbol))
}

/// The address of `symbol` in one object, which need not be in the global scope.
///
/// # Safety
/// The object stays loaded during the call. It has this bias, and its dynamic section at `dynamic`.
pub unsafe fn symbol_in(bias: usize, dynamic: usize, symbol: &CStr) -> Option<usize> {
    let object = Object {
        bias,
        path: c"".as_ptr(),
        dynamic: dynamic as *const _,
        next: std::ptr::null(),
    };
    object.symbol(symbol)
}

/// The program headers of a loaded object, if `start` is its ELF header and they are in its page.
///
/// # Safety
/// `start` begins a page that stays mapped while the result is in use.
#[inline]
pub unsafe fn program_headers<'a>(start: *const Elf64_Ehdr) -> Option<&'a [Elf64_Phdr]> {
    // SAFETY: the caller promises the page, and nothing beyond it is read.
    unsafe {
        let (offset, count) = ((*start).e_phoff as usize, usize::from((*start).e_phnum));
        let are_there = (*start).e_ident.starts_with(b"\x7fELF")
            && offset + count * size_of::<Elf64_Phdr>() <= PAGE;
        are_there.then(|| slice::from_raw_parts(start.byte_add(offset).cast(), count))
    }
}

/// The libraries that `dlsym(RTLD_NEXT)` searches, without those that the program opened later.
pub(crate) fn after_this_library() -> Vec<Object> {
    let here = after_this_library as *const () as usize;
    let from_ours = loaded_before().skip_while(|object| !object.span().contains(&here));
    from_ours.skip(1).collect()
}

impl Object {
    pub(crate) fn path(&self) -> &CStr {
        // SAFETY: the dynamic linker keeps an object's path as a C string while it is listed.
        unsafe { CStr::from_ptr(self.path) }
    }

    /// The addresses that the object takes. The range is empty unless its ELF header is at its
    /// address 0, as a library's is.
    pub(crate) fn span(&self) -> Range<usize> {
        let start = self.bias as *const Elf64_Ehdr;
        if !self.bias.is_multiple_of(PAGE) || !is_mapped(start) {
            return 0..0;
        }
        // SAFETY: the page is mapped, and the headers are not kept.
        let segments = unsafe { program_headers(start) };
        segments.map_or(0..0, |segments| span_of(self.bias, segments))
    }

    /// The values of the dynamic section's entries with this tag.
    fn entries(&self, tag: u64) -> impl Iterator<Item = usize> {
        // SAFETY: the section is mapped, and no entry is read after the one that ends it.
        let all = (0..).map(|index| unsafe { self.dynamic.add(index).read() });
        (all.take_while(|entry| entry[0] != 0))
            .filter_map(move |entry| (entry[0] == tag).then_some(entry[1] as usize))
    }

    /// The table that the entry with this tag points to. The dynamic linker adds the bias to the
    /// entry, unless the section is read-only.
    fn table<T>(&self, tag: u64) -> Option<*const T> {
        let at = self.entries(tag).next()?;
        Some(if at < self.bias { self.bias + at } else { at } as *const T)
    }

    fn string(&self, offset: usize) -> Option<&CStr> {
        // SAFETY: every offset that the object's tables hold is that of a C string in this one.
        Some(unsafe { CStr::from_ptr(self.table::<c_char>(DT_STRTAB)?.add(offset)) })
    }

    /// The indices in the symbol table at which a definition of `name` may be.
    fn candidates(&self, name: &CStr) -> Option<Range<usize>> {
        // SAFETY: these are the reads that the dynamic linker makes in the same tables.
        unsafe {
            let Some(table) = self.table::<u32>(DT_GNU_HASH) else {
                // The second word of the older kind of hash table is the count of symbols.
                return Some(0..self.table::<u32>(DT_HASH)?.add(1).read() as usize);
            };
            let [buckets, first_hashed, filter_words] = table.cast::<[u32; 3]>().read();
            let hash = (name.to_bytes().iter()).fold(5381_u32, |hash, &byte| {
                hash.wrapping_mul(33).wrapping_add(byte.into())
            });
            let starts = table.add(4 + 2 * filter_words as usize);
            let start = starts.add(hash.checked_rem(buckets)? as usize).read();
            let in_chains = start.checked_sub(first_hashed).filter(|_| start != 0)?;
            let chain = starts.add((buckets + in_chains) as usize);
            // The lowest bit marks a bucket's last symbol.
            let last = (0..).find(|&index| chain.add(index).read() & 1 != 0)?;
            Some(start as usize..start as usize + last + 1)
        }
    }

    /// The address of the default version of `name`, if this object defines it.
    pub(crate) fn symbol(&self, name: &CStr) -> Option<usize> {
        let symbols = self.table::<Elf64_Sym>(DT_SYMTAB)?;
        let versions = self.table::<u16>(DT_VERSYM);
        let symbol = self.candidates(name)?.find_map(|index| {
            // SAFETY: both tables have an entry for each index that the hash table gives.
            let (symbol, version) = unsafe {
                let version = versions.map_or(0, |versions| versions.add(index).read());
                (symbols.add(index).read(), version)
            };
            let is_defined = symbol.st_shndx != 0 && version & OLD_VERSION == 0;
            (is_defined && self.string(symbol.st_name as usize)? == name).then_some(symbol)
        })?;
        let address = self.bias.wrapping_add(symbol.st_value as usize);
        if symbol.st_info & 0xf != STT_GNU_IFUNC {
            return Some(address);
        }
        // SAFETY: such a symbol is a function without arguments that returns the real address.
        Some(unsafe { mem::transmute::<usize, extern "C" fn() -> usize>(address)() })
    }

    /// This object, and those that it names as its dependencies.
    pub(crate) fn with_dependencies(self) -> Vec<Self> {
        let needed = self.entries(DT_NEEDED).filter_map(|at| self.string(at));
        let needed = Vec::from_iter(needed.map(file_name));
        let others = objects().filter(|other| needed.contains(&file_name(other.path())));
        iter::once(self).chain(others).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lookup;

    #[test]
    fn symbols_are_where_the_dynamic_linker_finds_them() {
        // `strlen` is chosen at run time, and `realpath` has an old version beside the default.
        for name in [c"getpid", c"strlen", c"realpath", c"__tls_get_addr"] {
            let truth = lookup::find(libc::RTLD_DEFAULT, name);
            assert_eq!(global(name), Some(truth), "{name:?}");
        }
        assert_eq!(global(c"no_such_function"), None);
        let later = after_this_library();
        assert!(later.iter().any(|next| next.symbol(c"getpid").is_some()));
    }

    #[test]
    fn a_library_has_its_span_and_reaches_its_dependencies() {
        let is_libc = |object: &Object| file_name(object.path()) == b"libc.so.6";
        let libc = objects().find(is_libc).unwrap();
        assert!(libc.span().contains(&libc.symbol(c"getpid").unwrap()));
        let has = |object: &Object| object.symbol(c"__tls_get_addr").is_some();
        assert!(!has(&libc) && libc.with_dependencies().iter().any(has));
    }
}
