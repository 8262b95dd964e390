//! The link between a tool in Rust, the *guest*, and the stock library whose chain it joins, the *host*.
//!
//! Each has its own copy of this crate, perhaps from another compiler. So they share only types with a C
//! layout, and each frees only what it has allocated. The host sends [`Event`]s, and the guest sends
//! [`Ask`]s. No panic crosses the link.
//!
//! Any change to those types needs a new [`ENTRY`]. A tool that lacks the host's then runs beside it.

mod messages;

use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::{io, ptr, slice};

pub use messages::*;

use crate::os::panics;

/// The name of the function by which a guest joins. `export_tool!` spells it too.
pub const ENTRY: &CStr = c"aqltap_join_1";

/// The address of something in the other library, which only that one follows. 0 stands for nothing.
pub(crate) type Handle = usize;

/// The host's side. It gives the guest's `Reply` any bytes of the answer, or the text of an error.
pub type HostFn = for<'a> extern "C" fn(Ask<'a>, Reply<'a>) -> Answer;
/// The guest's side.
pub type GuestFn = for<'a> extern "C" fn(Event<'a>, Reply<'a>) -> u64;

/// The host's function and our own, once this library is a guest.
static SIDES: OnceLock<(HostFn, GuestFn)> = OnceLock::new();

/// A slice with a fixed layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slice<'a, T>(*const T, usize, PhantomData<&'a [T]>);

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    fn from(slice: &'a [T]) -> Self {
        Self(slice.as_ptr(), slice.len(), PhantomData)
    }
}

impl<'a> From<&'a str> for Slice<'a, u8> {
    fn from(text: &'a str) -> Self {
        text.as_bytes().into()
    }
}

impl<'a, T> Slice<'a, T> {
    pub(crate) fn get(&self) -> &'a [T] {
        // SAFETY: the value was made from a slice that lives that long.
        unsafe { slice::from_raw_parts(self.0, self.1) }
    }
}

impl Slice<'_, u8> {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(self.get()).into_owned()
    }
}

/// A closure of the caller's, to which the other side can give bytes during a call.
#[repr(C)]
pub struct Reply<'a> {
    closure: *mut (),
    call: unsafe extern "C" fn(*mut (), Slice<'_, u8>),
    life: PhantomData<&'a mut ()>,
}

impl<'a> Reply<'a> {
    pub(crate) fn to<F: FnMut(&[u8])>(closure: &'a mut F) -> Self {
        unsafe extern "C" fn call<F: FnMut(&[u8])>(closure: *mut (), bytes: Slice<'_, u8>) {
            // SAFETY: the pointer is that of the closure, which the reply has borrowed.
            _ = panics::catch_quickly(|| unsafe { (*closure.cast::<F>())(bytes.get()) });
        }
        Self {
            closure: ptr::from_mut(closure).cast(),
            call: call::<F>,
            life: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn none() -> Self {
        unsafe extern "C" fn ignore(_: *mut (), _: Slice<'_, u8>) {}
        Self {
            closure: ptr::null_mut(),
            call: ignore,
            life: PhantomData,
        }
    }

    pub(crate) fn give(&mut self, bytes: &[u8]) {
        // SAFETY: the function and the closure were put together in `to`.
        unsafe { (self.call)(self.closure, bytes.into()) }
    }
}

/// What the host says to an [`Ask`].
#[repr(C, u32)]
pub enum Answer {
    /// It is done, and this is the result if there is one.
    Done(u64),
    /// The guest's tool has given a bad argument.
    Invalid,
    /// It has failed in another way.
    Failed,
}

/// Makes this library a guest.
pub(crate) fn join(host: HostFn, own: GuestFn) {
    _ = SIDES.set((host, own));
}

/// The function through which the host reaches this library, if it is a guest.
pub(crate) fn own_side() -> Option<GuestFn> {
    Some(SIDES.get()?.1)
}

#[inline]
pub(crate) fn is_guest() -> bool {
    SIDES.get().is_some()
}

/// Asks the host something that cannot fail. The result is `None` if this library is no guest.
#[inline]
pub(crate) fn ask(ask: Ask<'_>) -> Option<u64> {
    match SIDES.get()?.0(ask, Reply::none()) {
        Answer::Done(number) => Some(number),
        _ => Some(0),
    }
}

/// Asks the host for bytes that `look` need not keep.
pub(crate) fn ask_to_look(ask: Ask<'_>, mut look: impl FnMut(&[u8])) {
    if let Some((host, _)) = SIDES.get() {
        host(ask, Reply::to(&mut look));
    }
}

/// Asks the host, and returns the number and the bytes that it answers with.
pub(crate) fn ask_for(ask: Ask<'_>) -> io::Result<(u64, Vec<u8>)> {
    let (host, mut bytes) = (
        SIDES.get().ok_or(io::ErrorKind::NotConnected)?.0,
        Vec::new(),
    );
    let kind = match host(ask, Reply::to(&mut |given: &[u8]| bytes = given.to_vec())) {
        Answer::Done(number) => return Ok((number, bytes)),
        Answer::Invalid => io::ErrorKind::InvalidInput,
        Answer::Failed => io::ErrorKind::Other,
    };
    Err(io::Error::new(kind, String::from_utf8_lossy(&bytes)))
}

/// A gate of the host's, which opens when this is dropped.
pub(crate) struct Twin(pub Handle);

impl Twin {
    pub(crate) fn new(deadline_ns: Option<u64>) -> Self {
        let gate = ask(Ask::NewGate(deadline_ns.unwrap_or(u64::MAX)));
        Self(gate.unwrap_or(0) as Handle)
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        ask(Ask::DropGate(self.0));
    }
}

/// The handle of something that the other library may name for as long as it lives.
pub(crate) fn handle_of<T>(value: &T) -> Handle {
    ptr::from_ref(value).expose_provenance()
}

/// Gives a value to the other library to hold, until it sends the handle to [`take_back`].
pub(crate) fn lend<T>(value: T) -> Handle {
    Box::into_raw(Box::new(value)).expose_provenance()
}

/// # Safety
/// This library made `handle` from a `T` that is still alive.
pub(crate) unsafe fn follow<'a, T>(handle: Handle) -> &'a T {
    // SAFETY: the caller promises a live `T`.
    unsafe { &*ptr::with_exposed_provenance(handle) }
}

/// # Safety
/// This library made `handle` from a `T` that is still alive, and that nothing else uses meanwhile.
pub(crate) unsafe fn follow_mut<'a, T>(handle: Handle) -> &'a mut T {
    // SAFETY: the caller promises a live `T`, for us alone.
    unsafe { &mut *ptr::with_exposed_provenance_mut(handle) }
}

/// # Safety
/// [`lend`] made `handle` from a `T`, and it is not used again.
pub(crate) unsafe fn take_back<T>(handle: Handle) -> T {
    // SAFETY: the caller promises that this is the box's one owner.
    *unsafe { Box::from_raw(ptr::with_exposed_provenance_mut(handle)) }
}
