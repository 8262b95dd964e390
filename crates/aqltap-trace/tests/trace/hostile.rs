//! Checks that the reader returns what is readable in a damaged file, and reports what is not.

use crate::data::*;
use crate::sample;
use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::{Error, ErrorKind, Records, Trace};
use std::fs;

const COUNT: u64 = 20_000;
const CHUNK_MAGIC: &[u8] = b"\xa9CHK";

fn steady_file() -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut builder = Builder::create(file.path(), &Process::default()).unwrap();
    (0..COUNT).for_each(|n| builder.dispatch(&nth(n)));
    builder.finish(Ending::Exited, 1).unwrap();
    fs::read(file.path()).unwrap()
}

fn load(bytes: &[u8]) -> Result<(Records, Summary), Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), bytes).unwrap();
    Trace::open(file.path())?.load()
}

fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap())
}

/// The offsets of a file's chunks, by the documented layout.
fn chunks(bytes: &[u8]) -> Vec<usize> {
    let next =
        |&at: &usize| Some(at + 40 + u32_at(bytes, at + 8) as usize).filter(|&at| at < bytes.len());
    std::iter::successors(Some(20 + u32_at(bytes, 12) as usize + 8192), next).collect()
}

fn chunks_of_dispatches(bytes: &[u8]) -> Vec<usize> {
    let mut all = chunks(bytes);
    all.retain(|at| u32_at(bytes, at + 4) == 4);
    all
}

/// Returns the seed of a file's checksums, which is the low 32 bits of the first number in its
/// header.
fn seed(bytes: &[u8]) -> u32 {
    match bytes[20].trailing_zeros() {
        8 => u32_at(bytes, 21),
        extra => (u64::from_le_bytes(bytes[20..28].try_into().unwrap()) >> (extra + 1)) as u32,
    }
}

fn store_checksum(bytes: &mut [u8], seed: u32, of: std::ops::Range<usize>, at: usize) {
    let mut hasher = crc32fast::Hasher::new_with_initial(seed);
    hasher.update(&bytes[of]);
    bytes[at..at + 4].copy_from_slice(&hasher.finalize().to_le_bytes());
}

/// Makes the checksums of the chunk at `at` right again.
fn reseal(bytes: &mut [u8], at: usize, len: usize) {
    let seed = seed(bytes);
    store_checksum(bytes, seed, at + 40..at + 40 + len, at + 32);
    store_checksum(bytes, seed, at..at + 36, at + 36);
}

fn check_survivors(records: &Records, summary: &Summary) {
    let recorded = records.dispatches.len() as u64;
    assert!(
        records
            .dispatches
            .iter()
            .all(|dispatch| *dispatch == nth(dispatch.sequence))
    );
    assert_eq!(
        summary.ledger,
        ledger([COUNT, recorded, 0, 0, COUNT - recorded])
    );
}

#[test]
fn a_truncated_file_gives_its_whole_chunks_and_counts_the_rest() {
    let bytes = steady_file();
    let starts = chunks_of_dispatches(&bytes);
    for (whole, &start) in starts.iter().enumerate() {
        for len in [start, start + 1, start + 40, start + 500] {
            let (records, summary) = load(&bytes[..len]).unwrap();
            check_survivors(&records, &summary);
            assert_eq!(
                summary.ledger.recorded,
                starts[..whole]
                    .iter()
                    .map(|&at| u64::from(u32_at(&bytes, at + 12)))
                    .sum()
            );
            assert!(
                summary
                    .damage
                    .iter()
                    .map(|damage| damage.kind)
                    .eq([DamageKind::Truncated]),
                "{len}"
            );
        }
    }
    assert!(matches!(
        load(&bytes[..5]).unwrap_err().kind,
        ErrorKind::NotATrace
    ));
    assert!(matches!(
        load(&bytes[..25]).unwrap_err().kind,
        ErrorKind::BadHeader
    ));
}

#[test]
fn a_flipped_bit_costs_its_chunk_and_no_other() {
    let bytes = steady_file();
    let mut random = Random(3);
    for at in chunks_of_dispatches(&bytes) {
        let (len, count) = (u32_at(&bytes, at + 8), u32_at(&bytes, at + 12));
        for offset in [0, 9, random.below(40), 40 + random.below(len.into())] {
            let mut bytes = bytes.clone();
            bytes[at + offset as usize] ^= 1 << random.below(8);
            let (records, summary) = load(&bytes).unwrap();
            check_survivors(&records, &summary);
            assert_eq!(summary.ledger.lost, count.into());
            assert_eq!(
                Vec::from_iter(
                    summary
                        .damage
                        .iter()
                        .map(|it| (it.kind, it.offset, it.bytes))
                ),
                [(DamageKind::Corrupt, at as u64, 40 + u64::from(len))]
            );
        }
    }
}

#[test]
fn without_checkpoints_the_records_are_still_read() {
    let mut bytes = steady_file();
    let data = chunks(&bytes)[0];
    bytes[data - 8192..data].fill(0);
    let (records, summary) = load(&bytes).unwrap();
    check_survivors(&records, &summary);
    assert_eq!(
        (summary.damage[0].kind, summary.exact),
        (DamageKind::NoCheckpoint, false)
    );
}

