//! The flags of a packet. Every bit of the flag word is defined here, including those that only the
//! tool library uses.

bitflags::bitflags! {
    /// How a packet was timed, and what interceptors did to it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Flags: u32 {
        /// The packet belongs to the trace. Readers ignore a slot without this.
        const RECORDED = 1;
        /// It was timed through the program's own signal.
        const BORROWED = 1 << 1;
        /// A barrier was injected to complete the program's signal, so later packets waited.
        const SERIALIZED = 1 << 2;
        /// It kept a signal that other packets complete too, or that the program built by hand. It
        /// was not timed, so its times are 0.
        const SHARED = 1 << 3;
        /// The GPU wrote no times for it, so they are 0.
        const UNSTAMPED = 1 << 4;
        /// It ends before it starts. Release 0.1.0 also set this for times that disagreed with the
        /// host's clock.
        const SKEWED = 1 << 5;
        /// An interceptor made the packet; the program did not submit it.
        const INJECTED = 1 << 6;
        /// It is the barrier that stands for a dropped packet. A dropped dispatch keeps its kernel id.
        const DROPPED = 1 << 7;
        /// An interceptor kept the packet on the host for a while, as a GPU-time limit does.
        const DEFERRED = 1 << 8;
        /// A tracer saw the packet, so the ledger counts it, whether or not it is recorded.
        const COUNTED = 1 << 9;
        /// An interceptor asked for the packet to be timed or held back.
        const REQUESTED = 1 << 10;
        /// An interceptor or a gate waits to hear that the packet is done.
        const AWAITED = 1 << 11;
        /// Its borrowed signal may have any value, so only new stamps show that the packet is done.
        const ANY_VALUE = 1 << 12;
        /// An interceptor changed the kernel, the grid or the arguments of this dispatch of the program's.
        const REPLACED = 1 << 13;
        /// The packet is moving from its slot into a record. At most one slot has this at a time.
        const LEAVING = 1 << 15;
        /// The bits of all [labels](Self::label).
        const LABELS = u32::MAX << Self::FIRST_LABEL;
    }
}

// Checks at compile time that no two flags share a bit.
const _: () = {
    let (mut taken, mut rest) = (0, <Flags as bitflags::Flags>::FLAGS);
    while let [flag, later @ ..] = rest {
        assert!(taken & flag.value().bits() == 0);
        (taken, rest) = (taken | flag.value().bits(), later);
    }
};

impl Flags {
    /// The reasons not to trust a packet's times.
    pub const SUSPECT: Self = Self::UNSTAMPED.union(Self::SKEWED);
    /// The reasons why a finished packet has no times to use.
    pub const WITHOUT_TIMES: Self = Self::SUSPECT.union(Self::SHARED);
    /// The flags that only the traced process uses, while the packet is in flight. No record has them.
    pub const UNRECORDED: Self = Self::COUNTED
        .union(Self::REQUESTED)
        .union(Self::AWAITED)
        .union(Self::ANY_VALUE)
        .union(Self::LEAVING);
    /// How many labels a trace can have.
    pub const MOST_LABELS: u32 = u32::BITS - Self::FIRST_LABEL;
    const FIRST_LABEL: u32 = 16;

    /// The flag of label number `n`, which is below [`Self::MOST_LABELS`]. Rules mark the packets
    /// that they change with labels.
    pub const fn label(n: u32) -> Self {
        Self::from_bits_retain(1 << (Self::FIRST_LABEL + n))
    }

    /// The numbers of the labels that are set, in rising order.
    pub fn labels(self) -> impl Iterator<Item = u32> {
        let bits = self.bits() >> Self::FIRST_LABEL;
        (0..u32::BITS - bits.leading_zeros()).filter(move |n| bits >> n & 1 != 0)
    }
}
