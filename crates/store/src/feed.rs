//! The change feed: every change of a public score, in an order that a reader can resume without a gap.

use crate::columns::{FeedId, Flag};
use crate::error::Result;
use crate::{FeedEntry, Store, Subject};

fn entries(bodies: &[String]) -> Result<Vec<FeedEntry>> {
    bodies.iter().map(|body| Ok(serde_json::from_str(body)?)).collect()
}

impl Store {
    /// Oldest first.
    pub async fn feed(&self, after: FeedId, limit: u32, with_refreshes: bool) -> Result<Vec<FeedEntry>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM public_feed WHERE id > $1 AND ($3 = 1 OR kind <> 'refresh') ORDER BY id LIMIT $2",
        );
        entries(&query.bind(after).bind(i64::from(limit)).bind(Flag(with_refreshes)).fetch_all(&self.readers).await?)
    }

    /// The id of the newest entry.
    pub async fn feed_head(&self) -> Result<FeedId> {
        Ok(sqlx::query_scalar("SELECT last_id FROM feed_head").fetch_one(&self.readers).await?)
    }

    /// What a person would want to hear of, newest first.
    pub async fn news(&self, subject: Option<&Subject>, limit: u32) -> Result<Vec<FeedEntry>> {
        let query = match subject {
            Some(subject) => sqlx::query_scalar(
                "SELECT body FROM public_feed WHERE subject_id = $1 AND kind NOT IN ('update', 'refresh')
                 ORDER BY id DESC LIMIT $2",
            )
            .bind(subject.id),
            None => sqlx::query_scalar(
                "SELECT body FROM public_feed WHERE kind IN ('break', 'restored', 'correction') ORDER BY id DESC LIMIT $1",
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
