//! A transaction, and the feed entries that it publishes.
//!
//! On Postgres, a transaction that writes for several subjects takes its locks in one order: rows of the schedule by id,
//! pauses by host, contracts, surfaces and results by hash, then each subject's own rows, and last the feed's counter.

use std::collections::HashMap;

use driftless_contract::Hash;
use driftless_score::Status;
use sqlx::{Any, AnyConnection, Transaction};

use crate::columns::{FeedId, ResultId, SubjectId};
use crate::error::Result;
use crate::feed_entry::{EntryKind, FeedEntry};

/// Nothing is kept unless it is committed.
pub struct Writer {
    transaction: Transaction<'static, Any>,
    /// They are numbered at the commit.
    feed_entries: Vec<(SubjectId, FeedEntry)>,
    /// Those that it has stored or found.
    pub(crate) results: HashMap<Hash, ResultId>,
}

impl Writer {
    pub(crate) fn new(transaction: Transaction<'static, Any>) -> Self {
        Self { transaction, feed_entries: Vec::new(), results: HashMap::new() }
    }

    pub(crate) fn connection(&mut self) -> &mut AnyConnection {
        &mut self.transaction
    }

    pub(crate) fn add_to_feed(&mut self, subject: SubjectId, entry: FeedEntry) {
        self.feed_entries.push((subject, entry));
    }

    pub async fn commit(mut self) -> Result<()> {
        self.save_feed_entries().await?;
        Ok(self.transaction.commit().await?)
    }

    /// Numbers the entries as the last step before the commit. The counter's row stays locked until then, so no
    /// reader can see an entry before an earlier one, and no writer waits for another lock while it holds this one.
    async fn save_feed_entries(&mut self) -> Result<()> {
        let entries = std::mem::take(&mut self.feed_entries);
        if entries.is_empty() {
            return Ok(());
        }
        for (subject, entry) in &entries {
            let outdated = sqlx::query("DELETE FROM feed WHERE subject_id = $1 AND kind = 'refresh'");
            outdated.bind(subject).execute(self.connection()).await?;
            // A building score moves every day. Its newest step says all that the one before did.
            if entry.kind == EntryKind::Update && entry.score.status == Status::Building {
                sqlx::query(
                    "DELETE FROM feed WHERE kind = 'update' AND id = (SELECT max(id) FROM feed WHERE subject_id = $1)",
                )
                .bind(subject)
                .execute(self.connection())
                .await?;
            }
        }
        let last_id: i64 = sqlx::query_scalar("UPDATE feed_head SET last_id = last_id + $1 RETURNING last_id - $1")
            .bind(entries.len() as i64)
            .fetch_one(self.connection())
            .await?;
        for (id, (subject, entry)) in (last_id + 1..).map(FeedId).zip(entries) {
            sqlx::query("INSERT INTO feed (id, subject_id, kind, body) VALUES ($1, $2, $3, $4)")
                .bind(id)
                .bind(subject)
                .bind(entry.stored_kind().as_str())
                .bind(serde_json::to_string(&FeedEntry { id, ..entry })?)
                .execute(self.connection())
                .await?;
        }
        Ok(())
    }
}
