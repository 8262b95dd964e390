//! AQL packets: the 64-byte commands that a program writes into a queue for the GPU.

mod debug;
mod header;
mod view;

use std::num::NonZeroU64;

pub use header::{Header, Kind, Scope};
pub use view::{BarrierPacket, BarrierValuePacket, DispatchPacket, View};

/// Byte offsets of the fields that every module needs.
pub(crate) mod at {
    pub const VENDOR_FORMAT: usize = 2;
    pub const WORKGROUP: usize = 4;
    pub const DEPENDENCIES: usize = 8;
    pub const GRID: usize = 12;
    pub const SCRATCH: usize = 24;
    pub const LDS: usize = 28;
    pub const KERNEL_OBJECT: usize = 32;
    pub const KERNARG: usize = 40;
    pub const COMPLETION_SIGNAL: usize = 56;
}

/// AMD's vendor packet formats.
pub(crate) mod format {
    pub const BARRIER_VALUE: u8 = 2;
    pub const CLUSTER_DISPATCH: u8 = 3;
    /// A note from one tool to the runtime's intercept queue. It is not work for the GPU.
    pub const INTERCEPT_MARKER: u8 = 0xFE;
}

/// The handle of an HSA signal, which is the address of its memory. A packet writes 0 for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Signal(NonZeroU64);

impl Signal {
    #[inline(always)]
    pub(crate) fn new(handle: u64) -> Option<Self> {
        NonZeroU64::new(handle).map(Self)
    }

    #[inline(always)]
    pub(crate) fn handle(self) -> u64 {
        self.0.get()
    }
}

/// One AQL packet, of any kind. It is plain data: the addresses in it are never followed.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Packet([u8; 64]);

impl Packet {
    /// The packet with these bytes.
    pub const fn from_bytes(bytes: [u8; 64]) -> Self {
        Self(bytes)
    }

    /// The packet's bytes.
    pub const fn as_bytes(&self) -> &[u8; 64] {
        &self.0
    }

    /// The header, which packets of every kind begin with.
    #[inline]
    pub fn header(&self) -> Header {
        Header::from_bits(self.u16_at(0))
    }

    /// The handle of the signal that the GPU decrements when the packet is done.
    #[inline]
    pub fn completion_signal(&self) -> Option<u64> {
        self.signal().map(Signal::handle)
    }

    /// The completion signal, in the type that the rest of the crate uses.
    #[inline]
    pub(crate) fn signal(&self) -> Option<Signal> {
        Signal::new(self.u64_at(at::COMPLETION_SIGNAL))
    }

