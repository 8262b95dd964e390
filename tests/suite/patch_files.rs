//! Tests of the commands `aqltap patch` and `aqltap inspect`. What patching does to machine code is
//! tested in `aqltap-codeobj`.

use std::fs;
use std::path::{Path, PathBuf};

use aqltap_testbed::{Outcome, Program, Rocm};
use serde_json::Value;

use crate::support::BED;

const ROCRAND: &str = "/usr/lib/x86_64-linux-gnu/librocrand.so.1";

pub fn kernels(target: &str) -> PathBuf {
    Program::new("kernels.cl").code_object(target)
}

/// Runs `aqltap patch INPUT WORDS`.
pub fn patch(input: impl AsRef<Path>, words: &str) -> Outcome {
    BED.aqltap(["patch"])
        .arg(input.as_ref())
        .args(words.split(' '))
        .output()
}

/// Returns the code objects that `aqltap inspect --json` lists for a file.
pub fn inspect(file: impl AsRef<Path>) -> Vec<Value> {
    let printed = BED
        .aqltap(["inspect", "--json"])
        .arg(file.as_ref())
        .success()
        .stdout
        .clone();
    serde_json::from_str::<Value>(&printed).unwrap()["code_objects"]
        .as_array()
        .unwrap()
        .clone()
}

