//! Builds a schema around another, whose references keep their meaning whatever is changed outside it.

use serde_json::{Value, json};

const ADDRESS: &str = "#/$defs/locked";

pub struct Embedded {
    original: Value,
}

impl Embedded {
    /// None when the schema has a reference that is no pointer into itself.
    pub fn new(schema: &Value) -> Option<Self> {
        let mut original = schema.clone();
        let members = original.as_object_mut()?;
        members.remove("$id");
        members.remove("id");
        move_references(&mut original)?;
        Some(Self { original })
    }

    /// A subschema that means what the whole original does.
    pub fn reference() -> Value {
        json!({"$ref": ADDRESS})
    }

    pub fn target_of(&self, reference: &str) -> Option<&Value> {
        let pointer = percent_encoding::percent_decode_str(reference.strip_prefix(ADDRESS)?).decode_utf8().ok()?;
        self.original.pointer(&pointer)
    }

    /// A whole schema, from an object whose references lead into the original.
    pub fn around(&self, mut root: Value) -> Value {
        if let Some(draft) = self.original.get("$schema") {
            root["$schema"] = draft.clone();
        }
        root["$defs"] = json!({"locked": self.original});
        root
    }
}

fn move_references(json: &mut Value) -> Option<()> {
    match json {
        Value::Array(items) => items.iter_mut().try_for_each(move_references),
        Value::Object(members) => members.iter_mut().try_for_each(|(key, value)| match (key.as_str(), value) {
            ("$ref", Value::String(reference)) => {
                let pointer = reference.strip_prefix('#').filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
                *reference = format!("{ADDRESS}{pointer}");
                Some(())
            }
            ("$dynamicRef" | "$recursiveRef" | "$id", Value::String(_)) => None,
            (_, inner) => move_references(inner),
        }),
        _ => Some(()),
    }
}
