//! Tests what the rules insert, as judged by the independent checker, and that the checker notices
//! a wrong patch.

use aqltap_codeobj::{CodeObject, Error, Route};

use crate::checker::{check, waits};
use crate::listing::{Line, Listing, field, is_memory, load_headers, offset_of, set_field};
use crate::llvm::{self, compute, kernel};
use crate::{execution, interpreter, patched, try_patch};

#[test]
fn all_of_rocrand_decodes_as_llvm_objdump_does_and_takes_a_wait_at_every_site() {
    let objects = llvm::unpack(&llvm::rocrand()).unwrap();
    assert_eq!(objects.len(), 7);
    let (mut instructions, mut sites, mut trampolines) = (0, 0, 0);
    for input in &objects {
        let (object, original) = (CodeObject::parse(input).unwrap(), Listing::of(input));
        assert_eq!(object.functions().len(), original.functions.len());
        let mut accesses = 0;
        for function in object.functions() {
            let ours: Vec<_> = object
                .instructions(function)
                .unwrap()
                .iter()
                .map(|i| (i.address, u64::from(i.size)))
                .collect();
            let body = original.body(function.address);
            assert_eq!(
                ours,
                body.iter()
                    .map(|line| (line.address, line.size))
                    .collect::<Vec<_>>()
            );
            instructions += ours.len();
            accesses += body
                .iter()
                .filter(|line| is_memory(line.mnemonic()))
                .count();
        }

        let result = try_patch(input, "--wait-after-memory").unwrap();
        assert_eq!(
            check(
                &original,
                &Listing::of(&result.bytes),
                &waits(object.target().name())
            ),
            Ok(accesses)
        );
        assert_eq!((result.sites.len(), result.warnings.len()), (accesses, 0));
        sites += accesses;
        trampolines += result
            .sites
            .iter()
            .filter(|site| site.route == Route::Trampoline)
            .count();
    }
    println!("{instructions} instructions, {sites} sites, {trampolines} by trampoline");
    assert_eq!(instructions, 344_376);
    assert!(
        0 < trampolines && trampolines < sites,
        "both routes must be exercised"
    );
}

/// Patches the test kernel with `rules`, damages the result, and returns what the independent
/// checker says of it.
fn verdict(
    rules: &str,
    damage: impl Fn(&mut Vec<u8>, &Listing),
) -> (Result<usize, String>, Listing) {
    let input = compute("gfx90a");
    let mut file = patched(&input, rules);
    let sound = Listing::of(&file);
    damage(&mut file, &sound);
    let mutant = Listing::of(&file);
    (
        check(&Listing::of(&input), &mutant, &waits("gfx90a")),
        mutant,
    )
}

/// Damages a patched file, by adding a number to the word that lies `skip` bytes into the first
/// instruction named `mnemonic` in `function`.
fn nudge(
    file: &mut [u8],
    listing: &Listing,
    function: &str,
    mnemonic: &str,
    skip: u64,
    amount: u64,
) {
    let line = listing
        .body(listing.symbols[function])
        .iter()
        .find(|line| line.mnemonic() == mnemonic)
        .unwrap();
    let offset = offset_of(file, line.address + skip);
    set_field(file, offset, 4, field(file, offset, 4).wrapping_add(amount));
}

#[test]
fn the_checker_and_the_interpreter_reject_a_shifted_file() {
    let (verdict, mutant) = verdict("--wait-after-memory", |file, listing| {
        // This imitates a naive patcher. Everything after `.text` moves up, as if `.text` had
        // grown, but the literals that point there are not corrected.
        let moved = listing.sections[".text"].end..listing.sections[".text.aqltap"].start;
        let sections = (0..field(file, 60, 2)).map(|index| field(file, 40, 8) + 64 * index);
        for header in load_headers(file)
            .into_iter()
            .chain(sections)
            .collect::<Vec<_>>()
        {
            let address = field(file, header + 16, 8);
            if moved.contains(&address) {
                set_field(file, header + 16, 8, address + 64);
            }
        }
    });
    assert!(verdict.unwrap_err().starts_with("changed byte"));
    assert_ne!(
        interpreter::run(&mutant, "compute", 7).0,
        execution::expected(7)
    );
}

