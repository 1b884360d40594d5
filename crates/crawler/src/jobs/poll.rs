//! Asks the index whether a package has a new release. It needs no sandbox, so it never waits behind one.

use driftless_contract::{Hash, Package};
use driftless_scan::resolve::ResolvedPackage;
use driftless_scan::{ScanError, is_refresh_due, may_publish};
use driftless_score::day_of;
use driftless_sources::{Catalog, Release, SourceError, Validator};
use driftless_store::{Job, Note, NoteReason, Priority, Subject, Work};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use super::{Finished, bundle, follow, image, saved_state};
use crate::context::JobContext;
use crate::timetable;

/// What the last backfill saw.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PollState {
    releases: Option<Hash>,
    validator: Validator,
    /// An image's re-pointed tags, each with its new digest.
    #[serde(default)]
    moved: Vec<(String, String)>,
    /// Whether each release of the last year is captured. The rest wait for an idle worker.
    #[serde(default)]
    pub has_whole_year: bool,
    /// When the newest release came.
    #[serde(default)]
    released_at: Option<Timestamp>,
    #[serde(default)]
    pub recapture: Recapture,
}

/// The tries at releases that failed for a cause that may pass.
#[derive(Default, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Recapture {
    pub tries: usize,
    pub due_at: Option<Timestamp>,
}

impl Recapture {
    pub fn is_due(self, now: Timestamp) -> bool {
        self.due_at.is_some_and(|at| at <= now)
    }
}

impl PollState {
    /// A release dated after today has not been captured, so the document must be read again.
    pub fn of(catalog: &Catalog, validator: Validator, today: Date) -> Self {
        let captured = catalog.counted.iter().filter(|release| day_of(release.in_force_from()) <= today);
        // A move of `latest` is news too.
        let with_moves = |release: &Release| release.version.clone() + &"+".repeat(release.became_latest.len());
        let versions: Vec<String> = captured.map(with_moves).collect();
        let validator = if versions.len() == catalog.counted.len() { validator } else { Validator::default() };
        let released_at = catalog.counted.iter().map(Release::in_force_from).max();
        Self {
            releases: Some(Hash::of_bytes(versions.join(" ").as_bytes())),
            validator,
            released_at,
            ..Self::default()
        }
    }

    pub fn has_other_releases_than(&self, earlier: &Self) -> bool {
        self.releases != earlier.releases || self.moved != earlier.moved
    }

    /// Ends a job with the package's next poll.
    pub async fn plan_next(
        &self,
        context: &JobContext,
        subject: &Subject,
        resolved: &ResolvedPackage,
    ) -> Result<Finished, ScanError> {
        let now = context.clock.now();
        // A bundle's poll asks no host, and an image's tags move without any release.
        let released_at = self.released_at.filter(|_| !resolved.is_bundle() && !resolved.is_image());
        let has_a_feed = follow::has_a_feed(context, resolved.package.ecosystem()).await?;
        let hours = timetable::hours_between_polls(now.duration_since(released_at.unwrap_or(now)), has_a_feed);
        let slot = timetable::next_slot(&subject.target, now, hours);
        let due_at = self.recapture.due_at.map_or(slot, |at| at.min(slot));
        Ok(Finished::next(Job::Poll, due_at).with_state(self))
    }

    pub fn with_moves(self, moved: Vec<(String, String)>) -> Self {
        Self { moved, ..self }
    }
}

pub(super) async fn run(
    context: &JobContext,
    work: &Work,
    subject: &Subject,
    resolved: &ResolvedPackage,
) -> Result<Finished, ScanError> {
    let known: PollState = saved_state(work);
    let now = context.clock.now();
    let mut validator = known.validator.clone();
    let seen = if resolved.is_image() {
        match image::tags(context, subject, resolved).await? {
            Ok(history) => Some(PollState::of(&history.catalog, validator, day_of(now)).with_moves(history.moved)),
            Err(finished) => return Ok(finished),
        }
    } else if resolved.is_bundle() {
        match bundle::catalog(context, subject, resolved).await? {
            Ok(catalog) => Some(PollState::of(&catalog, validator, day_of(now))),
            Err(finished) => return Ok(finished),
        }
    } else {
        match changed_catalog(context, subject, &resolved.package, &mut validator).await? {
            Ok(catalog) => catalog.map(|catalog| PollState::of(&catalog, validator, day_of(now))),
            Err(error) => return index_error(context, subject, error),
        }
    };
    // A package is not polled while it waits, so its weekly run does not queue behind first looks.
    let has_news = seen.as_ref().is_some_and(|seen| seen.has_other_releases_than(&known));
    let may_fill_the_year = !known.has_whole_year && context.store.is_idle(now).await?;
    let is_put_off = work.priority == Priority::AfterFirstPass;
    let needs_refresh = is_refresh_due(subject, now) && !is_put_off;
    if has_news || needs_refresh || may_fill_the_year || known.recapture.is_due(now) {
        return Ok(Finished::next(Job::Backfill, now).with_state(&known));
    }
    let state = PollState { has_whole_year: known.has_whole_year, recapture: known.recapture, ..seen.unwrap_or(known) };
    let priority = if is_put_off { Priority::AfterFirstPass } else { Priority::Regular };
    Ok(state.plan_next(context, subject, resolved).await?.with_priority(priority))
}

/// Asks the index, and stores its tags. None when nothing has changed.
///
/// The operator's credentials may open a company's packages. To the public those do not exist.
pub(super) async fn changed_catalog(
    context: &JobContext,
    subject: &Subject,
    package: &Package,
    validator: &mut Validator,
) -> Result<Result<Option<Catalog>, SourceError>, ScanError> {
    let indexes = context.engine.indexes();
    let mut catalog = match indexes.poll(package, validator).await {
        Ok(Some(catalog)) => catalog,
        unchanged_or_failed => return Ok(unchanged_or_failed),
    };
    let provenance = indexes.provenance(package).await?;
    if !subject.public_because.is_some_and(|because| may_publish(because, provenance)) {
        return Ok(Err(SourceError::NotFound { name: package.to_string(), host: "the public index".into() }));
    }
    context.scanner().count_by_tags(subject, &mut catalog).await?;
    Ok(Ok(Some(catalog)))
}

/// The note is public, so it does not name the operator's index.
pub(super) fn index_error(context: &JobContext, subject: &Subject, error: SourceError) -> Result<Finished, ScanError> {
    if !error.is_not_found() {
        return Err(error.into());
    }
    let note = Note::new(NoteReason::NotFound, "the index has no such package");
    Ok(Finished::unobserved(context, Job::Poll, subject, note))
}
