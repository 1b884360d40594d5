//! What a server's JSON may cost. It is weighed before it is parsed.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use driftless_contract::JsonSize;
use serde_json::Value;

use crate::Fault;

/// Evidence and locks wrap a tool in more levels, and must stay within the 128 that they can be read with.
const MAX_DEPTH: usize = 100;
const ESCAPE_LENGTH: usize = r"\ud83d".len();

/// The most that one message, or one list over all its pages, may weigh. Clones share the record of a refusal.
#[derive(Debug, Clone)]
pub struct Allowance {
    bytes: usize,
    was_exceeded: Arc<AtomicBool>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self::of(Self::MAX_BYTES)
    }
}

impl Allowance {
    pub const MAX_BYTES: usize = 64 << 20;

    pub fn of(bytes: usize) -> Self {
        Self { bytes, was_exceeded: Arc::default() }
    }

    /// Whether anything was refused that a larger allowance might admit.
    pub fn was_exceeded(&self) -> bool {
        self.was_exceeded.load(Ordering::Relaxed)
    }

    pub(crate) fn note_excess(&self) {
        self.was_exceeded.store(true, Ordering::Relaxed);
    }

    /// Text that is longer than the allowance need not be read.
    pub(crate) fn cap(&self, limit: usize) -> usize {
        limit.min(self.bytes)
    }

    pub(crate) fn admit(&self, weight: usize) -> Result<(), Fault> {
        if weight <= self.bytes {
            return Ok(());
        }
        self.note_excess();
        Err(Fault::TooLarge(format!("it sent JSON that would take over {} MiB once it is parsed", self.bytes >> 20)))
    }

    /// The inner error is for text that is no JSON.
    pub(crate) fn parse(&self, text: &str) -> Result<serde_json::Result<Value>, Fault> {
        let size = JsonSize::of(text);
        self.admit(size.weight)?;
        let parsed = serde_json::from_str(&without_half_characters(text));
        let is_json = parsed.as_ref().err().is_none_or(|error| error.to_string().starts_with("recursion limit"));
        if is_json && size.depth > MAX_DEPTH {
            return Err(Fault::TooLarge(format!("it sent JSON nested deeper than {MAX_DEPTH} levels")));
        }
        Ok(parsed)
    }
}

/// JavaScript writes half of a cut emoji as an escape that its own parser takes, and Rust's does not. It becomes U+FFFD.
pub(crate) fn without_half_characters(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + ESCAPE_LENGTH)?.strip_prefix(r"\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut end_of_escape = 0;
    for (at, _) in json.match_indices('\\') {
        if at < end_of_escape {
            continue;
        }
        end_of_escape = at + 2;
        match (unit_at(at), unit_at(at + ESCAPE_LENGTH)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => end_of_escape = at + 2 * ESCAPE_LENGTH,
            (Some(0xd800..=0xdfff), _) => mended.to_mut().replace_range(at..at + ESCAPE_LENGTH, r"\ufffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_a_character_is_replaced() {
        let parsed = Allowance::default().parse(r#""\ud83d \ud83d\ude00\ude00 \\ud83d\ud83d""#).unwrap().unwrap();
        assert_eq!(parsed, "\u{fffd} 😀\u{fffd} \\ud83d\u{fffd}");
    }

    #[test]
    fn values_weigh_and_punctuation_in_text_does_not() {
        let (allowance, numbers) = (Allowance::of(10_000), vec![0; 200]);
        assert!(allowance.parse(&format!(r#""\"{numbers:?}""#)).is_ok() && !allowance.was_exceeded());
        assert!(allowance.parse(&format!("{numbers:?}")).is_err() && allowance.was_exceeded());
    }
}
