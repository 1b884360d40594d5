//! An operator withdraws an observation, in public, and its captures are kept.

use driftless_contract::text::{printable, safe_excerpt};
use driftless_score::{Change, Evidence, Observation, Score, changes, score};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{FeedEntry, Record, Result, Standing, Store, StoreError, Subject, Writer};

const LONGEST_REASON: usize = 500;

/// The facts that a score is computed from, with the record of every correction to it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PublicEvidence {
    #[serde(flatten)]
    pub evidence: Evidence,
    /// Oldest first.
    pub corrections: Vec<FeedEntry>,
    /// The voided observations, with the captures that no longer count.
    pub voided: Vec<Observation>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Voiding {
    /// A release's version, or a visit's time as the score's `releases` spell it.
    pub observation: String,
    /// The last of a run of observations to void with it.
    pub through: Option<String>,
    /// Shown to everyone.
    #[schemars(length(min = 1, max = 500))]
    pub reason: String,
    /// Lets voided observations count again.
    #[serde(default)]
    pub undo: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum VoidError {
    #[error("give a reason of 1 to {LONGEST_REASON} characters; it is shown to everyone")]
    Reason,
    #[error("the target has no public score")]
    NoScore,
    #[error("there is no observation `{}`; the score's `releases` list them", safe_excerpt(.0, 80))]
    Unknown(String),
    #[error("that would change nothing")]
    NoChange,
    #[error("that would blame {} for a break that nobody has confirmed; to void both, use --through", printable(.0))]
    MovesBlame(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Record {
    /// A voided observation stays in the history as one that could not be used.
    pub(crate) fn without_voided_captures(mut self) -> Self {
        if let Observation { voided: voided @ Some(_), at, version, captured_at, .. } = self.observation.clone() {
            self.observation = Observation { at, version, captured_at, voided, ..Observation::default() };
        }
        self
    }
}

impl Store {
    pub async fn public_evidence(&self, subject: &Subject) -> Result<PublicEvidence> {
        let records = self.records_as_captured(subject).await?;
        let observations = records.iter().map(|record| &record.observation);
        Ok(PublicEvidence {
            voided: observations.filter(|observation| observation.voided.is_some()).cloned().collect(),
            evidence: counted(subject, &records),
            corrections: self.corrections(subject).await?,
        })
    }

    /// Returns the corrected score.
    pub async fn void(&self, subject: &Subject, voiding: &Voiding) -> std::result::Result<Score, VoidError> {
        let reason = voiding.reason.trim();
        if !(1..=LONGEST_REASON).contains(&reason.chars().count()) {
            return Err(VoidError::Reason);
        }
        let mut writer = self.write().await?;
        let (as_of, is_current) = writer.published_as_of(subject).await?.ok_or(VoidError::NoScore)?;
        let mut records = self.records_as_captured(subject).await?;
        records.retain(|record| record.standing == Standing::Counts);
        let blamed = changes(&counted(subject, &records).observations);

        let place = |label: &String| {
            records
                .iter()
                .position(|record| record.observation.label() == *label)
                .ok_or_else(|| VoidError::Unknown(label.clone()))
        };
        let (one, other) =
            (place(&voiding.observation)?, place(voiding.through.as_ref().unwrap_or(&voiding.observation))?);
        let run = &mut records[one.min(other)..=one.max(other)];
        if run.iter().all(|record| record.observation.voided.is_none() == voiding.undo) {
            return Err(VoidError::NoChange);
        }
        for Record { observation, .. } in run.iter_mut() {
            observation.voided = (!voiding.undo).then(|| printable(reason));
            let query =
                sqlx::query("UPDATE observations SET voided = $1 WHERE subject_id = $2 AND at = $3 AND version = $4");
            let query = query.bind(observation.voided.clone()).bind(subject.id).bind(observation.at.as_millisecond());
            let query = query.bind(observation.version.as_deref().unwrap_or_default());
            query.execute(&mut *writer.0).await.map_err(StoreError::from)?;
        }
        let mut named = run[0].observation.label();
        run[1..].last().iter().for_each(|last| named += &format!(" to {}", last.observation.label()));

        let score = score(&counted(subject, &records), as_of);
        let mut breaks = score.earlier_changes.iter().chain(&score.changes);
        // What is reinstated stood before, but a later observation may never have been held against it.
        let stood_before = |label: &String| {
            let mut observations = records.iter().map(|record| &record.observation).enumerate();
            observations.any(|(at, found)| {
                found.label() == *label && (found.is_confirmed() || (one.min(other)..=one.max(other)).contains(&at))
            })
        };
        let was_blamed = |change: &Change| {
            blamed.iter().any(|known| known.to == change.to && known.tools().is_superset(&change.tools()))
        };
        let moved = breaks.find(|change| !(was_blamed(change) || (voiding.undo && stood_before(&change.to))));
        if let Some(change) = moved {
            return Err(VoidError::MovesBlame(change.to.clone()));
        }
        let action = if voiding.undo { "reinstated" } else { "voided" };
        let reason = format!("The operator {action} {named}: {}", printable(reason));
        writer.save_score_because(subject, &score, is_current, Some(&reason)).await?;
        writer.commit().await?;
        Ok(score)
    }
}

impl Writer {
    /// Whether the voided observations are no longer those of `records`. Locks the score, as a void does.
    pub async fn has_other_voids(&mut self, subject: &Subject, records: &[Record]) -> Result<bool> {
        if records.len() < 2 {
            return Ok(false);
        }
        self.published_as_of(subject).await?;
        let query = "SELECT at FROM observations WHERE subject_id = $1 AND voided IS NOT NULL ORDER BY at";
        let stored: Vec<i64> = sqlx::query_scalar(query).bind(subject.id).fetch_all(&mut *self.0).await?;
        let known = records.iter().filter(|record| record.observation.voided.is_some());
        Ok(known.map(|record| record.observation.at.as_millisecond()).ne(stored))
    }
}

fn counted(subject: &Subject, records: &[Record]) -> Evidence {
    subject.evidence(&records.iter().cloned().map(Record::without_voided_captures).collect::<Vec<_>>())
}
