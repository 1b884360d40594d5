//! Rewrites a schema as servers send it into one that a strict validator reads, with every subschema left in place.

use jsonschema::Draft;
use serde_json::{Map, Value, json};

use crate::limits::recurse;

const SCHEMA_MAPS: [&str; 7] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions", "schemas"];
const SCHEMA_LISTS: [&str; 5] = ["allOf", "anyOf", "oneOf", "prefixItems", "items"];
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];

pub fn normalise(schema: &Value) -> (Value, Draft) {
    let (draft, uri) = draft_of(schema);
    let has_ids = has_key(schema, if draft == Draft::Draft4 { "id" } else { "$id" }, Value::is_string);
    let mut normalised = Normaliser { root: schema, draft, has_ids }.schema(schema);
    if let Some(members) = normalised.as_object_mut() {
        members.insert("$schema".to_owned(), uri.into());
    }
    (normalised, draft)
}

/// The draft to validate under, and its URI as the validator spells it.
fn draft_of(schema: &Value) -> (Draft, &'static str) {
    let uri = schema.get("$schema").and_then(Value::as_str).unwrap_or_default();
    let has_old_tuples = has_key(schema, "items", Value::is_array) && !has_key(schema, "prefixItems", Value::is_array);
    if uri.contains("draft-04") {
        (Draft::Draft4, "http://json-schema.org/draft-04/schema#")
    } else if uri.contains("draft-06") {
        (Draft::Draft6, "http://json-schema.org/draft-06/schema#")
    } else if uri.contains("draft-07") {
        (Draft::Draft7, "http://json-schema.org/draft-07/schema#")
    } else if uri.contains("2019-09") || has_old_tuples {
        (Draft::Draft201909, "https://json-schema.org/draft/2019-09/schema")
    } else {
        (Draft::Draft202012, "https://json-schema.org/draft/2020-12/schema")
    }
}

fn has_key(json: &Value, key: &str, predicate: fn(&Value) -> bool) -> bool {
    match json {
        Value::Object(members) => {
            members.iter().any(|(own, inner)| (own == key && predicate(inner)) || has_key(inner, key, predicate))
        }
        Value::Array(items) => items.iter().any(|item| has_key(item, key, predicate)),
        _ => false,
    }
}

struct Normaliser<'a> {
    root: &'a Value,
    draft: Draft,
    has_ids: bool,
}

