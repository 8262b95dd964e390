//! Tests of the test kit, and through it of the chain of interceptors.

use std::sync::Mutex;
use std::time::Duration;

use super::{FakeKernel, Rig, Sent, packets};
use crate::aql::{Packet, Scope, View};
use crate::hsa::Queue;
use crate::intercept::{Barrier, Completion, Gate, Interceptor, Stack, Submission, Tracer};
use crate::options::BackEnd;
use crate::trace::Label;

/// An interceptor that calls a given function on each packet, and keeps the completions that it
/// gets.
struct Does(
    Box<dyn Fn(&mut Submission) + Send + Sync>,
    Mutex<Vec<Completion>>,
);

fn does(what: impl Fn(&mut Submission) + Send + Sync + 'static) -> Does {
    Does(Box::new(what), Mutex::default())
}

impl Interceptor for Does {
    fn on_packet(&self, packet: &mut Submission) {
        self.0(packet);
    }
    fn on_completion(&self, completion: &Completion) {
        self.1.lock().unwrap().push(completion.clone());
    }
}

fn durations(rig: &Rig) -> Vec<(u64, Option<Duration>)> {
    let completions = rig.interceptor::<Does>().1.lock().unwrap();
    completions
        .iter()
        .map(|done| (done.tag(), done.duration()))
        .collect()
}

#[test]
fn built_packets_read_back_through_their_views() {
    let rig = Rig::stacked(Stack::new());
    let kernel = rig.load_kernel(
        FakeKernel::new("k")
            .static_lds_bytes(512)
            .static_scratch_bytes(16)
            .registers(40, 24),
    );
    let packet = Packet::from(
        packets::dispatch(kernel)
            .grid([128, 6, 1])
            .workgroup([32, 2, 1])
            .unordered(),
    );
    let dispatch = packet.as_dispatch().unwrap();
    assert_eq!(
        (dispatch.dimensions(), dispatch.grid(), dispatch.workgroup()),
        (2, [128, 6, 1], [32, 2, 1])
    );
    assert_eq!(
        (
            dispatch.lds_bytes(),
            dispatch.scratch_bytes(),
            kernel.vgprs()
        ),
        (512, 16, 40)
    );
    assert!(!packet.header().barrier() && packet.header().release() == Scope::Agent);

    let [and, or, value, other] = [
        packets::barrier_and(&[1, 2]),
        packets::barrier_or(&[3]),
        packets::barrier_value(4, -5),
        packets::vendor(9),
    ]
    .map(Packet::from);
    assert!(matches!(and.view(), View::BarrierAnd(and) if and.dependencies().eq([1, 2])));
    assert!(matches!(or.view(), View::BarrierOr(or) if or.dependencies().eq([3])));
    assert!(
        matches!(value.view(), View::BarrierValue(it) if (it.signal(), it.value(), it.mask()) == (Some(4), -5, -1))
    );
    assert!(matches!(other.view(), View::Other(_)));
}

#[test]
fn a_gate_stops_the_gpu_until_it_is_opened_or_forgotten() {
    static GATES: Mutex<Vec<Gate>> = Mutex::new(Vec::new());
    let rig = Rig::new(does(|packet| {
        packet.hold(GATES.lock().unwrap().push_mut(Gate::new()))
    }));
    let mut queue = rig.queue();
    for signal in [1, 2] {
        assert!(queue.submit(packets::barrier_and(&[]).signal(signal))[0].is_held());
    }
    assert!(queue.run().is_empty());
    GATES.lock().unwrap()[0].open();
    assert_eq!(
        (
            queue.run().len(),
            queue.completions_of(1),
            queue.completions_of(2)
        ),
        (2, 1, 0)
    );
    GATES.lock().unwrap().clear();
    assert_eq!(
        (queue.run().len(), queue.completions_of(2), queue.pending()),
        (2, 1, 0)
    );
}

#[test]
fn only_the_own_ring_defers() {
    let gate = Gate::new();
    let rig = Rig::new(does(move |packet| _ = packet.defer(&gate)));
    let held = |back_end| rig.queue_on(0, back_end).submit(packets::vendor(9))[0].is_held();
    assert_eq!(
        [BackEnd::OwnRing, BackEnd::Runtime].map(held),
        [true, false]
    );
}

#[test]
fn a_completion_has_the_set_time_or_none_if_its_queue_went_first() {
    let rig = Rig::new(does(|packet| packet.time(packet.index())));
    let (kernel, mut queue) = (rig.load_kernel("k"), rig.queue());
    for _ in 0..3 {
        queue.submit(packets::dispatch(kernel));
    }
    queue.set_kernel_time(Some(Duration::from_millis(3)));
    queue.step();
    queue.set_kernel_time(None);
    queue.step();
    queue.destroy();
    assert_eq!(
        durations(&rig),
        [(0, Some(Duration::from_millis(3))), (1, None), (2, None)]
    );
}

