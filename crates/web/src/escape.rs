//! The escaper of every template, so that no field can be forgotten.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html};
use driftless_contract::text::{is_unsafe, printable_lines};

/// Escapes markup, and spells out the characters that can hide or reorder text, or that XML forbids.
#[derive(Clone, Copy)]
pub struct Markup;

impl Escaper for Markup {
    fn write_escaped_str<W: Write>(&self, mut out: W, text: &str) -> fmt::Result {
        let needs_spelling_out = |c: char| c != '\n' && (is_unsafe(c) || matches!(c, '\u{fffe}' | '\u{ffff}'));
        let mut written = 0;
        for (at, found) in text.match_indices(needs_spelling_out) {
            Html.write_escaped_str(&mut out, &text[written..at])?;
            for unit in found.encode_utf16() {
                write!(out, "\\u{unit:04x}")?;
            }
            written = at + found.len();
        }
        Html.write_escaped_str(out, &text[written..])
    }
}

/// The same JSON with those characters as escapes. None when it has none.
pub fn printable_json(json: &[u8]) -> Option<Vec<u8>> {
    let is_plain = json.is_ascii() && !json.contains(&0x7f);
    let text = str::from_utf8(json).ok().filter(|_| !is_plain)?;
    text.contains(is_unsafe).then(|| printable_lines(text).into())
}

pub fn to_printable_json(value: &impl serde::Serialize) -> serde_json::Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    Ok(printable_json(&json).unwrap_or(json))
}
