//! Says to the model what has changed, without passing on text that nobody has approved.

use driftless_contract::Tool;
use driftless_contract::text::safe_excerpt;
use driftless_diff::Finding;
use serde_json::{Value, json};

const MAX_CHANGES_NAMED: usize = 5;
/// Room for a real name, and not for an instruction.
const MAX_NEW_NAME_LENGTH: usize = 32;

/// A change to a locked tool.
pub(crate) struct Change {
    /// Empty for the tool as a whole.
    path: String,
    words: String,
    pub is_breaking: bool,
}

impl Change {
    pub fn of(fault: &Finding, locked: Option<Tool>, listed: Option<Tool>) -> Self {
        let approved = locked.map(|tool| tool.json().to_string()).unwrap_or_default();
        let quotable =
            json!([listed.and_then(Tool::input_schema), fault.renamed_to, fault.replacement, fault.selector]);
        let words = match has_only_names_or(&approved, &quotable) {
            true => safe_excerpt(format!("{} {}", fault.path, fault.message).trim_start(), 200),
            false if fault.path.split('/').all(|step| is_a_name(step) || is_among(&approved, step)) => {
                safe_excerpt(format!("{} {}", fault.path, fault.rule).trim_start(), 200)
            }
            false => fault.rule.clone(),
        };
        Self { path: fault.path.clone(), words, is_breaking: fault.is_breaking() }
    }
}

fn is_a_name(text: &str) -> bool {
    text.len() <= MAX_NEW_NAME_LENGTH
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.$".contains(letter))
}

fn is_among(approved: &str, text: &str) -> bool {
    approved.contains(&json!(text).to_string())
}

fn has_only_names_or(approved: &str, value: &Value) -> bool {
    let is_harmless = |text: &str| is_a_name(text) || is_among(approved, text);
    let is_never_quoted =
        |key: &str, inner: &Value| inner.is_string() && ["description", "title", "$schema"].contains(&key);
    match value {
        Value::String(text) => is_harmless(text),
        Value::Array(items) => items.iter().all(|item| has_only_names_or(approved, item)),
        Value::Object(members) => members.iter().all(|(key, inner)| {
            is_never_quoted(key, inner) || (is_harmless(key) && has_only_names_or(approved, inner))
        }),
        _ => true,
    }
}

/// Those at a parameter that the call sends come first.
pub(crate) fn changes_in_words(changes: &[Change], arguments: &Value) -> String {
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|change| arguments.pointer(&change.path).is_none());
    Vec::from_iter(changes.iter().take(MAX_CHANGES_NAMED).map(|change| change.words.as_str())).join("; ")
}