#[test]
fn an_interceptor_sees_what_earlier_ones_insert_and_not_what_later_ones_do() {
    let inserter = || does(|packet| packet.insert_after(Barrier::new()));
    let rig = Rig::stacked(
        Stack::new()
            .with(inserter())
            .with(does(|packet| packet.record()))
            .with(inserter()),
    );
    let mut queue = rig.queue();
    let sent = queue.submit(packets::barrier_and(&[]));
    assert_eq!(
        sent.iter().map(Sent::is_recorded).collect::<Vec<_>>(),
        [true, false, true, false]
    );
}

#[test]
fn a_rig_opens_no_trace() {
    let rig = Rig::new(Tracer::new());
    assert!(!rig.queue().submit(packets::barrier_and(&[]))[0].is_recorded());
    assert!(!crate::trace::is_capturing());
}

#[test]
fn a_dispatch_replaced_by_a_barrier_counts_as_skipped() {
    // SAFETY: a rig has no real GPU, so nothing acts on the fields of the new packet.
    let rig = Rig::new(does(|packet| unsafe {
        packet.replace(packets::barrier_and(&[]).into())
    }));
    let kernel = rig.load_kernel("k");
    assert!(rig.queue().submit(packets::dispatch(kernel))[0].is_skipped());
}

#[test]
fn each_queue_has_its_own_state() {
    struct Counts;
    impl Interceptor<u32> for Counts {
        fn on_queue_created(&self, queue: &Queue, state: &mut u32) {
            *state = 100 * queue.gpu().index();
        }
        fn on_packet(&self, packet: &mut Submission<u32>) {
            *packet.state() += 1;
        }
    }
    let rig = Rig::new(Counts);
    let (mut first, mut second) = (rig.queue(), rig.queue_on(3, BackEnd::OwnRing));
    second.submit(packets::vendor(9));
    assert_eq!((*first.state::<u32>(), *second.state::<u32>()), (0, 301));
}

#[test]
#[should_panic(expected = "Does panicked (no barriers)")]
fn a_panic_in_an_interceptor_fails_the_test() {
    Rig::new(does(|_| panic!("no barriers")))
        .queue()
        .submit(packets::barrier_and(&[]));
}

#[test]
fn an_allowed_panic_undoes_the_call_that_it_ends() {
    let rig = Rig::new(does(|packet| {
        packet.insert_before(Barrier::new().timed(1));
        packet.time(2);
        packet.skip();
        panic!("half way");
    }));
    let rig = rig.allowing_panics();
    let (packet, mut queue) = (
        packets::dispatch(rig.load_kernel("k")).signal(5),
        rig.queue(),
    );
    let [sent] = queue.submit(packet) else {
        panic!("not one packet")
    };
    assert!(*sent.packet() == packet.into() && sent.tags().is_empty());
    assert!(matches!(rig.panics()[..], [message] if message.contains("half way")));
}

#[test]
fn packets_behind_a_deferred_one_stay_unseen_until_its_gate_opens() {
    let gate = Gate::new();
    let theirs = gate.clone();
    let rig = Rig::new(does(move |packet| {
        if packet.index() == 0 {
            packet.defer(&theirs).unwrap();
        }
    }));
    let mut queue = rig.queue();
    let seen = [0; 3].map(|_| queue.submit(packets::barrier_and(&[])).len());
    assert_eq!((seen, queue.pending()), ([1, 0, 0], 3));
    assert!(queue.run().is_empty());
    gate.open();
    assert_eq!(queue.run().len(), 3);
}

#[test]
fn the_completion_of_a_skipped_dispatch_names_no_kernel() {
    let stack = Stack::new().with(does(|packet| packet.time(1)));
    let rig = Rig::stacked(stack.with(does(|packet| packet.skip())));
    let mut queue = rig.queue();
    queue.submit(packets::dispatch(rig.load_kernel("k")));
    queue.run();
    let completions = rig.interceptor::<Does>().1.lock().unwrap();
    assert!(matches!(&completions[..], [done] if done.kernel().is_none()));
}

#[test]
fn a_later_interceptor_knows_an_inserted_packet_and_its_thread() {
    let label = Label::new("inserted");
    let inserts = does(move |packet| packet.insert_after(Barrier::new().label(label)));
    let looks = does(|packet| {
        packet.time(u64::from(packet.thread()) << 1 | u64::from(packet.is_injected()))
    });
    let rig = Rig::stacked(Stack::new().with(inserts).with(looks));
    let mut queue = rig.queue();
    let sent = queue.submit(packets::barrier_and(&[]));
    let thread = std::fs::read_link("/proc/thread-self").unwrap();
    let thread: u64 = thread
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(
        Vec::from_iter(sent.iter().map(|sent| (sent.tags(), sent.has_label(label)))),
        [(vec![thread << 1], false), (vec![thread << 1 | 1], true)]
    );
}

#[test]
fn an_unloaded_kernel_is_no_longer_known() {
    let rig = Rig::stacked(Stack::new());
    let code = rig.load_code(["gone"]);
    let dispatch = Packet::from(packets::dispatch(code.kernels()[0]));
    rig.unload_code(code);
    let name = rig.queue().submit(dispatch)[0].kernel().unwrap().name();
    assert!(name.starts_with("<unknown kernel"), "{name}");
}
