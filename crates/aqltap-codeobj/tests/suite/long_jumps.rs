//! Jumps beyond the 128 KiB of a branch land on the same instruction after a patch: those that
//! Tensile writes into rocBLAS's GEMM kernels, and those that insertions make that long.

use aqltap_codeobj::Route;

use crate::checker::{check, waits};
use crate::interpreter::run;
use crate::listing::{Line, Listing};
use crate::llvm::{self, TARGETS};
use crate::try_patch;

const LONG_JUMPS: &str = include_str!("../fixtures/long_jumps.s");
const ARGUMENTS: &str = ".amdhsa_user_sgpr_kernarg_segment_ptr 1";
/// The variables that the interpreter reports.
const VARIABLES: &str = ".data\n.type counter,@object\ncounter: .long 0\n.size counter, 4\n\
                         .type zeroed,@object\nzeroed: .long 0\n.size zeroed, 4\n";

fn kernel(target: &str, body: &str) -> Vec<u8> {
    let source = llvm::kernel_source(target, body, ARGUMENTS) + VARIABLES;
    llvm::link(target, &source, "")
}

/// The fixture, with `skipped` bytes of code for its jumps to cross.
fn long_jumps(target: &str, skipped: usize) -> Vec<u8> {
    kernel(target, &format!(".set SKIPPED, {skipped}\n{LONG_JUMPS}"))
}

fn assert_takes_every_jump(listing: &Listing) {
    for n in [1, 3] {
        let expected = [n + 1, 7 * n, 5 * n, n + 2, 0, 0, 0, 0];
        assert_eq!(run(listing, "k", n).0.out, expected);
    }
}

#[test]
fn a_gemm_kernel_that_jumps_over_256_kib_is_patched() {
    for target in ["gfx90a", "gfx942"] {
        let input = long_jumps(target, 256 << 10);
        let original = Listing::of(&input);
        assert_takes_every_jump(&original);
        let result = try_patch(&input, "--wait-after-memory").unwrap();
        assert!(result.sites.iter().all(|site| site.route == Route::Copy));
        assert_eq!(result.warnings, [""; 0]);
        let listing = Listing::of(&result.bytes);
        assert_eq!(check(&original, &listing, &waits(target)), Ok(6 + 1024));
        assert_takes_every_jump(&listing);
    }
}

#[test]
fn each_of_tensiles_jumps_takes_nops_between_its_instructions_on_every_target() {
    for target in TARGETS {
        let input = long_jumps(target, 1024);
        let listing = Listing::patched(&input, "--nops 1 --before all --nops 2 --after all");
        let nops = |_: &str, _: &Line| (vec!["s_nop 0"], vec!["s_nop 0"; 2]);
        check(&Listing::of(&input), &listing, &nops).unwrap();
        assert_takes_every_jump(&listing);
    }
}

#[test]
fn a_jump_that_only_goes_forward_is_not_aimed_back_from_a_copy() {
    let body = "s_getpc_b64 s[4:5]\n1:\ns_add_i32 s6, helper-1b-4, 4\n\
                s_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\ns_setpc_b64 s[4:5]";
    let helper = ".text\n.type helper,@function\nhelper:\ns_endpgm\n.size helper, 4\n";
    let source = llvm::kernel_source("gfx90a", body, "") + helper;
    let input = llvm::link("gfx90a", &source, "");
    let error = try_patch(&input, "--trap").unwrap_err().to_string();
    assert!(error.contains("cannot be carried into the copy"), "{error}");
    // If its target is copied too, it still goes forward.
    let listing = Listing::patched(&input, "--nops 1 --before all --placement copy");
    let nop = |_: &str, _: &Line| (vec!["s_nop 0"], vec![]);
    assert_eq!(check(&Listing::of(&input), &listing, &nop), Ok(6));
}

#[test]
fn an_address_whose_upper_half_is_an_inline_constant_survives_a_copy() {
    let body = "s_load_dwordx2 s[8:9], s[0:1], 0\n\
                s_getpc_b64 s[4:5]\n1:\ns_add_u32 s4, s4, 4f-1b\ns_addc_u32 s5, s5, 0\n\
                s_setpc_b64 s[4:5]\n\
                2:\nv_mov_b32 v0, 0\nv_mov_b32 v1, 9\nglobal_store_dword v0, v1, s[8:9]\ns_endpgm\n\
                4:\ns_getpc_b64 s[4:5]\n3:\ns_add_u32 s4, s4, 2b-3b\ns_addc_u32 s5, s5, -1\n\
                s_setpc_b64 s[4:5]";
    let input = kernel("gfx90a", body);
    let listing = Listing::patched(&input, "--nops 3 --before all");
    assert_eq!(run(&listing, "k", 0).0.out[0], 9);
}

#[test]
fn branches_that_insertions_stretch_past_their_reach_are_relayed() {
    // The patched loop is 320 KiB long. One branch skips it, one leaves it and one repeats it.
    let body = "s_load_dwordx2 s[8:9], s[0:1], 0\ns_load_dword s10, s[0:1], 8\n\
                v_mov_b32 v0, 0\nv_mov_b32 v1, 0\ns_cmp_eq_u32 s10, 0\ns_cbranch_scc1 2f\n\
                1:\ns_cmp_eq_u32 s10, 5\ns_cbranch_scc1 3f\n\
                .rept 80\nv_or3_b32 v2, v0, v0, v0\ns_add_i32 s11, s11, 1\n.endr\n\
                s_add_i32 s10, s10, -1\ns_cmp_lg_u32 s10, 0\ns_cbranch_scc1 1b\n\
                2:\ns_add_i32 s11, s11, 1000\n\
                3:\nv_mov_b32 v1, s11\nglobal_store_dword v0, v1, s[8:9]\ns_endpgm";
    for target in ["gfx90a", "gfx1100"] {
        let input = kernel(target, body);
        let original = Listing::of(&input);
        let sites = (original.body(original.symbols["k"]).iter())
            .filter(|line| line.text.starts_with("v_"))
            .count();
        let listing = Listing::patched(&input, "--nops 1024 --after valu");
        let nops = |_: &str, line: &Line| {
            let count = if line.text.starts_with("v_") { 1024 } else { 0 };
            (vec![], vec!["s_nop 0"; count])
        };
        assert_eq!(check(&original, &listing, &nops), Ok(sites));
        for (n, sum) in [(0, 1000), (2, 1160), (5, 0)] {
            assert_eq!(run(&original, "k", n).0.out[0], sum);
            assert_eq!(run(&listing, "k", n).0.out[0], sum);
        }
    }
}
