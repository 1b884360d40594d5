//! The shape of a value. Every name and string in it comes from the tool's schema, and none from the call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::range::Range;
use crate::path::Step;
use crate::schema::{Graph, Keyword, Outline};

const MAX_DEPTH: usize = 6;
const MAX_ITEM_SHAPES: usize = 8;
/// In one call's shape.
const MAX_PARTS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Past a limit, or beside the members of an enum.
    Any,
    /// `null`, a boolean, or a member of the locked enum.
    Is(Value),
    /// By its length.
    String(Range),
    Integer(Range),
    Fraction(Range),
    /// Each list has an item of each of these shapes, and no other.
    List {
        length: Range,
        items: Vec<Shape>,
    },
    Object(BTreeMap<String, Shape>),
    /// An object that also has keys of the caller's choosing.
    Map(BTreeMap<String, Shape>),
}

impl Shape {
    pub fn of_call(input_schema: &Value, arguments: &Value) -> Self {
        Self::of_call_to_either(input_schema, input_schema, arguments)
    }

    /// For a tool that has changed since it was locked. The names of both schemas are kept.
    pub fn of_call_to_either(locked: &Value, listed: &Value, arguments: &Value) -> Self {
        let graph = if std::ptr::eq(locked, listed) { Graph::of(locked) } else { Graph::new(locked, listed) };
        let Ok(graph) = graph else { return Self::Any };
        let shape = Self::of(arguments, &Outline::new(&graph, [graph.old, graph.new]), 0);
        [shape.names_only(), shape].into_iter().rfind(|one| one.parts() <= MAX_PARTS).unwrap_or(Self::Any)
    }

    fn of(value: &Value, schema: &Outline, depth: usize) -> Self {
        match value {
            Value::Null | Value::Bool(_) => Self::Is(value.clone()),
            _ if schema.listed_values().any(|member| member == value) => Self::Is(value.clone()),
            // By its length or range alone, it could be taken for a member.
            Value::String(_) if schema.listed_values().any(Value::is_string) => Self::Any,
            Value::Number(_) if schema.listed_values().any(Value::is_number) => Self::Any,
            Value::String(text) => Self::String(Range::around(text.chars().count() as f64)),
            Value::Number(number) => match number.as_f64() {
                Some(number) if number.fract() == 0.0 => Self::Integer(Range::around(number)),
                Some(number) => Self::Fraction(Range::around(number)),
                None => Self::Any,
            },
            _ if depth == MAX_DEPTH => Self::Any,
            Value::Array(items) => Self::of_list(items, &schema.items(), depth),
            Value::Object(members) => {
                let declared = members.iter().filter(|(key, _)| schema.declares(key));
                let shape_of = |key: &str, inner| Self::of(inner, &schema.enter(&Step::Key(key.into())), depth + 1);
                let shapes: BTreeMap<_, _> = declared.map(|(key, inner)| (key.clone(), shape_of(key, inner))).collect();
                let has_other_keys = shapes.len() < members.len();
                if has_other_keys && takes_other_keys(schema, depth) { Self::Map(shapes) } else { Self::Object(shapes) }
            }
        }
    }

    fn of_list(values: &[Value], schema: &Outline, depth: usize) -> Self {
        let mut items: Vec<Self> = Vec::new();
        for shape in values.iter().map(|value| Self::of(value, schema, depth + 1)) {
            match items.iter_mut().find(|known| known.has_structure_of(&shape)) {
                Some(known) => known.widen_to(&shape),
                None => items.push(shape),
            }
            if items.len() > MAX_ITEM_SHAPES {
                items = vec![Self::Any];
                break;
            }
        }
        Self::List { length: Range::around(values.len() as f64), items }
    }

    fn parts(&self) -> usize {
        1 + match self {
            Self::List { items, .. } => items.iter().map(Self::parts).sum(),
            Self::Object(members) | Self::Map(members) => members.values().map(Self::parts).sum(),
            _ => 0,
        }
    }

    pub(super) fn names_only(&self) -> Self {
        let names = |members: &BTreeMap<String, Self>| members.keys().map(|name| (name.clone(), Self::Any)).collect();
        match self {
            Self::Object(members) => Self::Object(names(members)),
            Self::Map(members) => Self::Map(names(members)),
            _ => Self::Any,
        }
    }

    /// Another member becomes any value if that fits, and is otherwise left out.
    pub(super) fn with_members_that(&self, fit: impl Fn(&str, &Self) -> bool) -> Self {
        let fitting = |(name, shape): (&String, &Self)| {
            Some((name.clone(), [shape.clone(), Self::Any].into_iter().find(|one| fit(name, one))?))
        };
        match self {
            Self::Object(members) => Self::Object(members.iter().filter_map(fitting).collect()),
            Self::Map(members) => Self::Map(members.iter().filter_map(fitting).collect()),
            _ => Self::Any,
        }
    }

