//! Turns the keywords of each draft into [`Keyword`]s.

use driftless_contract::canonical_json;
use foldhash::HashMap;
use serde_json::{Number, Value};

use super::refs::{Located, Resolver};
use super::{Draft, End, GraphError, Id, Keyword, Kind, Schema};
use crate::limits;

/// 2^53 − 1. JSON carries no larger integer safely, so generators put this bound, or a wider one, on every integer.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// Appends every subschema that the root reaches, and returns the root's id. `vocabulary` says which keywords count.
pub fn read<'a>(schemas: &mut Vec<Schema<'a>>, root: &'a Value, vocabulary: Draft) -> Result<Id, GraphError> {
    let draft = Draft::of(root);
    let first = schemas.len();
    let at = Located { json: root, resource: root };
    let resolver = Resolver::new(root, draft);
    let mut reader = Reader { draft, vocabulary, resolver, first, ids: HashMap::default(), queue: Vec::new(), at };
    reader.id_of(at);
    while let Some(&at) = reader.queue.get(schemas.len() - first) {
        if first + reader.queue.len() > limits::SUBSCHEMAS {
            return Err(GraphError::TooLarge);
        }
        reader.at = at;
        schemas.push(reader.schema());
    }
    Ok(first)
}

struct Reader<'a> {
    draft: Draft,
    vocabulary: Draft,
    resolver: Resolver<'a>,
    first: Id,
    ids: HashMap<*const Value, Id>,
    queue: Vec<Located<'a>>,
    at: Located<'a>,
}

impl<'a> Reader<'a> {
    fn id_of(&mut self, at: Located<'a>) -> Id {
        *self.ids.entry(at.json).or_insert_with(|| {
            self.queue.push(at);
            self.first + self.queue.len() - 1
        })
    }

    fn child(&mut self, json: &'a Value) -> Id {
        self.id_of(self.resolver.enter(self.at, json))
    }

    fn children(&mut self, list: &'a Value) -> Option<Vec<Id>> {
        Some(list.as_array()?.iter().map(|json| self.child(json)).collect())
    }