#[test]
fn the_checker_rejects_a_branch_off_by_one() {
    for (placement, function, mnemonic) in [
        ("copy", "compute.patched", "s_cbranch_scc0"),
        ("trampoline", "compute.trampolines", "s_branch"),
    ] {
        let rules = format!("--wait-after-memory --placement {placement}");
        let (verdict, _) = verdict(&rules, |file, listing| {
            nudge(file, listing, function, mnemonic, 0, 1)
        });
        assert!(verdict.unwrap_err().starts_with("branch at"));
    }
}

#[test]
fn the_checker_rejects_a_stale_literal() {
    let (verdict, _) = verdict("--wait-after-memory --placement copy", |file, listing| {
        let moved = listing.symbols["_Z3mixj.patched"] - listing.symbols["_Z3mixj"];
        nudge(file, listing, "_Z3mixj.patched", "s_add_u32", 4, moved);
    });
    assert!(verdict.unwrap_err().starts_with("reference to"));
}

#[test]
fn the_checker_rejects_a_missed_site() {
    for placement in ["copy", "trampoline"] {
        let (verdict, _) = verdict(
            &format!("--wait-after-memory --sites 1.. --placement {placement}"),
            |_, _| {},
        );
        assert!(verdict.unwrap_err().starts_with("missing insertion"));
    }
}

#[test]
fn integer_wmma_is_padded_to_eight_nops() {
    const WMMA: &str = "v_wmma_i32_16x16x64_iu8 v[16:23], v[0:7], v[8:15], v[16:23]";
    const SWMMAC: &str = "v_swmmac_i32_16x16x128_iu8 v[24:31], v[0:7], v[8:23], v[32:33]";
    const FLOAT: &str = "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]";
    for (operation, present, gained) in [
        (WMMA, 0, 8),
        (WMMA, 3, 5),
        (WMMA, 8, 0),
        (SWMMAC, 1, 7),
        (FLOAT, 0, 0),
    ] {
        let input = kernel(
            "gfx1250",
            &format!(
                "{operation}\n{}v_add_f32 v16, v0, v1\ns_endpgm",
                "v_nop\n".repeat(present)
            ),
        );
        let output = patched(&input, "--wmma-hazard");
        let expect = |_: &str, line: &Line| {
            (
                vec![],
                vec!["v_nop"; if line.text == operation { gained } else { 0 }],
            )
        };
        assert_eq!(
            check(&Listing::of(&input), &Listing::of(&output), &expect),
            Ok(gained.min(1))
        );
        assert_eq!(output == input, gained == 0);
        assert_eq!(patched(&output, "--wmma-hazard"), output);
    }
}

#[test]
fn the_same_rules_again_change_nothing_and_other_rules_are_refused() {
    let input = compute("gfx1100");
    let once = patched(&input, "--kernel compute --wait-after-memory");
    assert_ne!(once, input);
    assert_eq!(
        patched(&input, "--kernel compute --wait-after-memory"),
        once
    );
    assert_eq!(patched(&once, "--wait-after-memory --kernel=compute"), once);
    let error = try_patch(&once, "--trap").unwrap_err();
    assert_eq!(
        error,
        Error::AlreadyPatched("--wait-after-memory --kernel='compute'".into())
    );
}

#[test]
fn a_kernel_pattern_takes_in_the_functions_that_the_kernel_calls() {
    let input = compute("gfx1030");
    let listing = Listing::patched(&input, "--wait-after-memory --kernel ^compute$");
    let expect = |name: &str, line: &Line| match name {
        "compute" | "_Z3mixj" => waits("gfx1030")(name, line),
        _ => Default::default(),
    };
    assert!(check(&Listing::of(&input), &listing, &expect).unwrap() > 5);
}

