//! Compares the instruction lengths and classes that this crate decodes with those of LLVM's
//! assembler.

use std::collections::HashSet;
use std::fmt::Write;

use aqltap_codeobj::{Class, CodeObject, Target};

use crate::listing::{hex, is_memory};
use crate::{Random, effort, llvm};

/// The text and bytes of each line of `source` that assembles.
fn encodings(target: &str, source: &str) -> Vec<(String, Vec<u8>)> {
    let command = format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={target} -show-encoding in");
    let printed = String::from_utf8(llvm::try_tool(&command, source.as_bytes()).0.stdout).unwrap();
    let rows = printed
        .lines()
        .filter_map(|row| row.split_once("; encoding: ["));
    // LLVM shows a letter in place of a byte that depends on an unresolved label. Instructions with
    // such bytes are left out.
    let known = rows.filter(|(_, bytes)| bytes.split(',').all(|byte| byte.starts_with("0x")));
    known
        .map(|(text, bytes)| {
            (
                text.trim().to_owned(),
                bytes
                    .trim_end_matches(']')
                    .split(',')
                    .map(|byte| hex(byte) as u8)
                    .collect(),
            )
        })
        .collect()
}

/// Makes five random words that begin with the prefix of some instruction encoding. Operand values
/// that change an instruction's length are made more likely.
fn candidate(random: &mut Random) -> [u32; 5] {
    const PREFIXES: &[(u32, u32)] = &[
        (0, 1),
        (0, 1),
        (0x3f, 7),
        (0x3e, 7),
        (0b10, 2),
        (0b10, 2),
        (0xb, 4),
        (0x17d, 9),
        (0x17e, 9),
        (0x17f, 9),
        (0xcc, 8),
        (0xcd, 8),
        (0xce, 8),
        (0xcf, 8),
        (0x1a7, 9),
        (0x32, 6),
        (0x34, 6),
        (0x35, 6),
        (0x35, 6),
        (0b11, 2),
        (0b11, 2),
        (0b11, 2),
        (0b11, 2),
        (0b11, 2),
    ];
    // Many of the random bits are cleared, because LLVM rejects most instructions whose unused
    // fields are not zero.
    let mut words: [u32; 5] =
        std::array::from_fn(|index| match random.below(if index == 0 { 3 } else { 4 }) {
            0 => random.next() as u32,
            1 => (random.next() & 0xffff_0000 | random.next() & random.next() & 0xff) as u32,
            2 => {
                (random.next() & (random.next() | 0xffff_0000) & (random.next() | 0xffff_0000))
                    as u32
            }
            _ => random.next() as u32 & random.pick(&[0, 0x1ff, 0x3ffff, 0x7ff_ffff]),
        });
    if random.below(2) == 0 {
        let (word, shift, mask) = random.pick(&[
            (0, 0, 0x1ff),
            (0, 0, 0x1ff),
            (0, 8, 0xff),
            (1, 0, 0x1ff),
            (1, 9, 0x1ff),
            (1, 18, 0x1ff),
        ]);
        words[word] = words[word] & !(mask << shift)
            | random.pick(&[255, 255, 254, 250, 249, 234, 233]) << shift;
    }
    // The selectors of an SDWA instruction are kept in range, because a value out of range is what
    // most often crashes LLVM's disassembler.
    if words[0] & 0x1ff == 249 {
        words[1] &= 0x3b3b_2bff;
    }
    let (prefix, bits) = random.pick(PREFIXES);
    words[0] = prefix << (32 - bits) | words[0] & u32::MAX >> bits;
    words
}

/// Makes the assembly text of random valid instructions, by giving random words to LLVM's
/// disassembler. Some words crash the disassembler, which loses only the rest of that batch.
fn random_source(target: &str, random: &mut Random, lines: usize) -> String {
    let command = format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={target} --disassemble in");
    let mut source = String::new();
    while source.lines().count() < lines {
        let mut input = String::new();
        for _ in 0..1000 {
            let bytes: Vec<_> = candidate(random)
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect();
            writeln!(input, "{bytes:?}").unwrap();
        }
        let printed =
            String::from_utf8(llvm::try_tool(&command, input.as_bytes()).0.stdout).unwrap();
        source += &printed[..printed.rfind('\n').map_or(0, |end| end + 1)];
    }
    source
}

