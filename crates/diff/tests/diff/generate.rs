//! Random schemas and values, over an alphabet so small that they often meet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const NAMES: [&str; 3] = ["a", "b", "c"];
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];
const PATTERNS: [&str; 6] = ["^a", "b$", "^[a-c]+$", "^.{2}$", "a|c", "^(?!b)"];

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

fn several<T>(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(1..=most)).map(|_| make(rng)).collect()
}

pub fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 6 } else { 10 }) {
        0 => pick(rng, &[json!(null), json!(true), json!(false)]),
        1..=3 => pick(rng, &[json!(-1), json!(0), json!(1), json!(2), json!(3), json!(6), json!(0.5), json!(2.5)]),
        4 | 5 => json!(pick(rng, &["", "a", "b", "ab", "cab", "zz", "2026-01-15"])),
        6 | 7 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (pick(rng, &["a", "b", "c", "ab", "z"]), value(rng, depth - 1))).collect(),
    }
}

/// Any mix of keywords. `#/$defs/d` is referred to only from inside an object or array, so no reference is circular.
pub fn schema(rng: &mut Rng, depth: usize) -> Value {
    if rng.usize(..15) == 0 {
        return json!(rng.bool());
    }
    several(rng, 3, |rng| keyword(rng, depth)).into_iter().collect()
}

fn keyword(rng: &mut Rng, depth: usize) -> (&'static str, Value) {
    let same = |rng: &mut Rng| schema(rng, depth - 1);
    let inner = |rng: &mut Rng| if rng.usize(..8) == 0 { json!({"$ref": "#/$defs/d"}) } else { same(rng) };
    let sizes = [
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
        "minContains",
        "maxContains",
    ];
    match rng.usize(..if depth == 0 { 12 } else { 26 }) {
        0..=2 => ("type", json!(pick(rng, &TYPES))),
        3 => ("enum", json!(several(rng, 3, |rng| value(rng, 1)))),
        4 => (pick(rng, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]), json!(rng.i32(0..4))),
        5 => ("multipleOf", pick(rng, &[json!(0.5), json!(2), json!(3)])),
        6 | 7 => (pick(rng, &sizes), json!(rng.usize(..3))),
        8 => pick(rng, &[("uniqueItems", json!(true)), ("format", json!("date")), ("const", json!("a"))]),
        9 => ("pattern", json!(pick(rng, &PATTERNS))),
        10 => ("required", json!([pick(rng, &NAMES)])),
        11 => ("dependentRequired", json!({pick(rng, &NAMES): [pick(rng, &NAMES)]})),
        12..=14 => ("properties", several(rng, 3, |rng| (pick(rng, &NAMES), inner(rng))).into_iter().collect()),
        15 => ("patternProperties", json!({pick(rng, &PATTERNS): inner(rng)})),
        16 | 17 => (pick(rng, &["additionalProperties", "items", "contains"]), inner(rng)),
        18 => ("prefixItems", json!(several(rng, 2, inner))),
        19 => (pick(rng, &["unevaluatedProperties", "unevaluatedItems", "propertyNames"]), same(rng)),
        20 => ("dependentSchemas", json!({pick(rng, &NAMES): same(rng)})),
        21 => ("not", same(rng)),
        22 => ("allOf", json!([{"if": same(rng), "then": same(rng), "else": same(rng)}])),
        _ => (pick(rng, &["allOf", "anyOf", "oneOf"]), json!(several(rng, 3, same))),
    }
}

/// A schema such as generators write: typed throughout, with declared properties, lists, maps and unions.
pub fn model(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 2 } else { 8 }) {
        0 | 1 => [("type", json!(pick(rng, &TYPES[..4]))), keyword(rng, 0)].into_iter().collect(),
        2 => json!({"type": "array", "items": model(rng, depth - 1)}),
        3 => json!({"type": "object", "additionalProperties": model(rng, depth - 1)}),
        4 => json!({pick(rng, &["anyOf", "oneOf"]): several(rng, 3, |rng| model(rng, depth - 1))}),
        _ => {
            let properties: Map<_, _> =
                several(rng, 3, |rng| (pick(rng, &NAMES).into(), model(rng, depth - 1))).into_iter().collect();
            let required: Vec<&String> = properties.keys().filter(|_| rng.bool()).collect();
            json!({"type": "object", "required": required, "properties": properties, "additionalProperties": rng.bool()})
        }
    }
}

