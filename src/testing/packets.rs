//! Packets to submit to a [`FakeQueue`](super::FakeQueue). Any number but 0 will do for a signal.
//!
//! Each starts as HIP's do: with the barrier bit, fences of agent scope and no completion signal.

use crate::aql::{Header, Kind, MOST_DEPENDENCIES, Packet, Scope, at, format};
use crate::hsa::Kernel;

/// A packet in the making.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Builder(Packet);

impl From<Builder> for Packet {
    fn from(builder: Builder) -> Self {
        builder.0
    }
}

/// A dispatch of one workgroup of 64, with the kernel's static LDS and scratch memory.
pub fn dispatch(kernel: &Kernel) -> Builder {
    Builder::new(Kind::KERNEL_DISPATCH)
        .with(at::KERNEL_OBJECT, kernel.address().to_le_bytes())
        .with(at::SCRATCH, kernel.static_scratch_bytes().to_le_bytes())
        .with(at::LDS, kernel.static_lds_bytes().to_le_bytes())
        .workgroup([64, 1, 1])
        .grid([64, 1, 1])
}

/// A barrier that waits for all of these signals.
///
/// # Panics
/// If there are more than five.
pub fn barrier_and(dependencies: &[u64]) -> Builder {
    Builder::new(Kind::BARRIER_AND).waiting_for(dependencies)
}

/// A barrier that waits for one of these signals.
///
/// # Panics
/// If there are more than five.
pub fn barrier_or(dependencies: &[u64]) -> Builder {
    Builder::new(Kind::BARRIER_OR).waiting_for(dependencies)
}

/// AMD's barrier that waits until `signal` equals `value`.
pub fn barrier_value(signal: u64, value: i64) -> Builder {
    vendor(format::BARRIER_VALUE).waiting_for(&[signal, value.cast_unsigned(), u64::MAX])
}

/// A vendor packet of this format, with an empty body.
pub fn vendor(format: u8) -> Builder {
    Builder::new(Kind::VENDOR).with(at::VENDOR_FORMAT, [format])
}

impl Builder {
    fn new(kind: Kind) -> Self {
        let header = Header::new(kind).with_barrier(true);
        Self(Packet::from_bytes([0; 64]))
            .header(header)
            .fences(Scope::Agent, Scope::Agent)
    }

    fn with<const N: usize>(mut self, offset: usize, bytes: [u8; N]) -> Self {
        self.0.put(offset, bytes);
        self
    }

    fn header(self, header: Header) -> Self {
        self.with(0, header.bits().to_le_bytes())
    }

    fn waiting_for(mut self, signals: &[u64]) -> Self {
        assert!(
            signals.len() <= MOST_DEPENDENCIES,
            "a barrier waits for five signals at most"
        );
        for (n, signal) in signals.iter().enumerate() {
            self.0.put(at::DEPENDENCIES + 8 * n, signal.to_le_bytes());
        }
        self
    }

    /// Gives it a completion signal.
    pub fn signal(self, handle: u64) -> Self {
        self.with(at::COMPLETION_SIGNAL, handle.to_le_bytes())
    }

    /// Sets the address of a dispatch's arguments, which [`Rig::allocate`](super::Rig::allocate) gives.
    pub fn arguments(self, address: u64) -> Self {
        self.with(at::KERNARG, address.to_le_bytes())
    }

    /// Clears its barrier bit.
    pub fn unordered(self) -> Self {
        self.header(self.0.header().with_barrier(false))
    }

    /// Sets its fences.
    pub fn fences(self, acquire: Scope, release: Scope) -> Self {
        self.header(self.0.header().with_fences(acquire, release))
    }

    /// Sets a dispatch's size in work-items, and with it the number of dimensions.
    pub fn grid(mut self, sizes: [u32; 3]) -> Self {
        self.0.set_grid(sizes);
        let last_axis = sizes.iter().rposition(|&size| size > 1).unwrap_or(0);
        self.with(at::SETUP, [last_axis as u8 + 1])
    }

    /// Sets the size of a dispatch's workgroups.
    pub fn workgroup(mut self, sizes: [u16; 3]) -> Self {
        self.0.set_workgroup(sizes);
        self
    }
}
