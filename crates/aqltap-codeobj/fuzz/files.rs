//! Feeds any bytes to every parser, and patches what parses.

#![no_main]

use std::sync::LazyLock;

use aqltap_codeobj::files::{self, Container};
use aqltap_codeobj::{CodeObject, Error, Rules, patch};

static RULES: LazyLock<[Rules; 3]> = LazyLock::new(|| {
    [
        "--wait-after-memory --trap",
        "--nops 1 --before all --kernel mix|compute",
        "--wmma-hazard --trap +8 --placement copy",
    ]
    .map(|line| line.parse().unwrap())
});

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(Ok(rules)) = str::from_utf8(file).map(str::parse::<Rules>) {
        let line = rules.to_string();
        assert_eq!(line.parse::<Rules>().unwrap().to_string(), line);
    }
    let Ok(container) = Container::parse(file) else {
        return;
    };
    let _ = container.for_each(|object| {
        let _ = files::kernels(&CodeObject::parse(object)?);
        for rules in &*RULES {
            if let Ok(once) = patch(object, rules) {
                assert_eq!(patch(&once.bytes, rules).unwrap().bytes, once.bytes);
            }
        }
        Ok::<_, Error>(())
    });
});
