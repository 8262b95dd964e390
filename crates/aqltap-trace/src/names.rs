//! Turns kernels' symbols and markers' bytes into the names that users see. The filters in the
//! traced program and the reports both use this, so that a name from a report works in a filter.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::{Arc, OnceLock};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use crate::os::threads;

/// The most bytes of a demangled name. A limit is needed because back references let a short symbol
/// expand to gigabytes.
const MAX_DEMANGLED: usize = 1 << 20;
/// How deep the demangler may recurse on the caller's stack, which may be a small one of the
/// program's.
const SHALLOW: u32 = 64;
/// How deep the demangler may recurse in a second attempt, on a thread with a large stack. This is
/// enough for over a hundred levels of nested templates.
const DEEP: u32 = 1024;
const DEEP_STACK: usize = 64 << 20;

/// Decodes UTF-8, writing each byte that is not valid as `\xNN`.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text.into()
}

/// Whether `c` is a control character that a terminal would act on, or a Unicode character that
/// breaks the line or reorders the text around it.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes text safe to print on a terminal, on one line: control characters become escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// A string that refuses to grow past [`MAX_DEMANGLED`], which stops the demangler.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        (self.0.len() <= MAX_DEMANGLED)
            .then_some(())
            .ok_or(fmt::Error)
    }
}

fn attempt(symbol: &[u8], depth: u32, style: DemangleOptions) -> Option<String> {
    let options = ParseOptions::default().recursion_limit(depth);
    let parsed = Symbol::new_with_options(symbol, &options).ok()?;
    let options = style.recursion_limit(depth);
    let mut name = Bounded(String::new());
    parsed.structured_demangle(&mut name, &options).ok()?;
    Some(name.0)
}

/// A kernel's C++ name. What cannot be demangled stays as it is.
pub fn demangle(symbol: &[u8]) -> String {
    demangle_as(symbol, DemangleOptions::new())
}

/// A function's name as a stack shows it, without its parameters and its type.
pub(crate) fn function(symbol: &[u8]) -> String {
    // The compiler gives a function's parts and copies suffixes such as `.cold` and `.isra.0`.
    let whole = symbol.split(|&byte| byte == b'.').next();
    let whole = whole.filter(|whole| !whole.is_empty()).unwrap_or(symbol);
    demangle_as(whole, DemangleOptions::new().no_params().no_return_type())
}

fn demangle_as(symbol: &[u8], style: DemangleOptions) -> String {
    let deeply = || {
        let (symbol, name) = (symbol.to_vec(), Arc::new(OnceLock::new()));
        let found = name.clone();
        let work = move || _ = found.set(attempt(&symbol, DEEP, style));
        threads::spawn_with_stack(c"aqltap-demangle", DEEP_STACK, work)
            .ok()?
            .join();
        Arc::into_inner(name)?.into_inner()?
    };
    // Only symbols that start with `_Z` are demangled. Otherwise a kernel named `f` would be taken
    // for the mangled name of the type `float`.
    let is_mangled = symbol.starts_with(b"_Z") && str::from_utf8(symbol).is_ok();
    let name = is_mangled.then(|| attempt(symbol, SHALLOW, style).or_else(deeply));
    name.flatten()
        .unwrap_or_else(|| decode(symbol).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_bytes_are_spelled_out() {
        assert_eq!(demangle(b"a\xff\xc3\xa9\xc3"), r"a\xffé\xc3");
    }

    #[test]
    fn nothing_printed_can_drive_the_terminal() {
        let shown = printable("a\x1b[2J\n\u{9b}\u{2028}\u{202e}\u{2066}\u{2069}é");
        assert_eq!(
            shown,
            r"a\u{1b}[2J\n\u{9b}\u{2028}\u{202e}\u{2066}\u{2069}é"
        );
    }

    #[test]
    fn half_types_and_clones_demangle() {
        assert_eq!(demangle(b"_Z1kPDF16_"), "k(_Float16*)");
        assert_eq!(demangle(b"_Z1kPDF16b"), "k(std::bfloat16_t*)");
        assert_eq!(demangle(b"_Z1kv.jit.123"), "k() [clone .jit.123]");
    }

    #[test]
    fn deeply_nested_templates_demangle() {
        let symbol = format!("_Z1k{}i{}", "1aI".repeat(100), "E".repeat(100));
        assert!(demangle(symbol.as_bytes()).starts_with("k(a<a<a<"));
    }

    #[test]
    fn what_cannot_be_demangled_stays_as_it_is() {
        let deep = format!("_Z1k{}i", "P".repeat(70_000));
        let digit = |n| char::from_digit(n, 36).unwrap().to_ascii_uppercase();
        let doubling = (0..35).map(|n| format!("S_IS{0}_S{0}_E", digit(n)));
        let huge = format!("_Z1k1aIiE{}", doubling.collect::<String>());
        for symbol in ["f", "_Z", "_Z1kv$jit$1$", &deep, &huge] {
            assert_eq!(demangle(symbol.as_bytes()), symbol);
        }
    }
}
