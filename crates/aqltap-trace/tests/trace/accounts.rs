//! Checks accounts against plain sums, with and without missing events.

use std::collections::BTreeMap;

use aqltap_trace::account::Account;
use aqltap_trace::make;
use aqltap_trace::model::{Amount, Buffer, Holder, MemoryAction, MemoryEvent};

use crate::data::Random;

type Sums = BTreeMap<u32, u64>;

fn sums<'a>(holders: impl Iterator<Item = (&'a Holder, Amount)>) -> Sums {
    holders.map(|(it, has)| (it.stack, has.bytes)).collect()
}

fn is_part_of(part: &Sums, whole: &Sums) -> bool {
    (part.iter()).all(|(stack, bytes)| whole.get(stack).is_some_and(|all| bytes <= all))
}

#[test]
fn a_reader_never_overstates_a_holder_and_a_whole_inventory_makes_it_exact_again() {
    for seed in 0..50 {
        let mut random = Random(seed);
        let (mut writer, mut reader) = (Account::default(), Account::default());
        let (mut live, mut peaks) = (Vec::<Buffer>::new(), BTreeMap::<u64, Sums>::new());
        let mut is_exact = true;
        for now_ns in 1..500 {
            let (action, buffer) = if !live.is_empty() && random.below(2) == 0 {
                let buffer = live.swap_remove(random.below(live.len() as u64) as usize);
                (
                    MemoryAction::Freed,
                    make!(Buffer {
                        freed_ns: now_ns,
                        ..buffer
                    }),
                )
            } else {
                let (bytes, stack) = (1 + random.below(99), random.below(8) as u32);
                live.push(make!(Buffer {
                    bytes,
                    stack,
                    allocated_ns: now_ns
                }));
                (MemoryAction::Allocated, live[live.len() - 1])
            };
            let mut event = make!(MemoryEvent {
                action,
                buffer,
                counted: buffer.bytes
            });
            writer.enter(&mut event);
            let mut truth = Sums::new();
            (live.iter()).for_each(|it| *truth.entry(it.stack).or_default() += it.bytes);
            peaks.insert(now_ns, truth.clone());
            assert_eq!(sums(writer.holders()), truth);
            assert_eq!(sums(writer.holders_at_peak()), peaks[&writer.peak_ns()]);
            assert_eq!(
                Some(writer.peak()),
                peaks.values().map(|it| it.values().sum()).max()
            );

            if random.below(20) == 0 {
                is_exact = false;
                continue;
            }
            reader.replay(&event);
            if random.below(10) == 0 {
                let lines = if random.below(2) == 0 { 2 } else { usize::MAX };
                writer
                    .inventory(0)
                    .take(lines)
                    .for_each(|line| reader.restore(&line));
                is_exact = reader.is_complete() || lines > 2;
            }
            let (now, at_peak) = (sums(reader.holders()), sums(reader.holders_at_peak()));
            assert_eq!(reader.held(), writer.held());
            assert!(is_part_of(&now, &truth), "seed {seed}");
            assert!(at_peak.is_empty() || is_part_of(&at_peak, &peaks[&reader.peak_ns()]));
            if is_exact {
                assert_eq!((now, reader.peak()), (truth, writer.peak()), "seed {seed}");
                assert_eq!(at_peak.values().sum::<u64>(), writer.peak(), "seed {seed}");
            }
        }
    }
}
