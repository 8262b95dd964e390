//! Tests of stops, launches and the program's signals in a rig.

use std::sync::{Arc, Mutex};

use super::{FakeKernel, Rig, packets};
use crate::{Gate, Interceptor, Launch, Place, Priority, Submission};

/// An interceptor that is one closure, which sees only the dispatches of the program's.
struct OnDispatch<F>(F);

impl<F: Fn(&mut Submission) + Send + Sync + 'static> Interceptor for OnDispatch<F> {
    fn on_packet(&self, packet: &mut Submission) {
        if packet.kernel().is_some() {
            self.0(packet);
        }
    }
}

fn rig(work: impl Fn(&mut Submission) + Send + Sync + 'static) -> Rig {
    Rig::new(OnDispatch(work))
}

fn launch(packet: &mut Submission, place: Place, launch: Launch) -> Result<(), String> {
    // SAFETY: a rig runs no code.
    unsafe { packet.launch(place, launch) }.map_err(|error| error.to_string())
}

fn own_kernel(packet: &Submission) -> &'static crate::Kernel {
    // SAFETY: a rig does not parse the file.
    (unsafe { packet.queue().gpu().load(b"own") }.unwrap()).kernels()[0]
}

#[test]
fn stops_see_memory_on_both_sides_of_a_kernel() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let rig = rig(move |packet| {
        assert_eq!(*packet.kernel().unwrap().code().unwrap(), *b"file");
        let address = u64::from_le_bytes(packet.arguments().unwrap().try_into().unwrap());
        let buffer = packet.queue().gpu().buffer_at(address).unwrap();
        assert_eq!(packet.queue().gpu().buffer_at(address + 2), None);
        let look = || {
            let log = log.clone();
            move |stopped: &crate::Stopped| {
                assert!(stopped.read(buffer.address, buffer.bytes + 1).is_err());
                let bytes = stopped.read(buffer.address, buffer.bytes);
                log.lock().unwrap().push(bytes.unwrap());
            }
        };
        packet.after(look());
        packet.before(look());
    });
    let kernel = rig.load_kernel(FakeKernel::new("scale").pointer().code(b"file"));
    let buffer = rig.allocate(&[1, 2, 3]);
    let arguments = rig.allocate(&(buffer + 1).to_le_bytes());
    let mut queue = rig.queue();
    queue.submit(packets::dispatch(kernel).arguments(arguments));
    queue.step_with(|_| rig.write(buffer + 1, &[7]));
    assert_eq!(*seen.lock().unwrap(), [[1, 2, 3], [1, 7, 3]]);
}

#[test]
fn a_launch_gets_its_hidden_arguments_and_keeps_its_memory_until_it_is_done() {
    let rig = rig(|packet| {
        let memory = packet.queue().gpu().allocate(&[42]).unwrap();
        let ours = Launch::new(own_kernel(packet)).same_arguments();
        let ours = ours.memory(&memory).size([100, 3, 1], [32, 1, 1], 16);
        launch(packet, Place::After, ours).unwrap();
    });
    let own = FakeKernel::new("own").value(4).pointer();
    let own = (own.hidden("hidden_hostcall_buffer", 8))
        .hidden("hidden_global_offset_x", 8)
        .hidden("hidden_block_count_x", 4)
        .hidden("hidden_remainder_x", 2)
        .hidden("hidden_grid_dims", 2);
    rig.offer_code(b"own", [own.static_lds_bytes(64)]);
    let theirs = FakeKernel::new("theirs").value(4);
    let theirs = (theirs.hidden("hidden_global_offset_x", 8)).hidden("hidden_hostcall_buffer", 8);
    let arguments = rig.allocate([5u64, 6, 7].map(u64::to_le_bytes).as_flattened());
    let mut queue = rig.queue();
    let dispatch = packets::dispatch(rig.load_kernel(theirs));
    queue.submit(dispatch.arguments(arguments).signal(9));
    queue.step();
    assert_eq!(queue.completions_of(9), 0);
    let sent = queue.step().unwrap();
    assert_eq!(queue.completions_of(9), 1);

    let dispatch = sent.packet().as_dispatch().unwrap();
    assert_eq!((dispatch.grid(), dispatch.lds_bytes()), ([100, 3, 1], 80));
    let block = rig.read(dispatch.kernarg_address(), 40);
    let word = |n: usize| u64::from_le_bytes(block.as_chunks().0[n]);
    assert_eq!([0, 2, 3, 4].map(word), [5, 7, 0, 3 | 4 << 32 | 2 << 48]);
    assert_eq!(rig.read(word(1), 1), [42]);
    drop(sent);
    assert!(queue.queue().gpu().read(word(1), 1).is_err());
}

#[test]
fn a_launch_that_cannot_work_is_refused_and_changes_nothing() {
    let rig = rig(|packet| {
        let ours = Launch::new(own_kernel(packet));
        let whole = ours.clone().argument(&[0; 4]);
        for (ours, why) in [
            (ours.clone(), "own takes 1 arguments, and was given 0"),
            (ours.argument(&[0]), "has 4 bytes, and not 1"),
            (whole.clone().size([1; 3], [0; 3], 0), "a workgroup from 1"),
            (
                whole.clone().size([1; 3], [1; 3], 65_537),
                "65537 bytes of LDS",
            ),
            (whole, "needs hidden_heap_v1"),
        ] {
            let error = launch(packet, Place::Instead, ours).unwrap_err();
            assert!(error.contains(why), "{error}");
        }
    });
    let own = FakeKernel::new("own").value(4).hidden("hidden_heap_v1", 8);
    rig.offer_code(b"own", [own]);
    let (dispatch, mut queue) = (packets::dispatch(rig.load_kernel("theirs")), rig.queue());
    let [sent] = queue.submit(dispatch) else {
        panic!("a packet was added")
    };
    assert_eq!(*sent.packet(), dispatch.into());
}

#[test]
fn a_barrier_waits_for_another_queues_signal_so_a_deadlock_shows() {
    let gate = Gate::new();
    let held = gate.clone();
    let rig = rig(move |packet| packet.hold(&held));
    let (mut low, mut high) = (rig.queue(), rig.queue());
    low.submit(packets::dispatch(rig.load_kernel("slow")).signal(7));
    high.submit(packets::barrier_or(&[7, 8]));
    high.submit(packets::barrier_and(&[7, 8]));
    assert_eq!((low.run().len(), high.run().len()), (0, 1));
    gate.open();
    assert_eq!((low.run().len(), high.run().len()), (2, 1));
}

#[test]
fn a_deadline_ends_the_deadlock_of_a_high_queue_that_waits_for_a_held_one() {
    let gate = Gate::with_deadline(std::time::Duration::from_secs(3600));
    let rig = rig(move |packet| {
        if packet.queue().priority() == Priority::Low {
            packet.hold(&gate);
        }
    });
    let (mut low, mut high) = (rig.queue(), rig.queue());
    low.queue().set_priority(Priority::Low).unwrap();
    let kernel = packets::dispatch(rig.load_kernel("any"));
    low.submit(kernel.signal(7));
    high.submit(packets::barrier_and(&[7]));
    high.submit(kernel);
    assert_eq!((low.run().len(), high.run().len()), (0, 0));
    rig.pass_deadlines();
    assert_eq!((low.run().len(), high.run().len()), (2, 2));
}
