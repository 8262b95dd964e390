//! Gives each of HIP's streams a small number to go by in the trace. The default stream is 0, and
//! the others count from 1 in the order of their first use.
//!
//! All atomic accesses here are relaxed and pair with nothing, since a number publishes no other
//! data.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use aqltap_apis::{Arguments, Domain, Function, args};
use aqltap_trace::model::Hip;

use super::Call;
use super::peek::peek;
use crate::os::{HandleMap, keeping_errno};

/// The handle `hipStreamLegacy`, which always names the default stream.
const LEGACY: u64 = 1;
/// The handle `hipStreamPerThread`, which names a different stream on each thread.
const PER_THREAD: u64 = 2;
/// Where the stream lies in both `hipLaunchConfig_t` and `HIP_LAUNCH_CONFIG`.
pub(crate) const IN_CONFIGURATION: usize = 32;

/// The number of each stream, by its handle. An entry of 0 means that the stream has no number yet.
static IDS: HandleMap<AtomicU32, 256> = HandleMap::new();
/// The number that the next new stream gets.
static NEXT: AtomicU32 = AtomicU32::new(1);

thread_local! {
    /// The number of this thread's own stream, or 0 if the thread has not used that stream yet.
    static THIS_THREADS_ID: Cell<u32> = const { Cell::new(0) };
}

/// The number of the stream that `handle` names. A null handle names the default stream, unless
/// `per_thread` is set, as it is for HIP's `_spt` functions. It then names the thread's own stream.
#[inline]
pub(crate) fn id(handle: u64, per_thread: bool) -> u32 {
    match handle {
        0 if !per_thread => 0,
        LEGACY => 0,
        0 | PER_THREAD => {
            if THIS_THREADS_ID.get() == 0 {
                THIS_THREADS_ID.set(NEXT.fetch_add(1, Relaxed));
            }
            THIS_THREADS_ID.get()
        }
        _ => {
            let id = IDS.entry(handle);
            if id.load(Relaxed) == 0 {
                // If two threads use a new stream at once, only one stores its number, and both
                // return that.
                _ = id.compare_exchange(0, NEXT.fetch_add(1, Relaxed), Relaxed, Relaxed);
            }
            id.load(Relaxed)
        }
    }
}

/// Whether calls of a function have to be seen, for kernels and copies to have their streams.
pub(super) fn submits(function: &Function) -> bool {
    const WORK: [&str; 3] = ["Launch", "Memcpy", "Memset"];
    let does_work = WORK.iter().any(|word| function.name().contains(word));
    function.domain() == Domain::HipRuntime && (does_work || function.takes_stream())
}

/// Whether the function with this id launches on a stream that is not among its arguments.
pub(super) fn is_hidden(function: u32) -> bool {
    [
        args::hipLaunchKernelExC::ID,
        args::hipDrvLaunchKernelEx::ID,
        args::hipLaunchByPtr::ID,
        args::hipLaunchCooperativeKernelMultiDevice::ID,
        args::hipExtLaunchMultiKernelMultiDevice::ID,
        args::hipModuleLaunchCooperativeKernelMultiDevice::ID,
    ]
    .contains(&function)
}

/// The number of the stream of such a function's call, if it is in a configuration that the call points to.
#[cold]
pub(super) fn hidden_id(call: &Call) -> u32 {
    let config = (call.args::<args::hipLaunchKernelExC>().map(|it| it.config)).or(call
        .args::<args::hipDrvLaunchKernelEx>()
        .map(|it| it.config));
    let mut handle = [0; 8];
    let address = config.map(|config| (config as u64).wrapping_add(IN_CONFIGURATION as u64));
    match address.map(|address| keeping_errno(|| peek(address, &mut handle, false))) {
        Some(8) => id(u64::from_le_bytes(handle), false),
        _ => Hip::UNKNOWN_STREAM,
    }
}

/// Forgets the number of a stream that is being destroyed, so that a later stream with the same
/// handle gets a new one.
pub(super) fn forget(handle: u64) {
    if let Some(id) = IDS.get(handle) {
        id.store(0, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_names_one_stream() {
        assert_eq!((id(0, false), id(LEGACY, true)), (0, 0));
        let (first, own) = (id(0x1000, false), id(0, true));
        assert_eq!((id(0x1000, true), id(PER_THREAD, false)), (first, own));
        forget(0x1000);
        let others = std::thread::spawn(|| id(PER_THREAD, false)).join().unwrap();
        let all = std::collections::BTreeSet::from([0, first, own, others, id(0x1000, false)]);
        assert_eq!(all.len(), 5);
    }

    /// The fields of HIP 7's two configurations. `Bytes` is `size_t` in `hipLaunchConfig_t`, and
    /// `unsigned` in `HIP_LAUNCH_CONFIG`.
    #[repr(C)]
    #[derive(Default)]
    struct Configuration<Bytes> {
        grid: [u32; 3],
        block: [u32; 3],
        shared_memory: Bytes,
        stream: u64,
        attributes: usize,
        attribute_count: u32,
    }

    #[test]
    fn a_launch_with_a_configuration_is_on_the_stream_in_that() {
        fn stream_of<Bytes>(function: u32, config: *const Configuration<Bytes>) -> u32 {
            let arguments = [config as usize, 0, 0, 0];
            let call = Call::in_host(function, 0, 0, arguments.as_ptr().cast(), None);
            hidden_id(&call.unwrap())
        }
        fn on<Bytes: Default>(stream: u64) -> Configuration<Bytes> {
            Configuration {
                stream,
                ..Default::default()
            }
        }
        let (runtime, driver) = (args::hipLaunchKernelExC::ID, args::hipDrvLaunchKernelEx::ID);
        assert_eq!(stream_of(runtime, &on::<usize>(0x2000)), id(0x2000, false));
        assert_eq!(stream_of(driver, &on::<u32>(0x3000)), id(0x3000, false));
        assert_eq!(
            stream_of::<u32>(driver, std::ptr::null()),
            Hip::UNKNOWN_STREAM
        );
    }

    #[test]
    fn looking_for_a_hidden_stream_leaves_errno_alone() {
        // The address of the configuration is in the null page, and the other arguments are null.
        let arguments = [8_usize, 0, 0];
        let function = args::hipLaunchKernelExC::ID;
        let call = Call::in_host(function, 1, 1, arguments.as_ptr().cast(), None).unwrap();
        let errno = || std::io::Error::last_os_error().raw_os_error();
        let before = errno();
        assert_eq!((hidden_id(&call), errno()), (Hip::UNKNOWN_STREAM, before));
    }
}
