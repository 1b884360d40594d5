//! Which adapters are proposed, and which are verified.

use driftless_contract::Contract;
use driftless_diff::adapter::{Adapter, Refusal, propose};
use driftless_diff::{CallCheck, diff};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::generate::{call, model, pick};
use crate::properties::{edited, rounds};
use crate::tool;

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

fn adapter(rules: Value) -> Adapter {
    serde_json::from_value(json!({"tool": "t", "rules": rules})).unwrap()
}

fn verify(adapter: &Adapter, old: &Value, new: &Value) -> Result<(), Box<Refusal>> {
    adapter.verify(&Contract::new(vec![tool(old)]), &Contract::new(vec![tool(new)])).map(drop)
}

/// The rules, if they are verified.
fn proposed(old: &Value, new: &Value) -> Option<Value> {
    let [locked, listed] = [old, new].map(|schema| Contract::new(vec![tool(schema)]));
    let adapter = propose("t", &diff(&locked, &listed), &locked, &listed)?;
    adapter.verify(&locked, &listed).ok().map(|_| json!(adapter.rules))
}

#[test]
fn each_kind_of_rule_is_proposed() {
    let (text, count) = (json!({"type": "string"}), json!({"type": "integer"}));
    let flat = object(json!({"query": text, "limit": count}), &["query"]);
    let nested = object(json!({"query": text, "options": object(json!({"limit": count}), &[])}), &["query"]);
    let edits = |name: &str| {
        let item = object(json!({name: text}), &[name]);
        json!({"type": "object", "properties": {"edits": {"type": "array", "items": {"$ref": "#/$defs/edit"}}}, "$defs": {"edit": item}})
    };
    let state = |members: Value| object(json!({"state": {"anyOf": [{"enum": members}, {"type": "null"}]}}), &[]);
    let paged = |required: &[&str]| object(json!({"page": {"type": "integer", "default": 1}}), required);
    for (old, new, rules) in [
        (flat.clone(), nested.clone(), json!([{"move": "/limit", "to": "/options/limit"}])),
        (nested, flat, json!([{"move": "/options/limit", "to": "/limit"}])),
        (edits("old_text"), edits("oldText"), json!([{"move": "/edits/*/old_text", "to": "/edits/*/oldText"}])),
        (
            state(json!(["in_progress", "asc"])),
            state(json!(["InProgress", "ascending"])),
            json!([{"map": "/state", "values": {"in_progress": "InProgress", "asc": "ascending"}}]),
        ),
        (paged(&[]), paged(&["page"]), json!([{"set": "/page", "value": 1}])),
        (object(json!({}), &[]), object(json!({"v": {"const": 2}}), &["v"]), json!([{"set": "/v", "value": 2}])),
    ] {
        assert_eq!(proposed(&old, &new), Some(rules), "{old}\n{new}");
    }
}

#[test]
fn no_argument_is_dropped_and_no_value_is_made_up() {
    let text = json!({"type": "string"});
    let one = |name: &str, schema: Value| object(json!({name: schema}), &[name]);
    for (old, new) in [
        (object(json!({"space": text, "tag": text}), &["space"]), one("space", text.clone())),
        (object(json!({}), &[]), one("scope", json!({"enum": ["mine", "all"]}))),
        (one("model", json!({"enum": ["gpt4"]})), one("model", json!({"enum": ["gpt45"]}))),
        (one("mode", json!({"enum": ["read"]})), one("mode", json!({"enum": ["read_write"]}))),
        (one("mode", json!({"enum": ["read"]})), one("mode", json!({"enum": ["readwrite"]}))),
    ] {
        assert_eq!(proposed(&old, &new), None, "{old}\n{new}");
    }
}

