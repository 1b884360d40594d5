//! Captures a package's new releases in the sandbox, and publishes its score.

use driftless_capture::Launch;
use driftless_scan::resolve::{ResolvedPackage, stored};
use driftless_scan::{Backfill, FirstLook, Reach, ScanError};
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
    let backfill = Backfill { resolved: &resolved, launch, as_of, since: None, refresh, is_for_score_only: false };
    if work.priority == Priority::Backfill && !context.store.is_idle(context.clock.now()).await? {
        let mut finished = Finished::next(Job::Backfill, context.clock.now()).with_state(&known);
        finished.result.priority = first_pass_step(context, &mut subject, &catalog, backfill).await?;
        return Ok(finished);
    }
    scanner.backfill(&mut subject, &catalog, backfill).await?;
    scanner.publish(&subject, context.clock.today()).await?;
    if work.requested_at.is_some() {
        scanner.backfill_earlier(&subject, &catalog, backfill, Reach::Wanted).await?;
    }
    let mut lacks_releases = scanner.backfill_earlier(&subject, &catalog, backfill, Reach::Ages).await?;
    while lacks_releases && context.store.is_idle(context.clock.now()).await? {
        let backfill = Backfill { refresh: false, ..backfill };
        lacks_releases = scanner.backfill_earlier(&subject, &catalog, backfill, Reach::NextOfTheYear).await?;
    }
    scanner.publish(&subject, context.clock.today()).await?;

    let mut state = PollState::of(&catalog, validator, as_of).with_moves(moved_tags);
    state.has_whole_year = !lacks_releases;
    if scanner.has_a_passing_failure(&subject, &catalog, backfill).await? {
        let earlier_tries = if state.has_other_releases_than(&known) { 0 } else { known.recapture.tries };
        let tries = earlier_tries + usize::from(is_recapture);
        let due_at = timetable::wait_before_recapture(tries).map(|wait| context.clock.now() + wait);
        state.recapture = Recapture { tries, due_at };
    }
    state.plan_next(context, &subject, &resolved).await
}

/// In a first pass over a registry, every package gets its newest capture, then its score, and only then the rest.
/// Returns the priority of the next step.
async fn first_pass_step(
    context: &JobContext,
    subject: &mut Subject,
    catalog: &Catalog,
    backfill: Backfill<'_>,
) -> Result<Priority, ScanError> {
    let scanner = context.scanner();
    match scanner.capture_newest(subject, catalog, backfill).await? {
        FirstLook::NeedsHistory => return Ok(Priority::Backfill),
        FirstLook::CoversTheWindow => {}
        FirstLook::NotNeeded => {
            scanner.backfill(subject, catalog, Backfill { is_for_score_only: true, ..backfill }).await?
        }
    }
    scanner.publish(subject, context.clock.today()).await?;
    Ok(Priority::AfterFirstPass)
}
