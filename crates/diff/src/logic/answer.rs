//! The result of a search, and how the results of its parts combine.

use std::rc::Rc;

use super::Json;
use crate::path::{Path, Step};
use crate::schema::Kind;

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    /// No value satisfies the formula.
    Empty,
    Found(Json),
    Unsure(Doubt),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Doubt {
    pub reason: DoubtReason,
    pub path: Path,
}

#[derive(Debug, Clone, PartialEq)]
pub enum DoubtReason {
    TooMuchWork,
    TooLarge,
    /// The text of a [`Node::Opaque`](super::Node::Opaque).
    Unreadable(Rc<str>),
    Undecidable(Kind),
}

impl From<DoubtReason> for Answer {
    fn from(reason: DoubtReason) -> Self {
        Self::Unsure(Doubt { reason, path: Path::default() })
    }
}

impl Answer {
    /// The value that was found, or else the failure.
    pub(super) fn from_result(result: Result<Json, Self>) -> Self {
        match result {
            Ok(value) => Self::Found(value),
            Err(failure) => failure,
        }
    }

    /// The value, or else the answer for whatever needed this value at `step`.
    pub(super) fn needed_at(self, step: impl FnOnce() -> Step) -> Result<Json, Self> {
        match self {
            Self::Found(value) => Ok(value),
            Self::Empty => Err(Self::Empty),
            Self::Unsure(mut doubt) => {
                doubt.path.0.insert(0, step());
                Err(Self::Unsure(doubt))
            }
        }
    }

    /// Merges in the answer for one more alternative, and says whether a value has now been found.
    pub(super) fn merge_alternative(&mut self, other: Self) -> bool {
        if matches!((&*self, &other), (Self::Empty, _) | (Self::Unsure(_), Self::Found(_))) {
            *self = other;
        }
        matches!(self, Self::Found(_))
    }

    /// Merges in the failure of one more requirement: one that cannot be met settles the matter.
    pub(super) fn merge_requirement(&mut self, failure: Self) {
        if *self != Self::Empty && (failure == Self::Empty || matches!(self, Self::Found(_))) {
            *self = failure;
        }
    }
}
