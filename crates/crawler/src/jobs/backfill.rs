//! Captures a package's new releases in the sandbox, and publishes its score.

use driftless_capture::Launch;
use driftless_scan::resolve::{ResolvedPackage, stored};
use driftless_scan::{Backfill, Reach, ScanError};
use driftless_sources::{Catalog, SourceError, Validator};
use driftless_store::{Job, Priority, Subject, Work};

use super::poll::{PollState, Recapture, changed_catalog, index_error};
use super::{Finished, bundle, image, saved_state};
use crate::context::JobContext;
use crate::timetable;

pub(super) async fn run(
    context: &JobContext,
    work: &Work,
    mut subject: Subject,
    resolved: &ResolvedPackage,
) -> Result<Finished, ScanError> {
    let scanner = context.scanner();
    let mut validator = Validator::default();
    let mut moved_tags = Vec::new();
    let catalog = if resolved.is_image() {
        let history = match image::tags(context, &subject, resolved).await? {
            Ok(history) => history,
            Err(finished) => return Ok(finished),
        };
        moved_tags = history.moved.clone();
        scanner.record_moves(&subject, history).await?
    } else if resolved.is_bundle() {
        match bundle::catalog(context, &subject, resolved).await? {
            Ok(catalog) => catalog,
            Err(finished) => return Ok(finished),
        }
    } else {
        match changed_catalog(context, &subject, &resolved.package, &mut validator).await? {
            Ok(Some(catalog)) => catalog,
            Ok(None) => return index_error(context, &subject, SourceError::unexpected_not_modified(&resolved.package)),
            Err(error) => return index_error(context, &subject, error),
        }
    };
    let resolved = stored::with_listing(&context.store, &subject, resolved, &catalog).await?;

    let as_of = context.clock.today();
    let known: PollState = saved_state(work);
    let is_recapture = known.recapture.is_due(context.clock.now());
    let refresh = work.requested_at.is_some() || is_recapture;
    let launch = &Launch::default();
    // In a first pass over a registry, every package gets its newest capture, then its score, and only then the rest.
    let is_for_score_only = work.priority == Priority::Backfill;
    let backfill = Backfill { resolved: &resolved, launch, as_of, since: None, refresh, is_for_score_only };
    let lets_others_pass = is_for_score_only && !context.store.is_idle(context.clock.now()).await?;
    if lets_others_pass && scanner.capture_newest(&subject, &catalog, backfill).await? {
        return Ok(Finished::next(Job::Backfill, context.clock.now()).with_priority(Priority::Backfill));
    }
    scanner.backfill(&mut subject, &catalog, backfill).await?;
    scanner.publish(&subject, context.clock.today()).await?;

    let mut state = PollState::of(&catalog, validator, as_of).with_moves(moved_tags);
    if !is_for_score_only {
        state.has_whole_year = fill_track_record(context, work, &subject, &catalog, backfill).await?;
    }
    if scanner.has_a_passing_failure(&subject, &catalog, backfill).await? {
        let earlier_tries = if state.has_other_releases_than(&known) { 0 } else { known.recapture.tries };
        let tries = earlier_tries + usize::from(is_recapture);
        let due_at = timetable::wait_before_recapture(tries).map(|wait| context.clock.now() + wait);
        state.recapture = Recapture { tries, due_at };
    }
    let priority = if is_for_score_only { Priority::AfterFirstPass } else { Priority::Regular };
    Ok(state.plan_next(context, &subject, &resolved).await?.with_priority(priority))
}

/// Returns whether the whole year is captured.
async fn fill_track_record(
    context: &JobContext,
    work: &Work,
    subject: &Subject,
    catalog: &Catalog,
    backfill: Backfill<'_>,
) -> Result<bool, ScanError> {
    let scanner = context.scanner();
    if work.requested_at.is_some() {
        scanner.backfill_earlier(subject, catalog, backfill, Reach::Wanted).await?;
    }
    let mut lacks_releases = scanner.backfill_earlier(subject, catalog, backfill, Reach::Ages).await?;
    while lacks_releases && context.store.is_idle(context.clock.now()).await? {
        let backfill = Backfill { refresh: false, ..backfill };
        lacks_releases = scanner.backfill_earlier(subject, catalog, backfill, Reach::NextOfTheYear).await?;
    }
    scanner.publish(subject, context.clock.today()).await?;
    Ok(!lacks_releases)
}
