//! A call on one line. A value is shown whole or as its length, since a clipped one might pass where the real one fails.

use driftless_contract::text::{printable, safe_excerpt};
use driftless_diff::Witness;
use serde_json::{Map, Value};

use crate::detail::MAX_NAME_CHARS;

pub(crate) const MAX_STRING_CHARS: usize = 80;
pub(crate) const MAX_ITEMS: usize = 12;
const MAX_PROPERTIES: usize = 40;
const MAX_CALL_CHARS: usize = 600;
/// The levels of nesting to show, tried in turn until the call fits.
const DEPTHS: [usize; 5] = [usize::MAX, 4, 3, 2, 1];

/// Such as `save {"id":7,"name": <256 characters>}`. It is safe for a terminal, and not escaped for HTML.
pub fn call_text(call: &Witness) -> String {
    let mut attempts = DEPTHS.into_iter().map(|depth| value_text(&call.arguments, depth));
    let arguments = attempts.find(|text| text.chars().count() <= MAX_CALL_CHARS);
    let arguments = arguments.unwrap_or_else(|| value_text(&call.arguments, 0));
    format!("{} {}", safe_excerpt(&call.tool, MAX_NAME_CHARS), printable(&arguments))
}

/// `256 characters`, `1,001 items`. None for a value that has no length.
pub(crate) fn length_of(value: &Value) -> Option<String> {
    let (count, one, many) = match value {
        Value::String(text) => (text.chars().count(), "character", "characters"),
        Value::Array(items) => (items.len(), "item", "items"),
        Value::Object(members) => (members.len(), "property", "properties"),
        _ => return None,
    };
    Some(format!("{} {}", with_commas(count as u64), if count == 1 { one } else { many }))
}

fn value_text(value: &Value, depth: usize) -> String {
    match value {
        Value::String(text) if text.chars().count() <= MAX_STRING_CHARS => value.to_string(),
        Value::Array(items) if depth > 0 && items.len() <= MAX_ITEMS => {
            let items: Vec<String> = items.iter().map(|item| value_text(item, depth - 1)).collect();
            format!("[{}]", items.join(","))
        }
        Value::Object(members) if depth > 0 && members.len() <= MAX_PROPERTIES => object_text(members, depth - 1),
        _ => length_of(value).map_or_else(|| value.to_string(), |length| format!("<{length}>")),
    }
}

fn object_text(members: &Map<String, Value>, depth: usize) -> String {
    let member = |(key, value): (&String, &Value)| {
        let key = value_text(&key.as_str().into(), depth);
        let value = value_text(value, depth);
        let gap = if value.starts_with('<') { " " } else { "" };
        format!("{key}:{gap}{value}")
    };
    format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
}

pub(crate) fn with_commas(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}