fn class_of(mnemonic: &str) -> Class {
    let any = |prefixes: &[&str]| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix));
    match () {
        _ if any(&["ds_", "lds_"]) => Class::Lds,
        _ if is_memory(mnemonic) && any(&["s_"]) => Class::Smem,
        _ if is_memory(mnemonic) => Class::Vmem,
        _ if any(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"]) => Class::Matrix,
        _ if any(&["v_"]) => Class::Valu,
        _ if any(&["exp"]) => Class::Export,
        _ if any(&["s_barrier"]) => Class::Barrier,
        _ if any(&["s_branch", "s_cbranch", "s_call", "s_subvector", "s_rfe"]) => Class::Branch,
        _ if any(&["s_setpc", "s_set_pc", "s_swappc", "s_swap_pc", "s_add_pc"]) => Class::Branch,
        _ => Class::Salu,
    }
}

fn assert_agrees(target: &str, instructions: &[(String, Vec<u8>)]) {
    let decoder = Target::named(target).unwrap();
    let mut wrong = Vec::new();
    for (text, bytes) in instructions {
        // The bytes after an instruction must not change its decoded length, and an instruction
        // that is cut short must not decode at all.
        let decoded = decoder
            .decode(&[bytes, &[0xff; 16][..]].concat(), 0)
            .map(|i| (usize::from(i.size), i.class));
        if decoded != Some((bytes.len(), class_of(text)))
            || decoder.decode(&bytes[..bytes.len() - 1], 0).is_some()
        {
            wrong.push(format!("{text} {bytes:02x?}: {decoded:?}"));
        }
    }
    assert!(
        wrong.is_empty(),
        "{target}: {} differ, such as {:#?}",
        wrong.len(),
        &wrong[..wrong.len().min(12)]
    );
}

#[test]
fn lengths_and_classes_equal_llvm_mc_on_random_instructions() {
    for (seed, target) in (1..).zip(llvm::TARGETS) {
        let instructions = encodings(
            target,
            &random_source(target, &mut Random(seed), 12_000 * effort()),
        );
        let mnemonics: HashSet<_> = instructions
            .iter()
            .map(|(text, _)| text.split(' ').next())
            .collect();
        println!(
            "{target}: {} instructions, {} mnemonics",
            instructions.len(),
            mnemonics.len()
        );
        assert!(
            instructions.len() > 8000 && mnemonics.len() > 600,
            "{target}: the sample is too thin"
        );
        assert_agrees(target, &instructions);
    }
}

#[test]
fn lengths_equal_llvm_mc_on_the_forms_that_chance_misses() {
    for (target, size, text) in [
        (
            "gfx950",
            16,
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[20:23], v24, v25",
        ),
        (
            "gfx1250",
            16,
            "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v1, v2",
        ),
        (
            "gfx1250",
            16,
            "v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v[2:3], v[4:5]",
        ),
        (
            "gfx1250",
            12,
            "v_fmaak_f64 v[0:1], v[2:3], v[4:5], 0x405ec66666666666",
        ),
        (
            "gfx1250",
            12,
            "v_dual_fma_f32 v0, v1, v2, v3 :: v_dual_mov_b32 v5, v6",
        ),
        ("gfx1250", 12, "tensor_load_to_lds s[0:3], s[4:11]"),
        (
            "gfx1030",
            20,
            "image_sample_c_d v[0:3], [v0, v2, v4, v6, v8, v10, v12, v14, v16, v18], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_3D",
        ),
        (
            "gfx1100",
            12,
            "image_load v[0:3], [v4, v8], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D",
        ),
        ("gfx950", 8, "v_mfma_ld_scale_b32 v0, v1"),
        ("gfx1100", 4, "s_sendmsg_rtn_b32 s0, 0xff"),
        ("gfx1201", 8, "s_fmamk_f32 s0, s1, 0x42, s2"),
    ] {
        let instructions = encodings(target, text);
        assert_eq!(
            instructions.first().map(|(_, bytes)| bytes.len()),
            Some(size),
            "{text}"
        );
        assert_agrees(target, &instructions);
    }
}

#[test]
fn every_processor_of_llvm_from_gfx8_on_is_known_by_its_own_name() {
    let help = llvm::try_tool("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=help in", b"").0;
    let help = String::from_utf8([help.stdout, help.stderr].concat()).unwrap();
    let rows = help.lines().filter(|row| row.contains("Select the gfx"));
    let names: Vec<_> = rows
        .filter_map(|row| row.split_whitespace().next())
        .filter(|name| !matches!(&name[..4], "gfx6" | "gfx7"))
        .collect();
    assert!(names.len() > 40, "{help}");
    for name in names {
        const PROCESSOR: usize = 48;
        let mut linked = llvm::compute("gfx90a");
        linked[PROCESSOR] = llvm::assemble(name, "s_endpgm")[PROCESSOR];
        assert_eq!(CodeObject::parse(&linked).unwrap().target().name(), name);
    }
}
