//! Files of version 1 stay readable. The sample must never be written again.

use crate::data::*;
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::Trace;

pub const PATH: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../tests/samples/version-1.aqltap"
);

fn definitions() -> Definitions {
    let agent = make!(Agent {
        node: 2,
        logical_node: 1,
        gpu_index: Some(0),
        name: "gfx90a".into(),
        product: "Sample GPU".into(),
        vendor: "AMD".into(),
        uuid: "GPU-0123456789abcdef".into(),
        pci_domain: 1,
        pci_bdf: 0x4300,
        properties: vec![("simd_count".into(), 440)],
    });
    let queue = make!(Queue {
        id: 1,
        agent: 1,
        size: 4096,
        cooperative: true,
        runtime_back_end: false,
        created_ns: 4_500_000_000,
    });
    make!(Definitions {
        process: make!(Process {
            pid: 4242,
            ppid: 4200,
            host: "node1".into(),
            boot_id: "sample-boot".into(),
            rank: Some(3),
            run: "sample-run".into(),
            command: vec!["train".into(), "--steps=2".into()],
            start_ns: 4_000_000_000,
            start_unix_ns: 1_700_000_000_000_000_000,
            modelled_times: true,
            writer: "0.1.0".into(),
        }),
        agents: [(1, agent)].into(),
        queues: [(1, queue)].into(),
        destroyed_queues: [(1, 5_900_000_000)].into(),
        kernels: (1..=7)
            .map(|id| {
                (
                    id,
                    kernel(
                        id,
                        if id == 7 {
                            "k".repeat(70_000)
                        } else {
                            format!("_Z2k{id}v")
                        },
                    ),
                )
            })
            .collect(),
        apis: [((Domain::HIP_RUNTIME, 5), "hipMalloc".into())].into(),
        labels: [(0, "slow".into())].into(),
        notes: vec![Note::Text("a note".into())],
    })
}

fn records() -> aqltap_trace::read::Records {
    let mut records = Random(1).records_with_any_range(20);
    records.dispatches.iter_mut().for_each(|it| it.stack = 0);
    records.barriers.iter_mut().for_each(|it| it.stack = 0);
    records.copies.iter_mut().for_each(|it| it.stack = 0);
    records.calls.iter_mut().for_each(|it| it.0.stack = 0);
    records.dispatches.extend((0..100).map(nth));
    records
}

fn in_flight() -> InFlight {
    make!(InFlight {
        packets: (100..500).map(|n| pending(nth(n))).collect(),
        depths: [(1, 400)].into(),
        copies: vec![make!(MemoryCopy { id: 1, bytes: 4096 })],
        ranges: vec![make!(Range {
            id: 99,
            start_ns: 5,
            text: b"open".into(),
        })],
    })
}

#[test]
fn the_sample_of_version_1_reads_whole() {
    let (read, summary) = Trace::open(PATH).unwrap().load().unwrap();
    assert!(read == records());
    let expected = make!(Summary {
        definitions: definitions(),
        ledger: ledger([525, 120, 2, 400, 3]),
        in_flight: in_flight(),
        counters: vec![make!(Counter {
            name: "peak".into(),
            agent: Some(1),
            value: 1 << 33,
        })],
        ending: Ending::CutShort,
        capturing: true,
        as_of_ns: 6_000_000_000,
        exact: true,
    });
    assert!(summary == expected);
}
