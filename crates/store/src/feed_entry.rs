//! One change of a public score.

use driftless_score::schema::Instant;
use driftless_score::{BreakSummary, Summary};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::columns::FeedId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// A target's first score.
    First,
    /// A new break.
    Break,
    /// The old calls of a break work again.
    Restored,
    /// A verdict changed with no new release or visit, a break was taken back, or the operator voided an observation.
    Correction,
    /// Any other change of status, number, version, outcome or staleness.
    Update,
    /// Only the date or a detail has changed. It is sent only to those who keep a copy.
    Refresh,
}

impl EntryKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Break => "break",
            Self::Restored => "restored",
            Self::Correction => "correction",
            Self::Update => "update",
            Self::Refresh => "refresh",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FeedEntry {
    /// Rises with each entry.
    #[schemars(with = "i64")]
    pub id: FeedId,
    #[schemars(with = "Instant")]
    pub at: Timestamp,
    pub kind: EntryKind,
    /// Why a correction was made.
    pub reason: Option<String>,
    /// The headline before the change.
    pub was: Option<String>,
    /// The breaks that are new or, for the kind `restored`, mended.
    pub breaks: Vec<BreakSummary>,
    /// The breaks that a correction took back.
    pub withdrawn: Vec<BreakSummary>,
    /// The score after the change.
    pub score: Summary,
    /// Whether nothing keeps that score up to date.
    #[serde(default)]
    pub stale: bool,
}

impl FeedEntry {
    /// What queries select it by. A first score that has breaks is news of them.
    pub(crate) fn stored_kind(&self) -> EntryKind {
        if self.kind == EntryKind::First && !self.breaks.is_empty() { EntryKind::Break } else { self.kind }
    }
}
