//! Tells from the reads around two equal writes whether the second had an effect of its own.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// Times, and the counters that a store raises on every write, idempotent or not.
static BOOKKEEPING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?ix) \d{4}-\d\d-\d\d\S* | \d+:\d\d[\d:.]* | \d{9,}
         | (?:version|rev|revision|etag|seq|sequence|time|updated|modified|elapsed|took|id)\w*"?\s*[:=]\s*"?[\w.-]+"#,
    )
    .expect("a valid pattern")
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"-?\b\d+\b").expect("a valid pattern"));

/// Its items, its length, and the sum of its numbers.
pub(crate) type Size = [i64; 3];

fn items(value: &Value) -> i64 {
    match value {
        Value::Array(list) => list.iter().map(|item| 1 + items(item)).sum(),
        Value::Object(members) => members.values().map(|member| 1 + items(member)).sum(),
        Value::String(text) => text.lines().count() as i64,
        _ => 0,
    }
}

pub(crate) fn size(value: &Value) -> Size {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text = BOOKKEEPING.replace_all(&text, "");
    let sum = NUMBER.find_iter(&text).filter_map(|number| number.as_str().parse::<i64>().ok()).sum();
    [items(value), text.len() as i64, sum]
}

/// From two reads before the writes, and one after each. A read that moves by itself proves nothing.
pub(crate) fn shows_two_effects([control, before, once, twice]: [Size; 4]) -> bool {
    let step = |from: Size, to: Size, measure: usize| to[measure] - from[measure];
    let is_even =
        |measure| step(before, once, measure) != 0 && step(before, once, measure) == step(once, twice, measure);
    control == before && ((before != once && step(once, twice, 0) > 0) || (0..3).any(is_even))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_second_effect_is_told_from_bookkeeping() {
        for (reads, expected) in [
            (json!([[], [], ["a"], ["a", "a"]]), true),
            (json!(["No notes.", "No notes.", "a", "a\na"]), true),
            (json!([{"total": 5}, {"total": 5}, {"total": 6}, {"total": 7}]), true),
            (json!([[], [], ["a"], ["a"]]), false),
            (json!([{"version": 1}, {"version": 1}, {"version": 2}, {"version": 3}]), false),
            (json!(["at 10:00:01", "at 10:00:01", "at 10:00:02", "at 10:00:03"]), false),
            (json!([[1], [1, 2], [1, 2, 3], [1, 2, 3, 4]]), false),
        ] {
            assert_eq!(shows_two_effects([0, 1, 2, 3].map(|at| size(&reads[at]))), expected, "{reads}");
        }
    }
}
