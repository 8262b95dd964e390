//! Memory that is known to be readable without a system call: the calling thread's stack, and the
//! segments of the loaded program and libraries. Most of the strings and outputs that API calls
//! point to lie in one of the two.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;
use std::{ptr, slice};

use super::peek::PAGE;
use crate::os::linker;

/// The most bytes below the top of a thread's stack that we take to be part of that stack.
const LARGEST_STACK: usize = 64 << 20;

/// How many bytes from `address` on are known to be readable.
#[inline]
pub(super) fn bytes_at(address: usize) -> usize {
    let end = |range: Range<usize>| range.contains(&address).then_some(range.end);
    end(live_stack())
        .or_else(|| end(segment_at(address)?))
        .map_or(0, |end| end - address)
}

/// The part of this thread's stack that holds our callers' frames. The range is empty if we are
/// running on some other stack, such as a fibre's or a signal handler's.
#[inline]
fn live_stack() -> Range<usize> {
    thread_local! {
        static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
    }
    let (bottom, top) = BOUNDS.get().unwrap_or_else(|| {
        let bounds = stack_bounds();
        BOUNDS.set(Some(bounds));
        bounds
    });
    let here = (&raw const top).addr();
    if here >= bottom { here..top } else { 0..0 }
}

/// The lowest address of the calling thread's stack and the address just above it, or two zeros if
/// the C library cannot tell.
#[cold]
fn stack_bounds() -> (usize, usize) {
    let (mut attributes, mut bottom, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only if `pthread_getattr_np` has initialised
    // them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    // We cap the size. Under `ulimit -s unlimited`, the bounds that are reported for the main
    // thread take in addresses at which other things may be mapped later.
    let top = bottom.addr() + size;
    (top - size.min(LARGEST_STACK), top)
}

/// What glibc tells us about the loaded library or program at an address. These are the first
/// fields of its `struct dl_find_object`, and room for the rest.
#[repr(C)]
struct FoundObject {
    flags: u64,
    start: *const libc::Elf64_Ehdr,
    end: usize,
    /// Points to the object's `link_map`, whose first field is the load bias: the difference
    /// between the object's addresses in memory and those in its file.
    bias: *const usize,
    rest: [u64; 12],
}

type FindObject = unsafe extern "C" fn(usize, *mut FoundObject) -> c_int;

/// glibc's `_dl_find_object`, which finds the loaded object at an address without taking a lock. It
/// is `None` before glibc 2.35.
static FIND_OBJECT: OnceLock<Option<FindObject>> = OnceLock::new();

/// Looks up `_dl_find_object`, without which no loaded object is known to be readable. This must be
/// done ahead of time and not inside a traced call, because the look-up takes the dynamic linker's
/// lock and clears the program's `dlerror`.
pub(super) fn prepare() {
    // SAFETY: `FindObject` is the type that glibc declares for this function.
    _ = FIND_OBJECT.set(unsafe { linker::function(libc::RTLD_DEFAULT, c"_dl_find_object") });
}

/// The readable segment of a loaded object that holds `address`.
fn segment_at(address: usize) -> Option<Range<usize>> {
    let find = (*FIND_OBJECT.get()?)?;
    let mut found = MaybeUninit::<FoundObject>::uninit();
    // SAFETY: `_dl_find_object` has filled in the fields that we read if it returns 0. A loaded
    // object's first page is mapped, and we read its ELF headers only if they lie within that page.
    let (bias, segments) = unsafe {
        let found = (find(address, found.as_mut_ptr()) == 0).then_some(found.as_ptr())?;
        let (start, header) = ((*found).start, &*(*found).start);
        let (offset, count) = (header.e_phoff as usize, usize::from(header.e_phnum));
        if !header.e_ident.starts_with(b"\x7fELF")
            || offset + count * size_of::<libc::Elf64_Phdr>() > PAGE
        {
            return None;
        }
        (
            *(*found).bias,
            slice::from_raw_parts(start.byte_add(offset).cast::<libc::Elf64_Phdr>(), count),
        )
    };
    let readable = segments
        .iter()
        .filter(|s| s.p_type == libc::PT_LOAD && s.p_flags & libc::PF_R != 0);
    readable
        .map(|s| (bias.wrapping_add(s.p_vaddr as usize), s.p_memsz as usize))
        .map(|(start, size)| start..start + size)
        .find(|segment| segment.contains(&address))
}

/// Keeps two tests apart: one that makes a page of a loaded object unreadable for a moment, and one
/// that checks that no unreadable page is taken for readable.
#[cfg(test)]
pub(super) static PROTECTIONS: std::sync::Mutex<()> = std::sync::Mutex::new(());

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::atomic::AtomicUsize;

    use super::*;

    fn known<T: ?Sized>(value: &T) -> bool {
        bytes_at(ptr::from_ref(value).addr()) >= size_of_val(value)
    }

    #[test]
    fn stacks_literals_and_statics_are_known() {
        static WRITABLE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
        // SAFETY: `gnu_get_libc_version` returns a static, NUL-terminated string.
        let in_a_library = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
        let on_the_stack = [std::hint::black_box(7_u8); 100];
        prepare();
        assert!(known(&on_the_stack));
        assert!(known("a literal") && known(&WRITABLE) && known(in_a_library));
    }

    #[test]
    fn nothing_unreadable_is_known() {
        let _alone = PROTECTIONS.lock();
        prepare();
        // The mappings with no permissions include the gaps between a library's segments and the
        // guard page below a stack, which are the ones most easily taken for readable.
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let guards = maps.lines().filter(|line| line.contains(" ---p "));
        let guards =
            guards.map(|line| usize::from_str_radix(line.split('-').next().unwrap(), 16).unwrap());
        let addresses = Vec::from_iter(guards.chain([0, 1, 4096, 1 << 63, usize::MAX]));
        assert!(addresses.len() > 5);
        for address in addresses {
            assert_eq!(bytes_at(address), 0, "{address:#x}");
        }
    }
}
