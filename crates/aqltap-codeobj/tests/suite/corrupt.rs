//! Truncated, corrupt and hostile files get an error: never a panic, a hang or a huge allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use aqltap_codeobj::files::{self, Container};
use aqltap_codeobj::{CodeObject, Error, Rules, patch};

use crate::files::{TWO_TARGETS, wrap, zlib, zstd_bundle};
use crate::listing::{field, set_field};
use crate::llvm::{self, clang, compute};
use crate::{Random, effort};

const MIB: usize = 1 << 20;
const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

thread_local! {
    /// The total bytes that this thread has allocated, whether or not it has freed them since.
    static REQUESTED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        REQUESTED.set(REQUESTED.get() + layout.size());
        // SAFETY: the caller's layout is passed unchanged to the system's allocator, which has the
        // same requirements.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `System` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn rules() -> Vec<Rules> {
    let lines = [
        "--wait-after-memory --trap",
        "--nops 1 --before all --kernel mix|compute",
        "--wmma-hazard --trap +8 --placement copy",
    ];
    lines.iter().map(|line| line.parse().unwrap()).collect()
}

/// Parses, inspects and patches `file` as the commands would, and asserts that this allocates less
/// than `limit` bytes in all.
fn digest(file: &[u8], rules: &Rules, limit: usize) -> Result<(), Error> {
    let before = REQUESTED.get();
    let outcome = Container::parse(file).and_then(|container| {
        container.for_each(|object| {
            let listed = files::kernels(&CodeObject::parse(object)?);
            let once = patch(object, rules)?.bytes;
            assert_eq!(
                patch(&once, rules)
                    .expect("our own output was refused")
                    .bytes,
                once
            );
            listed.map(drop)
        })
    });
    assert!(
        REQUESTED.get() - before < limit,
        "{} bytes were allocated",
        REQUESTED.get() - before
    );
    outcome
}

#[test]
fn every_truncation_is_refused() {
    let rules = &rules()[0];
    for file in [compute("gfx90a"), clang(TWO_TARGETS), zstd_bundle()] {
        digest(&file, rules, 16 * MIB).unwrap();
        for length in 0..file.len() {
            let error = digest(&file[..length], rules, MIB).unwrap_err();
            assert!(
                length < 24 || matches!(error, Error::Corrupt(_)),
                "{length}: {error}"
            );
        }
    }
}

#[test]
fn seeded_damage_never_panics_or_allocates_much() {
    let plain = clang(TWO_TARGETS);
    let deflated = wrap(2, 0, plain.len() as u64, &zlib(&plain));
    let seeds = [
        compute("gfx90a"),
        compute("gfx1201"),
        compute("gfx1250"),
        compute("gfx1010"),
        plain,
        zstd_bundle(),
        deflated,
    ];
    let rules = rules();
    let mut random = Random(8);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..effort() * 4000 {
        let mut file = seeds[random.below(seeds.len())].clone();
        for _ in 0..=random.below(4) {
            // The damage is aimed at the two ends of the file, since the ELF headers are at its
            // start and the tables of symbols and sections at its end.
            let span = file.len() - 8;
            let offset = [
                random.below(600),
                random.below(span),
                span - random.below(span.min(2000)),
            ][random.below(3)];
            let width = random.pick(&[1, 2, 4, 8]);
            let offset = (offset / width * width) as u64;
            let old = field(&file, offset, width);
            let values = [
                0,
                u64::MAX,
                1 << (8 * width - 1),
                old.wrapping_add(4),
                old.wrapping_sub(4),
                old ^ 1 << random.below(8 * width),
                random.next(),
            ];
            set_field(&mut file, offset, width, random.pick(&values));
        }
        match digest(&file, &rules[random.below(rules.len())], 300 * MIB) {
            Ok(()) => accepted += 1,
            Err(_) => refused += 1,
        }
    }
    assert!(
        accepted > 500 && refused > 500,
        "{accepted} accepted, {refused} refused"
    );
}

