//! The questions that we ask HIP about graphs.
//!
//! Each is asked only after a call of the program's has succeeded, and about that call's handles. So
//! none fails, and the error that HIP remembers for the thread stays as it was.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, OnceLock};
use std::{mem, ptr};

use aqltap_apis::{Arguments, Function, args};

use crate::api::ApiTables;
use crate::stacks::graphs::Work;

/// A stream, a graph, a node or a function of HIP's.
pub(super) type Handle = usize;

const NULL: *const c_void = ptr::null();

/// The address of each function of the HIP runtime, by its id.
static FUNCTIONS: OnceLock<Vec<Option<usize>>> = OnceLock::new();

pub(super) fn note_functions(tables: &ApiTables<'_>) {
    let address = |function| tables.get(function).map(|address| address as usize);
    FUNCTIONS.get_or_init(|| Function::all().iter().map(address).collect());
}

/// Calls a function of HIP's, whose parameters all fit a register. It is `None` if HIP lacks it.
macro_rules! call {
    ($name:ident($($argument:expr),*) -> $result:ty) => {
        FUNCTIONS.get().and_then(|all| all[args::$name::ID as usize]).map(|address| {
            type Pointer = unsafe extern "C" fn($(call!(@word $argument)),*) -> $result;
            mem::transmute::<usize, Pointer>(address)($($argument as *const c_void),*)
        })
    };
    ($name:ident($($argument:expr),*)) => {
        call!($name($($argument),*) -> c_int).filter(|&status| status == 0)
    };
    (@word $argument:expr) => { *const c_void };
}

/// The graph that `stream` is capturing into, if it is, and the one node that its next would follow.
///
/// # Safety
/// The stream is alive, and is not the default one.
pub(super) unsafe fn capture(stream: Handle) -> Option<(Handle, Option<Handle>)> {
    const ACTIVE: c_int = 1;
    let (mut status, mut capture, mut graph) = (0, 0_u64, 0_usize);
    let (mut nodes, mut count) = (ptr::null::<Handle>(), 0_usize);
    // SAFETY: each output has the type that HIP declares. It gives a list of `count` nodes.
    unsafe {
        call!(hipStreamGetCaptureInfo_v2(
            stream,
            &raw mut status,
            &raw mut capture,
            &raw mut graph,
            &raw mut nodes,
            &raw mut count
        ))?;
        (status == ACTIVE).then(|| (graph, (count == 1).then(|| nodes.read())))
    }
}

/// # Safety
/// The graph is alive.
pub(super) unsafe fn nodes(graph: Handle) -> Option<Vec<Handle>> {
    let mut count = 0_usize;
    // SAFETY: HIP first gives the count, and then fills a list of that length.
    unsafe {
        call!(hipGraphGetNodes(graph, NULL, &raw mut count))?;
        let mut nodes = vec![0; count];
        if count > 0 {
            call!(hipGraphGetNodes(graph, nodes.as_mut_ptr(), &raw mut count))?;
        }
        Some(nodes)
    }
}

/// Each node with one that depends on it.
///
/// # Safety
/// The graph is alive.
pub(super) unsafe fn edges(graph: Handle) -> Option<impl Iterator<Item = (Handle, Handle)>> {
    let mut count = 0_usize;
    // SAFETY: HIP first gives the count, and then fills two lists of that length.
    unsafe {
        call!(hipGraphGetEdges(graph, NULL, NULL, &raw mut count))?;
        let (mut from, mut to) = (vec![0; count], vec![0; count]);
        if count > 0 {
            let (from, to) = (from.as_mut_ptr(), to.as_mut_ptr());
            call!(hipGraphGetEdges(graph, from, to, &raw mut count))?;
        }
        Some(from.into_iter().zip(to))
    }
}

/// The copy of `node` in `clone`.
///
/// # Safety
/// `clone` is alive, and has just been made from the graph that has the node.
pub(super) unsafe fn node_in_clone(node: Handle, clone: Handle) -> Option<Handle> {
    let mut found = 0_usize;
    // SAFETY: the output is a handle, as HIP declares.
    unsafe { call!(hipGraphNodeFindInClone(&raw mut found, node, clone)) }.map(|_| found)
}

/// How a node names its kernel.
pub(super) enum KernelHandle {
    /// By the address that the compiler registered it under.
    Registered,
    /// By a `hipFunction_t`.
    OfModule,
}

/// HIP's `hipKernelNodeParams`.
#[derive(Default)]
#[repr(C)]
struct KernelParameters {
    workgroup: [u32; 3],
    extra: usize,
    function: Handle,
    workgroups: [u32; 3],
    arguments: usize,
    lds_bytes: u32,
}

/// What a kernel's node does.
///
/// # Safety
/// The node is alive, and is a kernel's. `handle` is `OfModule` only if it names its kernel that way.
pub(super) unsafe fn kernel(node: Handle, handle: KernelHandle) -> Option<Work> {
    let mut kernel = KernelParameters::default();
    // SAFETY: the output has the type that HIP declares. A name is null or a C string, and HIP finds a
    // registered address by looking it up, so an unknown one does no harm.
    unsafe {
        call!(hipGraphKernelNodeGetParams(node, &raw mut kernel))?;
        let name = match handle {
            KernelHandle::OfModule => call!(hipKernelNameRef(kernel.function) -> *const c_char),
            KernelHandle::Registered => {
                call!(hipKernelNameRefByPtr(kernel.function, NULL) -> *const c_char)
            }
        };
        let name = name.filter(|name| !name.is_null());
        let size = |axis: usize| kernel.workgroups[axis].wrapping_mul(kernel.workgroup[axis]);
        Some(Work::Kernel {
            name: name.map(|name| Arc::from(CStr::from_ptr(name).to_bytes())),
            grid: [0, 1, 2].map(size),
        })
    }
}