#[test]
fn a_refusal_has_the_locked_call_that_shows_it() {
    let old = object(json!({"max": {"type": "integer", "minimum": 1}, "path": {"type": "string"}}), &["max"]);
    let new = object(json!({"limit": {"type": "integer", "maximum": 50}, "path": {"type": "string"}}), &["limit"]);
    let refusal = verify(&adapter(json!([{"move": "/max", "to": "/limit"}])), &old, &new).unwrap_err();
    assert_eq!(
        [refusal.call, refusal.rewritten].map(|call| call.unwrap().arguments),
        [json!({"max": 51}), json!({"limit": 51})]
    );
    for (rule, why) in [
        (json!({"move": "/max", "to": "/path"}), "it would overwrite `/path`"),
        (json!({"move": "/mx", "to": "/limit"}), "the locked call has no `/mx`"),
    ] {
        assert_eq!(verify(&adapter(json!([rule])), &old, &new).unwrap_err().why, why);
    }
    let [a, b] = ["a", "b"].map(|name| object(json!({name: {"type": "string"}}), &[name]));
    let either = json!({"type": "object", "anyOf": [a, b]});
    let refusal = verify(&adapter(json!([{"move": "/a", "to": "/b"}])), &either, &b).unwrap_err();
    assert_eq!(refusal.why, "it would overwrite `/b`");
}

#[test]
fn a_read_only_tool_becomes_another_only_if_the_user_says_so() {
    let list = |name: &str, hints: Value| {
        Contract::new(vec![json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints})])
    };
    let (locked, listed) = (list("t", json!({"readOnlyHint": true})), list("u", json!({})));
    let renaming = Adapter { to: Some("u".into()), ..adapter(json!([])) };
    assert!(renaming.verify(&locked, &listed).unwrap_err().why.contains("read-only"));
    assert!(Adapter { allow_destructive: true, ..renaming }.verify(&locked, &listed).is_ok());
}

fn paths(schema: &Value, at: &str, found: &mut Vec<String>) {
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        found.push(format!("{at}/{name}"));
        paths(inner, &format!("{at}/{name}"), found);
    }
    for branch in ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten() {
        paths(branch, at, found);
    }
    schema.get("items").inspect(|items| paths(items, &format!("{at}/*"), found));
}

fn any_rule(rng: &mut Rng, places: &[String]) -> Value {
    let (at, other) = (pick(rng, places), pick(rng, places));
    let to = [format!("{other}2"), format!("{other}/n"), format!("{other}2/n"), other];
    let rules = [
        json!({"move": at, "to": pick(rng, &to)}),
        json!({"set": pick(rng, &to), "value": 1}),
        json!({"drop": at}),
        json!({"map": at, "values": {"a": "b"}}),
    ];
    pick(rng, &rules)
}

/// Each new schema also declares the places that a rule may fill, so that many rules fit.
fn with_more_places(schema: &mut Value) {
    schema.as_array_mut().into_iter().flatten().for_each(with_more_places);
    schema.as_object_mut().into_iter().flat_map(|members| members.values_mut()).for_each(with_more_places);
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        let more = Vec::from_iter(properties.keys().map(|name| (format!("{name}2"), json!({}))));
        properties.extend(more.into_iter().chain([("n".to_owned(), json!({}))]));
    }
}

#[test]
fn a_verified_adapter_turns_every_locked_call_into_a_valid_one() {
    rounds(|rng| {
        let old = object(json!({"x": model(rng, 3), "y": model(rng, 2)}), &["x"][..rng.usize(..2)]);
        let mut new = if rng.bool() { old.clone() } else { edited(rng, &old) };
        with_more_places(&mut new);
        let mut places = Vec::new();
        paths(&old, "", &mut places);
        let adapter = adapter((0..rng.usize(1..3)).map(|_| any_rule(rng, &places)).collect());
        if verify(&adapter, &old, &new).is_err() {
            return false;
        }
        let (before, after) = (CallCheck::new(&old), CallCheck::new(&new));
        for locked_call in (0..60).map(|_| call(rng, &old)).filter(|call| before.allows(call) == Ok(true)) {
            let mut rewritten = locked_call.clone();
            adapter.rewrite(&mut rewritten);
            assert_eq!(
                after.allows(&rewritten),
                Ok(true),
                "{}\n{old}\n{new}\n{locked_call}\n{rewritten}",
                json!(adapter)
            );
        }
        true
    });
}
