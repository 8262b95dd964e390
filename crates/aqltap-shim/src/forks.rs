//! Telling a forked child from its parent, from the child's first instruction on.
//!
//! A fork handler would come too late: the program's own handlers may run before it, and `_Fork`
//! and `clone` run none. So the kernel is asked to give every child certain pages as zeros.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};

/// A word that is 0 in a forked child, whatever its parent stored there. It fills a page, because
/// the kernel wipes only whole pages. It is for a `static`, which then lies in anonymous memory.
#[repr(C, align(4096))]
pub struct WipedWord {
    word: AtomicUsize,
    /// Whether the wiping has been arranged.
    is_armed: AtomicBool,
    /// The next entry of [`WIPED_BY_HANDLER`].
    next: AtomicPtr<Self>,
}

/// The list of the words that the kernel refused to wipe, as one before Linux 4.14 does.
static WIPED_BY_HANDLER: AtomicPtr<WipedWord> = AtomicPtr::new(ptr::null_mut());

impl WipedWord {
    /// A word that holds 0.
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        Self {
            word: AtomicUsize::new(0),
            is_armed: AtomicBool::new(false),
            next: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// What this process has stored, or 0.
    #[inline(always)]
    pub fn get(&self) -> usize {
        // Acquire: pairs with the store in `set`, so that whatever the value points to is visible.
        self.word.load(Acquire)
    }

    /// Stores a value for this process alone.
    pub fn set(&'static self, value: usize) {
        self.arm();
        // Release: pairs with the load in `get`.
        self.word.store(value, Release);
    }

    fn arm(&'static self) {
        let page = ptr::from_ref(self).cast_mut();
        // SAFETY: the page holds nothing but this value, of which all zeros is a valid state.
        if unsafe { libc::madvise(page.cast(), size_of::<Self>(), libc::MADV_WIPEONFORK) } != 0 {
            self.wipe_by_handler();
        }
    }

    #[cold]
    fn wipe_by_handler(&'static self) {
        extern "C" fn in_child() {
            // Relaxed throughout: the child has a single thread.
            let mut next = WIPED_BY_HANDLER.load(Relaxed);
            // SAFETY: every pointer in the list was made from a `'static` reference.
            while let Some(entry) = unsafe { next.as_ref() } {
                entry.word.store(0, Relaxed);
                next = entry.next.load(Relaxed);
            }
        }
        // Relaxed: the swap only picks the one thread that adds this word to the list.
        if self.is_armed.swap(true, Relaxed) {
            return;
        }
        // AcqRel: the link is stored before the entry is in the list, wherever a fork falls.
        let before = WIPED_BY_HANDLER.fetch_update(AcqRel, Acquire, |next| {
            self.next.store(next, Relaxed);
            Some(ptr::from_ref(self).cast_mut())
        });
        if before.is_ok_and(<*mut Self>::is_null) {
            // SAFETY: the handler only stores to atomics, and the C library forgets it if this
            // library is unloaded.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
    }
}

/// The generation of the process that loaded this library.
const FIRST: u32 = 1;
/// This process's generation, or 0 in a child that has not asked for it yet.
static GENERATION: WipedWord = WipedWord::new();
/// The highest generation given out in this process or its ancestors, or 0 before the first.
static HIGHEST: AtomicU32 = AtomicU32::new(0);

/// A small number, never 0, that is higher than that of each of this process's ancestors. State
/// that remembers it can tell later whether it has been inherited by a child.
#[inline]
pub fn generation() -> u32 {
    match GENERATION.get() {
        0 => take_generation(),
        known => known as u32,
    }
}

/// Whether `remembered`, an earlier result of [`generation`], is this process's. It takes one load.
#[inline(always)]
pub fn is_current(remembered: u32) -> bool {
    GENERATION.get() as u32 == remembered
}

/// Whether this process inherited this library by a fork.
pub fn is_child() -> bool {
    generation() != FIRST
}

#[cold]
fn take_generation() -> u32 {
    // Acquire: pairs with the Release below. A thread that finds a generation given out then also
    // finds it in the word, unless a fork has wiped that.
    let wanted = if HIGHEST.load(Acquire) == 0 {
        GENERATION.arm();
        FIRST
    } else {
        // Relaxed: the counter only has to rise.
        HIGHEST.fetch_add(1, Relaxed) + 1
    };
    // Relaxed: threads that race here only have to agree on one number.
    let taken = (GENERATION.word).compare_exchange(0, wanted as usize, Relaxed, Relaxed);
    HIGHEST.fetch_max(FIRST, Release);
    taken.map_or_else(|theirs| theirs as u32, |_| wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `check` holds in the child that `fork` makes.
    fn holds_in_child(fork: impl Fn() -> i32, check: impl Fn() -> bool) -> bool {
        let (child, mut status) = (fork(), -1);
        // SAFETY: the child ends without running any handler, and `status` outlives the wait.
        unsafe {
            if child == 0 {
                libc::_exit(i32::from(!check()));
            }
            libc::waitpid(child, &mut status, 0);
        }
        status == 0
    }

    #[test]
    fn a_child_that_ran_no_handler_has_a_generation_of_its_own() {
        // SAFETY: the children only use atomics and make system calls.
        let bare = || unsafe { libc::syscall(libc::SYS_fork) } as i32;
        let parents = generation();
        assert!(holds_in_child(bare, || {
            let (inherited, own) = (is_current(parents), generation());
            !inherited && is_child() && holds_in_child(bare, || generation() > own)
        }));
        assert!(is_current(parents) && !is_child());
    }

    #[test]
    fn a_handler_wipes_what_the_kernel_will_not() {
        static WORDS: [WipedWord; 2] = [const { WipedWord::new() }; 2];
        for word in WORDS.iter().chain(&WORDS) {
            word.wipe_by_handler();
            word.word.store(7, Relaxed);
        }
        // SAFETY: the child only loads atomics.
        let fork = || unsafe { libc::fork() };
        let all_hold = |value| WORDS.iter().all(|word| word.get() == value);
        assert!(holds_in_child(fork, || all_hold(0)) && all_hold(7));
    }
}
