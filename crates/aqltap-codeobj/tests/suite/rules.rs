//! Tests the parsing and the display of patch rules.

use aqltap_codeobj::Rules;

use crate::Random;

#[test]
fn a_line_and_split_words_give_the_same_rules() {
    let line = r#"--nops=2 --kernel "a b|\d'" --after +64 --sites 3 --trap --placement copy --wmma-hazard --sites=5.."#;
    let words = [
        "--nops",
        "2",
        "--after=+0x40",
        "--sites=3..4",
        "--kernel",
        r"a b|\d'",
        "--trap=entry",
        "--wmma-hazard",
        "--sites",
        "5..",
        "--placement=copy",
    ];
    let canonical = r#"--nops 2 --after +0x40 --kernel='a b|\d'"'"'' --sites 3..4 --trap entry --wmma-hazard --sites 5.. --placement copy"#;
    assert_eq!(line.parse::<Rules>().unwrap().to_string(), canonical);
    assert_eq!(Rules::from_words(&words).unwrap().to_string(), canonical);
}

#[test]
fn what_stands_before_the_first_rule_narrows_every_rule() {
    let rules: Rules = "--kernel gemm --trap --wait-after-memory --sites ..2"
        .parse()
        .unwrap();
    assert_eq!(
        rules.each().collect::<Vec<_>>(),
        [
            "--trap entry --kernel='gemm'",
            "--wait-after-memory --kernel='gemm' --sites 0..2"
        ]
    );
}

#[test]
fn bad_words_are_refused_with_the_cause() {
    for (line, why) in [
        ("", "no rule is given"),
        ("--kernel gemm", "no rule is given"),
        ("--wait", "`--wait` is unknown"),
        ("--wait-after-memory=1", "takes no value"),
        ("--nops 4", "needs --before"),
        ("--nops --after vmem", "--nops needs a value"),
        ("--nops 0 --after vmem", "from 1 to 1024"),
        ("--nops 1025 --after vmem", "from 1 to 1024"),
        ("--nops 1 --after vmem --before lds", "contradicts"),
        ("--nops 1 --after loads", "memory, vmem"),
        ("--trap --after vmem", "must follow --nops"),
        ("--trap 1800", "an address (0x1a40)"),
        ("--trap +2", "multiple of 4"),
        ("--trap --kernel (", "--kernel `(`"),
        ("--trap --kernel 'a", "never closed"),
        ("--trap --kernel ((a{1000}){1000}){1000}", "size limit"),
        ("--trap --sites 4..4", "is empty"),
        ("--trap --sites 1-4", "takes A..B"),
        ("--trap --placement near", "auto, trampoline or copy"),
        (
            "--kernel a --trap --kernel b --wmma-hazard",
            "both before the first rule and after",
        ),
        (&"--trap ".repeat(65), "more than 64 rules"),
        (
            &format!("--trap --kernel {}", "(".repeat(10_000)),
            "nesting",
        ),
    ] {
        let error = line.parse::<Rules>().unwrap_err().to_string();
        assert!(error.contains(why), "{line}: {error}");
    }
}

#[test]
fn whatever_parses_is_displayed_as_a_line_that_parses_to_the_same() {
    const WORDS: &[&str] = &[
        "--trap",
        "--nops 3 --before",
        "--wmma-hazard",
        "--kernel",
        "--kernel=--x",
        "--sites",
        "lds",
        "entry",
        "+8",
        "0x10",
        "2..",
        "7",
        "18446744073709551615",
        "''",
        "\"'\"",
        "'\" '",
        "é",
        "--placement copy",
    ];
    let mut random = Random(1);
    let mut accepted = 0;
    for _ in 0..5000 {
        let line: Vec<_> = (0..=random.below(5)).map(|_| random.pick(WORDS)).collect();
        if let Ok(rules) = line.join(" ").parse::<Rules>() {
            assert_eq!(
                rules.to_string().parse::<Rules>().unwrap().to_string(),
                rules.to_string()
            );
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}
