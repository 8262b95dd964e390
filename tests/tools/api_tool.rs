//! A tool that patches one entry of each library's tables, and watches calls with typed arguments.

use std::ffi::c_void;
use std::mem::transmute;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use aqltap::api::{self, ApiTables, Function, Libraries, Phase, Selection, args};

/// Replaces each named function in the API tables with a wrapper, which prints the function's name
/// and then calls the original. A function may have at most six arguments, all integers or
/// pointers.
macro_rules! patch {
    ($tables:ident, $($name:literal),+) => {$({
        type Entry = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, u64) -> u64;
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        unsafe extern "C-unwind" fn hook(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
            println!("patched={}", $name);
            // SAFETY: each patched function takes at most six integer arguments and returns an
            // integer. On x86-64 those all travel in registers, so calling it through `Entry`
            // passes them on unchanged. SeqCst: this load pairs with the store of the original
            // function, below.
            unsafe { transmute::<*mut c_void, Entry>(NEXT.load(SeqCst))(a, b, c, d, e, f) }
        }
        let function = Function::named($name).unwrap();
        if let Some(next) = $tables.get(function) {
            NEXT.store(next, SeqCst);
            // SAFETY: the hook has the same calling convention as the function that it replaces,
            // and passes on all of that function's integer arguments and its result.
            assert!(unsafe { $tables.set(function, hook as *mut c_void) });
        }
    })+};
}

fn patch(tables: &ApiTables<'_>) {
    let (library, count) = (tables.library().bits(), tables.tables().len());
    println!("tables={library} x{count} #{}", tables.instance());
    patch!(
        tables,
        "hsa_amd_memory_pool_allocate",
        "hipMalloc",
        "__hipPopCallConfiguration",
        "roctxRangePushA"
    );
    assert!(api::at_table_registration(Libraries::ALL, |_| {}).is_err());
}

fn watch(call: &api::Call) {
    let size = call.args::<args::hipMalloc>().unwrap().size;
    assert!(call.args::<args::hipFree>().is_none());
    match call.phase() {
        Phase::Enter => assert!(call.result::<args::hipMalloc>().is_none()),
        Phase::Exit => println!(
            "malloc={size} {}",
            call.result::<args::hipMalloc>().unwrap().0
        ),
    }
}

fn stack() -> aqltap::Stack {
    api::at_table_registration(Libraries::ALL, patch).unwrap();
    api::at_table_registration(Libraries::HIP_RUNTIME, |tables| {
        println!("hip_version={}", tables.version())
    })
    .unwrap();
    api::on_call(Selection::of::<args::hipMalloc>(), watch).unwrap();
    api::on_call(Selection::All, |_| panic!("on purpose")).unwrap();
    aqltap::Stack::new()
}

aqltap::export_tool!(stack: stack());
