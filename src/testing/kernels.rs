//! Made-up kernels for tests, which have a name, resources and parameters, but no instructions.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use aqltap_metadata::{Parameter, ParameterKind};
use aqltap_trace::{make, model};

use crate::hsa::kernels::KernelMap;
use crate::hsa::{CodeObject, Kernel};

/// The description of a kernel for a [`Rig`](super::Rig) to load.
#[derive(Clone, Debug)]
#[must_use]
pub struct FakeKernel(model::Kernel, Vec<Parameter>, Option<Arc<[u8]>>);

impl FakeKernel {
    /// A kernel with this mangled name, waves of 64, and no resources or parameters.
    pub fn new(name: &str) -> Self {
        let about = make!(model::Kernel {
            name: name.into(),
            wave_size: 64,
        });
        Self(about, Vec::new(), None)
    }

    /// Sets its vector and scalar registers.
    pub fn registers(mut self, vgprs: u32, sgprs: u32) -> Self {
        (self.0.vgprs, self.0.sgprs) = (vgprs, sgprs);
        self
    }

    /// Sets its static LDS.
    pub fn static_lds_bytes(mut self, bytes: u32) -> Self {
        self.0.static_lds = bytes;
        self
    }

    /// Sets its static scratch memory.
    pub fn static_scratch_bytes(mut self, bytes: u32) -> Self {
        self.0.static_scratch = bytes;
        self
    }

    /// Adds a parameter that is a pointer.
    pub fn pointer(self) -> Self {
        self.parameter(ParameterKind::Pointer, 8)
    }

    /// Adds a parameter that is a number or a struct. It is aligned to its size, up to 8 bytes.
    pub fn value(self, bytes: u32) -> Self {
        self.parameter(ParameterKind::Value, bytes)
    }

    /// Sets the file that [`Kernel::code`] gives.
    pub fn code(mut self, file: &[u8]) -> Self {
        self.2 = Some(file.into());
        self
    }

    fn parameter(mut self, kind: ParameterKind, bytes: u32) -> Self {
        let alignment = 1 << bytes.trailing_zeros().min(3);
        let offset = self.0.kernarg_size.next_multiple_of(alignment);
        self.0.kernarg_size = offset + bytes;
        self.1.push(make!(Parameter {
            offset,
            bytes,
            kind
        }));
        self
    }

    /// Adds a hidden parameter with this purpose.
    #[cfg(test)]
    pub(super) fn hidden(self, purpose: &str, bytes: u32) -> Self {
        let mut kernel = self.parameter(ParameterKind::Hidden, bytes);
        kernel.1.last_mut().unwrap().name = Some(purpose.into());
        kernel
    }

    pub(super) fn register(self) -> &'static Kernel {
        let about = make!(model::Kernel {
            address: fresh_address(),
            ..self.0
        });
        Kernel::fake(about, self.1, self.2)
    }
}

/// Makes a code object of these kernels, and has dispatches find them.
pub(super) fn load(kernels: impl Iterator<Item = FakeKernel>) -> CodeObject {
    let code = CodeObject {
        kernels: kernels.map(FakeKernel::register).collect(),
        handle: fresh_address(),
    };
    LOADED.add(&code);
    code
}

impl From<&str> for FakeKernel {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

/// The kernels that rigs have loaded. All rigs of a process share it, so no address is used twice.
pub(super) static LOADED: KernelMap = KernelMap::new();

/// A made-up device address that has not been handed out before, for a kernel or a code object.
pub(super) fn fresh_address() -> u64 {
    fresh_range(0)
}

/// The start of that many bytes of such addresses. A gap follows them.
pub(super) fn fresh_range(bytes: usize) -> u64 {
    const FIRST: u64 = 0x7000_0000_0000;
    const SPACING: u64 = 256;
    static NEXT: AtomicU64 = AtomicU64::new(FIRST);
    // Relaxed: the counter only has to give each caller a different address.
    NEXT.fetch_add((bytes as u64 + 1).next_multiple_of(SPACING), Relaxed)
}
