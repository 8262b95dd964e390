//! The C ABI's functions for gates. A pointer to the header's `aqltap_gate_t` is a boxed [`Gate`].

use std::ffi::c_int;
use std::time::Duration;

use crate::Gate;

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_gate_create() -> Box<Gate> {
    Box::default()
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_gate_create_with_deadline(limit_ns: u64) -> Box<Gate> {
    Box::new(Gate::with_deadline(Duration::from_nanos(limit_ns)))
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_gate_is_open(gate: Option<&Gate>) -> c_int {
    gate.is_none_or(Gate::is_open).into()
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_gate_open(gate: Option<&Gate>) {
    if let Some(gate) = gate {
        gate.open();
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_gate_destroy(gate: Option<Box<Gate>>) {
    if let Some(gate) = gate {
        gate.open();
    }
}
