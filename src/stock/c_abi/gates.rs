//! The C ABI's functions for gates. A pointer to the header's `aqltap_gate_t` is a boxed [`Gate`].

use crate::Gate;

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_gate_create() -> Box<Gate> {
    Box::default()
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
