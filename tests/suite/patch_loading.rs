//! Tests of patching, dumping and replacing code objects while the real runtime loads them.

use std::fs;
use std::path::Path;

use aqltap_testbed::{Backend, Outcome, Program, Rocm, Run};

use crate::patch_files::{inspect, kernels, patch};
use crate::support::{BED, assert_trace_equals_gpu_log};

const READERS: [&str; 5] = [
    "memory",
    "file",
    "vendor",
    "vendor_by_minor_version",
    "deserialized",
];
const RULES: &str = "--nops 3 --before entry --wait-after-memory";
/// A rule that the patcher must refuse, because offset 8 falls in the middle of the second
/// instruction of `add_word`.
const REFUSED: &str = "--trap +8 --kernel ^add_word";
const INVALID_CODE_OBJECT: u32 = 0x1010;
const S_NOP: u32 = 0xbf80_0000;

fn readers(scenario: &str) -> Run {
    BED.run("readers.cpp").arg(scenario)
}

fn original() -> Vec<u8> {
    fs::read(kernels("gfx90a")).unwrap()
}

fn name() -> String {
    inspect(kernels("gfx90a"))[0]["name"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn patched_offline(rules: &str) -> Vec<u8> {
    fs::read(
        patch(kernels("gfx90a"), &format!("-o out {rules}"))
            .dir()
            .join("out"),
    )
    .unwrap()
}

/// Returns the ELF file that the runtime really loaded, as the test program saved it.
fn storage(outcome: &Outcome) -> Vec<u8> {
    fs::read(outcome.dir().join("storage")).unwrap()
}

/// Returns the first four words of machine code that the GPU would execute for `add_word`, from the
/// copy of GPU memory that the test program saved. If the kernel starts with an `s_branch`, the
/// words come from the branch's target.
fn first_words(outcome: &Outcome) -> Vec<u32> {
    let image = fs::read(outcome.dir().join("image")).unwrap();
    let word = |at: i64| u32::from_le_bytes(image[at as usize..][..4].try_into().unwrap());
    let descriptor = *outcome.values::<i64>("descriptor").last().unwrap();
    let mut at =
        descriptor + (i64::from(word(descriptor + 20)) << 32 | i64::from(word(descriptor + 16)));
    if word(at) >> 16 == 0xbf82 {
        at += 4 + 4 * i64::from(word(at) as i16);
    }
    (0..4).map(|index| word(at + 4 * index)).collect()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn every_reader_loads_patched_code_and_the_trace_keeps_its_names() {
    let first = first_words(&readers("memory").success())[0];
    for placement in ["trampoline", "copy"] {
        let rules = format!("{RULES} --placement {placement}");
        let expected = patched_offline(&rules);
        for (rocm, reader) in Rocm::all()
            .iter()
            .flat_map(|rocm| READERS.map(|reader| (rocm, reader)))
        {
            let outcome = readers(reader)
                .on(rocm)
                .launched(&["--patch", &rules, "--strict"])
                .success();
            assert!(storage(&outcome) == expected, "{reader} on {rocm}");
            assert_eq!(first_words(&outcome), [S_NOP, S_NOP, S_NOP, first]);
            assert_eq!(
                assert_trace_equals_gpu_log(&outcome)
                    .named("add_word")
                    .len(),
                2
            );
        }
    }
}

#[test]
fn a_hip_program_is_patched_unmodified() {
    for rocm in Rocm::all() {
        let options = [
            "--strict",
            "--dump-code",
            "code",
            "--patch",
            "--wait-after-memory --placement copy",
            "--patch",
            "--kernel scale --nops 1 --after valu",
        ];
        let outcome = BED.run("streams.hip").on(rocm).launched(&options).success();
        assert!(
            !assert_trace_equals_gpu_log(&outcome)
                .named("scale")
                .is_empty()
        );
        let files = fs::read_dir(outcome.dir().join("code")).unwrap();
        let dumped: Vec<_> = files
            .map(|file| inspect(file.unwrap().path()).remove(0))
            .collect();
        let own = dumped
            .iter()
            .filter(|object| object["kernels"].to_string().contains("scale"));
        let mut marks: Vec<_> = own.map(|object| object["patched_with"].as_str()).collect();
        marks.sort();
        assert_eq!(
            marks,
            [
                None,
                Some("--wait-after-memory --nops 1 --after valu --kernel='scale' --placement copy")
            ]
        );
    }
}

#[test]
fn the_variable_works_without_the_launcher_and_each_gpu_gets_the_patch() {
    let untraced = readers("file").success();
    let outcome = readers("file")
        .gpus(2)
        .traced(Backend::Runtime)
        .env("AQLTAP_PATCH", RULES)
        .success();
    assert_eq!(first_words(&outcome)[..3], [S_NOP; 3]);
    assert_eq!(
        outcome
            .stderr
            .matches(" for gfx90a revision 0: patched ")
            .count(),
        1
    );
    assert_eq!(
        outcome.value::<i64>("file_offset"),
        untraced.value::<i64>("file_offset")
    );
}

#[test]
fn a_refusal_loads_the_original_unless_the_run_is_strict() {
    for rocm in Rocm::all() {
        let lenient = readers("memory")
            .on(rocm)
            .launched(&["--patch", REFUSED])
            .success();
        assert!(storage(&lenient) == original());
        assert!(lenient.stderr.contains("cannot patch add_word at 0x"));

        let strict = readers("status")
            .on(rocm)
            .launched(&["--patch", REFUSED, "--strict"])
            .output();
        assert_eq!(strict.value::<u32>("status"), INVALID_CODE_OBJECT);
        assert!(strict.stderr.contains("the load fails"));
    }
}

#[test]
fn a_rule_that_matches_nothing_changes_nothing_and_says_so() {
    let outcome = readers("vendor")
        .launched(&["--patch", "--trap --kernel misspelt"])
        .success();
    assert!(storage(&outcome) == original());
    assert!(outcome.stderr.contains("inserted nothing"));
}

#[test]
fn bad_options_are_refused_before_the_program_starts() {
    for (options, why) in [
        (["--patch", "--nops 4"], "--nops needs --before"),
        (["--patch", "--trap --kernel ("], "--kernel `(`"),
        (["--replace-code", "nowhere"], "cannot read nowhere"),
        (
            ["--dump-code", "/dev/null/code"],
            "cannot write to /dev/null/code",
        ),
    ] {
        let outcome = BED
            .run("touch")
            .arg("started")
            .launched(&options)
            .refused(why);
        assert!(!outcome.dir().join("started").exists());
    }
    let unchecked = readers("status")
        .traced(Backend::OwnRing)
        .env("AQLTAP_PATCH", "--nops 4");
    let lenient = unchecked.success();
    assert!(
        lenient.value::<u32>("status") == 0
            && lenient.stderr.contains("AQLTAP_PATCH: bad patch rule")
    );
    assert_eq!(
        unchecked
            .env("AQLTAP_STRICT", "1")
            .success()
            .value::<u32>("status"),
        INVALID_CODE_OBJECT
    );
}

#[test]
fn code_can_be_dumped_edited_in_place_and_loaded_instead() {
    let edited = patched_offline(RULES);
    for rocm in Rocm::all() {
        let first = readers("vendor")
            .on(rocm)
            .launched(&["--dump-code", "code"])
            .success();
        let folder = first.dir().join("code");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        assert!(fs::read(folder.join(name())).unwrap() == original());

        fs::write(folder.join(name()), &edited).unwrap();
        let second = readers("memory")
            .on(rocm)
            .launched(&[
                "--dump-code",
                text(&folder),
                "--replace-code",
                text(&folder),
            ])
            .success();
        assert!(storage(&second) == edited && fs::read(folder.join(name())).unwrap() == edited);
    }
}

#[test]
fn a_replacement_that_does_not_fit_is_passed_over() {
    let mut renamed = original();
    for at in 0..renamed.len() - 5 {
        if renamed[at..].starts_with(b"gamma") {
            renamed[at] = b'G';
        }
    }
    // Mark the code object as needing XNACK, which this GPU has off. aqltap does not check that, so
    // it is the runtime that rejects the replacement.
    let mut needs_xnack = original();
    needs_xnack[49] |= 3;
    let folder = tempfile::tempdir().unwrap();
    for (bytes, why) in [
        (original()[..3000].to_vec(), "truncated or corrupt"),
        (fs::read(kernels("gfx1030")).unwrap(), "it is for gfx1030"),
        (renamed, "lacks the kernel gamma"),
        (needs_xnack, "the runtime rejected"),
    ] {
        fs::write(folder.path().join(name()), bytes).unwrap();
        for rocm in Rocm::all() {
            let run = |scenario| {
                readers(scenario)
                    .on(rocm)
                    .traced(Backend::OwnRing)
                    .env("AQLTAP_REPLACE_CODE", folder.path())
            };
            let lenient = run("memory").success();
            assert!(storage(&lenient) == original() && lenient.stderr.contains(why));
            assert_ne!(
                run("status")
                    .env("AQLTAP_STRICT", "1")
                    .success()
                    .value::<u32>("status"),
                0
            );
        }
    }
}

#[test]
fn a_load_for_all_agents_is_seen_too_and_keeps_its_status() {
    for rocm in Rocm::all() {
        let run = readers("status_for_all_agents").on(rocm);
        let dumped = run.clone().launched(&["--dump-code", "code"]).success();
        assert!(dumped.dir().join("code").join(name()).exists());
        assert_eq!(
            dumped.value::<u32>("status"),
            run.success().value::<u32>("status")
        );
    }
}

#[test]
fn what_is_patched_out_of_a_host_program_replaces_what_hip_loads() {
    for rocm in Rocm::all() {
        let offline = patch(
            Program::new("streams.hip").executable(rocm),
            "-o patched --wait-after-memory",
        );
        let folder = offline.dir().join("patched");
        let outcome = BED
            .run("streams.hip")
            .on(rocm)
            .launched(&["--strict", "--replace-code", text(&folder)])
            .success();
        assert!(outcome.stderr.contains("replacing a code object with"));
        assert_trace_equals_gpu_log(&outcome);
    }
}
