//! JSON Schema of any draft, read into one graph of subschemas with its references resolved.

mod outline;
mod parse;
mod refs;

use serde_json::{Number, Value};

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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Lower,
    Upper,
}

/// One constraint of a subschema, in a spelling that no longer depends on the draft.
#[derive(Debug)]
pub enum Keyword<'a> {
    Never,
    /// `integer` means that the numbers among the kinds must be whole.
    Type {
        kinds: Vec<Kind>,
        integer: bool,
    },
    Enum(&'a [Value]),
    Bound {
        end: End,
        limit: &'a Number,
        exclusive: bool,
    },
    MultipleOf(&'a Number),
    /// The characters of a string, the items of an array or the keys of an object.
    Size {
        kind: Kind,
        end: End,
        limit: usize,
    },
    Pattern(&'a str),
    Format(&'a str),
    Item(usize, Id),
    ItemsFrom(usize, Id),
    Contains {
        schema: Id,
        min: usize,
        max: Option<usize>,
    },
    Unique,
    UnevaluatedItems(Id),
    Property(&'a str, Id),
    PatternProperty(&'a str, Id),
    Additional(Id),
    UnevaluatedProperties(Id),
    PropertyNames(Id),
    Required(&'a str),
    DependentRequired {
        sent: &'a str,
        needed: &'a str,
    },
    DependentSchema(&'a str, Id),
    /// A reference, or one entry of `allOf`.
    Also(Id),
    AnyOf(Vec<Id>),
    OneOf(Vec<Id>),
    Not(Id),
    If {
        test: Id,
        then: Option<Id>,
        otherwise: Option<Id>,
    },
    /// What cannot be read, and the kind of value that it bears on. Equal texts mean equal constraints.
    Unreadable(Option<Kind>, String),
}

impl Keyword<'_> {
    /// The subschemas that describe the same value as the keyword's own schema.
    pub fn branches(&self) -> impl Iterator<Item = Id> {
        let (many, few): (&[Id], _) = match self {
            Self::AnyOf(branches) | Self::OneOf(branches) => (branches, [None, None]),
            Self::Also(id) | Self::DependentSchema(_, id) => (&[], [Some(*id), None]),
            Self::If { then, otherwise, .. } => (&[], [*then, *otherwise]),
            _ => (&[], [None, None]),
        };
        many.iter().copied().chain(few.into_iter().flatten())
    }

    /// Whether the keyword describes what is inside an object or array.
    pub fn is_structure(&self) -> bool {
        use Keyword::*;
        matches!(self, Property(..) | PatternProperty(..) | Additional(_) | UnevaluatedProperties(_))
            || matches!(self, Item(..) | ItemsFrom(..) | UnevaluatedItems(_))
    }

    /// The branches, and the subschemas that only test the same value.
    pub fn in_place(&self) -> impl Iterator<Item = Id> {
        let test = match self {
            Self::Not(test) | Self::If { test, .. } => Some(*test),
            _ => None,
        };
        self.branches().chain(test)
    }
}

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
            None if depth > crate::limits::COMBINATOR_DEPTH => return Err(GraphError::TooDeep),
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
        if height > crate::limits::COMBINATOR_DEPTH { Err(GraphError::TooDeep) } else { Ok(height) }
    }
}

impl<'a> std::ops::Index<Id> for Graph<'a> {
    type Output = Schema<'a>;

    fn index(&self, id: Id) -> &Schema<'a> {
        &self.schemas[id]
    }
}
