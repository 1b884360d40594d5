//! What a score is kept under: a target and a profile.

use driftless_contract::Drift;
use driftless_score::Kind;
use jiff::Timestamp;

use crate::columns::{Millis, SubjectId, stored_as};
use crate::error::Result;
use crate::{Store, Writer};

/// What names a subject, whether or not it is stored yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SubjectKey {
    pub target: String,
    pub kind: Kind,
    /// A keyed hash of the user's own settings. Empty for the public profile.
    pub profile: String,
    /// The names of those settings, without their values.
    pub profile_text: String,
}

impl SubjectKey {
    pub fn public(target: impl Into<String>, kind: Kind) -> Self {
        Self { target: target.into(), kind, profile: String::new(), profile_text: String::new() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Subject {
    pub id: SubjectId,
    pub target: String,
    pub kind: Kind,
    pub drift: Option<Drift>,
    /// When the latest release was last installed with that day's dependencies.
    pub refreshed_at: Option<Timestamp>,
}

struct KindColumn(Kind);

impl KindColumn {
    fn as_str(&self) -> &'static str {
        match self.0 {
            Kind::Package => "package",
            Kind::Hosted => "hosted",
        }
    }
}

stored_as!(
    KindColumn => String,
    |kind| kind.as_str().to_owned(),
    |name| [Kind::Package, Kind::Hosted].map(KindColumn).into_iter().find(|kind| kind.as_str() == name)
);

#[derive(sqlx::FromRow)]
struct SubjectRow {
    id: SubjectId,
    target: String,
    kind: KindColumn,
    drift: Option<String>,
    refreshed_at: Option<Millis>,
}

impl SubjectRow {
    fn parse(self) -> Result<Subject> {
        Ok(Subject {
            id: self.id,
            target: self.target,
            kind: self.kind.0,
            drift: self.drift.as_deref().map(serde_json::from_str).transpose()?,
            refreshed_at: self.refreshed_at.map(Timestamp::from),
        })
    }
}

impl Store {
    /// The only way to a subject by its name alone, so that nothing private is served by mistake.
    pub async fn public_subject(&self, target: &str) -> Result<Option<Subject>> {
        let query = "SELECT id, target, kind, drift, refreshed_at FROM subjects WHERE target = $1 AND profile = ''";
        let row: Option<SubjectRow> = sqlx::query_as(query).bind(target).fetch_optional(&self.readers).await?;
        row.map(SubjectRow::parse).transpose()
    }

    /// The subjects after `after` that have a score, or had a whole scan and have lost it.
    pub async fn scorable_subjects(&self, after: SubjectId) -> Result<Vec<SubjectId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM subjects WHERE id > $1 AND (refreshed_at IS NOT NULL
                 OR EXISTS (SELECT 1 FROM scores WHERE subject_id = id)
                 OR (kind = 'hosted' AND EXISTS (SELECT 1 FROM observations WHERE subject_id = id)))
             ORDER BY id LIMIT 1000",
        );
        Ok(query.bind(after).fetch_all(&self.readers).await?)
    }

    pub async fn subject(&self, id: SubjectId) -> Result<Subject> {
        let query = "SELECT id, target, kind, drift, refreshed_at FROM subjects WHERE id = $1";
        let row: SubjectRow = sqlx::query_as(query).bind(id).fetch_one(&self.readers).await?;
        row.parse()
    }
}

impl Writer {
    /// Finds the subject, or makes it.
    pub async fn subject(&mut self, key: &SubjectKey) -> Result<Subject> {
        let row: SubjectRow = sqlx::query_as(
            "INSERT INTO subjects (target, profile, profile_text, kind) VALUES ($1, $2, $3, $4)
             ON CONFLICT (target, profile) DO UPDATE SET profile_text = excluded.profile_text
             RETURNING id, target, kind, drift, refreshed_at",
        )
        .bind(&key.target)
        .bind(&key.profile)
        .bind(&key.profile_text)
        .bind(KindColumn(key.kind))
        .fetch_one(self.connection())
        .await?;
        row.parse()
    }

    pub async fn save_refresh(&mut self, subject: &Subject) -> Result<()> {
        let drift = subject.drift.as_ref().map(serde_json::to_string).transpose()?;
        sqlx::query("UPDATE subjects SET drift = $1, refreshed_at = $2 WHERE id = $3")
            .bind(drift)
            .bind(subject.refreshed_at.map(Millis))
            .bind(subject.id)
            .execute(self.connection())
            .await?;
        Ok(())
    }
}
