//! What is kept of a call, and what that decides.

use driftless_contract::Contract;
use driftless_diff::usage::{CallGroup, Shape, Usage, UsageVerdict};
use driftless_diff::{CallCheck, Finding, Severity, accepts, diff};
use serde_json::{Value, json};

use crate::generate::{call, model};
use crate::properties::{edited, rounds};
use crate::{taking, tool};

fn usage_of(schema: &Value, calls: &[Value]) -> Usage {
    let mut usage = Usage::default();
    calls.iter().for_each(|call| usage.add("t", CallGroup { calls: 1, arguments: Shape::of_call(schema, call) }));
    serde_json::from_value(json!(usage)).unwrap()
}

fn judge(old: &Value, new: &Value, calls: &[Value]) -> (UsageVerdict, Vec<Finding>) {
    let [locked, listed] = [old, new].map(|schema| Contract::new(vec![tool(schema)]));
    let mut findings = diff(&locked, &listed);
    (usage_of(old, calls).judge(&locked, &listed, &mut findings).0, findings)
}

#[test]
fn shapes_decide_what_they_can_and_no_more() {
    let (number, text) = (json!({"type": "number"}), json!({"type": "string"}));
    let at_most_50 = json!({"type": "number", "maximum": 50});
    let tags = |members: Value| json!({"type": "array", "items": {"enum": members}});
    let filter = |properties: Value| json!({"type": "object", "properties": properties});
    let map = |values: &Value| json!({"type": "object", "additionalProperties": values});
    for (old, new, values, expected) in [
        (number.clone(), at_most_50.clone(), json!([1, 50]), [0, 0]),
        (number.clone(), at_most_50.clone(), json!([51, 900]), [2, 0]),
        (number.clone(), at_most_50, json!([10, 20, 51]), [1, 2]),
        (number.clone(), json!({"type": "integer"}), json!([1, 2, 0.5]), [1, 0]),
        (text.clone(), json!({"type": "string", "maxLength": 3}), json!(["a", "abc"]), [0, 0]),
        (text.clone(), json!({"type": "string", "maxLength": 3}), json!(["a", "abcd"]), [1, 1]),
        (text.clone(), json!({"enum": ["open", "closed"]}), json!(["open"]), [0, 1]),
        (text.clone(), json!({"type": "string", "format": "uuid"}), json!(["x".repeat(36)]), [0, 1]),
        (json!({"type": ["string", "null"]}), text.clone(), json!(["a", null]), [1, 0]),
        (tags(json!(["a", "b"])), tags(json!(["a"])), json!([[], ["a"], ["a", "b"]]), [1, 0]),
        (filter(json!({"a": text, "b": text})), filter(json!({"a": text})), json!([{}, {"a": ""}, {"b": ""}]), [1, 0]),
        (json!({"enum": ["date", "score"]}), json!({"enum": ["score"]}), json!(["best", "score"]), [0, 1]),
        (map(&text), map(&number), json!([{"free": "text"}]), [0, 1]),
    ] {
        let calls = Vec::from_iter(values.as_array().unwrap().iter().map(|value| json!({"x": value})));
        let (verdict, findings) = judge(&taking(&old), &taking(&new), &calls);
        assert_eq!([verdict.broken_calls, verdict.undecided_calls], expected, "{old} {new} {values}");
        let severity = match expected {
            [0, 0] => Severity::Info,
            [0, _] => Severity::Unknown,
            _ => Severity::Breaking,
        };
        assert_eq!(Severity::worst(findings.iter().map(|finding| finding.severity)), severity, "{old} {new} {values}");
    }
}

#[test]
fn a_call_that_the_lock_does_not_allow_is_judged_by_its_other_arguments() {
    let sorted = |orders: Value| json!({"type": "object", "properties": {"sort": {"enum": orders}, "limit": {"type": "integer"}}});
    let calls = [json!({}), json!({"sort": "date", "limit": null}), json!({"sort": "rank", "limit": null})];
    let (verdict, _) = judge(&sorted(json!(["date", "rank"])), &sorted(json!(["rank"])), &calls);
    assert_eq!([verdict.broken_calls, verdict.undecided_calls], [0, 1]);
}

#[test]
fn a_call_with_much_free_form_data_is_still_checked() {
    let check = CallCheck::new(&json!({"type": "object", "properties": {"data": {"type": "object"}}}));
    let data: Value = (0..3000).map(|number| (format!("k{number}"), number)).collect();
    assert_eq!(check.allows(&json!({"data": data})), Ok(true));
    assert_eq!(check.allows(&json!({"data": data, "other": 1})), Ok(false));
}

#[test]
fn a_record_holds_no_text_of_a_call_and_stays_bounded() {
    let schema =
        json!({"type": "object", "properties": {"id": {}, "labels": {"type": "object"}, "kind": {"enum": ["a"]}}});
    let call = json!({"id": 4_712_345_678_u64, "labels": {"planted": "planted"}, "kind": "planted", "planted": 1});
    let record = json!(usage_of(&schema, &[call])).to_string();
    assert!(!record.contains("planted") && !record.contains("4712"), "{record}");

    let flags: Value = (0..12).map(|bit| (format!("p{bit}"), json!({"type": "boolean"}))).collect();
    let calls =
        (0..4096).map(|set| (0..12).filter(|bit| set >> bit & 1 == 1).map(|bit| (format!("p{bit}"), true)).collect());
    let usage = usage_of(&json!({"type": "object", "properties": flags}), &Vec::from_iter(calls));
    assert_eq!((usage.0["t"].len(), usage.calls()), (201, 4096));
}

#[test]
fn the_true_count_of_broken_calls_lies_within_the_verdict() {
    rounds(|rng| {
        let parameter = model(rng, 3);
        let (old, new) = (taking(&parameter), taking(&edited(rng, &parameter)));
        let (before, after) = (CallCheck::new(&old), CallCheck::new(&new));
        let calls = Vec::from_iter((0..20).map(|_| call(rng, &old)).filter(|call| before.allows(call) == Ok(true)));
        let broken = calls.iter().filter(|call| after.still_takes(call, &before) == Ok(false)).count() as u64;
        let (verdict, _) = judge(&old, &new, &calls);
        let rejected = calls.iter().filter(|call| accepts(&new, call) == Ok(false)).count() as u64;
        // To the diff, a key of a map is no parameter that could be lost.
        let surely_broken = if old.to_string().contains(r#""additionalProperties":{"#) { rejected } else { broken };
        let is_right =
            verdict.broken_calls <= broken && surely_broken <= verdict.broken_calls + verdict.undecided_calls;
        assert!(is_right, "{broken} {verdict:?}\n{old}\n{new}\n{}", json!(calls));
        verdict.broken_tools > 0 && !calls.is_empty()
    });
}
