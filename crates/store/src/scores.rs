//! The judgements. Each can be rebuilt from the records.

use driftless_score::Score;
use jiff::civil::Date;

use crate::columns::{Flag, Millis, SubjectId, stored_as};
use crate::error::Result;
use crate::{Store, Subject, Writer};

/// The date that a score is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, sqlx::FromRow)]
pub struct ScoreDate {
    #[sqlx(try_from = "DateColumn")]
    pub as_of: Date,
    /// False when it was computed for a past date, or nothing keeps it up to date.
    #[sqlx(try_from = "Flag")]
    pub is_current: bool,
}

impl ScoreDate {
    pub fn current(today: Date) -> Self {
        Self { as_of: today, is_current: true }
    }
}

pub struct ScoreAndPage {
    pub score: Score,
    /// What its page shows of the evidence, as JSON.
    pub page: Option<String>,
}

struct DateColumn(Date);

stored_as!(DateColumn => String, |date| date.0.to_string(), |text| text.parse().ok().map(DateColumn));

impl From<DateColumn> for Date {
    fn from(date: DateColumn) -> Self {
        date.0
    }
}

impl Store {
    pub async fn public_score(&self, target: &str) -> Result<Option<Score>> {
        let query = "SELECT body FROM scores JOIN public_subjects ON id = subject_id WHERE target = $1";
        let body: Option<String> = sqlx::query_scalar(query).bind(target).fetch_optional(&self.readers).await?;
        Ok(body.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// The size of a score with its page. None if no page is stored.
    pub async fn page_bytes(&self, subject: &Subject) -> Result<Option<usize>> {
        let query =
            sqlx::query_scalar("SELECT octet_length(body) + octet_length(page) FROM scores WHERE subject_id = $1");
        let bytes: Option<Option<i64>> = query.bind(subject.id).fetch_optional(&self.readers).await?;
        Ok(bytes.flatten().and_then(|bytes| bytes.try_into().ok()))
    }

    pub async fn score_and_page(&self, subject: &Subject) -> Result<Option<ScoreAndPage>> {
        let query = sqlx::query_as("SELECT body, page FROM scores WHERE subject_id = $1").bind(subject.id);
        let Some::<(String, _)>((score, page)) = query.fetch_optional(&self.readers).await? else { return Ok(None) };
        Ok(Some(ScoreAndPage { score: serde_json::from_str(&score)?, page }))
    }

    /// The public subjects after `after` whose score is kept up to date, and is of a date before `today`.
    pub async fn subjects_to_roll(&self, after: SubjectId, today: Date) -> Result<Vec<SubjectId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM scores JOIN public_subjects ON id = subject_id
             WHERE subject_id > $1 AND as_of < $2 AND is_current = 1 ORDER BY subject_id LIMIT 1000",
        );
        Ok(query.bind(after).bind(DateColumn(today)).fetch_all(&self.readers).await?)
    }

    pub async fn score_date(&self, subject: &Subject) -> Result<Option<ScoreDate>> {
        let query = sqlx::query_as("SELECT as_of, is_current FROM scores WHERE subject_id = $1").bind(subject.id);
        Ok(query.fetch_optional(&self.readers).await?)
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
        self.save_score_because(subject, score, None, is_current, None).await
    }

    pub async fn save_score_and_page(
        &mut self,
        subject: &Subject,
        scored: &ScoreAndPage,
        is_current: bool,
    ) -> Result<()> {
        self.save_score_because(subject, &scored.score, scored.page.as_deref(), is_current, None).await
    }

    /// With a `reason`, the change is published as a correction.
    pub(crate) async fn save_score_because(
        &mut self,
        subject: &Subject,
        score: &Score,
        page: Option<&str>,
        is_current: bool,
        reason: Option<&str>,
    ) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO scores (subject_id, as_of, is_current, status, score, latest_outcome, last_captured_at, body, page)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (subject_id) DO UPDATE
             SET as_of = excluded.as_of, is_current = excluded.is_current, status = excluded.status,
                 score = excluded.score, latest_outcome = excluded.latest_outcome,
                 last_captured_at = excluded.last_captured_at, body = excluded.body, page = excluded.page
             WHERE scores.as_of <= excluded.as_of",
        )
        .bind(subject.id)
        .bind(DateColumn(score.as_of))
        .bind(Flag(is_current))
        .bind(score.status.to_string())
        .bind(score.score.map(i64::from))
        .bind(score.latest_outcome.clone())
        .bind(score.last_captured_at.map(Millis))
        .bind(serde_json::to_string(score)?)
        .bind(page);
        if query.execute(self.connection()).await?.rows_affected() > 0 {
            self.publish(subject.id, score, is_current, reason).await?;
        }
        Ok(())
    }

    /// Returns the date of the stored score. No other writer changes that score until this one ends.
    pub async fn lock_score(&mut self, subject: &Subject) -> Result<Option<ScoreDate>> {
        let query = "UPDATE scores SET is_current = is_current WHERE subject_id = $1 RETURNING as_of, is_current";
        Ok(sqlx::query_as(query).bind(subject.id).fetch_optional(self.connection()).await?)
    }
}
