//! Puts data into the page as JSON, at a known size.

use serde_json::Value;

use crate::text::{printable, shorten};

/// The most bytes that a text may take in the page, unless it is a kernel's name or a sentence.
const TEXT_BYTES: usize = 300;

/// Returns `value` as JSON with every `<` escaped, so that no text in it can end the `script`
/// element around it or open an HTML comment.
pub fn embed(value: &Value) -> String {
    value.to_string().replace('<', r"\u003c")
}

/// Shortens text until it takes at most `bytes` bytes in the page, after all escaping.
pub fn fit(text: &str, bytes: usize) -> String {
    let mut width = bytes;
    loop {
        let text = printable(&shorten(text, width)).into_owned();
        if embed(&text.as_str().into()).len() <= bytes + 2 {
            return text;
        }
        width = width * 3 / 4;
    }
}

pub fn text(text: &str) -> String {
    fit(text, TEXT_BYTES)
}

pub fn sentence(text: &str) -> String {
    fit(text, 10 * TEXT_BYTES)
}