fn read_map(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn patch_reports_each_site_and_maps_it() {
    let words = "--trap --kernel alpha -o out.co --nops 2 --after vmem --kernel add_word";
    let outcome = patch(kernels("gfx90a"), words);
    assert!(outcome.status.success() && outcome.stderr.is_empty());
    let map = read_map(outcome.dir().join("out.co.map.json"));
    assert_eq!(
        map["rules"],
        serde_json::json!([
            "--trap entry --kernel='alpha'",
            "--nops 2 --after vmem --kernel='add_word'"
        ])
    );
    let functions = map["code_objects"][0]["functions"].as_array().unwrap();
    for name in ["alpha", "add_word"] {
        assert!(functions.iter().any(|function| function["name"] == name));
    }
    for function in functions {
        let (name, moved) = (
            function["name"].as_str().unwrap(),
            function["moved"].as_array().unwrap(),
        );
        let sites = function["sites"].as_array().unwrap();
        assert!(!sites.is_empty() && outcome.stdout.contains(&format!("  {name} (trampoline)")));
        // Rule 1 applies to `alpha` and inserts one instruction. Rule 2 applies to `add_word` and
        // inserts two. A rule's number is therefore also its count of inserted instructions.
        let rule = if name == "alpha" { 1 } else { 2 };
        for site in sites {
            assert!(site["rule"] == rule && site["inserted"] == rule, "{site}");
            let line =
                format!("{} -> {}, {rule} inserted", site["old"], site["new"]).replace('"', "");
            assert!(
                outcome.stdout.contains(&line),
                "{line} is not in {}",
                outcome.stdout
            );
            assert!(
                moved
                    .iter()
                    .any(|run| run["old"] == site["old"] && run["new"] == site["new"])
            );
        }
    }
    assert_eq!(
        inspect(outcome.dir().join("out.co"))[0]["patched_with"],
        "--trap entry --kernel='alpha' --nops 2 --after vmem --kernel='add_word'"
    );
}

#[test]
fn patching_in_place_twice_keeps_the_bytes_and_the_map() {
    let first = patch(kernels("gfx1030"), "-o out.co --wait-after-memory");
    let file = first.dir().join("out.co");
    let contents = || {
        (
            fs::read(&file).unwrap(),
            read_map(first.dir().join("out.co.map.json")),
        )
    };
    let before = contents();
    let second = patch(&file, &format!("-o {} --wait-after-memory", file.display()));
    assert!(second.status.success() && second.stdout.contains("has these rules already"));
    assert_eq!(contents(), before);

    let other = patch(&file, &format!("-o {} --trap", file.display()));
    assert!(!other.status.success() && other.stderr.contains("already patched"));
    assert_eq!(contents(), before);
}

#[test]
fn a_host_library_is_patched_into_a_folder_by_content_name() {
    let outcome = patch(
        ROCRAND,
        "-o patched/ -q --target gfx90a --wait-after-memory --kernel sobol",
    );
    assert!(outcome.status.success());
    let listed = inspect(ROCRAND);
    assert_eq!(
        listed
            .iter()
            .map(|object| object["kernels"].as_array().unwrap().len())
            .sum::<usize>(),
        560
    );
    for object in &listed {
        let file = outcome
            .dir()
            .join("patched")
            .join(object["name"].as_str().unwrap());
        assert_eq!(
            file.exists(),
            object["target"].as_str().unwrap().starts_with("gfx90a:")
        );
        if file.exists() {
            assert_eq!(inspect(file)[0]["kernels"], object["kernels"]);
        }
    }
    assert_eq!(
        read_map(outcome.dir().join("patched.map.json"))["code_objects"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_bundle_stays_a_bundle() {
    let folder = tempfile::tempdir().unwrap();
    let bundle = folder.path().join("in.hipfb");
    let inputs =
        ["gfx90a", "gfx1030"].map(|target| format!("--input={}", kernels(target).display()));
    let bundler = BED
        .run("clang-offload-bundler-22")
        .without_gpu()
        .args(["--type=o", "--compress", "--input=/dev/null"])
        .args(inputs);
    bundler
        .arg("--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a,hipv4-amdgcn-amd-amdhsa--gfx1030")
        .arg(format!("--output={}", bundle.display()))
        .success();

    let outcome = patch(&bundle, "-o out --trap --target gfx1030");
    let marks: Vec<_> = inspect(outcome.dir().join("out"))
        .iter()
        .map(|object| object["patched_with"].clone())
        .collect();
    assert_eq!(marks, [Value::Null, "--trap entry".into()]);
}

#[test]
fn a_refusal_names_its_cause_and_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (good, cut) = (folder.path().join("good.co"), folder.path().join("cut.co"));
    fs::copy(kernels("gfx90a"), &good).unwrap();
    fs::write(&cut, &fs::read(&good).unwrap()[..3000]).unwrap();
    for (input, words, why) in [
        (&*cut, "-o out --trap", "cut.co: truncated or corrupt"),
        (
            &good,
            "-o out --trap +8 --kernel ^add_word",
            "cannot patch add_word at 0x",
        ),
        (&good, "-o out --nops 4", "--nops needs --before"),
        (&good, "-o out", "no rule is given"),
        (
            &good,
            "-o out --trap --target gfx1100",
            "no code object for gfx1100",
        ),
        (&good, "-o out --trap --map out", "the map would overwrite"),
        (
            &good,
            &format!("-o out --trap --map {}", good.display()),
            "the map would overwrite",
        ),
        (&good, "-o nowhere/out --trap", "cannot write nowhere/out"),
        (folder.path(), "-o out --trap", "not a regular file"),
        (Path::new("/bin/sh"), "-o out --trap", "no HIP device code"),
    ] {
        let outcome = patch(input, words);
        assert!(
            !outcome.status.success() && outcome.stderr.contains(why),
            "{words}: {}",
            outcome.stderr
        );
        assert!(
            !outcome.dir().join("out").exists() && !outcome.dir().join("out.map.json").exists()
        );
    }
    assert_eq!(
        fs::read(good).unwrap(),
        fs::read(kernels("gfx90a")).unwrap()
    );
}

#[test]
fn a_rule_that_inserts_nothing_draws_a_warning() {
    let outcome = patch(
        kernels("gfx90a"),
        "-o out --wait-after-memory --kernel misspelt",
    );
    assert!(
        outcome.status.success()
            && outcome
                .stderr
                .contains("inserted nothing: no instruction matches")
    );
    assert_eq!(
        fs::read(outcome.dir().join("out")).unwrap(),
        fs::read(kernels("gfx90a")).unwrap()
    );
}

#[test]
fn inspect_lists_registers_lds_and_scratch() {
    let outcome = BED
        .aqltap(["inspect", "--extract", "saved"])
        .arg(kernels("gfx90a"))
        .success();
    let column = |kernel: &str, index: usize| -> u32 {
        let row = outcome
            .stdout
            .lines()
            .find(|row| row.ends_with(kernel))
            .unwrap();
        row.split_whitespace().nth(index).unwrap().parse().unwrap()
    };
    assert_eq!(
        (column(" uses_registers", 1), column(" uses_lds", 3)),
        (42, 2048)
    );
    assert!((1024..1100).contains(&column(" uses_scratch", 4)));

    let saved = outcome
        .dir()
        .join("saved")
        .join(inspect(kernels("gfx90a"))[0]["name"].as_str().unwrap());
    assert_eq!(
        fs::read(saved).unwrap(),
        fs::read(kernels("gfx90a")).unwrap()
    );
    let program = Program::new("streams.hip").executable(Rocm::newest());
    assert!(
        inspect(program)
            .iter()
            .any(|object| object["target"] == "gfx90a")
    );
}

#[test]
fn no_name_can_reorder_the_text_around_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a\u{202e}b.co");
    fs::copy(kernels("gfx90a"), &file).unwrap();
    let listed = BED.aqltap(["inspect"]).arg(&file).success();
    let patched = patch(&file, "-o out --trap --kernel a\u{202e}b");
    for text in [&listed.stdout, &patched.stderr] {
        assert!(
            text.contains(r"a\u{202e}b") && !text.contains('\u{202e}'),
            "{text}"
        );
    }
}
