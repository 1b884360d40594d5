//! The steps of a scan. The command line and the service's jobs both run these.

mod confirm;
mod drift;
mod image;
mod package;
mod side;
mod visit;

use driftless_capture::{Engine, Observed};
use driftless_score::{Observation, Score, score};
use driftless_store::{Details, Record, Store, Subject};
use jiff::{Timestamp, civil::Date};

pub use driftless_score::CONFIRMING_CAPTURES;
pub use image::ImageScan;
pub use package::PackageScan;
pub(crate) use package::is_refresh_due;
pub(crate) use visit::{shows_a_break, unconfirmed};

use crate::rescore::score_again;
use crate::{Clock, CrawlError};

#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// This many more releases are to be captured.
    Planned(usize),
    Observed(&'a Observation),
    Confirming {
        from: &'a str,
        to: &'a str,
    },
    CheckingDrift,
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub engine: &'a Engine,
    pub store: &'a Store,
    pub clock: Clock,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

impl Scanner<'_> {
    pub(crate) fn record(&self, observed: Observed, at: Timestamp, version: Option<String>) -> Record {
        let Observed { captures, failure, protocol_version, notes, dependencies, recipe, has_late_tools, .. } =
            observed;
        let captured_at = Some(self.clock.now());
        let observation = Observation {
            at,
            version,
            captured_at,
            protocol_version,
            failure,
            notes,
            captures,
            ..Observation::default()
        };
        (self.progress)(Progress::Observed(&observation));
        let recipe = recipe.and_then(|recipe| serde_json::to_value(recipe).ok());
        let details = Details { dependencies, recipe, has_late_tools, ..Details::default() };
        Record { observation, details, ..Record::default() }
    }

    /// Returns the score as of a date. What is published is the score of the latest date ever asked for.
    pub async fn publish(&self, subject: &Subject, as_of: Date) -> Result<Score, CrawlError> {
        let asked = (as_of, as_of >= self.clock.today());
        let date = |published: Option<(Date, bool)>| published.filter(|(date, _)| *date > as_of).unwrap_or(asked);
        match score_again(self.store, subject, date).await? {
            published if published.as_of == as_of => Ok(published),
            _ => Ok(score(&self.store.evidence(subject).await?, as_of)),
        }
    }
}
