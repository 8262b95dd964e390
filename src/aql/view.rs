//! Typed, read-only views of packets.

use super::{Kind, MOST_DEPENDENCIES, Packet, at};

/// A packet's fields, by kind.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum View<'a> {
    /// A kernel launch, in the standard format or in AMD's clustered one.
    Dispatch(DispatchPacket<'a>),
    /// Waits until all of its signals are 0.
    BarrierAnd(BarrierPacket<'a>),
    /// Waits until one of its signals is 0.
    BarrierOr(BarrierPacket<'a>),
    /// Waits until a signal meets a condition. HIP uses it for events on CDNA GPUs.
    BarrierValue(BarrierValuePacket<'a>),
    /// Other vendor packets, and kinds newer than this crate.
    Other(&'a Packet),
}

/// A kernel launch.
#[derive(Clone, Copy)]
pub struct DispatchPacket<'a>(pub(super) &'a Packet);

impl DispatchPacket<'_> {
    pub(crate) fn is_clustered(self) -> bool {
        self.0.header().kind() == Kind::VENDOR
    }

    /// How many of the three axes are in use.
    pub fn dimensions(self) -> u8 {
        const DIMENSIONS_MASK: u8 = 0b11;
        let setup = if self.is_clustered() {
            at::CLUSTER_SETUP
        } else {
            at::SETUP
        };
        self.0.0[setup] & DIMENSIONS_MASK
    }

    /// Work-items in a workgroup, along x, y and z.
    pub fn workgroup(self) -> [u16; 3] {
        [0, 2, 4].map(|axis| self.0.u16_at(at::WORKGROUP + axis))
    }

    /// Work-items, not workgroups, in the whole launch, along x, y and z.
    pub fn grid(self) -> [u32; 3] {
        let packet = self.0;
        if !self.is_clustered() {
            return [0, 4, 8].map(|axis| packet.u32_at(at::GRID + axis));
        }
        let clusters = [
            packet.u32_at(at::CLUSTER_COUNT_X),
            packet.u16_at(at::CLUSTER_COUNT_Y).into(),
            packet.u16_at(at::CLUSTER_COUNT_Z).into(),
        ];
        let workgroup = self.workgroup();
        [0, 1, 2].map(|axis| {
            let workgroups = packet.0[at::CLUSTER_SIZE + axis];
            let in_a_cluster = u32::from(workgroups) * u32::from(workgroup[axis]);
            clusters[axis].saturating_mul(in_a_cluster)
        })
    }

    /// Bytes of scratch memory for each work-item.
    pub fn scratch_bytes(self) -> u32 {
        self.0.u32_at(at::SCRATCH)
    }

    /// Bytes of LDS for each workgroup, static and dynamic together.
    pub fn lds_bytes(self) -> u32 {
        self.0.u32_at(at::LDS)
    }

    /// The device address of the kernel's descriptor. The host may be unable to read it.
    pub fn kernel_object(self) -> u64 {
        self.0.u64_at(at::KERNEL_OBJECT)
    }

    /// The device address of the kernel's arguments. The host may be unable to read it.
    pub fn kernarg_address(self) -> u64 {
        self.0.u64_at(at::KERNARG)
    }

    /// The signal that a clustered dispatch waits for.
    pub(crate) fn dependency(self) -> Option<u64> {
        Some(self.0.u64_at(at::CLUSTER_DEPENDENCY))
            .filter(|&signal| signal != 0 && self.is_clustered())
    }
}

/// A barrier-AND or barrier-OR.
#[derive(Clone, Copy)]
pub struct BarrierPacket<'a>(pub(super) &'a Packet);

impl BarrierPacket<'_> {
    /// The handles of the signals that it waits on: five at most.
    pub fn dependencies(self) -> impl Iterator<Item = u64> {
        let handles = (0..MOST_DEPENDENCIES).map(move |n| self.0.u64_at(at::DEPENDENCIES + 8 * n));
        handles.filter(|&handle| handle != 0)
    }
}

/// Waits until `signal & mask` compares with `value` as `condition` says.
#[derive(Clone, Copy)]
pub struct BarrierValuePacket<'a>(pub(super) &'a Packet);

impl BarrierValuePacket<'_> {
    /// The handle of the signal that it waits on.
    pub fn signal(self) -> Option<u64> {
        Some(self.0.u64_at(at::BARRIER_SIGNAL)).filter(|&handle| handle != 0)
    }

    /// The value to compare with.
    pub fn value(self) -> i64 {
        self.0.u64_at(at::BARRIER_VALUE).cast_signed()
    }

    /// The bits of the signal that count.
    pub fn mask(self) -> i64 {
        self.0.u64_at(at::BARRIER_MASK).cast_signed()
    }

    /// An `hsa_signal_condition_t`: 0 equal, 1 not equal, 2 less, 3 greater or equal.
    pub fn condition(self) -> u32 {
        self.0.u32_at(at::BARRIER_CONDITION)
    }
}
