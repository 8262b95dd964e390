//! Asynchronous memory copies. They pass through no queue of ours, so they are seen as calls.

mod pending;

use std::ffi::c_void;
use std::mem::transmute;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use aqltap_apis::{Arguments, Function, args};
use aqltap_trace::make;
use aqltap_trace::model::{Direction, MemoryCopy};
use hsa_sys::{
    hsa_agent_t, hsa_amd_copy_direction_t, hsa_amd_pointer_info_t, hsa_amd_pointer_type_t,
    hsa_amd_sdma_engine_id_t, hsa_dim3_t, hsa_pitched_ptr_t, hsa_signal_t, hsa_status_t,
};

pub(crate) use pending::{catch_up, stop};

use crate::api::{ApiTables, Libraries};
use crate::runtime::agents::Agent;
use crate::runtime::log::warning;
use crate::runtime::origin::Origin;
use crate::runtime::session::Session;
use crate::runtime::signal::SignalMemory;
use crate::runtime::tables::{SUCCESS, check, next};
use crate::trace;

/// Defines hooks, and `patch`, which installs them. In a hook's body, `$next()` makes the call.
macro_rules! hooks {
    ($next:ident; $($($name:ident)|+: $parameters:tt -> $result:ty => $body:block)+) => {
        fn patch(tables: &ApiTables<'_>) {
            $($(hooks!(@one tables $next $name $parameters -> $result => $body);)+)+
        }
    };
    (@one $tables:ident $next:ident $name:ident($($parameter:ident: $type:ty),*) -> $result:ty => $body:block) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        #[allow(unused_variables, unused_mut, clippy::unused_unit)]
        unsafe extern "C-unwind" fn hook($($parameter: $type),*) -> $result {
            // The generated record checks the signature.
            let _ = |record: args::$name| -> ($($type,)*) { ($(record.$parameter,)*) };
            // SAFETY: `NEXT` stood in this function's entry, and this is the application's own call.
            // Acquire: pairs with the store below.
            let $next = || unsafe {
                transmute::<*mut c_void, unsafe extern "C-unwind" fn($($type),*) -> $result>(NEXT.load(Acquire))($($parameter),*)
            };
            $body
        }
        let function = &Function::all()[args::$name::ID as usize];
        if let Some(next) = $tables.get(function) {
            NEXT.store(next, Release);
            // SAFETY: the hook has the function's signature, and makes the call.
            unsafe { $tables.set(function, hook as *mut c_void) };
        }
    }};
}

hooks! {
    call;
    hsa_amd_memory_async_copy: (
        dst: *mut c_void, dst_agent: hsa_agent_t, src: *const c_void, src_agent: hsa_agent_t, size: usize,
        num_dep_signals: u32, dep_signals: *const hsa_signal_t, completion_signal: hsa_signal_t
    ) -> hsa_status_t => {
        let describe = || Some(([(src, src_agent), (dst, dst_agent)], size as u64));
        submit(completion_signal, (dep_signals, num_dep_signals), describe, call)
    }
    hsa_amd_memory_async_copy_on_engine: (
        dst: *mut c_void, dst_agent: hsa_agent_t, src: *const c_void, src_agent: hsa_agent_t, size: usize,
        num_dep_signals: u32, dep_signals: *const hsa_signal_t, completion_signal: hsa_signal_t,
        engine_id: hsa_amd_sdma_engine_id_t, force_copy_on_sdma: bool
    ) -> hsa_status_t => {
        let describe = || Some(([(src, src_agent), (dst, dst_agent)], size as u64));
        submit(completion_signal, (dep_signals, num_dep_signals), describe, call)
    }
    hsa_amd_memory_async_copy_rect: (
        dst: *const hsa_pitched_ptr_t, dst_offset: *const hsa_dim3_t, src: *const hsa_pitched_ptr_t,
        src_offset: *const hsa_dim3_t, range: *const hsa_dim3_t, copy_agent: hsa_agent_t, dir: hsa_amd_copy_direction_t,
        num_dep_signals: u32, dep_signals: *const hsa_signal_t, completion_signal: hsa_signal_t
    ) -> hsa_status_t => {
        // SAFETY: the runtime too reads each of the three that is not null.
        let describe = || unsafe {
            let (src, dst, range) = (src.as_ref()?, dst.as_ref()?, range.as_ref()?);
            let bytes = [range.x, range.y, range.z].into_iter().fold(1u64, |all, n| all.saturating_mul(n.into()));
            Some(([(src.base.cast_const(), copy_agent), (dst.base, copy_agent)], bytes))
        };
        submit(completion_signal, (dep_signals, num_dep_signals), describe, call)
    }
    hsa_amd_profiling_async_copy_enable: (enable: bool) -> hsa_status_t => {
        // The switch is the whole process's, and we need it on.
        if enable { call() } else { SUCCESS }
    }
    hsa_signal_store_relaxed | hsa_signal_store_screlease | hsa_signal_silent_store_relaxed
        | hsa_signal_silent_store_screlease: (signal: hsa_signal_t, value: i64) -> () => {
        pending::before_overwrite(signal.handle);
        call()
    }
    hsa_signal_exchange_relaxed | hsa_signal_exchange_scacquire | hsa_signal_exchange_screlease
        | hsa_signal_exchange_scacq_screl: (signal: hsa_signal_t, value: i64) -> i64 => {
        pending::before_overwrite(signal.handle);
        call()
    }
    hsa_signal_add_relaxed | hsa_signal_add_scacquire | hsa_signal_add_screlease
        | hsa_signal_add_scacq_screl: (signal: hsa_signal_t, value: i64) -> () => {
        pending::around_add(signal.handle, value, call)
    }
    hsa_signal_subtract_relaxed | hsa_signal_subtract_scacquire | hsa_signal_subtract_screlease
        | hsa_signal_subtract_scacq_screl: (signal: hsa_signal_t, value: i64) -> () => {
        pending::around_add(signal.handle, value.wrapping_neg(), call)
    }
    hsa_signal_destroy: (signal: hsa_signal_t) -> hsa_status_t => {
        pending::before_overwrite(signal.handle);
        call()
    }
}

