//! A property test that sends random packets through random chains and rings of random sizes, and
//! compares what reaches the GPU with a simple model's prediction.
//!
//! The chain, the C ABI, the writer and the relay are the real ones. The test plays the program
//! and the GPU, and takes their turns in a random order.

mod actors;
mod c_tools;
mod callbacks;
mod machine;
mod script;

use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use self::actors::{Actor, model};
use self::c_tools::{Extra, Plan, Treat};
use self::machine::{Machine, Turn};
use self::script::Step;
use crate::aql::{Packet, Scope};
use crate::hsa::Kernel;
use crate::intercept::Stack;
use crate::testing::{Rig, packets};

/// The random choices for one packet: its kind, its barrier bit, the scopes of its two fences, and
/// its completion signal, where 0 means none.
type Shape = (u8, bool, [usize; 2], u64);

/// Builds the packet that a [`Shape`] describes. `serial` goes into the packet's body, so that no
/// two packets of a stream are alike and the test cannot mistake one for another.
fn build(kernel: &Kernel, serial: u32, (kind, ordered, fences, signal): Shape) -> Packet {
    let mark = u64::from(serial) + 1000;
    let packet = match kind {
        0 => packets::barrier_and(&[mark]),
        1 => packets::barrier_or(&[7, mark]),
        2 => packets::barrier_value(mark, 3),
        3 => packets::vendor(1).workgroup([serial as u16, 0, 0]),
        _ => packets::dispatch(kernel).grid([serial + 1, 2, 1]),
    };
    let [acquire, release] = fences.map(|scope| [Scope::None, Scope::Agent, Scope::System][scope]);
    let packet = packet.fences(acquire, release).signal(signal);
    if ordered { packet } else { packet.unordered() }.into()
}

fn shape() -> impl Strategy<Value = Shape> {
    let signal = prop_oneof![Just(0), 1..4u64, 100..1_000_000u64];
    (0..8u8, any::<bool>(), [0..3usize, 0..3usize], signal)
}

fn step() -> impl Strategy<Value = Step> {
    let steps = [
        Step::Order,
        Step::Fence,
        Step::Skip,
        Step::Before,
        Step::After,
        Step::Time,
        Step::Hold,
        Step::Defer,
    ];
    prop_oneof![60 => select(steps.to_vec()), 1 => Just(Step::Panic)]
}

/// Generates the plan for one call of a C tool's submit callback. Many plans only forward the
/// packet, because the C ABI has a separate fast path for that case.
fn plan() -> impl Strategy<Value = Plan> {
    use {Extra::*, Treat::*};
    let extra = || select(&[Barrier, TimedBarrier, TimingPacket, Gate, Nothing][..]);
    let extras = || prop_oneof![3 => Just(Vec::new()), 1 => vec(extra(), 1..3)];
    let treats = select(&[Copy, Order, MoveSignal, Time, Skip, Swallow][..]);
    let treat = prop_oneof![3 => Just(Forward), 2 => treats];
    let parts = (extras(), treat, extras(), proptest::bool::weighted(0.03));
    parts.prop_map(|(before, treat, after, throws)| Plan {
        before,
        treat,
        after,
        throws,
    })
}

fn actor() -> impl Strategy<Value = Actor> {
    prop_oneof![
        vec(vec(step(), 0..3), 1..8).prop_map(Actor::Rust),
        vec(plan(), 1..8).prop_map(Actor::C),
    ]
}

fn turn() -> impl Strategy<Value = Turn> {
    prop_oneof![
        4 => (1..200usize).prop_map(Turn::Reserve),
        4 => any::<usize>().prop_map(Turn::Write),
        3 => (1..40usize).prop_map(Turn::Gpu),
        1 => Just(Turn::Retry),
        2 => any::<usize>().prop_map(Turn::OpenGate),
    ]
}

fn completions(packets: &[Packet]) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    for signal in packets.iter().filter_map(Packet::completion_signal) {
        *counts.entry(signal).or_default() += 1;
    }
    counts
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nothing_is_lost_doubled_or_reordered_and_each_signal_completes_once(
        shapes in vec(shape(), 0..300),
        actors in vec(actor(), 0..6),
        guarded in any::<bool>(),
        ring_bits in [0..9u32, 1..9u32],
        turns in vec(turn(), 0..150),
    ) {
        let kernel = Rig::stacked(Stack::new()).load_kernel("k");
        let stream: Vec<_> = (0..).zip(shapes).map(|(serial, shape)| build(kernel, serial, shape)).collect();
        let mut machine = Machine::new(&stream, &actors, guarded, ring_bits.map(|bits| 1 << bits));
        turns.into_iter().for_each(|turn| machine.take(turn));
        let ran = machine.finish();

        let expected = model(&stream, &actors);
        for (place, (ran, expected)) in ran.iter().zip(&expected).enumerate() {
            prop_assert_eq!(ran, expected, "at {}", place);
        }
        prop_assert_eq!(ran.len(), expected.len());
        let ran: Vec<_> = ran.iter().map(|ran| ran.packet).collect();
        prop_assert_eq!(completions(&ran), completions(&stream));
    }
}
