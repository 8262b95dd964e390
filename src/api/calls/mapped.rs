//! Memory that stays readable once it has been: the calling thread's stack, and the constants of the
//! loaded program and libraries. Most of the strings and outputs that API calls point to lie in one
//! of the two.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use crate::os::{linker, thread_stack};

/// Whether `address` is in a caller's frame or among a loaded object's constants.
#[inline]
pub(super) fn is_lasting(address: usize) -> bool {
    thread_stack::live().contains(&address) || constants_at(address).is_some()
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

/// Looks up `_dl_find_object`, without which no address is known to be a constant's. This must be
/// done ahead of time and not inside a traced call, because the look-up takes the dynamic linker's
/// lock and clears the program's `dlerror`.
pub(super) fn prepare() {
    // SAFETY: `FindObject` is the type that glibc declares for this function.
    _ = FIND_OBJECT.set(unsafe { linker::global(c"_dl_find_object") });
}

/// The read-only segment of a loaded object that holds `address`.
fn constants_at(address: usize) -> Option<Range<usize>> {
    let find = (*FIND_OBJECT.get()?)?;
    let mut found = MaybeUninit::<FoundObject>::uninit();
    // SAFETY: `_dl_find_object` has filled in the fields that we read if it returns 0. A loaded
    // object's first page is mapped, and its headers are not kept.
    let (bias, segments) = unsafe {
        let found = (find(address, found.as_mut_ptr()) == 0).then_some(found.as_ptr())?;
        (
            *(*found).bias,
            aqltap_shim::program_headers((*found).start)?,
        )
    };
    let read_only = segments.iter().filter(|s| {
        s.p_type == libc::PT_LOAD && s.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R
    });
    read_only
        .map(|s| (bias.wrapping_add(s.p_vaddr as usize), s.p_memsz as usize))
        .map(|(start, size)| start..start + size)
        .find(|segment| segment.contains(&address))
}

#[cfg(test)]
mod tests {
    use std::ptr;
    use std::sync::atomic::AtomicUsize;

    use super::*;

    fn lasts<T: ?Sized>(value: &T) -> bool {
        is_lasting(ptr::from_ref(value).addr())
    }

    #[test]
    fn only_stacks_and_constants_are_lasting() {
        static WRITABLE: AtomicUsize = AtomicUsize::new(0);
        // SAFETY: `gnu_get_libc_version` returns a static, NUL-terminated string.
        let in_a_library = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
        let on_the_stack = [std::hint::black_box(7_u8); 100];
        prepare();
        assert!(lasts(&on_the_stack) && lasts("a literal") && lasts(in_a_library));
        assert!(!lasts(&WRITABLE) && !lasts(&*Box::new(1)));
        assert!(
            ![0, 1, 4096, 1 << 63, usize::MAX]
                .into_iter()
                .any(is_lasting)
        );
    }
}
