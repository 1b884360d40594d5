//! An operator withdraws an observation, in public, and its captures are kept.

use std::ops::RangeInclusive;

use driftless_contract::text::{printable, safe_excerpt};
use driftless_score::{Change, Evidence, Observation, Score, score};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::columns::Millis;
use crate::error::Result;
use crate::{FeedEntry, MAX_HISTORY_WEIGHT, Needed, Record, ScoreDate, Standing, Store, StoreError, Subject, Writer};

const MAX_REASON_CHARS: usize = 500;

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
    #[error("give a reason of 1 to {MAX_REASON_CHARS} characters; it is shown to everyone")]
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

impl Store {
    pub async fn public_evidence(&self, subject: &Subject) -> Result<PublicEvidence> {
        let records = self.records_as_captured(&self.history(subject).await?).await?;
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
        if !(1..=MAX_REASON_CHARS).contains(&reason.chars().count()) {
            return Err(VoidError::Reason);
        }
        let mut writer = self.write().await?;
        let ScoreDate { as_of, is_current } = writer.lock_score(subject).await?.ok_or(VoidError::NoScore)?;
        let mut history = self.history(subject).await?;
        let mut records = self.records_as_captured(&history).await?;
        records.retain(|record| record.standing.is_evidence());
        let Score { earlier_changes, changes, .. } = score(&counted(subject, &records), as_of);
        let blamed_before = [earlier_changes, changes].concat();

        // A run is of reports or of our own observations, never of both. Each kind keeps its order.
        records.sort_by_key(|record| record.standing == Standing::Reported);
        let span = voiding.span_in(&records)?;
        let named = &mut records[span.clone()];
        if named.iter().all(|record| record.observation.is_voided_on_purpose() != voiding.undo) {
            return Err(VoidError::NoChange);
        }
        for Record { observation, .. } in named.iter_mut() {
            observation.voided = (!voiding.undo).then(|| printable(reason));
            writer.save_voiding(subject, observation).await?;
            history.set_voiding(observation);
        }

        // A void changes what the history weighs, and so which of its lists fit.
        let loaded = self.load(&history, Needed::All, MAX_HISTORY_WEIGHT).await?;
        let score = score(&subject.evidence(&loaded.records), as_of);
        // What is reinstated stood before, but a later observation may never have been held against it.
        let stood_before = |label: &str| {
            let mut labelled = records.iter().enumerate().filter(|(_, record)| record.observation.label() == label);
            labelled.any(|(position, record)| record.observation.is_confirmed() || span.contains(&position))
        };
        for change in score.earlier_changes.iter().chain(&score.changes) {
            let is_known = was_blamed(&blamed_before, change) || (voiding.undo && stood_before(&change.to));
            if !is_known {
                return Err(VoidError::MovesBlame(change.to.clone()));
            }
        }
        let action = if voiding.undo { "reinstated" } else { "voided" };
        let reason = format!("The operator {action} {}: {}", span_label(&records[span]), printable(reason));
        writer.save_score_because(subject, &score, None, is_current, Some(&reason)).await?;
        writer.commit().await?;
        Ok(score)
    }
}

impl Voiding {
    /// The positions of the observations that it names.
    fn span_in(&self, records: &[Record]) -> std::result::Result<RangeInclusive<usize>, VoidError> {
        let position = |label: &String| {
            let found = records.iter().position(|record| record.observation.label() == *label);
            found.ok_or_else(|| VoidError::Unknown(label.clone()))
        };
        let one = position(&self.observation)?;
        let other = position(self.through.as_ref().unwrap_or(&self.observation))?;
        let is_report = |position: usize| records[position].standing == Standing::Reported;
        if is_report(one) != is_report(other) {
            return Err(VoidError::Unknown(records[other].observation.label()));
        }
        Ok(one.min(other)..=one.max(other))
    }
}

fn span_label(records: &[Record]) -> String {
    match records {
        [] => String::new(),
        [only] => only.observation.label(),
        [first, .., last] => format!("{} to {}", first.observation.label(), last.observation.label()),
    }
}

fn was_blamed(blamed: &[Change], change: &Change) -> bool {
    blamed.iter().any(|known| known.to == change.to && known.tools().is_superset(&change.tools()))
}

impl Writer {
    async fn save_voiding(&mut self, subject: &Subject, observation: &Observation) -> Result<()> {
        sqlx::query("UPDATE observations SET voided = $1 WHERE subject_id = $2 AND at = $3 AND version = $4")
            .bind(observation.voided.clone())
            .bind(subject.id)
            .bind(Millis(observation.at))
            .bind(observation.version.as_deref().unwrap_or_default())
            .execute(self.connection())
            .await?;
        Ok(())
    }

    /// Whether there is another void than those at these times, or a maintainer's report. Locks the score, as both do.
    pub async fn has_more_than(&mut self, subject: &Subject, known_voids: &[Timestamp]) -> Result<bool> {
        self.lock_score(subject).await?;
        let query =
            "SELECT at FROM observations WHERE subject_id = $1 AND (voided IS NOT NULL OR standing = $2) ORDER BY at";
        let query = sqlx::query_scalar(query).bind(subject.id).bind(Standing::Reported);
        let stored: Vec<Millis> = query.fetch_all(self.connection()).await?;
        Ok(known_voids.iter().copied().map(Millis).ne(stored))
    }
}

fn counted(subject: &Subject, records: &[Record]) -> Evidence {
    subject.evidence(&records.iter().cloned().map(Record::without_voided_captures).collect::<Vec<_>>())
}