/// A value that sends only what a [`model`] declares. It may still be invalid.
pub fn call(rng: &mut Rng, model: &Value) -> Value {
    if let Some(Value::Array(branches)) = model.get("anyOf").or(model.get("oneOf")) {
        let branch = pick(rng, branches);
        // Another branch must not be what makes the value valid.
        return Some(call(rng, &branch)).filter(|value| jsonschema::is_valid(&branch, value)).unwrap_or_default();
    }
    match (model["properties"].as_object(), model.get("additionalProperties"), model.get("items")) {
        (Some(all), ..) => {
            let mut sent = rng.fork();
            all.iter().filter(|_| sent.usize(..4) > 0).map(|(name, inner)| (name, call(rng, inner))).collect()
        }
        (_, Some(values), _) => several(rng, 2, |rng| (pick(rng, &NAMES), call(rng, values))).into_iter().collect(),
        (.., Some(items)) => (0..rng.usize(..3)).map(|_| call(rng, items)).collect(),
        _ => value(rng, 0),
    }
}

/// The subschemas directly under a schema.
fn subschemas(schema: &mut Value) -> Vec<&mut Value> {
    let mut inner = Vec::new();
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match key.as_str() {
            "properties" | "patternProperties" | "dependentSchemas" => {
                inner.extend(value.as_object_mut().unwrap().values_mut())
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => inner.extend(value.as_array_mut().unwrap()),
            "items" | "contains" | "not" | "if" | "then" | "else" | "additionalProperties" => inner.push(value),
            _ => {}
        }
    }
    inner
}

/// Adds or drops one keyword somewhere.
pub fn edit(rng: &mut Rng, schema: &mut Value) {
    let mut inner = subschemas(schema);
    if !inner.is_empty() && rng.usize(..3) > 0 {
        let place = rng.usize(..inner.len());
        return edit(rng, inner.swap_remove(place));
    }
    let (key, value) = keyword(rng, 1);
    match schema.as_object_mut() {
        Some(members) if !members.is_empty() && rng.bool() => {
            let dropped = pick(rng, &members.keys().cloned().collect::<Vec<_>>());
            members.remove(&dropped);
        }
        Some(members) => _ = members.insert(key.to_owned(), value),
        None => *schema = json!({key: value}),
    }
}

/// Says the same in other words. Subschemas that move behind a reference are added to `definitions`.
pub fn respell(rng: &mut Rng, schema: &mut Value, definitions: &mut Map<String, Value>) {
    subschemas(schema).into_iter().for_each(|inner| respell(rng, inner, definitions));
    let Value::Object(members) = schema else { return };
    for key in ["anyOf", "oneOf", "allOf", "enum", "required"] {
        members.get_mut(key).and_then(Value::as_array_mut).into_iter().for_each(|list| rng.shuffle(list));
    }
    *members = std::mem::take(members).into_iter().rev().collect();
    match rng.usize(..8) {
        0 => *schema = json!({"allOf": [schema.take()], "description": "wrapped"}),
        1 => *schema = json!({"anyOf": [false, schema.take()]}),
        2 => {
            let name = format!("moved{}", definitions.len());
            definitions.insert(name.clone(), std::mem::replace(schema, json!({"$ref": format!("#/$defs/{name}")})));
        }
        3 | 4 if members.get("type").is_some_and(|name| name == "number") => {
            members["type"] = json!(["integer", "number"])
        }
        3 | 4 if members.contains_key("enum") && !members.contains_key("anyOf") => {
            let values = members.remove("enum").unwrap();
            schema["anyOf"] = values.as_array().unwrap().iter().map(|value| json!({"const": value})).collect();
        }
        _ => {}
    }
}

/// Overwrites some part of a document with nonsense.
pub fn corrupt(rng: &mut Rng, json: &mut Value) {
    let mut inner: Vec<&mut Value> = match json {
        Value::Object(members) => members.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if !inner.is_empty() && rng.usize(..6) > 0 {
        let place = rng.usize(..inner.len());
        return corrupt(rng, inner.swap_remove(place));
    }
    let odd = [
        json!(1e308),
        json!(5e-324),
        json!(u64::MAX),
        json!("(["),
        json!("#"),
        json!({"$ref": "#"}),
        json!({"$ref": "#/%"}),
        json!({"$id": "a b", "$ref": "é"}),
        json!({"nullable": true, "$dynamicRef": "#a"}),
        json!([[]]),
        value(rng, 2),
    ];
    *json = pick(rng, &odd);
}
