//! The copy of a packet that is lent to a submit callback.
//!
//! Most callbacks pass it straight back to their writer. A writer has no argument to find its
//! queue by, and thread-local storage is slow in a library that was opened at run time. So loans
//! lie in one array, where a writer knows them by their address.

use std::cell::{Cell, UnsafeCell};
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::describe::Bytes;
use crate::aql::Packet;
use crate::runtime::per_process::PerProcess;

/// The callback's first write was the packet, as it came.
const FORWARDED: u8 = 1;
/// It has written something else, before or after.
const MORE: u8 = 2;

/// One queue's packet in hand. Only the thread that runs the queue's interceptors uses it.
#[repr(C, align(256))]
pub(super) struct Loan {
    /// Handlers for ROCr often cast the `const` away and edit it.
    copy: UnsafeCell<Bytes>,
    original: UnsafeCell<Bytes>,
    /// 0 only while a callback runs and has written nothing.
    written: Cell<u8>,
}

// SAFETY: one thread at a time uses a loan.
unsafe impl Sync for Loan {}

/// A queue beyond these has its loan elsewhere, and its writer takes the slower way.
static LOANS: [Loan; Loan::IN_ARRAY] = [const { Loan::new() }; _];

impl Loan {
    pub(super) const IN_ARRAY: usize = 512;

    const fn new() -> Self {
        Self {
            copy: UnsafeCell::new([0; 64]),
            original: UnsafeCell::new([0; 64]),
            written: Cell::new(0),
        }
    }

    /// Whether the copy of a loan is at `address`.
    #[inline(always)]
    fn lies_at(address: *const Bytes) -> bool {
        let offset = address.addr().wrapping_sub(LOANS.as_ptr().addr());
        // An offset that is no multiple of the size turns into a huge number.
        offset.rotate_right(size_of::<Self>().ilog2()) < LOANS.len()
    }

    /// [`Self::take_back`], if `packet` is some loan's copy.
    #[inline(always)]
    pub(super) fn take_back_copy(packet: *const Bytes) -> bool {
        // SAFETY: a loan starts with its copy, and `lend` gives a pointer to the whole loan.
        Self::lies_at(packet) && unsafe { (*packet.cast::<Self>()).take_back(&*packet) }
    }

    /// Makes `packet` the one to lend.
    #[inline(always)]
    pub(super) fn begin(&self, packet: &Packet) {
        // SAFETY: no callback is running.
        unsafe { *self.original.get() = *packet.as_bytes() };
    }

    /// A fresh copy, for one callback.
    #[inline(always)]
    pub(super) fn lend(&self) -> *mut Bytes {
        self.written.set(0);
        // SAFETY: the last callback has returned.
        unsafe { *self.copy.get() = *self.original.get() };
        ptr::from_ref(self).cast_mut().cast()
    }

    /// Takes `packet` back, if it is the callback's first write and is unchanged.
    #[inline(always)]
    pub(super) fn take_back(&self, packet: &Bytes) -> bool {
        // SAFETY: the original changes only between callbacks.
        let original = unsafe { &*self.original.get() };
        // Unlike `==`, this makes no call.
        let differences = || (packet.iter().zip(original)).fold(0, |all, (a, b)| all | (a ^ b));
        let taken = self.written.get() == 0 && differences() == 0;
        if taken {
            self.written.set(FORWARDED);
        }
        taken
    }

    /// Takes nothing back from now on.
    #[inline(always)]
    pub(super) fn close(&self) {
        self.written.set(self.written.get() | MORE);
    }

    /// Whether the callback's first write was the packet as it came.
    pub(super) fn came_back(&self) -> bool {
        self.written.get() & FORWARDED != 0
    }

    /// Whether that was all that it wrote.
    #[inline(always)]
    pub(super) fn only_came_back(&self) -> bool {
        self.written.get() == FORWARDED
    }
}

/// A loan that is one queue's for as long as this lives.
pub(super) struct OwnLoan(pub &'static Loan);

static SPARE: PerProcess<Vec<&'static Loan>> = PerProcess::new();

impl Default for OwnLoan {
    fn default() -> Self {
        // Relaxed: the count only has to give each caller a different one.
        static USED: AtomicUsize = AtomicUsize::new(0);
        let loan = (SPARE.lock().pop())
            .or_else(|| LOANS.get(USED.fetch_add(1, Relaxed)))
            .unwrap_or_else(|| Box::leak(Box::new(Loan::new())));
        loan.close();
        Self(loan)
    }
}

impl Deref for OwnLoan {
    type Target = Loan;

    fn deref(&self) -> &Loan {
        self.0
    }
}

impl Drop for OwnLoan {
    fn drop(&mut self) {
        SPARE.lock().push(self.0);
    }
}

#[cfg(test)]
impl Loan {
    pub(super) fn is_in_array(&self) -> bool {
        Self::lies_at(ptr::from_ref(self).cast())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loan_is_known_only_by_the_very_address_of_its_copy() {
        let found =
            |loan: &Loan, offset| Loan::lies_at(loan.copy.get().wrapping_byte_offset(offset));
        for loan in &LOANS {
            assert!(found(loan, 0));
            assert_eq!([-1, 1, 64, 128].map(|by| found(loan, by)), [false; 4]);
        }
        assert!(!found(&Loan::new(), 0));
        assert!(!found(&LOANS[0], -256) && !found(&LOANS[LOANS.len() - 1], 256));
        assert!(!Loan::lies_at(ptr::null()));
    }
}