impl Normaliser<'_> {
    fn schema(&self, schema: &Value) -> Value {
        let Value::Object(members) = schema else {
            return if schema == false { json!({"not": {}}) } else { json!({}) };
        };
        let mut normalised = Map::new();
        for (key, value) in members {
            if let Some(kept) = recurse(|| self.keyword(key, value)) {
                normalised.insert(key.clone(), kept);
            }
        }
        self.respell_exclusive_bounds(&mut normalised);
        if schema.get("nullable").is_some_and(|flag| flag == true) {
            admit_null(&mut normalised);
        }
        normalised.into()
    }

    /// `None` for a keyword that constrains nothing or makes no sense.
    fn keyword(&self, key: &str, value: &Value) -> Option<Value> {
        let list = || value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let is_well_formed = match key {
            "type" => {
                let is_well_formed = list().iter().all(|name| TYPES.iter().any(|known| name == known));
                return distinct(list()).filter(|_| is_well_formed);
            }
            "required" => return names(value),
            "enum" if self.draft == Draft::Draft4 => return distinct(value.as_array()?),
            "dependentRequired" => {
                return Some(value.as_object()?.iter().filter_map(|(key, list)| Some((key, names(list)?))).collect());
            }
            _ if SCHEMA_MAPS.contains(&key) => return self.schema_map(key, value),
            _ if SCHEMA_LISTS.contains(&key) && (key != "items" || value.is_array()) => {
                return self.schema_list(key, value);
            }
            "const" => true,
            "enum" => value.is_array(),
            "$ref" => self.resolves(value.as_str()?),
            "pattern" => is_pattern(value.as_str()?),
            "minimum" | "maximum" => value.is_number(),
            "exclusiveMinimum" | "exclusiveMaximum" => value.is_number() || value.is_boolean(),
            "multipleOf" => value.as_f64()? > 0.0,
            "uniqueItems" | "$recursiveAnchor" => value.is_boolean(),
            "format" | "$anchor" | "$dynamicAnchor" | "$dynamicRef" | "$recursiveRef" => value.is_string(),
            "$id" | "id" => self.is_id(value.as_str()?),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" | "minContains"
            | "maxContains" => {
                return value
                    .as_f64()
                    .filter(|count| *count >= 0.0 && count.fract() == 0.0)
                    .map(|count| (count as u64).into());
            }
            "default" | "examples" | "description" | "title" | "deprecated" | "readOnly" | "writeOnly" | "$comment"
            | "$schema" | "$vocabulary" | "contentMediaType" | "contentEncoding" => false,
            "additionalProperties" | "additionalItems" if value.is_boolean() => true,
            // Any other object is a subschema, or may hold some that a reference points to.
            _ => return (value.is_object() || value.is_boolean()).then(|| self.schema(value)),
        };
        is_well_formed.then(|| value.clone())
    }

    fn schema_list(&self, key: &str, value: &Value) -> Option<Value> {
        let mut schemas: Vec<Value> = value.as_array()?.iter().map(|inner| self.schema(inner)).collect();
        // A repeated reference says nothing new, but doubles the validator's work at each level.
        if matches!(key, "allOf" | "anyOf") {
            schemas.dedup_by(|a, b| a == b && a.get("$ref").is_some());
        }
        if schemas.is_empty() { None } else { Some(schemas.into()) }
    }

    fn schema_map(&self, key: &str, value: &Value) -> Option<Value> {
        let entry = |(name, inner): (&String, &Value)| match key {
            "patternProperties" if !is_pattern(name) => None,
            "dependencies" if inner.is_array() => Some((name.clone(), names(inner)?)),
            _ => Some((name.clone(), self.schema(inner))),
        };
        Some(value.as_object()?.iter().filter_map(entry).collect())
    }

    fn resolves(&self, reference: &str) -> bool {
        match reference.strip_prefix('#') {
            _ if self.has_ids && !reference.contains("://") && !reference.starts_with("#/") => true,
            Some(pointer) if pointer.starts_with('/') => {
                let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
                self.has_ids || self.root.pointer(&pointer).is_some()
            }
            Some(_) => true,
            None => self.has_ids,
        }
    }

    /// Some generators label each subschema with its own pointer, which later drafts forbid.
    fn is_id(&self, id: &str) -> bool {
        !id.starts_with("#/") && (self.draft <= Draft::Draft7 || !id.trim_end_matches('#').contains('#'))
    }

    fn respell_exclusive_bounds(&self, schema: &mut Map<String, Value>) {
        for (plain, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            let limit = match schema.remove(exclusive) {
                Some(Value::Bool(true)) => schema.remove(plain),
                limit => limit.filter(Value::is_number),
            };
            let Some(limit) = limit else { continue };
            if self.draft == Draft::Draft4 {
                push(schema, "allOf", json!({plain: limit, exclusive: true}));
            } else {
                schema.insert(exclusive.to_owned(), limit);
            }
        }
    }
}

fn admit_null(schema: &mut Map<String, Value>) {
    let mut guarded = Map::new();
    for key in ["type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"] {
        guarded.extend(schema.remove_entry(key));
    }
    schema.insert("anyOf".to_owned(), json!([{"type": "null"}, guarded]));
}

fn push(schema: &mut Map<String, Value>, key: &str, entry: Value) {
    if let Value::Array(list) = schema.entry(key).or_insert_with(|| json!([])) {
        list.push(entry);
    }
}

fn names(list: &Value) -> Option<Value> {
    distinct(list.as_array().filter(|list| list.iter().all(Value::is_string))?)
}

/// The values without repeats, unless there are none.
fn distinct(values: &[Value]) -> Option<Value> {
    let mut seen = foldhash::HashSet::default();
    (!values.is_empty()).then(|| values.iter().filter(|value| seen.insert(*value)).cloned().collect())
}

fn is_pattern(pattern: &str) -> bool {
    jsonschema_regex::to_rust_regex(pattern).is_ok_and(|pattern| fancy_regex::Expr::parse_tree(&pattern).is_ok())
}
