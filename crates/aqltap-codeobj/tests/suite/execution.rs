//! Patched kernels compute what the originals do.

use crate::checker::{check, waits};
use crate::interpreter::{Outcome, run};
use crate::listing::{Line, Listing, is_memory};
use crate::llvm::{TARGETS, compute};

fn mix(x: u32) -> u32 {
    [3u32, 1, 4, 1, 5, 9, 2, 6][x as usize & 7].wrapping_add(x << 2)
}

/// The results that the test kernel `compute(out, n)` should leave in memory.
pub fn expected(n: u32) -> Outcome {
    let (mut out, mut sum) = (vec![0; 8], 10u32);
    for i in 0..n {
        sum = sum.wrapping_add(mix(sum ^ i));
        out[i as usize] = sum;
    }
    Outcome {
        out,
        counter: sum,
        zeroed: sum,
    }
}

fn assert_computes(listing: &Listing) {
    for n in [0, 7] {
        assert_eq!(run(listing, "compute", n).0, expected(n));
    }
    assert_eq!(run(listing, "through_pointer", 13).0.out[0], mix(13));
}

fn assert_waits_after_each_access(executed: &[&Line]) {
    let accesses: Vec<_> = executed
        .windows(2)
        .filter(|pair| is_memory(pair[0].mnemonic()))
        .collect();
    assert!(accesses.len() > 3);
    for pair in accesses {
        assert!(
            pair[1].text == "s_wait_idle"
                || pair[1].text.ends_with("vmcnt(0) expcnt(0) lgkmcnt(0)"),
            "{pair:?}"
        );
    }
}

#[test]
fn globals_tables_and_calls_survive_trampolines_and_copies() {
    for target in TARGETS {
        let input = compute(target);
        let original = Listing::of(&input);
        assert_computes(&original);
        for placement in ["trampoline", "copy"] {
            let listing = Listing::patched(
                &input,
                &format!("--wait-after-memory --placement {placement}"),
            );
            assert!(
                check(&original, &listing, &waits(target)).unwrap() > 10,
                "{target} {placement}"
            );
            assert_computes(&listing);
            assert_waits_after_each_access(&run(&listing, "compute", 7).1);
            assert_waits_after_each_access(&run(&listing, "through_pointer", 7).1);
            assert_eq!(
                listing.entry(listing.symbols["compute.kd"]) == original.symbols["compute"],
                placement == "trampoline"
            );
        }
    }
}

#[test]
fn long_branches_and_nops_inside_address_arithmetic_survive_a_copy() {
    for target in ["gfx90a", "gfx1201", "gfx1250"] {
        let input = compute(&format!("{target} -mllvm -amdgpu-s-branch-bits=5"));
        let original = Listing::of(&input);
        assert!(
            original
                .text("compute")
                .iter()
                .any(|text| text.starts_with("s_setpc") || text.starts_with("s_add_pc"))
        );
        let listing = Listing::patched(&input, "--nops 1 --before all --nops 2 --after all");
        check(&original, &listing, &|_, _| {
            (vec!["s_nop 0"], vec!["s_nop 0"; 2])
        })
        .unwrap();
        assert_computes(&listing);
    }
}

#[test]
fn callers_that_stay_and_function_pointers_reach_a_copied_function() {
    for target in ["gfx90a", "gfx1250"] {
        let input = compute(target);
        let listing = Listing::patched(&input, "--wait-after-memory --kernel mix --placement copy");
        let only_mix = |name: &str, line: &Line| {
            if name == "_Z3mixj" {
                waits(target)(name, line)
            } else {
                Default::default()
            }
        };
        assert_eq!(check(&Listing::of(&input), &listing, &only_mix), Ok(1));
        assert_computes(&listing);
        for kernel in ["compute", "through_pointer"] {
            let visited: Vec<_> = run(&listing, kernel, 1)
                .1
                .iter()
                .map(|line| line.address)
                .collect();
            assert!(visited.contains(&listing.symbols["_Z3mixj.patched"]));
            assert!(!visited.contains(&listing.symbols["_Z3mixj"]));
        }
    }
}

#[test]
fn a_call_whose_literal_is_in_a_trampoline_reaches_a_copied_function() {
    let input = compute("gfx90a");
    let original = Listing::of(&input);
    let body = original.body(original.symbols["compute"]);
    let call = body
        .iter()
        .position(|line| line.mnemonic() == "s_swappc_b64")
        .unwrap();
    let add = body[..call]
        .iter()
        .rfind(|line| line.mnemonic() == "s_add_u32")
        .unwrap()
        .address;
    // The second rule inserts code next to `s_getpc_b64`, which cannot move to a trampoline, so the
    // function has to be copied.
    let listing = Listing::patched(
        &input,
        &format!("--nops 1 --after {add:#x} --nops 1 --after salu --kernel mix"),
    );
    assert!(listing.symbols.contains_key("compute.trampolines"));
    assert!(
        run(&listing, "compute", 1)
            .1
            .iter()
            .any(|line| line.address == listing.symbols["_Z3mixj.patched"])
    );
    assert_computes(&listing);
}