    /// Whether they differ in their ranges at most.
    pub(super) fn has_structure_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Is(one), Self::Is(other)) => one == other,
            (Self::List { items: own, .. }, Self::List { items: others, .. }) => {
                own.len() == others.len()
                    && own.iter().all(|one| others.iter().any(|other| one.has_structure_of(other)))
            }
            (Self::Object(own), Self::Object(others)) | (Self::Map(own), Self::Map(others)) => {
                own.keys().eq(others.keys())
                    && own.values().zip(others.values()).all(|(one, other)| one.has_structure_of(other))
            }
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// For a shape of the same structure.
    pub(super) fn widen_to(&mut self, other: &Self) {
        match (self, other) {
            (Self::String(own), Self::String(other))
            | (Self::Integer(own), Self::Integer(other))
            | (Self::Fraction(own), Self::Fraction(other)) => own.widen_to(*other),
            (Self::List { length, items }, Self::List { length: other_length, items: others }) => {
                length.widen_to(*other_length);
                for item in items {
                    if let Some(other) = others.iter().find(|other| item.has_structure_of(other)) {
                        item.widen_to(other);
                    }
                }
            }
            (Self::Object(own), Self::Object(others)) | (Self::Map(own), Self::Map(others)) => {
                own.values_mut().zip(others.values()).for_each(|(one, other)| one.widen_to(other));
            }
            _ => {}
        }
    }

    /// A schema that every value of this shape fits.
    pub(super) fn schema(&self) -> Value {
        match self {
            Self::Any => json!({}),
            Self::Is(value) => json!({"enum": [value]}),
            Self::String(length) => bounded("string", ["minLength", "maxLength"], *length),
            Self::Integer(range) => bounded("integer", ["minimum", "maximum"], *range),
            Self::Fraction(range) => {
                json!({"allOf": [bounded("number", ["minimum", "maximum"], *range), {"not": {"type": "integer"}}]})
            }
            Self::List { length, items } => {
                let mut schema = bounded("array", ["minItems", "maxItems"], *length);
                if !items.is_empty() {
                    schema["items"] = json!({"anyOf": Vec::from_iter(items.iter().map(Self::schema))});
                }
                if items.len() > 1 {
                    schema["allOf"] = items.iter().map(|item| json!({"contains": item.schema()})).collect();
                }
                schema
            }
            Self::Object(members) | Self::Map(members) => {
                let properties: Value = members.iter().map(|(name, shape)| (name, shape.schema())).collect();
                let mut schema =
                    json!({"type": "object", "properties": properties, "required": Vec::from_iter(members.keys())});
                if matches!(self, Self::Object(_)) {
                    schema["additionalProperties"] = json!(false);
                }
                schema
            }
        }
    }

    /// Schemas of which each fits at least one of the recorded values: those at the ends of each range.
    pub(super) fn extremes(&self) -> Vec<Value> {
        match self {
            Self::Any | Self::Is(_) => Vec::new(),
            Self::String(range) => range.ends(true).map(|end| Self::String(end).schema()).into(),
            Self::Integer(range) => range.ends(true).map(|end| Self::Integer(end).schema()).into(),
            Self::Fraction(range) => range.ends(false).map(|end| Self::Fraction(end).schema()).into(),
            Self::List { length, items } => {
                let of_length = length.ends(true).map(|end| bounded("array", ["minItems", "maxItems"], end));
                let of_items = items.iter().flat_map(Self::extremes).map(|item| json!({"contains": item}));
                of_length.into_iter().chain(of_items).collect()
            }
            Self::Object(members) | Self::Map(members) => {
                let of_member = |(name, shape): (&String, &Self)| {
                    Vec::from_iter(shape.extremes().into_iter().map(|inner| json!({"properties": {name: inner}})))
                };
                members.iter().flat_map(of_member).collect()
            }
        }
    }
}

fn bounded(kind: &str, [lower, upper]: [&str; 2], range: Range) -> Value {
    let [low, high] = range.bounds();
    json!({"type": kind, lower: low, upper: high})
}

/// Elsewhere such a key is a slip of the model's, which no change can break.
fn takes_other_keys(schema: &Outline, depth: usize) -> bool {
    let is_a_map = schema.map_values().keywords().any(|keyword| !matches!(keyword, Keyword::Never));
    is_a_map || depth > 0
}
