//! What a score is kept under: a target and a profile.

use driftless_contract::Drift;
use driftless_score::Kind;
use jiff::Timestamp;

use crate::{Result, Store, Writer, timestamp};

#[derive(Debug, Clone, PartialEq)]
pub struct Subject {
    pub id: i64,
    pub target: String,
    pub kind: Kind,
    pub drift: Option<Drift>,
    /// When the latest release was last installed with that day's dependencies.
    pub refreshed_at: Option<Timestamp>,
}

type Row = (i64, String, String, Option<String>, Option<i64>);

fn subject((id, target, kind, drift, refreshed_at): Row) -> Result<Subject> {
    Ok(Subject {
        id,
        target,
        kind: if kind == kind_name(Kind::Package) { Kind::Package } else { Kind::Hosted },
        drift: drift.as_deref().map(serde_json::from_str).transpose()?,
        refreshed_at: refreshed_at.map(timestamp),
    })
}

pub(crate) fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Package => "package",
        Kind::Hosted => "hosted",
    }
}

impl Store {
    /// The only way to a subject by its name alone, so that nothing private is served by mistake.
    pub async fn public_subject(&self, target: &str) -> Result<Option<Subject>> {
        let query = "SELECT id, target, kind, drift, refreshed_at FROM subjects WHERE target = $1 AND profile = ''";
        sqlx::query_as(query).bind(target).fetch_optional(&self.readers).await?.map(subject).transpose()
    }

    /// The subjects after `after` that have a score, or had a whole scan and have lost it.
    pub async fn scorable_subjects(&self, after: i64) -> Result<Vec<i64>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM subjects WHERE id > $1 AND (refreshed_at IS NOT NULL
                 OR EXISTS (SELECT 1 FROM scores WHERE subject_id = id)
                 OR (kind = 'hosted' AND EXISTS (SELECT 1 FROM observations WHERE subject_id = id)))
             ORDER BY id LIMIT 1000",
        );
        Ok(query.bind(after).fetch_all(&self.readers).await?)
    }

    pub async fn subject(&self, id: i64) -> Result<Subject> {
        let query = "SELECT id, target, kind, drift, refreshed_at FROM subjects WHERE id = $1";
        subject(sqlx::query_as(query).bind(id).fetch_one(&self.readers).await?)
    }
}

impl Writer {
    /// Finds the subject, or makes it. The public profile is the empty one.
    pub async fn subject(&mut self, target: &str, kind: Kind, profile: &str, profile_text: &str) -> Result<Subject> {
        let query = sqlx::query_as(
            "INSERT INTO subjects (target, profile, profile_text, kind) VALUES ($1, $2, $3, $4)
             ON CONFLICT (target, profile) DO UPDATE SET profile_text = excluded.profile_text
             RETURNING id, target, kind, drift, refreshed_at",
        );
        subject(
            query.bind(target).bind(profile).bind(profile_text).bind(kind_name(kind)).fetch_one(&mut *self.0).await?,
        )
    }

    pub async fn save_refresh(&mut self, subject: &Subject) -> Result<()> {
        let drift = subject.drift.as_ref().map(serde_json::to_string).transpose()?;
        let query = sqlx::query("UPDATE subjects SET drift = $1, refreshed_at = $2 WHERE id = $3");
        let refreshed_at = subject.refreshed_at.map(Timestamp::as_millisecond);
        query.bind(drift).bind(refreshed_at).bind(subject.id).execute(&mut *self.0).await?;
        Ok(())
    }
}