/// Starts tracing copies, as the HSA runtime starts.
pub(super) fn install(tables: &ApiTables<'_>) {
    if tables.library() != Libraries::HSA {
        return;
    }
    trace::open();
    // SAFETY: the call takes no pointer.
    match check(unsafe { next!(amd.hsa_amd_profiling_async_copy_enable_fn(true)) }) {
        Ok(()) => {
            pending::start();
            patch(tables);
        }
        Err(status) => warning!(
            "copies are not traced: the runtime refuses to time them (status {:#x})",
            status.0
        ),
    }
}

/// A copy's source and destination, each with the agent that the application named.
type Ends = [(*const c_void, hsa_agent_t); 2];

/// Makes the call and, if the runtime accepts it, has the copy recorded when its signal completes.
///
/// The signal is watched from before the call, as another thread may see it fire, and reset or
/// destroy it, before the call returns.
fn submit(
    signal: hsa_signal_t,
    (dependencies, count): (*const hsa_signal_t, u32),
    describe: impl FnOnce() -> Option<(Ends, u64)>,
    call: impl FnOnce() -> hsa_status_t,
) -> hsa_status_t {
    // Relaxed: the ids need only differ.
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let Some(session) = Session::current().filter(|_| signal.handle != 0) else {
        return call();
    };
    // The runtime clears the signal's stamps, even for a copy that we do not record.
    let joins = pending::before_reuse(signal.handle);
    // The runtime does nothing for an empty copy, and never completes its signal.
    let described = describe().filter(|&(_, bytes)| bytes > 0 && trace::is_capturing());
    let Some((ends, bytes)) = described else {
        return call();
    };
    let [source, destination] = ends.map(|(address, named)| owner(session, address, named));
    let is_gpu = |agent: Option<&Agent>| Some(agent?.about.gpu_index.is_some());
    let node = |agent: Option<&Agent>| agent.map_or(0, |agent| agent.about.logical_node);
    let Origin {
        thread,
        stream,
        correlation,
        range,
    } = Origin::current();
    let copy = make!(MemoryCopy {
        id: NEXT_ID.fetch_add(1, Relaxed),
        direction: match is_gpu(source).zip(is_gpu(destination)) {
            Some((false, false)) => Direction::HostToHost,
            Some((false, true)) => Direction::HostToDevice,
            Some((true, false)) => Direction::DeviceToHost,
            Some((true, true)) => Direction::DeviceToDevice,
            None => Direction::Unknown,
        },
        bytes,
        source: node(source),
        destination: node(destination),
        stream,
        thread,
        correlation,
        range,
        signal: signal.handle,
        dependencies: std::array::from_fn(|n| {
            if n < count as usize && !dependencies.is_null() {
                // SAFETY: the runtime too reads `count` of them.
                unsafe { (*dependencies.add(n)).handle }
            } else {
                0
            }
        }),
        submit_ns: crate::now_ns(),
        suspect: joins,
    });
    // SAFETY: the runtime too reads any signal that is not null.
    pending::add(copy, unsafe { SignalMemory::of(signal.handle) }.value());
    let status = call();
    pending::conclude(&copy, status == SUCCESS);
    status
}

/// The agent whose memory holds `address`. Programs often name the GPU for both ends of a copy.
fn owner(session: &Session, address: *const c_void, named: hsa_agent_t) -> Option<&Agent> {
    use hsa_amd_pointer_type_t as Type;
    let mut info = hsa_amd_pointer_info_t {
        size: size_of::<hsa_amd_pointer_info_t>() as u32,
        ..Default::default()
    };
    let (no_count, no_agents) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: `info` says its own size, and the address is only looked up.
    let status = unsafe {
        next!(amd.hsa_amd_pointer_info_fn(address, &mut info, None, no_count, no_agents))
    };
    let agents = || session.agents.iter().map(|agent| &**agent);
    let find = |wanted: hsa_agent_t| agents().find(|agent| agent.handle == wanted.handle);
    let is_cpu = |agent: &&Agent| agent.about.gpu_index.is_none();
    match (status, info.type_) {
        (SUCCESS, Type::HSA_EXT_POINTER_TYPE_LOCKED) => {
            find(named).filter(is_cpu).or_else(|| agents().find(is_cpu))
        }
        (SUCCESS, Type::HSA_EXT_POINTER_TYPE_HSA | Type::HSA_EXT_POINTER_TYPE_IPC) => {
            find(info.agentOwner).or(find(named))
        }
        _ => find(named),
    }
}
