//! Alerts that wait for their channel. They outlive the process that raised them.

use jiff::Timestamp;

use crate::{Result, Store, Writer, timestamp};

#[derive(Debug, Clone)]
pub struct Letter {
    pub id: String,
    pub body: String,
    pub made_at: Timestamp,
    pub attempts: u32,
    pub due_at: Timestamp,
}

impl Writer {
    pub async fn post(&mut self, watcher: &str, channel: &str, id: &str, body: &str, now: Timestamp) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO outbox (watcher, channel, place, id, body, made_at, attempts, due_at)
             SELECT $1, $2, coalesce(max(place), 0) + 1, $3, $4, $5, 0, $5 FROM outbox WHERE watcher = $1 AND channel = $2",
        );
        query.bind(watcher).bind(channel).bind(id).bind(body).bind(now.as_millisecond()).execute(&mut *self.0).await?;
        Ok(())
    }
}

impl Store {
    /// The oldest, due or not, so that a recovery never overtakes its alert.
    pub async fn next_letter(&self, watcher: &str, channel: &str) -> Result<Option<Letter>> {
        let query = sqlx::query_as(
            "SELECT id, body, made_at, attempts, due_at FROM outbox WHERE watcher = $1 AND channel = $2 ORDER BY place LIMIT 1",
        );
        let row: Option<(String, String, i64, i64, i64)> =
            query.bind(watcher).bind(channel).fetch_optional(&self.readers).await?;
        Ok(row.map(|(id, body, made_at, attempts, due_at)| Letter {
            id,
            body,
            made_at: timestamp(made_at),
            attempts: attempts as u32,
            due_at: timestamp(due_at),
        }))
    }

    pub async fn postpone_letter(&self, channel: &str, id: &str, until: Timestamp) -> Result<()> {
        let query =
            sqlx::query("UPDATE outbox SET attempts = attempts + 1, due_at = $1 WHERE channel = $2 AND id = $3");
        query.bind(until.as_millisecond()).bind(channel).bind(id).execute(&self.writers).await?;
        Ok(())
    }

    pub async fn discard_letter(&self, channel: &str, id: &str) -> Result<()> {
        sqlx::query("DELETE FROM outbox WHERE channel = $1 AND id = $2")
            .bind(channel)
            .bind(id)
            .execute(&self.writers)
            .await?;
        Ok(())
    }
}