    /// The packet's fields, by kind.
    #[inline]
    pub fn view(&self) -> View<'_> {
        match (self.header().kind(), self.0[at::VENDOR_FORMAT]) {
            (Kind::KERNEL_DISPATCH, _) | (Kind::VENDOR, format::CLUSTER_DISPATCH) => {
                View::Dispatch(DispatchPacket(self))
            }
            (Kind::BARRIER_AND, _) => View::BarrierAnd(BarrierPacket(self)),
            (Kind::BARRIER_OR, _) => View::BarrierOr(BarrierPacket(self)),
            (Kind::VENDOR, format::BARRIER_VALUE) => View::BarrierValue(BarrierValuePacket(self)),
            _ => View::Other(self),
        }
    }

    /// The packet as a kernel dispatch, if it is one.
    #[inline]
    pub fn as_dispatch(&self) -> Option<DispatchPacket<'_>> {
        match self.view() {
            View::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        }
    }

    /// Whether this is a barrier of any kind. No later packet starts until a barrier is done.
    #[inline]
    pub fn is_barrier(&self) -> bool {
        matches!(
            self.view(),
            View::BarrierAnd(_) | View::BarrierOr(_) | View::BarrierValue(_)
        )
    }

    #[inline]
    pub(crate) fn is_marker(&self) -> bool {
        self.header().kind() == Kind::VENDOR
            && self.0[at::VENDOR_FORMAT] == format::INTERCEPT_MARKER
    }

    /// A barrier-AND that waits for no signal, with the barrier bit and fences of `header`.
    pub(crate) fn barrier(header: Header) -> Self {
        let mut packet = Self([0; 64]);
        packet.set_header(
            Header::new(Kind::BARRIER_AND)
                .with_barrier(header.barrier())
                .with_fences(header.acquire(), header.release()),
        );
        packet
    }

    /// The offset at which a barrier-AND has room for one more signal to wait for.
    pub(crate) fn free_dependency(&self) -> Option<usize> {
        let mut places = (0..5).map(|n| at::DEPENDENCIES + 8 * n);
        places.find(|&place| self.header().kind() == Kind::BARRIER_AND && self.u64_at(place) == 0)
    }

    /// What must still run when this packet is dropped: its waits, its fences and its signal.
    pub(crate) fn without_work(&self) -> Self {
        if self.is_barrier() {
            return *self;
        }
        let mut barrier = Self::barrier(self.header());
        barrier.put(
            at::COMPLETION_SIGNAL,
            self.bytes_at::<8>(at::COMPLETION_SIGNAL),
        );
        if let Some(signal) = self.as_dispatch().and_then(DispatchPacket::dependency) {
            barrier.put(at::DEPENDENCIES, signal.to_le_bytes());
        }
        barrier
    }

    /// The ordinary dispatch that a vendor dispatch amounts to, for describing it. Any other packet
    /// stays as it is.
    pub(crate) fn as_ordinary(&self) -> Self {
        let mut plain = *self;
        if let Some(dispatch) = self
            .as_dispatch()
            .filter(|dispatch| dispatch.is_clustered())
        {
            plain.set_header(self.header().with_kind(Kind::KERNEL_DISPATCH));
            plain.put(2, u16::from(dispatch.dimensions()).to_le_bytes());
            for (axis, size) in dispatch.grid().into_iter().enumerate() {
                plain.put(at::GRID + 4 * axis, size.to_le_bytes());
            }
        }
        plain
    }

    pub(crate) fn set_header(&mut self, header: Header) {
        self.put(0, header.bits().to_le_bytes());
    }

    #[inline]
    pub(crate) fn set_signal(&mut self, signal: Signal) {
        self.put(at::COMPLETION_SIGNAL, signal.handle().to_le_bytes());
    }

    #[inline]
    pub(crate) fn put<const N: usize>(&mut self, offset: usize, bytes: [u8; N]) {
        self.0[offset..offset + N].copy_from_slice(&bytes);
    }

    #[inline]
    fn bytes_at<const N: usize>(&self, offset: usize) -> [u8; N] {
        let mut bytes = [0; N];
        bytes.copy_from_slice(&self.0[offset..offset + N]);
        bytes
    }

    #[inline]
    fn u16_at(&self, offset: usize) -> u16 {
        u16::from_le_bytes(self.bytes_at(offset))
    }

    #[inline]
    pub(crate) fn u32_at(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.bytes_at(offset))
    }

    #[inline]
    pub(crate) fn u64_at(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.bytes_at(offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 5 x 6 x 7 clusters of 2 x 1 x 3 workgroups of 64 x 2 x 1, waiting on 0xd00, completing 0xc00.
    fn cluster_dispatch() -> Packet {
        let mut packet = Packet([0; 64]);
        let header = Header::new(Kind::VENDOR).with_barrier(true);
        packet.set_header(header.with_fences(Scope::System, Scope::Agent));
        packet.put(2, [format::CLUSTER_DISPATCH, 3, 64, 0, 2, 0, 1, 0]);
        packet.put(at::GRID, [5, 0, 0, 0, 6, 0, 7, 0, 2, 1, 3]);
        packet.put(48, 0xd00u64.to_le_bytes());
        packet.set_signal(Signal::new(0xc00).unwrap());
        packet
    }

    #[test]
    fn a_cluster_dispatch_reads_like_the_ordinary_one_it_amounts_to() {
        for packet in [cluster_dispatch(), cluster_dispatch().as_ordinary()] {
            let dispatch = packet.as_dispatch().unwrap();
            assert_eq!((dispatch.dimensions(), dispatch.grid()), (3, [640, 12, 21]));
        }
    }

    #[test]
    fn a_dropped_packet_keeps_its_ordering_fences_waits_and_signal() {
        let left = cluster_dispatch().without_work();
        let View::BarrierAnd(barrier) = left.view() else {
            panic!("{left:?}")
        };
        assert_eq!(barrier.dependencies().collect::<Vec<_>>(), [0xd00]);
        assert_eq!(left.completion_signal(), Some(0xc00));
        assert_eq!(
            left.header(),
            cluster_dispatch().header().with_kind(Kind::BARRIER_AND)
        );
        assert_eq!(
            (left.u32_at(0) >> 16, left.u32_at(4), left.u64_at(48)),
            (0, 0, 0)
        );
        assert_eq!(left.without_work(), left);
    }

    #[test]
    fn a_view_prints_its_fields() {
        let dispatch = format!("{:?}", cluster_dispatch().view());
        assert!(dispatch.contains("grid: [640, 12, 21]"), "{dispatch}");
        assert_eq!(
            format!("{:?}", cluster_dispatch().without_work().view()),
            "BarrierAnd(BarrierPacket { dependencies: [0xd00], header: Header { kind: BARRIER_AND, \
             barrier: true, acquire: System, release: Agent }, completion_signal: Some(0xc00) })"
        );
    }

    #[test]
    fn a_zeroed_packet_is_a_vendor_packet_and_not_an_empty_slot() {
        assert!(matches!(Packet([0; 64]).view(), View::Other(_)));
        assert_ne!(Packet([0; 64]).header().kind(), Kind::INVALID);
    }
}
