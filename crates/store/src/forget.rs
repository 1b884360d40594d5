//! Removes subjects with all that is stored of them.

use std::collections::HashSet;

use futures::TryStreamExt;
use serde::Deserialize;
use sqlx::{AssertSqlSafe, Executor};

use crate::error::Result;
use crate::{Store, Subject, Writer};

/// Each table with the column that names a subject.
const TABLES: [(&str, &str); 10] = [
    ("observations", "subject_id"),
    ("tags", "subject_id"),
    ("scores", "subject_id"),
    ("summaries", "subject_id"),
    ("search_words", "subject_id"),
    ("public_contracts", "subject_id"),
    ("wanted_releases", "subject_id"),
    ("feed", "subject_id"),
    ("listing_members", "subject_id"),
    ("schedule", "id"),
];

#[derive(Deserialize)]
struct CaptureHashes {
    captures: Vec<String>,
    surface: Option<String>,
}

/// Each table and hash that a result refers to. None for a damaged one.
fn references(body: &str) -> Option<impl Iterator<Item = (&'static str, String)> + use<>> {
    let CaptureHashes { captures, surface } = serde_json::from_str(body).ok()?;
    Some(captures.into_iter().map(|hash| ("contracts", hash)).chain(surface.map(|hash| ("surfaces", hash))))
}

impl Store {
    /// Returns how many observations were removed. A tool list stays if another subject gave it too.
    pub async fn forget(&self, subjects: &[Subject]) -> Result<u64> {
        let mut writer = self.write().await?;
        if !self.is_sqlite() {
            // Another writer could otherwise come to rely on a tool list that is about to go.
            writer
                .connection()
                .execute("LOCK TABLE contracts, surfaces, results, observations IN EXCLUSIVE MODE")
                .await?;
        }
        let mut observations = 0;
        for subject in subjects {
            for (table, column) in TABLES {
                let delete = sqlx::query(AssertSqlSafe(format!("DELETE FROM {table} WHERE {column} = $1")));
                let deleted = delete.bind(subject.id).execute(writer.connection()).await?;
                if table == "observations" {
                    observations += deleted.rows_affected();
                }
            }
            // The row stays, empty. SQLite would give its id to the next subject, while a scan may still hold it.
            let empty =
                "UPDATE subjects SET target = '', profile = 'forgotten:' || CAST(id AS TEXT), profile_text = '',
                             drift = NULL, refreshed_at = NULL, public_because = NULL WHERE id = $1";
            sqlx::query(empty).bind(subject.id).execute(writer.connection()).await?;
        }
        writer.delete_unused_captures().await?;
        writer.commit().await?;
        if self.is_sqlite() {
            // Deleted rows stay readable in the file's free pages and in its log.
            self.writers.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").await?;
        }
        Ok(observations)
    }
}

impl Writer {
    async fn delete_unused_captures(&mut self) -> Result<()> {
        let delete =
            "DELETE FROM results WHERE id IN (SELECT id FROM results EXCEPT SELECT result_id FROM observations)";
        sqlx::query(delete).execute(self.connection()).await?;
        // All are candidates, since a damaged result does not say which were its own.
        let mut unused = HashSet::new();
        for table in ["contracts", "surfaces"] {
            let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT hash FROM {table}")));
            let hashes: Vec<String> = query.fetch_all(self.connection()).await?;
            unused.extend(hashes.into_iter().map(|hash| (table, hash)));
        }
        let mut kept = sqlx::query_scalar::<_, String>("SELECT body FROM results").fetch(self.connection());
        while let Some(body) = kept.try_next().await? {
            for reference in references(&body).into_iter().flatten() {
                unused.remove(&reference);
            }
        }
        drop(kept);
        for (table, hash) in unused {
            let delete = sqlx::query(AssertSqlSafe(format!("DELETE FROM {table} WHERE hash = $1")));
            delete.bind(hash).execute(self.connection()).await?;
        }
        Ok(())
    }
}
