//! Reads the arguments of a running dispatch, and splits them into values for the trace.

use aqltap_metadata::ParameterKind;
use aqltap_trace::make;
use aqltap_trace::model::{Argument, Arguments};

use super::pointees::Pointees;
use crate::hsa::Kernel;
use crate::os::{foreign, now_ns};
use crate::timing::Running;

/// The most bytes that are stored of one dispatch's arguments.
const MOST_BYTES: u32 = 4096;

pub(super) fn of(running: &Running, kernel: &Kernel) -> Arguments {
    let mut room = MOST_BYTES;
    let mut read = |offset: u32, bytes: u32| {
        let bytes = bytes.min(room);
        room -= bytes;
        let mut value = vec![0; bytes as usize];
        let address = running.arguments.checked_add(offset.into());
        let is_read = address.is_some_and(|address| foreign::read(address, &mut value));
        if is_read { value } else { Vec::new() }
    };
    let mut values: Vec<_> = match kernel.parameters() {
        Some(parameters) => (parameters.iter())
            .filter(|parameter| parameter.kind != ParameterKind::Hidden)
            .take(MOST_BYTES as usize)
            .map(|parameter| {
                make!(Argument {
                    name: parameter.name.clone().unwrap_or_default(),
                    type_name: parameter.type_name.clone().unwrap_or_default(),
                    is_pointer: parameter.kind == ParameterKind::Pointer,
                    bytes: read(parameter.offset, parameter.bytes),
                })
            })
            .collect(),
        None if kernel.kernarg_bytes() == 0 => Vec::new(),
        None => vec![make!(Argument {
            type_name: "the whole block".into(),
            bytes: read(0, kernel.kernarg_bytes()),
        })],
    };
    let mut pointees = Pointees::default();
    for value in &mut values {
        value.pointees = pointees.of(value);
    }
    make!(Arguments {
        queue: running.dispatch.queue,
        dispatch: running.dispatch.id,
        at_ns: now_ns(),
        values,
    })
}
