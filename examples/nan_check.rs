//! Names the first kernel that leaves a NaN in a buffer of `f32`, and the stack that launched it.
//! `NAN_KERNELS` picks the kernels to check by a part of their names.
#![forbid(unsafe_code)]
use aqltap::{Interceptor, ParameterKind, Setup, Submission};
use std::sync::Once;

struct NanCheck(String);
static FOUND: Once = Once::new();

impl Interceptor for NanCheck {
    fn on_load(&self, setup: &mut Setup) {
        setup.track_buffers();
        setup.record_stacks();
    }
    fn on_packet(&self, packet: &mut Submission) {
        let is_wanted = |it: &&aqltap::Kernel| !FOUND.is_completed() && it.name().contains(&self.0);
        let Some(kernel) = packet.kernel().filter(is_wanted) else {
            return;
        };
        let (arguments, stack) = (packet.arguments().unwrap_or_default(), packet.stack());
        let parameters = kernel.parameters().unwrap_or_default().iter().enumerate();
        for (n, parameter) in parameters.filter(|(_, it)| it.kind == ParameterKind::Pointer) {
            let value = arguments.get(parameter.offset as usize..);
            let at = u64::from_le_bytes(*value.and_then(|it| it.first_chunk()).unwrap_or(&[0; 8]));
            let Some(buffer) = packet.queue().gpu().buffer_at(at) else {
                continue;
            };
            packet.after(move |stopped| {
                let bytes = stopped.read(at, buffer.bytes - (at - buffer.address) as usize);
                let bytes = bytes.inspect_err(|error| eprintln!("nan_check: {error}"));
                let mut words = bytes.iter().flat_map(|bytes| bytes.as_chunks().0);
                if let Some(i) = words.position(|&word| f32::from_le_bytes(word).is_nan()) {
                    let name = kernel.demangled_name();
                    let stack = stack.map(|it| it.to_string()).unwrap_or_default();
                    let text = format!("{name} left a NaN at [{i}] of argument {n}\n{stack}");
                    FOUND.call_once(|| eprint!("nan_check: {text}"));
                }
            });
        }
    }
}

aqltap::export_tool!(NanCheck(std::env::var("NAN_KERNELS").unwrap_or_default()));
