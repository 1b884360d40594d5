//! Reads the MCP Registry's JSON, whose keys may be in camel case or snake case, and whose values may be of any type.

use serde_json::Value;

/// Null when there is none.
pub(crate) fn field<'a>(object: &'a Value, camel_case: &str) -> &'a Value {
    object.get(camel_case).unwrap_or_else(|| &object[snake_case(camel_case)])
}

/// A string that is not empty, or a number or a boolean as text.
pub(crate) fn text(object: &Value, key: &str) -> Option<String> {
    match field(object, key) {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

pub(crate) fn items<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    field(object, key).as_array().map_or(&[], Vec::as_slice)
}

fn snake_case(camel_case: &str) -> String {
    let mut key = String::new();
    for letter in camel_case.chars() {
        if letter.is_ascii_uppercase() {
            key.push('_');
        }
        key.push(letter.to_ascii_lowercase());
    }
    key
}
