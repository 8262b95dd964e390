//! A patch covers all the code that a kernel can reach, or it is refused.

use crate::listing::Listing;
use crate::llvm::{self, TARGETS, compute};
use crate::try_patch;

const LOAD: &str = "global_load_dword v1, v0, s[0:1]";
const RETURN: &str = "s_setpc_b64 s[30:31]";
const ADDRESS: &str = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, callee@rel32@lo+4\n\
                       s_addc_u32 s5, s5, callee@rel32@hi+12";
const CALL: &str = "s_swappc_b64 s[30:31], s[4:5]";
const SECOND_SECTION: &str = ".section .more,\"ax\",@progbits\n.p2align 2";

/// A kernel `k` that loads once and then runs `body`, followed by the source `rest`.
fn object(body: &str, rest: &str) -> Vec<u8> {
    let kernel = llvm::kernel_source("gfx90a", &format!("{LOAD}\n{body}"), "");
    llvm::link("gfx90a", &format!("{kernel}{rest}\n"), "")
}

/// Code with two loads at the label `callee`, which is no function symbol.
fn label(section: &str) -> String {
    format!("{section}\ncallee:\n{LOAD}\n{LOAD}\n{RETURN}\n")
}

/// The same code as a function.
fn function(section: &str) -> String {
    label(section) + ".type callee,@function\n.size callee, .-callee\n"
}

/// The function of each site that `rules` patch.
fn patched_in(input: &[u8], rules: &str) -> Vec<String> {
    let sites = try_patch(input, rules).unwrap().sites;
    sites.iter().map(|site| site.function.to_string()).collect()
}

#[track_caller]
fn assert_refused(input: &[u8], rules: &str, why: &str) {
    let error = try_patch(input, rules).unwrap_err().to_string();
    assert!(
        error.starts_with("cannot patch k at ") && error.contains(why),
        "{error}"
    );
}

/// Each way for a kernel to get to `callee`, with the section that it is in and with further data.
fn ways_to_the_callee() -> Vec<(String, &'static str, &'static str)> {
    let table = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, table@rel32@lo+4\n\
                 s_addc_u32 s5, s5, table@rel32@hi+12\ns_load_dwordx2 s[4:5], s[4:5], 0";
    let far = [
        (format!("{ADDRESS}\n{CALL}"), ""),
        (format!("{ADDRESS}\ns_setpc_b64 s[4:5]"), ""),
        (format!("{ADDRESS}\n1:\n{CALL}\ns_cbranch_scc0 1b"), ""),
        (
            format!("{ADDRESS}\ns_mov_b64 s[6:7], s[4:5]\ns_swappc_b64 s[30:31], s[6:7]"),
            "",
        ),
        (format!("{table}\n{CALL}"), ".data\ntable: .quad callee"),
        (format!("s_load_dwordx2 s[4:5], s[0:1], 0\n{CALL}"), ""),
        (
            format!("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, s9\ns_addc_u32 s5, s5, 0\n{CALL}"),
            "",
        ),
    ];
    let mut ways = Vec::new();
    for (body, data) in far {
        for section in [".text", SECOND_SECTION] {
            ways.push((format!("{body}\ns_endpgm"), section, data));
        }
    }
    for near in [
        "s_call_b64 s[30:31], callee\ns_endpgm",
        "s_cbranch_scc0 callee\ns_endpgm",
        "v_nop",
    ] {
        ways.push((near.to_owned(), ".text", ""));
    }
    ways
}

#[test]
fn code_at_a_plain_label_is_refused_and_the_same_code_in_a_function_is_patched() {
    for (body, section, data) in ways_to_the_callee() {
        let unnamed = object(&body, &(label(section) + data));
        let named = object(&body, &(function(section) + data));
        for rules in [
            "--nops 1 --after vmem",
            "--nops 1 --after vmem --kernel ^k$",
        ] {
            assert_refused(&unnamed, rules, "no function symbol covers");
            assert_eq!(
                patched_in(&named, rules),
                ["k", "callee", "callee"],
                "{body}"
            );
        }
    }
}

#[test]
fn a_compiled_callee_whose_symbol_was_stripped_is_refused() {
    for target in TARGETS {
        let input = llvm::product(
            "llvm-objcopy-22 --strip-symbol=_Z3mixj in out",
            &compute(target),
        );
        let error = try_patch(&input, "--wait-after-memory").unwrap_err();
        assert!(
            error.to_string().contains("no function symbol covers"),
            "{target}: {error}"
        );
    }
}

