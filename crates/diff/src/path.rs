//! Places inside a call's arguments.

use std::fmt;
use std::rc::Rc;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(Rc<str>),
    Index(usize),
}

impl Step {
    pub fn as_key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }
}

/// Displays as a JSON Pointer.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Step>);

impl Path {
    /// A pointer does not tell an index from a key made of digits, so this reads such a step as an index.
    pub fn parse(pointer: &str) -> Self {
        let step = |part: &str| match part.parse() {
            Ok(index) => Step::Index(index),
            Err(_) => Step::Key(part.replace("~1", "/").replace("~0", "~").into()),
        };
        Self(pointer.split('/').skip(1).map(step).collect())
    }

    pub fn join(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn key(&self, name: &str) -> Self {
        self.join(Step::Key(name.into()))
    }

    /// The steps to the object, and the key in it, for a path that ends in a key.
    pub fn split_key(&self) -> Option<(&[Step], &str)> {
        match self.0.split_last()? {
            (Step::Key(name), parent) => Some((parent, name)),
            _ => None,
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|step| match step {
            Step::Key(name) => write!(formatter, "/{}", name.replace('~', "~0").replace('/', "~1")),
            Step::Index(index) => write!(formatter, "/{index}"),
        })
    }
}
