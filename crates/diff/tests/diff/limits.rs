//! Hostile schemas. Tests run on 2 MiB stacks, and none of these would end if the work were not bounded.

use driftless_diff::limits;
use serde_json::{Map, Value, json};

use crate::{judged, taking, verdict};

/// A parameter that reaches `leaf` through `levels` definitions, each built by `link` from a reference to the next.
fn chain(levels: usize, leaf: &str, link: impl Fn(Value) -> Value) -> Value {
    let reference = |level: usize| json!({"$ref": format!("#/$defs/d{level}")});
    let mut definitions: Map<_, _> =
        (0..levels).map(|level| (format!("d{level}"), link(reference(level + 1)))).collect();
    definitions.insert(format!("d{levels}"), json!({"type": leaf}));
    let mut schema = taking(&reference(0));
    schema["$defs"] = definitions.into();
    schema
}

fn rules(old: &Value, new: &Value) -> Vec<String> {
    judged(old, new).into_iter().map(|finding| finding.rule).collect()
}

#[test]
fn references_that_double_at_each_level_are_answered() {
    type Link = fn(Value) -> Value;
    let links: [(Link, &str); 7] = [
        (|next| json!({"type": "object", "properties": {"a": next, "b": next}}), "type-changed"),
        (|next| json!({"type": "array", "prefixItems": [next, next]}), "type-changed"),
        (|next| json!({"allOf": [next, next]}), "type-changed"),
        (|next| json!({"anyOf": [next, next]}), "type-changed"),
        (|next| json!({"anyOf": [next, {"allOf": [next]}]}), "limit-exceeded"),
        (|next| json!({"allOf": [next, {"allOf": [next]}], "unevaluatedProperties": false}), "limit-exceeded"),
        (
            |next| json!({"type": "object", "properties": {"a": next, "b": next}, "required": ["a", "b"]}),
            "limit-exceeded",
        ),
    ];
    for (link, narrowed) in links {
        let [integer, number] = ["integer", "number"].map(|leaf| chain(40, leaf, link));
        assert_eq!(rules(&integer, &number), [""; 0], "{}", link(json!(0)));
        assert_eq!(rules(&number, &integer), [narrowed], "{}", link(json!(0)));
    }
}

#[test]
fn a_long_chain_of_references_overflows_no_stack() {
    let link = |next| json!({"type": "object", "properties": {"next": next}});
    let [old, mut new] = ["number", "integer"].map(|leaf| chain(1500, leaf, link));
    assert_eq!(rules(&old, &new), ["limit-exceeded"]);
    new = old.clone();
    new["required"] = json!(["x", "y"]);
    assert_eq!(verdict(&old, &new), "required-added /y");
}

#[test]
fn schemas_past_a_limit_are_unknown() {
    let [old, new] = ["number", "integer"].map(|leaf| chain(limits::COMBINATOR_DEPTH, leaf, |next| next));
    assert_eq!(verdict(&old, &new), "limit-exceeded");
    let wide = taking(&json!({"anyOf": vec![json!({}); limits::SUBSCHEMAS]}));
    assert_eq!(verdict(&taking(&json!({})), &wide), "limit-exceeded");
    let long = |count: u64| taking(&json!({"type": "array", "maxItems": count}));
    assert_eq!(verdict(&long(1 << 40), &long(1 << 39)), "limit-exceeded /x");
    assert_eq!(verdict(&long(1 << 39), &long(1 << 40)), "");
}

#[test]
fn the_breaks_of_one_tool_are_capped() {
    let typed = |name: &str| json!({"properties": (0..60).map(|n| (format!("p{n}"), json!({"type": name}))).collect::<Map<_, _>>()});
    let found = rules(&typed("number"), &typed("integer"));
    assert_eq!((found.len(), found.last().unwrap().as_str()), (limits::BREAKS + 1, "limit-exceeded"));
}

#[test]
fn large_unions_and_enums_are_decided() {
    let variant = |n| json!({"type": "object", "required": ["op"], "properties": {"op": {"const": format!("op{n}")}, format!("arg{n}"): {}}});
    let union = |count| taking(&json!({"oneOf": (0..count).map(variant).collect::<Vec<_>>()}));
    assert_eq!(verdict(&union(60), &union(61)), "");
    assert_eq!(verdict(&union(61), &union(60)), "variant-removed /x");
    let listing = |count| taking(&json!({"enum": (0..count).map(|n| format!("v{n}")).collect::<Vec<_>>()}));
    assert_eq!(verdict(&listing(5001), &listing(5000)), "enum-narrowed /x");
}

#[test]
fn running_out_of_steps_is_never_taken_for_safety() {
    let condition = |n| json!({"if": {"required": [format!("p{n}")]}, "then": {"properties": {format!("q{n}"): {}}}});
    let new = json!({"properties": {"kept": {}}, "allOf": (0..12).map(condition).collect::<Vec<_>>()});
    let mut old = new.clone();
    old["properties"]["gone"] = json!({});
    assert_eq!(verdict(&old, &new), "limit-exceeded");
}
