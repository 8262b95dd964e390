//! AQL packets: the 64-byte commands that a program writes into a queue for the GPU.

mod debug;
mod header;
mod view;

use std::num::NonZeroU64;

pub use header::{Header, Kind, Scope};
pub use view::{BarrierPacket, BarrierValuePacket, DispatchPacket, View};

/// How many signals a barrier-AND or a barrier-OR can wait for.
pub(crate) const MOST_DEPENDENCIES: usize = 5;

/// The byte offsets of a packet's fields. Some overlap, because they belong to different kinds of
/// packet.
pub(crate) mod at {
    /// The field of an ordinary dispatch whose low two bits hold the number of dimensions.
    pub const SETUP: usize = 2;
    pub const VENDOR_FORMAT: usize = 2;
    pub const WORKGROUP: usize = 4;
    pub const DEPENDENCIES: usize = 8;
    pub const GRID: usize = 12;
    pub const SCRATCH: usize = 24;
    pub const LDS: usize = 28;
    pub const KERNEL_OBJECT: usize = 32;
    pub const KERNARG: usize = 40;
    pub const COMPLETION_SIGNAL: usize = 56;

    // AMD's clustered dispatch has these fields where it differs from an ordinary dispatch. It gives
    // its grid as a count of clusters along each axis, and a cluster's size in workgroups.
    pub const CLUSTER_SETUP: usize = 3;
    pub const CLUSTER_COUNT_X: usize = 12;
    pub const CLUSTER_COUNT_Y: usize = 16;
    pub const CLUSTER_COUNT_Z: usize = 18;
    pub const CLUSTER_SIZE: usize = 20;
    pub const CLUSTER_DEPENDENCY: usize = 48;

    // AMD's barrier-value packet has these fields.
    pub const BARRIER_SIGNAL: usize = 8;
    pub const BARRIER_VALUE: usize = 16;
    pub const BARRIER_MASK: usize = 24;
    pub const BARRIER_CONDITION: usize = 32;
}

/// The values of the byte that says which of AMD's formats a vendor packet has.
pub(crate) mod format {
    pub const BARRIER_VALUE: u8 = 2;
    pub const CLUSTER_DISPATCH: u8 = 3;
    /// A marker packet, which a tool submits for the runtime's intercept queue to act on. It is not
    /// work for the GPU.
    pub const INTERCEPT_MARKER: u8 = 0xFE;
}

/// The handle of an HSA signal, which is the address of the signal's memory. It is never 0, because
/// a packet uses 0 to say that it has no signal.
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

    /// The packet's completion signal, as a [`Signal`] and not as the bare handle that tools get.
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

    /// Whether this is a marker packet, which is meant for the runtime's intercept queue.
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

    /// The byte offset of the first unused field in a barrier-AND's list of signals to wait for.
    /// Returns `None` if the list is full, or if the packet is of another kind.
    pub(crate) fn free_dependency(&self) -> Option<usize> {
        let mut places = (0..MOST_DEPENDENCIES).map(|n| at::DEPENDENCIES + 8 * n);
        places.find(|&place| self.header().kind() == Kind::BARRIER_AND && self.u64_at(place) == 0)
    }

    /// The barrier that takes this packet's place when an interceptor skips it. It has the same
    /// barrier bit, fences, dependency and completion signal, because the program relies on those.
    /// A packet that is a barrier already is returned unchanged.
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

    /// Rewrites a clustered dispatch as an ordinary dispatch of the same grid, so that the trace
    /// needs to describe only one format. The result is not for the GPU to run. Any other packet is
    /// returned unchanged.
    pub(crate) fn as_ordinary(&self) -> Self {
        let mut plain = *self;
        if let Some(dispatch) = self
            .as_dispatch()
            .filter(|dispatch| dispatch.is_clustered())
        {
            plain.set_header(self.header().with_kind(Kind::KERNEL_DISPATCH));
            plain.put(at::SETUP, u16::from(dispatch.dimensions()).to_le_bytes());
            plain.set_grid(dispatch.grid());
        }
        plain
    }

    /// The word in which a dispatch has the address of its arguments.
    #[inline(always)]
    pub(crate) fn arguments(&self) -> u64 {
        self.u64_at(at::KERNARG)
    }

    /// The bytes between the header and the completion signal, which say what work the packet is.
    pub(crate) fn work(&self) -> &[u8] {
        &self.0[at::SETUP..at::COMPLETION_SIGNAL]
    }

    /// Sets an ordinary dispatch's size in work-items.
    pub(crate) fn set_grid(&mut self, sizes: [u32; 3]) {
        for (axis, size) in sizes.into_iter().enumerate() {
            self.put(at::GRID + 4 * axis, size.to_le_bytes());
        }
    }

    pub(crate) fn set_workgroup(&mut self, sizes: [u16; 3]) {
        for (axis, size) in sizes.into_iter().enumerate() {
            self.put(at::WORKGROUP + 2 * axis, size.to_le_bytes());
        }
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

    /// A dispatch of 5 x 6 x 7 clusters. Each cluster has 2 x 1 x 3 workgroups, and each workgroup
    /// has 64 x 2 x 1 work-items. It waits for the signal 0xd00, and completes the signal 0xc00.
    fn cluster_dispatch() -> Packet {
        let mut packet = Packet([0; 64]);
        let header = Header::new(Kind::VENDOR).with_barrier(true);
        packet.set_header(header.with_fences(Scope::System, Scope::Agent));
        packet.put(
            at::VENDOR_FORMAT,
            [format::CLUSTER_DISPATCH, 3, 64, 0, 2, 0, 1, 0],
        );
        packet.put(at::CLUSTER_COUNT_X, [5, 0, 0, 0, 6, 0, 7, 0, 2, 1, 3]);
        packet.put(at::CLUSTER_DEPENDENCY, 0xd00u64.to_le_bytes());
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
    fn a_zeroed_packet_is_a_vendor_packet_and_not_an_empty_entry() {
        assert!(matches!(Packet([0; 64]).view(), View::Other(_)));
        assert_ne!(Packet([0; 64]).header().kind(), Kind::INVALID);
    }
}
