//! Tests that code which cannot be patched safely is refused, with an error that names the kernel
//! and the address.

use aqltap_codeobj::{CodeObject, Error};

use crate::llvm::{self, kernel};
use crate::try_patch;

const STORE: &str = "global_store_dword v0, v1, s[0:1]";

/// Asserts that patching is refused at this offset into the kernel `k`, with a reason that contains
/// the text `why`.
#[track_caller]
fn assert_refused(input: &[u8], rules: &str, offset: u64, why: &str) {
    let start = CodeObject::parse(input)
        .unwrap()
        .functions()
        .iter()
        .find(|f| &*f.name == "k")
        .unwrap()
        .address;
    let error = try_patch(input, rules).unwrap_err().to_string();
    assert!(
        error.starts_with(&format!("cannot patch k at {:#x}: ", start + offset))
            && error.contains(why),
        "{error}"
    );
}

#[test]
fn code_that_does_not_decode_is_refused() {
    for (body, offset, why) in [
        (
            "s_nop 0\n.long 0xfc000000\ns_endpgm",
            4,
            "no whole gfx90a instruction",
        ),
        (
            "s_endpgm\n.long 0xdc708000",
            4,
            "no whole gfx90a instruction",
        ),
        (
            &format!("s_branch 1\n{STORE}\ns_endpgm"),
            0,
            "where no instruction starts",
        ),
        (
            &format!("{STORE}\n.type inner,@function\ninner:\ns_endpgm"),
            8,
            "another function starts inside",
        ),
    ] {
        assert_refused(&kernel("gfx90a", body), "--wait-after-memory", offset, why);
    }
}

#[test]
fn a_function_that_cannot_move_is_refused_only_when_it_must() {
    for (body, why) in [
        (
            "s_getpc_b64 s[2:3]\ns_add_u32 s2, s2, s9\ns_addc_u32 s3, s3, 0",
            "unknown way",
        ),
        (
            "s_getpc_b64 s[2:3]\ns_add_u32 s4, s4, 0x1234\ns_addc_u32 s5, s5, 0x1234",
            "unknown way",
        ),
        (
            "s_getpc_b64 s[2:3]\ns_add_i32 s3, 0x1234, 4\ns_add_u32 s2, s2, s3\ns_addc_u32 s3, s3, 0",
            "unknown way",
        ),
        (
            "s_getpc_b64 s[2:3]\ns_add_i32 s4, 0x1234, 4\ns_add_u32 s2, s2, s5\ns_addc_u32 s3, s3, 0",
            "unknown way",
        ),
        ("s_cbranch_scc0 helper", "leaves it"),
    ] {
        let source = llvm::kernel_source("gfx90a", &format!("{STORE}\n{body}\ns_endpgm"), "")
            + ".text\n.type helper,@function\nhelper:\ns_endpgm\n";
        let input = llvm::link("gfx90a", &source, "");
        assert_eq!(
            try_patch(&input, "--wait-after-memory")
                .unwrap()
                .sites
                .len(),
            1
        );
        assert_refused(&input, "--wait-after-memory --placement copy", 8, why);
    }
}

#[test]
fn on_gfx101x_a_branch_that_insertions_would_stretch_too_far_is_refused() {
    let input = kernel(
        "gfx1010",
        &format!("s_cbranch_scc0 .Lout\n.rept 40\n{STORE}\n.endr\n.Lout:\ns_endpgm"),
    );
    assert_refused(&input, "--nops 1024 --after vmem", 0, "--sites");
    assert!(try_patch(&input, "--nops 1024 --after vmem --sites ..20").is_ok());
}

#[test]
fn no_trampoline_holds_an_instruction_that_depends_on_its_address() {
    for body in [
        "s_getpc_b64 s[2:3]",
        "s_cbranch_scc0 0",
        "s_swappc_b64 s[30:31], s[2:3]",
        "s_call_b64 s[30:31], 0",
    ] {
        let input = kernel("gfx90a", &format!("{body}\ns_endpgm"));
        assert_refused(
            &input,
            "--trap --placement trampoline",
            0,
            "depends on its own address",
        );
    }
}

#[test]
fn an_address_inside_an_instruction_is_refused() {
    assert_refused(
        &kernel("gfx90a", &format!("{STORE}\ns_endpgm")),
        "--trap +4",
        4,
        "no instruction starts there",
    );
}

#[test]
fn code_that_the_loader_writes_to_is_refused() {
    let source = llvm::kernel_source("gfx90a", &format!("{STORE}\ns_endpgm\n.quad elsewhere"), "");
    assert_refused(
        &llvm::link("gfx90a", &source, "-z notext"),
        "--wait-after-memory",
        12,
        "relocation",
    );
}

#[test]
fn a_function_of_no_size_that_runs_on_into_the_next_is_not_copied() {
    let source = llvm::kernel_source(
        "gfx90a",
        &format!("{STORE}\n.type rest,@function\nrest:\ns_endpgm"),
        "",
    );
    let input = llvm::link("gfx90a", &source.replace(".size k, .Lend-k", ""), "");
    assert_refused(&input, "--wait-after-memory --placement copy", 0, "runs on");
}

#[test]
fn a_caller_that_cannot_be_followed_is_reported() {
    let helper = format!(
        ".text\n.type helper,@function\nhelper:\n{STORE}\ns_setpc_b64 s[30:31]\n.size helper, 12\n"
    );
    let source = llvm::kernel_source("gfx90a", "s_getpc_b64 s[2:3]\ns_endpgm", "") + &helper;
    let input = llvm::link("gfx90a", &source, "");
    let result = try_patch(&input, "--wait-after-memory --placement copy").unwrap();
    assert!(
        matches!(&result.warnings[..], [warning] if warning.starts_with("k at 0x")),
        "{:?}",
        result.warnings
    );
}

#[test]
fn files_of_another_kind_are_named_as_such() {
    let with = |offset: usize, value: u8| {
        let mut file = llvm::compute("gfx90a");
        file[offset] = value;
        file
    };
    for (file, why) in [
        (b"#!/bin/sh".to_vec(), "ELF"),
        (llvm::assemble("gfx90a", "s_endpgm"), "not linked"),
        (with(8, 1), "version 3"),
        (with(18, 62), "not an AMDGPU"),
        (with(48, 0xee), "unknown processor 0xee"),
    ] {
        let error = try_patch(&file, "--trap").unwrap_err();
        assert!(
            matches!(&error, Error::Unsupported(text) if text.contains(why)),
            "{error}"
        );
    }
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let source = ".text\n.type \"a\x1b[2J\",@function\n\"a\x1b[2J\":\n.long 0xfc000000\n";
    let error = try_patch(&llvm::link("gfx90a", source, ""), "--wait-after-memory").unwrap_err();
    assert!(
        error.to_string().starts_with(r"cannot patch a\u{1b}[2J at"),
        "{error}"
    );
}
