//! The releases that visitors have asked about.

use jiff::Timestamp;

use crate::columns::{Flag, Millis};
use crate::error::Result;
use crate::{Store, Subject, Writer};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct WantedRelease {
    pub version: String,
    /// Whether a scan has looked for it since.
    #[sqlx(try_from = "Flag")]
    pub is_tried: bool,
}

impl Store {
    pub async fn releases_wanted_since(&self, subject: &Subject, since: Timestamp) -> Result<Vec<WantedRelease>> {
        let query =
            sqlx::query_as("SELECT version, is_tried FROM wanted_releases WHERE subject_id = $1 AND asked_at >= $2");
        Ok(query.bind(subject.id).bind(Millis(since)).fetch_all(&self.readers).await?)
    }

    pub async fn untried_releases(&self, subject: &Subject) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT version FROM wanted_releases WHERE subject_id = $1 AND is_tried = 0");
        Ok(query.bind(subject.id).fetch_all(&self.readers).await?)
    }

    pub async fn mark_tried(&self, subject: &Subject, version: &str) -> Result<()> {
        let query = sqlx::query("UPDATE wanted_releases SET is_tried = 1 WHERE subject_id = $1 AND version = $2");
        query.bind(subject.id).bind(version).execute(&self.writers).await?;
        Ok(())
    }
}

impl Writer {
    pub async fn want_release(&mut self, subject: &Subject, version: &str, now: Timestamp) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO wanted_releases (subject_id, version, asked_at, is_tried) VALUES ($1, $2, $3, 0)
             ON CONFLICT (subject_id, version) DO UPDATE SET asked_at = excluded.asked_at, is_tried = 0",
        );
        query.bind(subject.id).bind(version).bind(Millis(now)).execute(self.connection()).await?;
        Ok(())
    }
}
