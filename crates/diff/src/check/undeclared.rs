//! Confirms that a call sends a parameter which a schema does not declare.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::{Checker, work_limit};
use crate::path::{Path, Step};

/// A subschema, with its JSON Pointer.
type Subschema<'a> = (String, &'a Value);

impl Checker {
    /// Whether the call has a value at `path`, in an object whose schema neither declares its key nor is free-form.
    pub fn leaves_undeclared(&self, call: &Value, path: &Path) -> bool {
        work_limit::within_limits(&self.schema, call, || self.walk(call, path)) == Ok(Some(true))
    }

    fn walk(&self, call: &Value, path: &Path) -> Option<bool> {
        let (mut parts, mut value) = (vec![(String::new(), &self.schema)], call);
        for (depth, step) in path.0.iter().enumerate() {
            let applying = self.applying(parts, value)?;
            parts = applying.iter().flat_map(|part| inside(part, step)).collect();
            value = match step {
                Step::Index(index) => value.get(index)?,
                Step::Key(key) => value.get(&**key)?,
            };
            if let (Step::Key(key), true) = (step, parts.is_empty()) {
                let lists = |(_, schema): &Subschema, keyword: &str| {
                    schema.get(keyword).and_then(Value::as_array).is_some_and(|list| list.contains(&json!(**key)))
                };
                let has_properties =
                    |(_, schema): &Subschema| schema["properties"].as_object().is_some_and(|all| !all.is_empty());
                let is_free_form = depth > 0 && !applying.iter().any(has_properties);
                return Some(!is_free_form && !applying.iter().any(|part| lists(part, "required")));
            }
        }
        Some(false)
    }

    /// The subschemas with all that they bring in. A union gives the branches that the value matches.
    fn applying<'a>(&'a self, mut queue: Vec<Subschema<'a>>, value: &Value) -> Option<Vec<Subschema<'a>>> {
        let (mut parts, mut seen) = (Vec::new(), HashSet::default());
        while let Some(part) = queue.pop() {
            if !seen.insert(part.0.clone()) {
                continue;
            }
            for key in ["$ref", "$dynamicRef", "$recursiveRef"] {
                if let Some(reference) = part.1.get(key) {
                    queue.push(self.target(reference.as_str()?)?);
                }
            }
            if self.draft <= jsonschema::Draft::Draft7 && part.1.get("$ref").is_some() {
                continue;
            }
            queue.extend(["then", "else"].into_iter().filter_map(|key| child(&part, key)));
            queue
                .extend(["allOf", "dependentSchemas", "dependencies"].into_iter().flat_map(|key| children(&part, key)));
            for key in ["anyOf", "oneOf"] {
                let mut branches = children(&part, key);
                branches.retain(|(_, branch)| may_accept(branch, value));
                let matches = |(pointer, _): &&Subschema| self.part_accepts(pointer, value) != Some(false);
                let matching: Vec<Subschema> =
                    branches.iter().filter(|branch| branches.len() == 1 || matches(branch)).cloned().collect();
                queue.extend(if matching.is_empty() { branches } else { matching });
            }
            parts.push(part);
        }
        Some(parts)
    }

    fn target(&self, reference: &str) -> Option<Subschema<'_>> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
        let root = (String::new(), &self.schema);
        if !fragment.is_empty() && !fragment.starts_with('/') {
            let anchor = format!("#{fragment}");
            return find(root, &|schema| {
                ["$anchor", "$dynamicAnchor"].iter().any(|key| schema[key] == *fragment) || is_named(schema, &anchor)
            });
        }
        let (base, resource) = if address.is_empty() { root } else { find(root, &|schema| is_named(schema, address))? };
        Some((format!("{base}{fragment}"), resource.pointer(&fragment)?))
    }
}

fn is_named(schema: &Value, address: &str) -> bool {
    let ids = ["$id", "id"].into_iter().filter_map(|key| schema[key].as_str());
    ids.into_iter().any(|id| id == address || id.ends_with(&format!("/{address}")))
}

fn find<'a>(part: Subschema<'a>, predicate: &dyn Fn(&Value) -> bool) -> Option<Subschema<'a>> {
    if part.1.is_object() && predicate(part.1) {
        return Some(part);
    }
    entries(&part).into_iter().find_map(|inner| find(inner, predicate))
}

/// Spares the validator a branch that is plainly of another type.
fn may_accept(branch: &Value, value: &Value) -> bool {
    let kind = if value.is_array() { "array" } else { "object" };
    branch["type"].as_array().is_none_or(|types| types.contains(&kind.into()))
}

fn child<'a>((pointer, schema): &Subschema<'a>, key: &str) -> Option<Subschema<'a>> {
    Some((format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), schema.get(key)?))
}

fn entries<'a>(part: &Subschema<'a>) -> Vec<Subschema<'a>> {
    match part.1 {
        Value::Object(members) => members.keys().filter_map(|key| child(part, key)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (format!("{}/{at}", part.0), item)).collect(),
        _ => Vec::new(),
    }
}

fn children<'a>(part: &Subschema<'a>, key: &str) -> Vec<Subschema<'a>> {
    child(part, key).map(|list| entries(&list)).unwrap_or_default()
}

/// The subschemas that describe a member or an item.
fn inside<'a>(part: &Subschema<'a>, step: &Step) -> Vec<Subschema<'a>> {
    let first_of =
        |keys: [&str; 3]| keys.into_iter().filter_map(|key| child(part, key)).find(|(_, rest)| rest.is_object());
    match step {
        Step::Index(index) => {
            let tuple = ["prefixItems", "items"].into_iter().filter(|key| part.1[key].is_array());
            let own = tuple.flat_map(|key| children(part, key)).nth(*index);
            own.or_else(|| first_of(["items", "additionalItems", "unevaluatedItems"])).into_iter().collect()
        }
        Step::Key(key) => {
            if let Some(own) = child(part, "properties").and_then(|all| child(&all, key)) {
                return vec![own];
            }
            let patterns = child(part, "patternProperties");
            let names = patterns.iter().filter_map(|(_, all)| all.as_object()).flat_map(|all| all.keys());
            let names = names.filter(|pattern| jsonschema::is_valid(&json!({"pattern": pattern}), &json!(**key)));
            let mut maps: Vec<Subschema> = names.filter_map(|pattern| child(patterns.as_ref()?, pattern)).collect();
            maps.extend(
                ["additionalProperties", "unevaluatedProperties"].into_iter().filter_map(|key| child(part, key)),
            );
            maps.retain(|(_, values)| {
                values.as_object().is_some_and(|all| !all.is_empty()) && **values != json!({"not": {}})
            });
            maps
        }
    }
}
