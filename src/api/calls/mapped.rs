//! Memory that is known to be readable without asking the kernel: the calling thread's stack, and
//! the loaded objects. Most text and outputs of API calls lie in one of the two.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;
use std::{ptr, slice};

use crate::os::linker;

/// How many bytes from `address` on are known to be readable.
#[inline]
pub(super) fn bytes_at(address: usize) -> usize {
    let end = |range: Range<usize>| range.contains(&address).then_some(range.end);
    end(live_stack())
        .or_else(|| end(segment_at(address)?))
        .map_or(0, |end| end - address)
}

/// The frames of our callers. Empty on a fibre's or a signal handler's stack.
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

#[cold]
fn stack_bounds() -> (usize, usize) {
    let (mut attributes, mut bottom, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are used, and destroyed, only once the first call has made them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    // Under `ulimit -s unlimited`, the main thread's bounds take in what others map later.
    let top = bottom.addr() + size;
    (top - size.min(64 << 20), top)
}

/// The start of glibc's `struct dl_find_object`, and room for the rest.
#[repr(C)]
struct Found {
    flags: u64,
    start: *const libc::Elf64_Ehdr,
    end: usize,
    /// A `link_map` begins with the difference between the object's addresses and its file's.
    bias: *const usize,
    rest: [u64; 12],
}

type Find = unsafe extern "C" fn(usize, *mut Found) -> c_int;

/// `_dl_find_object` of glibc 2.35, which takes no lock.
static FIND: OnceLock<Option<Find>> = OnceLock::new();

/// Makes the loaded objects known. A traced call is no place for this: it takes the dynamic linker's
/// lock, and clears the program's `dlerror`.
pub(super) fn prepare() {
    // SAFETY: `Find` is the type that glibc declares for this function.
    _ = FIND.set(unsafe { linker::function(libc::RTLD_DEFAULT, c"_dl_find_object") });
}

/// The readable segment of a loaded object that holds `address`.
fn segment_at(address: usize) -> Option<Range<usize>> {
    let find = (*FIND.get()?)?;
    let mut found = MaybeUninit::<Found>::uninit();
    // SAFETY: the function fills the first fields if it returns 0. An object's
    // first page is mapped, and the headers are read only as far as they lie within it.
    let (bias, segments) = unsafe {
        let found = (find(address, found.as_mut_ptr()) == 0).then_some(found.as_ptr())?;
        let (start, header) = ((*found).start, &*(*found).start);
        let (offset, count) = (header.e_phoff as usize, usize::from(header.e_phnum));
        if !header.e_ident.starts_with(b"\x7fELF")
            || offset + count * size_of::<libc::Elf64_Phdr>() > 4096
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

/// Held by a test while it protects a known page, or looks for protected ones.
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
        // SAFETY: the call returns a literal of the C library's.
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
        // The gaps between an object's segments, and the guard below a stack, are among these.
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
