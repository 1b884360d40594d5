//! What every step of a scan shares, and the last step: publishing the score.

use driftless_capture::{Engine, Observed};
use driftless_score::{Observation, Score, score};
use driftless_store::{Details, Record, ScoreDate, Store, Subject};
use jiff::{Timestamp, civil::Date};

use crate::progress::Hidden;
use crate::{Clock, Progress, ProgressLine, ScanError, score_again};

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) store: &'a Store,
    pub(crate) clock: Clock,
    pub(crate) progress: &'a dyn ProgressLine,
}

impl<'a> Scanner<'a> {
    /// It shows no progress.
    pub fn new(engine: &'a Engine, store: &'a Store, clock: Clock) -> Self {
        Self { engine, store, clock, progress: &Hidden }
    }

    /// `at` is when the release was published, or when the visit began.
    pub fn record(&self, observed: Observed, at: Timestamp, version: Option<String>) -> Record {
        let mut observation = Observation {
            at,
            version,
            captured_at: Some(self.clock.now()),
            protocol_version: observed.protocol_version,
            failure: observed.failure,
            notes: observed.notes,
            surface: observed.surface.is_recorded().then(|| observed.surface.into()),
            startup: observed.startup,
            ..Observation::default()
        };
        observation.add_captures(observed.captures, observed.conditions);
        self.progress.show(Progress::Observed(&observation));
        let details = Details {
            dependencies: observed.dependencies,
            recipe: observed.recipe.and_then(|recipe| serde_json::to_value(recipe).ok()),
            has_late_tools: observed.has_late_tools,
            ..Details::default()
        };
        Record { observation, details, ..Record::default() }
    }

    /// Returns the score as of a date. What is published is the score of the latest date ever asked for.
    pub async fn publish(&self, subject: &Subject, as_of: Date) -> Result<Score, ScanError> {
        let asked = ScoreDate { as_of, is_current: as_of >= self.clock.today() };
        let later_date = |stored: Option<ScoreDate>| stored.filter(|stored| stored.as_of > as_of).unwrap_or(asked);
        let published = score_again(self.store, subject, later_date).await?;
        if published.as_of == as_of {
            return Ok(published);
        }
        let evidence = self.store.evidence(subject).await?;
        Ok(score(&evidence, as_of))
    }
}
