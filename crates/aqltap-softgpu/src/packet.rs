//! The layout of AQL packets, from the HSA specification and `hsa_ext_amd.h`.

/// The header type of a slot that holds no packet.
pub const INVALID: u8 = 1;
const VENDOR_SPECIFIC: u8 = 0;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;

/// The bit of a packet's header that makes it wait for all earlier packets of its queue.
pub const BARRIER_BIT: u16 = 1 << 8;
const MOST_WORKGROUP_ITEMS: u64 = 1024;

/// A copy of one slot of a ring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Raw(pub [u64; 8]);

/// A packet's type, taken from its header and, for AMD's vendor packets, from the format byte after
/// the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Invalid,
    Dispatch,
    /// Vendor format 3: a dispatch whose grid is given in clusters of workgroups.
    ClusterDispatch,
    BarrierAnd,
    BarrierOr,
    /// Vendor format 2: a barrier that waits until one signal's value meets a condition.
    BarrierValue,
    /// Vendor format 1: a jump to a buffer of PM4 commands.
    CommandBuffer,
    /// Vendor format 0xFE, which only the runtime's intercept queue understands.
    Marker,
    UnknownVendor,
    /// An agent dispatch, or any other type of packet that a GPU refuses.
    Unsupported,
}

impl Raw {
    pub fn header(&self) -> u16 {
        self.0[0] as u16
    }

    pub fn barrier_bit(&self) -> bool {
        self.header() & BARRIER_BIT != 0
    }

    pub fn packet_type(&self) -> Type {
        match (self.0[0] as u8, (self.0[0] >> 16) as u8) {
            (VENDOR_SPECIFIC, 1) => Type::CommandBuffer,
            (VENDOR_SPECIFIC, 2) => Type::BarrierValue,
            (VENDOR_SPECIFIC, 3) => Type::ClusterDispatch,
            (VENDOR_SPECIFIC, 0xfe) => Type::Marker,
            (VENDOR_SPECIFIC, _) => Type::UnknownVendor,
            (INVALID, _) => Type::Invalid,
            (KERNEL_DISPATCH, _) => Type::Dispatch,
            (BARRIER_AND, _) => Type::BarrierAnd,
            (BARRIER_OR, _) => Type::BarrierOr,
            _ => Type::Unsupported,
        }
    }

    pub fn dimensions(&self) -> u64 {
        let cluster = self.packet_type() == Type::ClusterDispatch;
        self.0[0] >> if cluster { 24 } else { 16 } & 3
    }

    pub fn workgroup(&self) -> [u16; 3] {
        [self.0[0] >> 32, self.0[0] >> 48, self.0[1]].map(|size| size as u16)
    }

    /// The grid in work-items, for either dispatch format.
    pub fn grid(&self) -> [u32; 3] {
        let x = (self.0[1] >> 32) as u32;
        if self.packet_type() != Type::ClusterDispatch {
            return [x, self.0[2] as u32, (self.0[2] >> 32) as u32];
        }
        let bytes = self.0[2].to_le_bytes();
        let clusters = [x, self.0[2] as u32 & 0xffff, self.0[2] as u32 >> 16];
        let workgroup = self.workgroup();
        [0, 1, 2]
            .map(|i| clusters[i].saturating_mul(u32::from(bytes[4 + i]) * u32::from(workgroup[i])))
    }

    pub fn private_segment_size(&self) -> u32 {
        self.0[3] as u32
    }

    pub fn group_segment_size(&self) -> u32 {
        (self.0[3] >> 32) as u32
    }

    pub fn kernel_object(&self) -> u64 {
        self.0[4]
    }

    pub fn arguments(&self) -> u64 {
        self.0[5]
    }

    /// Whether a standard barrier's reserved fields are all zero. Those of a barrier-value do not
    /// count: HIP 6 leaves them uninitialised, so hardware evidently ignores them.
    pub fn reserved_fields_are_zero(&self) -> bool {
        !matches!(self.packet_type(), Type::BarrierAnd | Type::BarrierOr)
            || self.0[0] >> 13 | self.0[6] == 0
    }

    /// Whether `value`, read from one of the dependencies, meets the packet's condition.
    /// `None` if the packet names a condition that does not exist.
    pub fn is_met_by(&self, value: i64) -> Option<bool> {
        if self.packet_type() != Type::BarrierValue {
            return Some(value == 0);
        }
        let (masked, wanted) = (value & self.0[3] as i64, self.0[2] as i64);
        match self.0[4] as u32 {
            0 => Some(masked == wanted),
            1 => Some(masked != wanted),
            2 => Some(masked < wanted),
            3 => Some(masked >= wanted),
            _ => None,
        }
    }

    /// The signals that must meet a condition before the packet can go on, without null ones.
    pub fn dependencies(&self) -> impl Iterator<Item = u64> {
        let handles = match self.packet_type() {
            Type::BarrierAnd | Type::BarrierOr => &self.0[1..6],
            Type::BarrierValue => &self.0[1..2],
            Type::ClusterDispatch => &self.0[6..7],
            _ => &[],
        };
        handles.iter().copied().filter(|&handle| handle != 0)
    }

    pub fn completion_signal(&self) -> u64 {
        self.0[7]
    }
}

/// Why hardware refuses a packet, as the code that it puts in the queue's error signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueError {
    Dimensions = 2,
    GroupSegment = 4,
    NullKernel = 8,
    Format = 32,
    WorkgroupSize = 64,
    VendorFormat = 256,
}

impl QueueError {
    pub fn of(packet: &Raw) -> Option<Self> {
        match packet.packet_type() {
            Type::Unsupported => return Some(Self::Format),
            Type::UnknownVendor => return Some(Self::VendorFormat),
            Type::Dispatch | Type::ClusterDispatch => {}
            _ => return None,
        }
        let items: u64 = packet.workgroup().map(u64::from).iter().product();
        if packet.dimensions() == 0 {
            Some(Self::Dimensions)
        } else if packet.group_segment_size() > crate::config::LDS_BYTES {
            Some(Self::GroupSegment)
        } else if packet.kernel_object() == 0 {
            Some(Self::NullKernel)
        } else if items > MOST_WORKGROUP_ITEMS {
            Some(Self::WorkgroupSize)
        } else {
            None
        }
    }
}
