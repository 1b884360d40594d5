//! Asks the index whether a package has a new release. It needs no sandbox, so it never waits behind one.

use driftless_contract::{Ecosystem, Hash, Package};
use driftless_score::day_of;
use driftless_sources::{Catalog, SourceError, Validator};
use driftless_store::{Job, Subject, Work};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Done, image, recall};
use crate::CrawlError;
use crate::scan::is_refresh_due;
use crate::service::{Service, timetable};

/// What the last backfill saw.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    releases: Option<Hash>,
    validator: Validator,
    /// An image's re-pointed tags, each with its new digest.
    #[serde(default)]
    moved: Vec<(String, String)>,
}

impl Memory {
    /// A release dated after today has not been captured, so the document must be read again.
    pub fn of(catalog: &Catalog, validator: Validator, today: Date) -> Self {
        let captured = catalog.counted.iter().filter(|release| day_of(release.published) <= today);
        let versions: Vec<&str> = captured.map(|release| &*release.version).collect();
        let validator = if versions.len() == catalog.counted.len() { validator } else { Validator::default() };
        Self { releases: Some(Hash::of_bytes(versions.join(" ").as_bytes())), validator, moved: Vec::new() }
    }

    pub fn with_moves(self, moved: Vec<(String, String)>) -> Self {
        Self { moved, ..self }
    }
}

pub(super) async fn run(
    service: &Service,
    work: &Work,
    subject: &Subject,
    package: &Package,
) -> Result<Done, CrawlError> {
    let (known, now): (Memory, _) = (recall(work), service.clock.now());
    let mut validator = known.validator.clone();
    let seen = if package.ecosystem() == Ecosystem::Oci {
        match image::tags(service, subject, package).await? {
            Ok(history) => Some(Memory::of(&history.catalog, validator, day_of(now)).with_moves(history.moved)),
            Err(done) => return Ok(done),
        }
    } else {
        match service.engine.indexes().poll(package, &mut validator).await {
            Ok(catalog) => catalog.map(|catalog| Memory::of(&catalog, validator, day_of(now))),
            Err(error) => return absent(service, subject, error),
        }
    };
    // A package is not polled while it waits, so its weekly run does not queue behind first looks.
    let has_news = seen.as_ref().is_some_and(|seen| seen.releases != known.releases || seen.moved != known.moved);
    if has_news || is_refresh_due(subject, now) {
        return Ok(Done::next(Job::Backfill, now));
    }
    Ok(Done::next(Job::Poll, timetable::hourly_slot(&subject.target, now)).remembering(&seen.unwrap_or(known)))
}

/// The note is public, so it does not name the operator's index.
pub(super) fn absent(service: &Service, subject: &Subject, error: SourceError) -> Result<Done, CrawlError> {
    match error.is_absence() {
        true => Ok(Done::unseen(service, Job::Poll, subject, "not_found: the index has no such package".into())),
        false => Err(error.into()),
    }
}