    fn sibling(&self, key: &str) -> Option<&'a Value> {
        self.at.json.get(key).filter(|value| !value.is_null() && introduced_in(key) <= self.vocabulary)
    }

    fn schema(&mut self) -> Schema<'a> {
        let json = self.at.json;
        let mut schema = Schema { json, keywords: Vec::new(), nullable: false };
        let Value::Object(members) = json else {
            match json {
                Value::Bool(true) => {}
                Value::Bool(false) => schema.keywords.push(Keyword::Never),
                _ => {
                    let text = format!("{} in place of a schema", canonical_json(json));
                    schema.keywords.push(Keyword::Unreadable(None, text));
                }
            }
            return schema;
        };
        let only_reference = self.draft <= Draft::V7 && members.contains_key("$ref");
        for (key, value) in members {
            schema.nullable |= key == "nullable" && value == true;
            // Some serialisers write null for a keyword that is not set.
            let unset = value.is_null() && key != "const";
            if unset || (only_reference && key != "$ref") || introduced_in(key) > self.vocabulary {
                continue;
            }
            if self.keyword(key, value, &mut schema.keywords).is_none() {
                schema
                    .keywords
                    .push(Keyword::Unreadable(constrained_kind(key), format!("{key}: {}", canonical_json(value))));
            }
        }
        schema
    }

    /// `None` when the keyword's value makes no sense.
    fn keyword(&mut self, key: &str, value: &'a Value, out: &mut Vec<Keyword<'a>>) -> Option<()> {
        match key {
            "type" => out.push(types(value)?),
            "enum" => out.push(Keyword::Enum(value.as_array()?)),
            "const" => out.push(Keyword::Enum(std::slice::from_ref(value))),
            "$ref" | "$dynamicRef" | "$recursiveRef" => {
                let target = self.resolver.resolve(self.at, value.as_str()?);
                let target = target.filter(|_| key == "$ref" || self.resolver.has_one_resource())?;
                out.push(Keyword::Also(self.id_of(target)));
            }
            "allOf" => out.extend(self.children(value)?.into_iter().map(Keyword::Also)),
            "anyOf" => out.push(Keyword::AnyOf(self.children(value).filter(|branches| !branches.is_empty())?)),
            "oneOf" => out.push(Keyword::OneOf(self.children(value).filter(|branches| !branches.is_empty())?)),
            "not" => out.push(Keyword::Not(self.child(value))),
            "if" => {
                let [then, otherwise] = ["then", "else"].map(|key| self.sibling(key).map(|json| self.child(json)));
                out.push(Keyword::If { test: self.child(value), then, otherwise });
            }
            "pattern" => out.push(Keyword::Pattern(value.as_str()?)),
            "format" => out.push(Keyword::Format(value.as_str()?)),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
                let end = if key.starts_with("min") { End::Lower } else { End::Upper };
                out.push(Keyword::Size { kind: constrained_kind(key)?, end, limit: count(value)? });
            }
            _ => match constrained_kind(key) {
                Some(Kind::Number) => self.number_keyword(key, value, out)?,
                Some(Kind::Array) => self.array_keyword(key, value, out)?,
                Some(Kind::Object) => self.object_keyword(key, value, out)?,
                _ => {}
            },
        }
        Some(())
    }

    fn number_keyword(&self, key: &str, value: &'a Value, out: &mut Vec<Keyword<'a>>) -> Option<()> {
        let (end, exclusive_key) = match key {
            "multipleOf" => {
                let step = value.as_number().filter(|step| step.as_f64() > Some(0.0))?;
                out.push(Keyword::MultipleOf(step));
                return Some(());
            }
            "minimum" | "exclusiveMinimum" => (End::Lower, "exclusiveMinimum"),
            _ => (End::Upper, "exclusiveMaximum"),
        };
        // Draft 4 and OpenAPI 3.0 make the exclusive keyword a flag on the plain one.
        if key == exclusive_key && value.is_boolean() {
            return Some(());
        }
        let limit = value.as_number()?;
        let exclusive = key == exclusive_key || self.sibling(exclusive_key).is_some_and(|flag| flag == true);
        if exclusive || !self.is_integer_range(end, limit) {
            out.push(Keyword::Bound { end, limit, exclusive });
        }
        Some(())
    }

    fn is_integer_range(&self, end: End, limit: &Number) -> bool {
        let outward = limit.as_f64().map(|limit| if end == End::Upper { limit } else { -limit });
        outward >= Some(MAX_SAFE_INTEGER)
            && matches!(self.sibling("type").and_then(types), Some(Keyword::Type { integer: true, .. }))
    }

    fn array_keyword(&mut self, key: &str, value: &'a Value, out: &mut Vec<Keyword<'a>>) -> Option<()> {
        let tuple_length = |list: Option<&Value>| list.and_then(Value::as_array).map(Vec::len);
        match key {
            "items" if !value.is_array() => {
                let from = tuple_length(self.sibling("prefixItems")).unwrap_or(0);
                out.push(Keyword::ItemsFrom(from, self.child(value)));
            }
            "items" | "prefixItems" => {
                out.extend(self.children(value)?.into_iter().enumerate().map(|(index, id)| Keyword::Item(index, id)));
            }
            "additionalItems" => {
                if let Some(from) = tuple_length(self.sibling("items")) {
                    out.push(Keyword::ItemsFrom(from, self.child(value)));
                }
            }
            "contains" => {
                let min = self.sibling("minContains").map_or(Some(1), count)?;
                let max = match self.sibling("maxContains") {
                    Some(max) => Some(count(max)?),
                    None => None,
                };
                out.push(Keyword::Contains { schema: self.child(value), min, max });
            }
            "uniqueItems" => {
                if value.as_bool()? {
                    out.push(Keyword::Unique);
                }
            }
            _ => out.push(Keyword::UnevaluatedItems(self.child(value))),
        }
        Some(())
    }

    fn object_keyword(&mut self, key: &str, value: &'a Value, out: &mut Vec<Keyword<'a>>) -> Option<()> {
        match key {
            "additionalProperties" => out.push(Keyword::Additional(self.child(value))),
            "unevaluatedProperties" => out.push(Keyword::UnevaluatedProperties(self.child(value))),
            "propertyNames" => out.push(Keyword::PropertyNames(self.child(value))),
            // Draft 3's flag on the property itself, which no later validator reads.
            "required" if value.is_boolean() => {}
            "required" => out.extend(names(value)?.into_iter().map(Keyword::Required)),
            // PHP writes an empty map as an empty list.
            _ if value.as_array().is_some_and(Vec::is_empty) => {}
            _ => {
                for (name, inner) in value.as_object()? {
                    match key {
                        "properties" => out.push(Keyword::Property(name, self.child(inner))),
                        "patternProperties" => out.push(Keyword::PatternProperty(name, self.child(inner))),
                        _ if inner.is_array() => out.extend(
                            names(inner)?.into_iter().map(|needed| Keyword::DependentRequired { sent: name, needed }),
                        ),
                        _ => out.push(Keyword::DependentSchema(name, self.child(inner))),
                    }
                }
            }
        }
        Some(())
    }
}

fn introduced_in(key: &str) -> Draft {
    match key {
        "const" | "contains" | "propertyNames" => Draft::V6,
        "if" => Draft::V7,
        "dependentRequired"
        | "dependentSchemas"
        | "minContains"
        | "maxContains"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "$recursiveRef" => Draft::V2019,
        "prefixItems" | "$dynamicRef" => Draft::V2020,
        _ => Draft::V4,
    }
}

fn constrained_kind(key: &str) -> Option<Kind> {
    match key {
        "minLength" | "maxLength" | "pattern" | "format" => Some(Kind::String),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => Some(Kind::Number),
        "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains" | "uniqueItems" | "minItems"
        | "maxItems" => Some(Kind::Array),
        "properties"
        | "patternProperties"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "required"
        | "dependencies"
        | "dependentRequired"
        | "dependentSchemas"
        | "minProperties"
        | "maxProperties" => Some(Kind::Object),
        _ => None,
    }
}

fn types(value: &Value) -> Option<Keyword<'static>> {
    let listed = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let kind = |name: &Value| match name.as_str()? {
        "integer" => Some(Kind::Number),
        name => Kind::ALL.into_iter().find(|kind| kind.name() == name),
    };
    let kinds = listed.iter().map(kind).collect::<Option<Vec<_>>>().filter(|kinds| !kinds.is_empty())?;
    let has = |name: &str| listed.iter().any(|listed| listed == name);
    Some(Keyword::Type { kinds, integer: has("integer") && !has("number") })
}

fn names(value: &Value) -> Option<Vec<&str>> {
    value.as_array()?.iter().map(Value::as_str).collect()
}

/// Huge counts are all alike, since no witness is that large; the cap keeps sums of them from overflowing.
fn count(value: &Value) -> Option<usize> {
    let count = value.as_f64().filter(|count| *count >= 0.0 && count.fract() == 0.0)?;
    Some((count as usize).min(usize::MAX / 4))
}
