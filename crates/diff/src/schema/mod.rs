//! JSON Schema of any draft, read into one graph of subschemas with its references resolved.

mod graph;
mod keyword;
mod outline;
mod parse;
mod refs;

use serde_json::Value;

pub use graph::{Graph, GraphError, Schema};
pub use keyword::{End, Keyword};
pub use outline::Outline;

/// A subschema's index in its graph.
pub type Id = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    String,
    Number,
    Boolean,
    Object,
    Array,
    Null,
}

impl Kind {
    /// In the order in which a witness prefers them.
    pub const ALL: [Self; 6] = [Self::String, Self::Number, Self::Boolean, Self::Object, Self::Array, Self::Null];

    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Object => "object",
            Self::Array => "array",
            Self::Null => "null",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

impl Draft {
    /// MCP makes 2020-12 the draft of a schema that names none.
    fn of(schema: &Value) -> Self {
        let uri = schema.get("$schema").and_then(Value::as_str).unwrap_or_default();
        let marks = [("draft-04", Self::V4), ("draft-06", Self::V6), ("draft-07", Self::V7), ("2019-09", Self::V2019)];
        marks.into_iter().find(|(mark, _)| uri.contains(mark)).map_or(Self::V2020, |(_, draft)| draft)
    }
}
