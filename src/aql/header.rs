//! The first 16 bits of every packet.

/// A packet's type. A newer runtime may use values that have no name here.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind(pub(super) u8);

impl Kind {
    /// A packet whose format the vendor defines.
    pub const VENDOR: Self = Self(0);
    /// An empty entry of a ring. Interceptors never see one.
    pub const INVALID: Self = Self(1);
    /// A kernel launch.
    pub const KERNEL_DISPATCH: Self = Self(2);
    /// Waits until all of its signals are 0.
    pub const BARRIER_AND: Self = Self(3);
    /// A request to an agent's built-in function.
    pub const AGENT_DISPATCH: Self = Self(4);
    /// Waits until one of its signals is 0.
    pub const BARRIER_OR: Self = Self(5);
}

/// How far a memory fence reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// No fence.
    None,
    /// This GPU.
    Agent,
    /// Every agent, the host included. It flushes the GPU's caches, which takes time.
    System,
}

impl Scope {
    fn from_bits(bits: u16) -> Self {
        match bits & SCOPE_MASK {
            0 => Self::None,
            1 => Self::Agent,
            _ => Self::System,
        }
    }
}

// The HSA specification puts the packet's type in a header's low byte. The barrier bit comes next,
// and then two bits for the scope of each fence.
const KIND_MASK: u16 = 0xff;
const SCOPE_MASK: u16 = 0b11;
const BARRIER: u16 = 1 << 8;
const ACQUIRE_SHIFT: u16 = 9;
const RELEASE_SHIFT: u16 = 11;

/// A packet's type, barrier bit and fences.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Header(u16);

impl Header {
    pub(crate) const fn new(kind: Kind) -> Self {
        Self(kind.0 as u16)
    }

    pub(crate) const fn from_bits(bits: u16) -> Self {
        Self(bits)
    }

    /// The header as the HSA specification lays it out.
    pub const fn bits(self) -> u16 {
        self.0
    }

    /// The packet's type.
    pub const fn kind(self) -> Kind {
        Kind(self.0 as u8)
    }

    /// Whether the packet waits for all earlier packets of its queue to complete.
    pub const fn barrier(self) -> bool {
        self.0 & BARRIER != 0
    }

    /// The fence before the packet runs.
    pub fn acquire(self) -> Scope {
        Scope::from_bits(self.0 >> ACQUIRE_SHIFT)
    }

    /// The fence after the packet has run.
    pub fn release(self) -> Scope {
        Scope::from_bits(self.0 >> RELEASE_SHIFT)
    }

    pub(crate) const fn with_kind(self, kind: Kind) -> Self {
        Self(self.0 & !KIND_MASK | kind.0 as u16)
    }

    pub(crate) const fn with_barrier(self, barrier: bool) -> Self {
        Self(self.0 & !BARRIER | if barrier { BARRIER } else { 0 })
    }

    pub(crate) const fn with_fences(self, acquire: Scope, release: Scope) -> Self {
        let others = self.0 & !(SCOPE_MASK << ACQUIRE_SHIFT | SCOPE_MASK << RELEASE_SHIFT);
        Self(others | (acquire as u16) << ACQUIRE_SHIFT | (release as u16) << RELEASE_SHIFT)
    }
}
