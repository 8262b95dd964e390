//! Turns kernels' symbols and markers' bytes into the names that users see. The filters in the
//! traced program and the reports both use this, so that a name from a report works in a filter.

mod demangle;

use std::borrow::Cow;
use std::fmt::Write;

#[cfg(feature = "symbols")]
pub(crate) use demangle::function;
pub use demangle::{demangle, prepare_in_program};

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
}
