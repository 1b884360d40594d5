//! The subschemas of an old and a new schema, numbered together.

use serde_json::Value;

use super::{Draft, Id, Keyword, parse};
use crate::limits;

#[derive(Debug)]
pub struct Schema<'a> {
    pub json: &'a Value,
    pub keywords: Vec<Keyword<'a>>,
    /// OpenAPI's `nullable`: null passes whatever the keywords say.
    pub nullable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GraphError {
    TooLarge,
    TooDeep,
    /// A reference leads back to itself without entering the value.
    Circular,
}

/// An old and a new schema.
#[derive(Debug)]
pub struct Graph<'a> {
    schemas: Vec<Schema<'a>>,
    /// Whether each subschema, or a branch of it, describes what is inside an object or array.
    structured: Vec<bool>,
    pub old: Id,
    pub new: Id,
}

impl<'a> Graph<'a> {
    pub fn new(old: &'a Value, new: &'a Value) -> Result<Self, GraphError> {
        // A keyword that the old draft lacked still told the agent what to send, so naming a later draft breaks nobody.
        Self::read(old, Draft::of(old).max(Draft::of(new)), new)
    }

    fn read(old: &'a Value, vocabulary: Draft, new: &'a Value) -> Result<Self, GraphError> {
        let mut schemas = Vec::new();
        let old = parse::read(&mut schemas, old, vocabulary)?;
        let new = parse::read(&mut schemas, new, Draft::of(new))?;
        let mut graph = Self { structured: vec![false; schemas.len()], schemas, old, new };
        let mut heights = vec![None; graph.schemas.len()];
        for id in 0..heights.len() {
            graph.measure(id, 0, &mut heights)?;
        }
        Ok(graph)
    }

    /// One schema alone, as `old`.
    pub fn of(schema: &'a Value) -> Result<Self, GraphError> {
        Self::read(schema, Draft::of(schema), &Value::Bool(true))
    }

    pub fn len(&self) -> usize {
        self.schemas.len()
    }

    pub fn has_structure(&self, id: Id) -> bool {
        self.structured[id]
    }

    /// The one string that a subschema allows, as the tag of a union's branch does.
    pub fn tag(&self, id: Id) -> Option<&'a str> {
        self[id].keywords.iter().filter(|_| !self[id].nullable).find_map(|keyword| match *keyword {
            Keyword::Enum([only]) => only.as_str(),
            _ => None,
        })
    }

    /// How many combinators are nested around one value. A height of zero marks a subschema that is being measured.
    fn measure(&mut self, id: Id, depth: usize, heights: &mut [Option<usize>]) -> Result<usize, GraphError> {
        match heights[id] {
            Some(0) => return Err(GraphError::Circular),
            Some(height) => return Ok(height),
            None if depth > limits::COMBINATOR_DEPTH => return Err(GraphError::TooDeep),
            None => heights[id] = Some(0),
        }
        let mut height = 1;
        for inner in self[id].keywords.iter().flat_map(Keyword::in_place).collect::<Vec<_>>() {
            height = height.max(1 + self.measure(inner, depth + 1, heights)?);
        }
        heights[id] = Some(height);
        let is_structure =
            |keyword: &Keyword| keyword.is_structure() || keyword.branches().any(|id| self.structured[id]);
        self.structured[id] = self[id].keywords.iter().any(is_structure);
        if height > limits::COMBINATOR_DEPTH { Err(GraphError::TooDeep) } else { Ok(height) }
    }
}

impl<'a> std::ops::Index<Id> for Graph<'a> {
    type Output = Schema<'a>;

    fn index(&self, id: Id) -> &Schema<'a> {
        &self.schemas[id]
    }
}
