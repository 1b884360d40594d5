//! The change feed: every change of a public score, in an order that a reader can resume without a gap.

use driftless_score::schema::Instant;
use driftless_score::{BreakSummary, Status, Summary};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Result, Store, Subject, Writer};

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
}

impl EntryKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Break => "break",
            Self::Restored => "restored",
            Self::Correction => "correction",
            Self::Update => "update",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FeedEntry {
    /// Rises with each entry.
    pub id: i64,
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

fn entries(bodies: &[String]) -> Result<Vec<FeedEntry>> {
    bodies.iter().map(|body| Ok(serde_json::from_str(body)?)).collect()
}

impl Writer {
    /// Numbers the entries as the last step before the commit. The counter's row stays locked until then, so no
    /// reader can see an entry before an earlier one, and no writer waits for another lock while it holds this one.
    pub(crate) async fn flush_feed(&mut self) -> Result<()> {
        let pending = std::mem::take(&mut self.1);
        if pending.is_empty() {
            return Ok(());
        }
        // A building score moves every day. Its newest step says all that the one before did.
        for (subject_id, _) in pending
            .iter()
            .filter(|(_, entry)| entry.kind == EntryKind::Update && entry.score.status == Status::Building)
        {
            let query =
                "DELETE FROM feed WHERE kind = 'update' AND id = (SELECT max(id) FROM feed WHERE subject_id = $1)";
            sqlx::query(query).bind(subject_id).execute(&mut *self.0).await?;
        }
        let query = sqlx::query_scalar("UPDATE feed_head SET last_id = last_id + $1 RETURNING last_id - $1");
        let last: i64 = query.bind(pending.len() as i64).fetch_one(&mut *self.0).await?;
        for (id, (subject_id, entry)) in (last + 1..).zip(pending) {
            let query = sqlx::query("INSERT INTO feed (id, subject_id, kind, body) VALUES ($1, $2, $3, $4)");
            let query = query.bind(id).bind(subject_id).bind(entry.kind.as_str());
            query.bind(serde_json::to_string(&FeedEntry { id, ..entry })?).execute(&mut *self.0).await?;
        }
        Ok(())
    }
}

impl Store {
    /// Oldest first.
    pub async fn feed(&self, after: i64, limit: u32) -> Result<Vec<FeedEntry>> {
        let query = sqlx::query_scalar("SELECT body FROM feed WHERE id > $1 ORDER BY id LIMIT $2");
        entries(&query.bind(after).bind(i64::from(limit)).fetch_all(&self.readers).await?)
    }

    /// The id of the newest entry.
    pub async fn feed_head(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT last_id FROM feed_head").fetch_one(&self.readers).await?)
    }

    /// What a person would want to hear of, newest first.
    pub async fn news(&self, subject: Option<&Subject>, limit: u32) -> Result<Vec<FeedEntry>> {
        let query = match subject {
            Some(subject) => sqlx::query_scalar(
                "SELECT body FROM feed WHERE subject_id = $1 AND kind <> 'update' ORDER BY id DESC LIMIT $2",
            )
            .bind(subject.id),
            None => sqlx::query_scalar(
                "SELECT body FROM feed WHERE kind IN ('break', 'restored', 'correction') ORDER BY id DESC LIMIT $1",
            ),
        };
        entries(&query.bind(i64::from(limit)).fetch_all(&self.readers).await?)
    }

    /// Oldest first.
    pub async fn corrections(&self, subject: &Subject) -> Result<Vec<FeedEntry>> {
        let query =
            sqlx::query_scalar("SELECT body FROM feed WHERE subject_id = $1 AND kind = 'correction' ORDER BY id");
        entries(&query.bind(subject.id).fetch_all(&self.readers).await?)
    }
}
