//! Why a subject has no new observation, or a listing nothing to score. A note is public.

use crate::columns::stored_as;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoteReason {
    /// By the operator.
    Blocked,
    /// The host asked us to come back later.
    Deferred,
    Deleted,
    NotFound,
    NothingListed,
    /// By the address guard.
    Refused,
    Unlisted,
    Unreachable,
    Unsupported,
}

impl NoteReason {
    const ALL: [Self; 9] = [
        Self::Blocked,
        Self::Deferred,
        Self::Deleted,
        Self::NotFound,
        Self::NothingListed,
        Self::Refused,
        Self::Unlisted,
        Self::Unreachable,
        Self::Unsupported,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Deferred => "deferred",
            Self::Deleted => "deleted",
            Self::NotFound => "not_found",
            Self::NothingListed => "nothing_listed",
            Self::Refused => "refused",
            Self::Unlisted => "unlisted",
            Self::Unreachable => "unreachable",
            Self::Unsupported => "unsupported",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub reason: NoteReason,
    sentence: String,
}

impl Note {
    pub fn new(reason: NoteReason, sentence: impl Into<String>) -> Self {
        Self { reason, sentence: sentence.into() }
    }

    /// Without a full stop.
    pub fn sentence(&self) -> &str {
        self.sentence.trim_end_matches('.')
    }

    fn parse(stored: &str) -> Option<Self> {
        let (name, sentence) = stored.split_once(": ")?;
        let reason = NoteReason::ALL.into_iter().find(|reason| reason.as_str() == name)?;
        Some(Self::new(reason, sentence))
    }
}

/// As it is stored and logged.
impl std::fmt::Display for Note {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.reason.as_str(), self.sentence)
    }
}

stored_as!(Note => String, Note::to_string, |stored| Note::parse(&stored));
