//! The judgements. Each can be rebuilt from the records.

use driftless_score::Score;
use jiff::Timestamp;

use crate::{Result, Store, Subject, Writer};

impl Store {
    pub async fn public_score(&self, target: &str) -> Result<Option<Score>> {
        let query = "SELECT body FROM scores JOIN subjects ON id = subject_id WHERE target = $1 AND profile = ''";
        let body: Option<String> = sqlx::query_scalar(query).bind(target).fetch_optional(&self.readers).await?;
        Ok(body.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// In the order of their targets, starting after `after`.
    pub async fn public_scores(&self, after: &str, limit: u32) -> Result<Vec<Score>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM subjects JOIN scores ON id = subject_id WHERE target > $1 AND profile = '' ORDER BY target LIMIT $2",
        );
        let bodies: Vec<String> = query.bind(after).bind(i64::from(limit)).fetch_all(&self.readers).await?;
        bodies.iter().map(|body| Ok(serde_json::from_str(body)?)).collect()
    }

    /// The subjects after `after` that have a score; with `before`, only the public, current ones of an earlier date.
    pub async fn scored_subjects(&self, after: i64, before: Option<jiff::civil::Date>) -> Result<Vec<i64>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM scores JOIN subjects ON id = subject_id
             WHERE subject_id > $1 AND ($2 = '' OR (as_of < $2 AND is_current = 1 AND profile = ''))
             ORDER BY subject_id LIMIT 1000",
        );
        Ok(query
            .bind(after)
            .bind(before.map(|date| date.to_string()).unwrap_or_default())
            .fetch_all(&self.readers)
            .await?)
    }

    pub async fn stored_score(&self, subject: &Subject) -> Result<Option<Score>> {
        let query = sqlx::query_scalar("SELECT body FROM scores WHERE subject_id = $1").bind(subject.id);
        let body: Option<String> = query.fetch_optional(&self.readers).await?;
        // A score in a form that this version cannot read is as good as none: it is about to be rebuilt.
        Ok(body.and_then(|body| serde_json::from_str(&body).ok()))
    }
}

impl Writer {
    /// A score never replaces one of a later date. `is_current` is false when it was computed for a past date.
    pub async fn save_score(&mut self, subject: &Subject, score: &Score, is_current: bool) -> Result<()> {
        self.save_score_because(subject, score, is_current, None).await
    }

    /// With a `reason`, the change is published as a correction.
    pub(crate) async fn save_score_because(
        &mut self,
        subject: &Subject,
        score: &Score,
        is_current: bool,
        reason: Option<&str>,
    ) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO scores (subject_id, as_of, is_current, status, score, latest_outcome, last_captured_at, body)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (subject_id) DO UPDATE
             SET as_of = excluded.as_of, is_current = excluded.is_current, status = excluded.status,
                 score = excluded.score, latest_outcome = excluded.latest_outcome,
                 last_captured_at = excluded.last_captured_at, body = excluded.body
             WHERE scores.as_of <= excluded.as_of",
        );
        let query = query.bind(subject.id).bind(score.as_of.to_string()).bind(i64::from(is_current));
        let query =
            query.bind(score.status.to_string()).bind(score.score.map(i64::from)).bind(score.latest_outcome.clone());
        let query =
            query.bind(score.last_captured_at.map(Timestamp::as_millisecond)).bind(serde_json::to_string(score)?);
        if query.execute(&mut *self.0).await?.rows_affected() > 0 {
            self.publish(subject.id, score, is_current, reason).await?;
        }
        Ok(())
    }

    /// The date and standing of the published score. No other writer changes that score until this one ends.
    pub async fn published_as_of(&mut self, subject: &Subject) -> Result<Option<(jiff::civil::Date, bool)>> {
        let query = sqlx::query_as(
            "UPDATE scores SET is_current = is_current WHERE subject_id = $1 RETURNING as_of, is_current",
        )
        .bind(subject.id);
        let row: Option<(String, i64)> = query.fetch_optional(&mut *self.0).await?;
        Ok(row.and_then(|(as_of, is_current)| Some((as_of.parse().ok()?, is_current == 1))))
    }
}
