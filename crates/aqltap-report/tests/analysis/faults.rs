use aqltap_report::explain::{Cause, Explanation};
use aqltap_trace::model::{
    Argument, Arguments, Buffer, BufferKind, Fault, FaultKind, Frame, MemoryCopy, Packet, Pointee,
};

use super::explain::running;
use super::*;

const MIB: u64 = 1 << 20;
const START: u64 = 0x4000_0000;

fn frame(function: &str, line: u32) -> Frame {
    make!(Frame {
        function: function.into(),
        file: "/home/ana/model.py".into(),
        line,
    })
}

fn pointee(address: u64) -> Pointee {
    let buffer = make!(Buffer {
        address: START,
        bytes: 256 * MIB,
        kind: BufferKind::Device,
    });
    make!(Pointee { address, buffer })
}

fn memory_fault(pointee: Pointee, running: &[Dispatch]) -> Fault {
    make!(Fault {
        at_ns: 5 * SECOND,
        kind: FaultKind::Memory,
        code: 1,
        address: pointee.address,
        pointee: Some(pointee),
        running_count: Some(running.len() as u32),
        running: running.to_vec(),
    })
}

/// The arguments of a kernel that takes one pointer. With `None`, the host could not read them.
fn arguments(dispatch: &Dispatch, pointer: Option<u64>) -> Arguments {
    let known = pointer
        .map(pointee)
        .filter(|it| it.buffer.holds(it.address));
    let value = make!(Argument {
        is_pointer: true,
        bytes: pointer.map_or_else(Vec::new, |it| it.to_le_bytes().into()),
        pointees: Vec::from_iter(known),
    });
    make!(Arguments {
        queue: dispatch.queue,
        dispatch: dispatch.id,
        values: vec![value],
    })
}

fn text(explanation: &Explanation) -> &str {
    assert_eq!(explanation.findings[0].cause, Cause::Fault);
    &explanation.findings[0].text
}

#[test]
fn a_fault_says_where_its_address_lies_and_who_allocated_and_freed_the_buffer() {
    let places = [
        (START - 8192, "8.00 KiB before"),
        (START + MIB, "1.00 MiB into"),
        (START + 256 * MIB + 4096, "4.00 KiB past the end of"),
    ];
    for (address, place) in places {
        let explanation = running(|trace| {
            let mut found = pointee(address);
            found.range = "setup".into();
            found.buffer.stack = trace.stack(&[frame("load", 10)]);
            found.buffer.freed_stack = trace.stack(&[frame("drop", 20)]);
            found.buffer.freed_ns = 5 * SECOND - 3_000_000;
            let stack = trace.stack(&[frame("step", 30)]);
            let suspect = make!(Dispatch {
                stack,
                ..dispatch(1, A, [1, 0, 0])
            });
            trace.fault(&memory_fault(found, &[suspect]));
            trace.in_flight(&Packet::Dispatch(suspect));
        });
        let expected = format!(
            "Memory fault at {address:#x} on GPU 0 (page not present), in kernel first, launched at \
             step (/home/ana/model.py:30). The address is {place} 256.00 MiB of device memory at \
             0x40000000, allocated at load (/home/ana/model.py:10) inside setup, freed 3.00 ms \
             earlier at drop (/home/ana/model.py:20)."
        );
        assert_eq!(text(&explanation), expected);
        assert_eq!(explanation.findings.len(), 1, "the kernel is no hang too");
    }
}

#[test]
fn one_of_several_kernels_is_singled_out_only_if_the_arguments_of_all_allow_it() {
    let both = [dispatch(1, A, [1, 0, 0]), dispatch(2, B, [2, 0, 0])];
    let cases = [
        (Some(64), "probably in kernel second: of the 2 kernels"),
        (
            Some(START + 8),
            "in one of the 2 kernels that were running: first; second.",
        ),
        (
            None,
            "in one of the 2 kernels that were running: second; first.",
        ),
    ];
    for (pointer, verdict) in cases {
        let explanation = running(|trace| {
            trace.fault(&memory_fault(pointee(START + 256 * MIB), &both));
            trace.arguments(&arguments(&both[0], pointer));
            trace.arguments(&arguments(&both[1], Some(START)));
        });
        assert!(
            text(&explanation).contains(verdict),
            "{}",
            text(&explanation)
        );
        assert_eq!(explanation.findings[0].queues, [1, 2]);
    }
}

#[test]
fn a_fault_owns_up_to_what_else_could_have_raised_it() {
    let explanation = running(|trace| {
        trace.fault(&memory_fault(pointee(START), &[dispatch(1, C, [1, 0, 0])]));
        trace.filtered(1);
        trace.copy_in_flight(&make!(MemoryCopy { id: 1 }));
    });
    let others =
        "It may also have been a kernel that was not recorded, or a copy that was in flight.";
    assert!(text(&explanation).contains(others));
    for shown in [
        explanation.display(WIDE).to_string(),
        explanation.display_faults(WIDE).to_string(),
    ] {
        assert!(shown.contains("third") && !shown.contains('\x1b'));
    }
}

#[test]
fn a_reset_that_could_not_be_looked_into_names_no_kernel() {
    let reset = make!(Fault {
        kind: FaultKind::Reset,
        code: 2
    });
    let explanation = running(|trace| trace.fault(&reset));
    let expected =
        "Reset of GPU 0 (ECC error). The process could not tell in time what was running.";
    assert_eq!(text(&explanation), expected);
}

#[test]
fn a_stuck_kernel_is_shown_with_its_stack_and_its_arguments() {
    let explanation = running(|trace| {
        let stack = trace.stack(&[frame("layer", 7), frame("main", 90)]);
        let stuck = make!(Dispatch {
            stack,
            ..dispatch(1, A, [1, 0, 0])
        });
        trace.in_flight(&Packet::Dispatch(stuck));
        trace.arguments(&arguments(&stuck, Some(START + 16)));
    });
    let expected = "
    stack:     layer (/home/ana/model.py:7)
               main (/home/ana/model.py:90)
    arguments: #0 = 0x40000010, 16 B into 256.00 MiB of device memory at 0x40000000
";
    let shown = explanation.display(WIDE).to_string();
    assert!(shown.contains(expected), "{shown}");
}