#[test]
fn a_call_into_data_is_refused() {
    let input = object(&format!("{ADDRESS}\n{CALL}\ns_endpgm"), &label(".rodata"));
    assert_refused(&input, "--wait-after-memory", "no function symbol covers");
}

#[test]
fn a_call_into_the_middle_of_an_instruction_is_refused() {
    let helper = format!(
        ".text\n.type helper,@function\nhelper:\n1:\n{LOAD}\n{RETURN}\n.size helper, 12\n\
         .set callee, 1b+4"
    );
    let input = object(&format!("{ADDRESS}\n{CALL}\ns_endpgm"), &helper);
    assert_refused(&input, "--wait-after-memory", "where no instruction starts");
}

#[test]
fn bytes_that_nothing_jumps_to_are_no_obstacle() {
    let variable = label(".text") + ".type callee,@object\n.size callee, .-callee";
    for (body, rest) in [
        ("s_endpgm".to_owned(), label(SECOND_SECTION)),
        (format!("{ADDRESS}\ns_endpgm"), label(".text")),
        (format!("{CALL}\ns_endpgm"), variable),
        (format!("{CALL}\ns_endpgm"), ".text\n.zero 64".to_owned()),
    ] {
        assert_eq!(
            patched_in(&object(&body, &rest), "--wait-after-memory"),
            ["k"]
        );
    }
}

#[test]
fn a_rule_with_one_site_needs_no_other_code() {
    let input = object(&format!("{ADDRESS}\n{CALL}\ns_endpgm"), &label(".text"));
    let address = try_patch(&input, "--trap").unwrap().sites[0].address;
    assert_eq!(patched_in(&input, &format!("--trap {address:#x}")), ["k"]);
}

#[test]
fn a_compiled_call_through_a_pointer_takes_in_its_callee() {
    for target in TARGETS {
        let functions = patched_in(
            &compute(target),
            "--wait-after-memory --kernel through_pointer",
        );
        assert!(functions.iter().any(|name| name == "_Z3mixj"), "{target}");
    }
}

#[test]
fn a_direct_call_takes_in_no_other_function() {
    let other = function(".text").replace("callee", "other");
    for body in [
        format!("{ADDRESS}\ns_load_dwordx2 s[2:3], s[0:1], 0\n{CALL}\ns_mov_b32 s4, 0"),
        format!("{ADDRESS}\n1:\n{CALL}\ns_cbranch_scc0 1b"),
    ] {
        let input = object(&format!("{body}\ns_endpgm"), &(function(".text") + &other));
        assert_eq!(
            patched_in(&input, "--nops 1 --after vmem --kernel ^k$"),
            ["k", "callee", "callee"]
        );
    }
}

#[test]
fn a_function_that_runs_on_past_its_size_is_not_copied() {
    for rest in [label(".text"), function(".text")] {
        assert_refused(
            &object("v_nop", &rest),
            "--trap --placement copy",
            "runs on",
        );
    }
    // Compilers end a function like this where it cannot go on.
    let input = object("s_trap 2", &function(".text"));
    assert_eq!(patched_in(&input, "--trap --placement copy"), ["k"]);
}

#[test]
fn a_function_that_computes_a_jump_into_itself_is_not_copied() {
    let body = format!(
        "{ADDRESS}\ns_add_u32 s4, s4, s9\ns_addc_u32 s5, s5, 0\ns_setpc_b64 s[4:5]\n\
         callee:\n{LOAD}\ns_endpgm\n{LOAD}\ns_endpgm"
    );
    let input = object(&body, "");
    assert_eq!(patched_in(&input, "--wait-after-memory"), ["k"; 3]);
    assert_refused(
        &input,
        "--wait-after-memory --placement copy",
        "cannot be carried",
    );
}

#[test]
fn a_kernel_that_jumps_into_a_copied_kernel_lands_in_the_copy() {
    let second = llvm::kernel_source("gfx90a", "s_branch callee", "")
        .replace(".Lend-k", ".Lend-j")
        .replace(".Lend", ".Lsecond")
        .replace(" k", " j")
        .replace("k:", "j:");
    let input = object(&format!("callee:\n{LOAD}\ns_endpgm"), &second);
    let result = try_patch(&input, "--wait-after-memory --placement copy").unwrap();
    let listing = Listing::of(&result.bytes);
    assert_eq!(
        listing.body(listing.symbols["j"])[0].branch_target(),
        Some(result.sites[1].new_address)
    );
}