#[test]
fn site_ranges_split_the_sites_and_keep_their_numbers() {
    let input = compute("gfx90a");
    let sites = |range: &str| {
        let result = try_patch(&input, &format!("--wait-after-memory --sites {range}")).unwrap();
        result
            .sites
            .iter()
            .map(|site| (site.number, site.address))
            .collect::<Vec<_>>()
    };
    let all = sites("..");
    assert_eq!(
        (sites("..4"), sites("4..9"), sites("9..")),
        (all[..4].to_vec(), all[4..9].to_vec(), all[9..].to_vec())
    );
    assert_eq!(sites("6"), [all[6]]);
}

#[test]
fn traps_and_nops_go_where_they_are_asked_for() {
    for target in ["gfx90a", "gfx1201"] {
        let input = compute(target);
        let original = Listing::of(&input);
        let third = original.body(original.symbols["compute"])[2].address;
        let offset = third - original.symbols["compute"];
        let rules = format!(
            "--trap --trap +{offset} --kernel compute --nops 3 --after {third:#x} --nops 2 --before vmem"
        );
        let expect = |name: &str, line: &Line| {
            let at_entry = name != "_Z3mixj" && line.address == original.symbols[name];
            let mut before = vec!["s_trap 2"; usize::from(at_entry || line.address == third)];
            before.extend(vec![
                "s_nop 0";
                if line.text.starts_with("global_") {
                    2
                } else {
                    0
                }
            ]);
            (
                before,
                vec!["s_nop 0"; if line.address == third { 3 } else { 0 }],
            )
        };
        assert!(check(&original, &Listing::patched(&input, &rules), &expect).unwrap() > 8);
    }
}

#[test]
fn the_prologue_of_preloaded_arguments_keeps_its_256_bytes() {
    let input = compute("gfx942 -mllvm -amdgpu-kernarg-preload-count=2");
    let listing = Listing::patched(
        &input,
        "--kernel store_only --wait-after-memory --trap --placement copy",
    );
    let (old, new) = (
        listing.symbols["store_only"] as usize,
        listing.symbols["store_only.patched"] as usize,
    );
    assert!(listing.text("store_only")[0].starts_with("s_load"));
    assert_eq!(listing.image[new..][..256], listing.image[old..][..256]);
    assert_eq!(listing.from(new as u64 + 256)[0].text, "s_trap 2");
    let error = try_patch(&input, "--trap +0 --kernel store_only").unwrap_err();
    assert!(error.to_string().contains("preloaded arguments"), "{error}");
}

#[test]
fn gfx101x_gets_no_new_branch_and_no_branch_offset_of_0x3f() {
    let body = format!(
        "s_cbranch_scc0 .Lout\nds_write_b32 v0, v1\n{}.Lout:\ns_endpgm",
        "v_nop\n".repeat(0x3f - 4)
    );
    for (target, branch) in [
        ("gfx1010", "s_cbranch_scc0 64"),
        ("gfx1030", "s_cbranch_scc0 63"),
    ] {
        let input = kernel(target, &body);
        let rules = if target == "gfx1010" {
            "--wait-after-memory"
        } else {
            "--wait-after-memory --placement copy"
        };
        let listing = Listing::patched(&input, rules);
        assert_eq!(check(&Listing::of(&input), &listing, &waits(target)), Ok(1));
        assert_eq!(listing.text("k.patched")[0], branch);
    }
}

