use std::ptr::{null, null_mut, without_provenance, without_provenance_mut};

use super::*;
use crate::types::{dim3, hipError_t, hipMemcpyKind};
use crate::{Arguments, args};

/// Reads the test's own memory. It treats the first page as unreadable, and trusts every other
/// address.
fn peek(address: u64, into: &mut [u8], text: bool) -> usize {
    for (n, byte) in into.iter_mut().enumerate() {
        if address < 4096 {
            return 0;
        }
        // SAFETY: outside the first page, the tests pass only addresses of live values and of
        // strings that end in a NUL.
        *byte = unsafe { (address as *const u8).add(n).read() };
        if text && *byte == 0 {
            return n + 1;
        }
    }
    into.len()
}

fn printed<A: Arguments>(arguments: A, result: A::Result) -> String {
    let (function, mut snapshot) = (Function::with_id(A::ID).unwrap(), Vec::new());
    let (arguments, result) = ((&raw const arguments).cast(), (&raw const result).cast());
    // SAFETY: the `Arguments` trait guarantees that `A` is the record of arguments, and `A::Result`
    // the result type, of the function with id `A::ID`.
    let result = unsafe {
        take(function, arguments, Some(result), peek, &mut snapshot);
        Some(function.result_bits(result))
    };
    Printed {
        function,
        snapshot: &snapshot,
        result,
    }
    .to_string()
}

#[test]
fn enums_and_structs_print_by_name() {
    let copy = args::hipMemcpy {
        dst: without_provenance_mut(0x10),
        src: null(),
        sizeBytes: 4,
        kind: hipMemcpyKind::hipMemcpyHostToDevice,
    };
    assert_eq!(
        printed(copy, hipError_t(77_777)),
        "hipMemcpy(dst=0x10, src=NULL, sizeBytes=4, kind=hipMemcpyHostToDevice) = 77777"
    );
    let (grid, block) = (dim3 { x: 1, y: 2, z: 3 }, dim3 { x: 64, y: 1, z: 1 });
    let push = args::__hipPushCallConfiguration {
        gridDim: grid,
        blockDim: block,
        sharedMem: 8,
        stream: null_mut(),
    };
    assert_eq!(
        printed(push, hipError_t::hipSuccess),
        "__hipPushCallConfiguration(gridDim={x=1, y=2, z=3}, blockDim={x=64, y=1, z=1}, sharedMem=8, stream=NULL) = hipSuccess"
    );
}

#[test]
fn an_output_is_shown_only_after_success() {
    let mut device = -2;
    let call = args::hipGetDevice {
        deviceId: &raw mut device,
    };
    assert_eq!(
        printed(call, hipError_t::hipSuccess),
        "hipGetDevice(deviceId=[-2]) = hipSuccess"
    );
    assert_eq!(
        printed(call, hipError_t::hipErrorNoDevice),
        format!(
            "hipGetDevice(deviceId={:p}) = hipErrorNoDevice",
            call.deviceId
        )
    );
}

#[test]
fn what_a_successful_call_leaves_unwritten_is_not_read() {
    let (mut graph, mut node) = (without_provenance_mut(0x10), null_mut());
    let mut log = *b"stale\0";
    let call = args::hipGraphInstantiate {
        pGraphExec: &raw mut graph,
        graph: null_mut(),
        pErrorNode: &raw mut node,
        pLogBuffer: log.as_mut_ptr().cast(),
        bufferSize: log.len(),
    };
    assert_eq!(
        printed(call, hipError_t::hipSuccess),
        format!(
            "hipGraphInstantiate(pGraphExec=[0x10], graph=NULL, pErrorNode={:p}, pLogBuffer={:p}, bufferSize=6) = hipSuccess",
            call.pErrorNode, call.pLogBuffer
        )
    );
}

#[test]
fn a_parameter_that_one_function_only_reads_is_still_an_output_of_another() {
    let is_output = |function: &str, parameter: &str| {
        let mut parameters = Function::named(function).unwrap().parameters.named();
        parameters
            .find(|&(name, _)| name == parameter)
            .unwrap()
            .1
            .is_output
    };
    assert!(!is_output("hsa_amd_enable_logging", "flags"));
    assert!(is_output("hipStreamGetFlags", "flags"));
}

#[test]
fn strings_are_escaped_cut_or_left_unread() {
    let mark = |message| printed(args::roctxMarkA { message }, ());
    assert_eq!(
        mark(c"a\"\n\x1b\xffé".as_ptr()),
        r#"roctxMarkA(message="a\"\n\u{1b}\xffé")"#
    );
    assert_eq!(mark(without_provenance(8)), "roctxMarkA(message=0x8)");
    let text = "x".repeat(MAX_TEXT);
    assert_eq!(
        mark(format!("{text}\0").as_ptr().cast()),
        format!("roctxMarkA(message=\"{text}\")")
    );
    assert_eq!(
        mark(format!("{text}y\0").as_ptr().cast()),
        format!("roctxMarkA(message=\"{text}\"...)")
    );
}

#[test]
fn every_function_survives_any_arguments_and_any_cut_of_its_snapshot() {
    let everything_is_ones: Peek = |_, into, _| {
        into.fill(1);
        into.len()
    };
    let (arguments, result) = ([u64::MAX; 32], [0u64; 4]);
    for function in Function::all() {
        let mut whole = Vec::new();
        let result = Some(result.as_ptr().cast());
        // SAFETY: no function's record of arguments or result is larger than these two arrays, any
        // bits are valid in either, and the test's `Peek` follows no pointer.
        unsafe {
            take(
                function,
                arguments.as_ptr().cast(),
                result,
                everything_is_ones,
                &mut whole,
            )
        };
        let print = |snapshot| {
            Printed {
                function,
                snapshot,
                result: Some(0),
            }
            .to_string()
        };
        assert!(!print(&whole).contains('?'), "{}", print(&whole));
        for length in 0..whole.len().min(40) {
            assert!(print(&whole[..length]).starts_with(function.name()));
        }
    }
}