/// A zstd frame that gives `start`, and then 128 KiB of zeros for every 4 bytes of its own.
fn zstd_bomb(window_log: u8, start: &[u8], blocks: usize) -> Vec<u8> {
    let mut frame = vec![0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3];
    frame.extend(&((start.len() as u32) << 3).to_le_bytes()[..3]);
    frame.extend(start);
    for block in 1..=blocks {
        frame.extend((128u32 << 10 << 3 | 2 | u32::from(block == blocks)).to_le_bytes());
    }
    frame
}

#[test]
fn decompression_bombs_are_refused_before_they_expand() {
    let blocks = 1 << 18;
    let size = (BUNDLE_MAGIC.len() + blocks * (128 << 10)) as u64;
    let bomb = zstd_bomb(17, BUNDLE_MAGIC, blocks);
    for (file, why) in [
        (wrap(3, 1, size, &bomb), "the limits are"),
        (wrap(3, 1, 1 << 30, &bomb), "the limits are"),
        (
            wrap(3, 1, 100_000, &bomb),
            "does not expand to the 100000 bytes",
        ),
        (
            wrap(3, 1, 60 << 20, &zstd_bomb(17, b"", blocks)),
            "is not a bundle",
        ),
        (
            wrap(3, 1, 100_000, &zstd_bomb(27, BUNDLE_MAGIC, blocks)),
            "does not decompress",
        ),
        (
            wrap(3, 1, 60 << 20, &zstd_bomb(17, BUNDLE_MAGIC, 1)),
            "does not expand",
        ),
        (
            wrap(
                2,
                0,
                100_000,
                &zlib(&[BUNDLE_MAGIC, &[0; 4 * MIB]].concat()),
            ),
            "does not expand",
        ),
    ] {
        let error = digest(&file, &rules()[0], 4 * MIB).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn tables_that_multiply_a_small_file_are_refused() {
    let number = |value: u64| value.to_le_bytes().to_vec();
    let whole_file = [number(0), number(1000), number(0)].concat();
    let shared_entries = [BUNDLE_MAGIC.to_vec(), number(100), whole_file.repeat(100)].concat();

    // This file has thousands of symbols whose names are all tails of one long string, so that the
    // names add up to far more than the file's size.
    let long_name = "x".repeat(100_000);
    let labels: String = (0..5000)
        .map(|index| format!(".type f{index},@function\nf{index}:\ns_endpgm\n"))
        .collect();
    let mut shared_names = llvm::link("gfx90a", &format!(".text\n{long_name}:\n{labels}"), "");
    let mut sections =
        (0..field(&shared_names, 60, 2)).map(|index| field(&shared_names, 40, 8) + 64 * index);
    let table = sections
        .find(|header| field(&shared_names, header + 4, 4) == 2)
        .unwrap();
    let (start, size) = (
        field(&shared_names, table + 24, 8),
        field(&shared_names, table + 32, 8),
    );
    for symbol in (start..start + size).step_by(24) {
        set_field(&mut shared_names, symbol, 4, 40_000);
    }

    for (file, why) in [
        (
            [BUNDLE_MAGIC.to_vec(), number(u64::MAX)].concat(),
            "the limit is 4096",
        ),
        (shared_entries, "overlap"),
        (shared_names, "symbol names add up"),
    ] {
        let error = digest(&file, &rules()[0], 8 * MIB).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn deep_or_endless_metadata_costs_no_memory() {
    let note = |contents: &str| {
        let note = format!(
            ".section .note,\"a\",@note\n.long 7, 2f-1f, 32\n.asciz \"AMDGPU\"\n.p2align 2\n1:\n{contents}\n2:\n.p2align 2\n"
        );
        llvm::link(
            "gfx90a",
            &(llvm::kernel_source("gfx90a", "s_endpgm", "") + &note),
            "",
        )
    };
    let nested = note(".byte 0x81, 0xa0\n.fill 200000, 1, 0x91");
    let endless = note(
        ".byte 0x81, 0xae\n.ascii \"amdhsa.kernels\"\n.byte 0xdd, 255, 255, 255, 255\n.fill 200000, 1, 0x80",
    );
    for file in [nested, endless] {
        let error = digest(&file, &rules()[0], 2 * MIB).unwrap_err().to_string();
        assert!(error.contains("metadata is malformed"), "{error}");
    }
}
