//! The habits of one script. Each script keeps to a few ways of doing things, since a fault often
//! shows only when some other way is never used.

use fastrand::Rng;

/// How a signal is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Make {
    Interrupt,
    GpuOnly,
    ByHand,
}

impl Make {
    pub fn word(self) -> &'static str {
        match self {
            Self::Interrupt => "interrupt",
            Self::GpuOnly => "gpu_only",
            Self::ByHand => "by_hand",
        }
    }
}

/// What a signal is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The host sets it to 0, and barriers wait for that.
    Gate,
    /// One packet at a time lowers it from 1.
    Single,
    /// It starts at the number of packets that will lower it.
    CountedDown,
    /// The host adds 1 to it for each packet.
    CountedUp,
    /// It starts at 1, yet several packets lower it.
    Shared,
}

/// How a producer learns that its slots are free.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    /// It reads the read index in this way.
    Index(&'static str),
    /// It waits for the slots' headers to turn invalid.
    Header,
    /// It does not look, because its kernels and signals have shown it already.
    Known,
}

pub struct Style {
    pub threads: usize,
    pub makes: Vec<Make>,
    pub roles: Vec<Role>,
    pub reserves: Vec<&'static str>,
    pub rooms: Vec<Room>,
    pub rings: Vec<&'static str>,
    pub kernels_ring: bool,
    /// The share of packets that have the barrier bit.
    pub ordered: f64,
    /// The share of packets that have a completion signal.
    pub signalled: f64,
    /// The share of batches that are long.
    pub long: f64,
    /// How often a check also reads a queue's read index.
    pub looks: f64,
}

pub fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

/// Picks at least one of `all`.
fn some_of<T: Copy>(rng: &mut Rng, all: &[T]) -> Vec<T> {
    let count = rng.usize(1..=all.len());
    rng.choose_multiple(all.iter().copied(), count)
}

impl Style {
    pub fn new(rng: &mut Rng) -> Self {
        let mut rooms = vec![
            Room::Index("relaxed"),
            Room::Index("scacquire"),
            Room::Known,
        ];
        let mut rings = vec!["screlease", "relaxed", "silent"];
        // A tracer has to poll for the ways that call no function, so fewer scripts use them.
        if rng.u8(..3) == 0 {
            rooms.extend([Room::Index("field"), Room::Header]);
        }
        if rng.u8(..3) == 0 {
            rings.extend(["pointer", "info"]);
        }
        let roles = [
            Role::Single,
            Role::CountedDown,
            Role::CountedUp,
            Role::Shared,
        ];
        let reserves = [
            "add_relaxed",
            "add_screlease",
            "cas_relaxed",
            "cas_scacq_screl",
            "store_relaxed",
            "store_screlease",
            "field",
        ];
        Self {
            threads: pick(rng, &[1, 1, 2, 3]),
            makes: some_of(rng, &[Make::Interrupt, Make::GpuOnly, Make::ByHand]),
            roles: some_of(rng, &roles),
            reserves: some_of(rng, &reserves),
            rooms: some_of(rng, &rooms),
            rings: some_of(rng, &rings),
            kernels_ring: rng.u8(..4) == 0,
            ordered: pick(rng, &[0.0, 0.1, 0.5, 0.5, 1.0]),
            signalled: pick(rng, &[0.1, 0.5, 1.0]),
            long: pick(rng, &[0.0, 0.2, 0.6]),
            looks: pick(rng, &[0.0, 0.3, 1.0]),
        }
    }
}