#[test]
fn a_file_that_is_still_being_copied_is_followed_to_its_end() {
    let bytes = steady_file();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), &bytes[..200]).unwrap();
    let mut follower = Trace::open(file.path()).unwrap().follow().unwrap();
    let mut records = Records::default();
    for len in (200..bytes.len()).step_by(7_001) {
        fs::write(file.path(), &bytes[..len]).unwrap();
        assert!(!follower.poll(&mut records).unwrap().damage.is_empty());
    }
    fs::write(file.path(), &bytes).unwrap();
    let summary = follower.poll(&mut records).unwrap();
    assert_eq!(
        (summary.ledger.recorded, &summary.damage[..]),
        (COUNT, &[][..])
    );
    check_survivors(&records, summary);
}

#[test]
fn later_streams_kinds_and_fields_are_skipped_and_a_later_version_is_refused() {
    let mut bytes = steady_file();
    // These two definitions stand for a later version's: one of an unknown kind, and a note with an
    // extra field after its text.
    let definitions = [&[0x60, 5, 1, 2][..], &[7, 11, 5, b'h', b'i', 1, 1]].concat();
    for (stream, body) in [(0_u32, &definitions[..]), (20, b"new"), (900, b"newer")] {
        let at = bytes.len();
        bytes.extend(
            [
                CHUNK_MAGIC,
                [stream, body.len() as u32, 2]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
                &[0; 24],
                body,
            ]
            .concat(),
        );
        reseal(&mut bytes, at, body.len());
    }
    let (records, summary) = load(&bytes).unwrap();
    check_survivors(&records, &summary);
    assert_eq!(
        (&summary.definitions.notes[..], &summary.damage[..]),
        (&[Note::Text("hi".into())][..], &[][..])
    );
    bytes[8] = 2;
    assert!(matches!(
        load(&bytes).unwrap_err().kind,
        ErrorKind::Version(2)
    ));
}

/// After each random change to the file the checksums are recomputed, so that the changed bytes
/// reach the decoders and are not simply rejected.
#[test]
fn no_change_to_a_file_makes_the_reader_panic_or_miscount() {
    let original = fs::read(sample::PATH).unwrap();
    let starts = chunks(&original);
    let mut random = Random(5);
    for _ in 0..1500 {
        let mut bytes = original.clone();
        let part = random.below(starts.len() as u64 + 2) as usize;
        let checkpoint = starts[0] - 4096;
        let (at, len) = match starts.get(part) {
            Some(&at) => (at, 40 + u32_at(&bytes, at + 8) as usize),
            None if part == starts.len() => (checkpoint + 8, u32_at(&bytes, checkpoint) as usize),
            None => (20, u32_at(&bytes, 12) as usize),
        };
        for _ in 0..=random.below(4) {
            let span = if random.below(2) == 0 {
                len.min(200)
            } else {
                len
            };
            bytes[at + random.below(span as u64) as usize] = random.any() as u8;
        }
        match part.checked_sub(starts.len()) {
            None => reseal(&mut bytes, at, len - 40),
            Some(0) => store_checksum(&mut bytes, seed(&original), at..at + len, at - 4),
            Some(_) => store_checksum(&mut bytes, 0, at..at + len, 16),
        }
        match load(&bytes) {
            Ok((records, summary)) => {
                assert_eq!(summary.ledger.recorded, records.dispatches.len() as u64)
            }
            Err(error) => assert!(matches!(error.kind, ErrorKind::BadHeader), "{error}"),
        }
    }
}

#[test]
fn no_change_to_a_waypoint_or_to_a_time_makes_totals_or_windows_panic() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut builder = Builder::with_limit(file.path(), &Process::default(), Some(1)).unwrap();
    let mut random = Random(11);
    builder.queue(&make!(Queue { id: 1 }));
    builder.kernel(&kernel(1, "k"));
    for id in 1..3000 {
        let times = random.dispatch();
        builder.dispatch(&make!(Dispatch {
            submit_ns: times.submit_ns,
            start_ns: times.start_ns,
            end_ns: times.end_ns,
            ..nth(id)
        }));
        builder.range(&make!(Range {
            id,
            start_ns: random.any(),
            end_ns: random.any()
        }));
    }
    builder.finish(Ending::Exited, 1).unwrap();
    let original = fs::read(file.path()).unwrap();
    let is_waypoint = |&at: &usize| original[at..].starts_with(b"\xa9CHK\x40\0\0\0");
    let waypoints = Vec::from_iter((0..original.len()).filter(is_waypoint));
    assert!(waypoints.len() > 3);
    for _ in 0..40 {
        let mut bytes = original.clone();
        for &at in &waypoints {
            let len = u32_at(&bytes, at + 8) as usize;
            bytes[at + 40 + random.below(len as u64) as usize] = random.any() as u8;
            reseal(&mut bytes, at, len);
        }
        fs::write(file.path(), bytes).unwrap();
        let trace = Trace::open(file.path()).unwrap();
        let window = trace
            .index()
            .unwrap()
            .window(random.any()..=random.any())
            .unwrap();
        for trace in [&trace, &window.trace] {
            trace.totals().unwrap();
            let (records, summary) = trace.load().unwrap();
            assert_eq!(summary.ledger.recorded, records.dispatches.len() as u64);
            assert!(summary.ledger.balances() && summary.ledger.overwritten <= summary.ledger.lost);
        }
    }
}