#[test]
fn a_site_out_of_reach_is_copied() {
    let source = llvm::kernel_source("gfx90a", "global_store_dword v0, v1, s[0:1]\ns_endpgm", "")
        + ".bss\n.zero 200000\n";
    let input = llvm::link("gfx90a", &source, "");
    let result = try_patch(&input, "--wait-after-memory").unwrap();
    assert_eq!(result.sites[0].route, Route::Copy);
    assert_eq!(
        check(
            &Listing::of(&input),
            &Listing::of(&result.bytes),
            &waits("gfx90a")
        ),
        Ok(1)
    );
    assert!(
        result.bytes.len() < 20_000,
        "zeroed data must take no room in the file"
    );
}

#[test]
fn a_kernel_whose_symbol_has_no_size_runs_to_its_last_instruction() {
    let source = llvm::kernel_source(
        "gfx1100",
        "global_store_b32 v0, v1, s[0:1]\ns_endpgm\n.fill 9, 4, 0xbf9f0000",
        "",
    );
    let input = llvm::link("gfx1100", &source.replace(".size k, .Lend-k", ""), "");
    let listing = Listing::patched(&input, "--nops 1 --before all --placement copy");
    assert_eq!(
        listing.text("k.patched"),
        [
            "s_nop 0",
            "global_store_b32 v0, v1, s[0:1]",
            "s_nop 0",
            "s_endpgm"
        ]
    );
}

#[test]
fn the_address_map_leads_to_the_same_instructions() {
    let input = compute("gfx90a");
    let original = Listing::of(&input);
    for placement in ["trampoline", "copy"] {
        let result = try_patch(
            &input,
            &format!("--nops 2 --before memory --placement {placement}"),
        )
        .unwrap();
        let listing = Listing::of(&result.bytes);
        let mut mapped = Vec::new();
        for run in &result.moved {
            for line in original
                .from(run.old)
                .iter()
                .take_while(|line| line.address < run.old + run.size)
            {
                let new = run.new + line.address - run.old;
                assert_eq!(listing.from(new)[0].mnemonic(), line.mnemonic());
                mapped.push((line.address, new));
            }
        }
        let all: usize = original
            .functions
            .keys()
            .map(|&function| original.body(function).len())
            .sum();
        assert_eq!(
            mapped.len(),
            if placement == "copy" {
                all
            } else {
                result.sites.len()
            }
        );
        assert!(
            result
                .sites
                .iter()
                .all(|site| mapped.contains(&(site.address, site.new_address)))
        );
    }
}

#[test]
fn the_new_segment_is_last_aligned_and_padded_in_every_version() {
    for version in 4..=6 {
        let input = compute(&format!("gfx1100 -mcode-object-version={version}"));
        assert_eq!(CodeObject::parse(&input).unwrap().version(), version);
        let file = patched(&input, "--wait-after-memory --placement copy");
        let listing = Listing::of(&file);
        check(&Listing::of(&input), &listing, &waits("gfx1100")).unwrap();

        let header = *load_headers(&file).last().unwrap();
        let [offset, address, size] = [8, 16, 40].map(|at| field(&file, header + at, 8));
        assert_eq!((offset % 4096, address % 4096), (0, 0));
        assert_eq!(listing.sections[".text.aqltap"], address..address + size);
        assert!(
            listing
                .from(address + size - 1024)
                .iter()
                .all(|line| line.text == "s_code_end")
        );
        assert_eq!(
            field(&file, 40, 8) + 64 * field(&file, 60, 2),
            file.len() as u64,
            "the section headers end the file"
        );
        llvm::printed("llvm-readelf-22 --all in", &file);
    }
}

#[test]
fn relocations_kept_by_the_linker_still_name_their_symbols() {
    let input = compute("gfx90a -Xoffload-linker --emit-relocs");
    let relocations = |file: &[u8]| {
        let rows = llvm::printed("llvm-objdump-22 -r in", file);
        rows.lines()
            .filter(|row| row.contains("R_AMDGPU"))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    assert!(
        relocations(&input)
            .iter()
            .any(|row| row.contains("counter"))
    );
    assert_eq!(
        relocations(&patched(&input, "--wait-after-memory")),
        relocations(&input)
    );
}
