//! Runs one claim from the queue: starts it, and ends it with its result.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use apalis::prelude::BoxDynError;
use driftless_scan::{ScanError, score_again};
use driftless_store::{Claim, Job, ScoreDate, StoreError, Work};
use futures::FutureExt;
use tracing::Instrument;

use super::pauses::share_pauses;
use super::results::{Ended, Stored};
use super::{JobPool, Service};
use crate::jobs::{self, Finished};

/// The job is a task of its own, so that it uses any core and outlives a queue that fails.
/// An error has stored nothing, and the queue tries the job again.
pub(super) async fn handle(service: Arc<Service>, pool: Arc<JobPool>, claim: Claim) -> Result<(), BoxDynError> {
    let ended = service.abort.child_token();
    let earlier_run = service.running().get(&claim).cloned();
    // A queue that was opened again repeats what this process still runs.
    if let Some(earlier_run) = earlier_run {
        earlier_run.cancelled().await;
        return Ok(());
    }
    service.running().insert(claim.clone(), ended.clone());
    let span = tracing::info_span!("job", kind = pool.job.as_str(), subject = tracing::field::Empty);
    let tasks = service.tasks.clone();
    let job = async move {
        let _tells_of_its_end = ended.drop_guard_ref();
        let slot = pool.free.acquire().await;
        let outcome = ended.run_until_cancelled(run(&service, pool.job, &claim)).await;
        service.running().remove(&claim);
        drop(slot);
        pool.freed.notify_one();
        outcome.unwrap_or(Ok(())).inspect_err(|error| tracing::warn!("the job will be tried again: {error}"))
    };
    Ok(tasks.spawn(job.instrument(span)).await??)
}

async fn run(service: &Service, job: Job, claim: &Claim) -> Result<(), StoreError> {
    if service.tasks.is_closed() {
        return Ok(());
    }
    let Some(work) = service.context.store.start(&service.lease, claim).await? else { return Ok(()) };
    match Finished::set_aside(job, &work, service.context.clock.now()) {
        Some(finished) => end(service, &work, finished).await,
        None => run_started(service, job, &work).await,
    }
}

async fn run_started(service: &Service, job: Job, work: &Work) -> Result<(), StoreError> {
    let attempt = async {
        let finished = match jobs::run(&service.context, &service.outages, job, work).await {
            Err(error) if let Some(pause) = error.requested_pause() => {
                share_pauses(&service.context).await?;
                Finished::deferred(job, work, service.context.clock.now(), pause)
            }
            finished => finished?,
        };
        Ok(end(service, work, finished).await?)
    };
    let cause = match AssertUnwindSafe(attempt).catch_unwind().await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(ScanError::Store(error))) if error.is_transient() => return Err(error),
        Ok(Err(error)) => {
            if let Some(host) = error.unreachable_source() {
                service.source_failures.add(host);
            }
            error.to_string()
        }
        Err(_) => "the job panicked".into(),
    };
    end(service, work, Finished::fault(job, work, service.context.clock.now(), &cause)).await
}

async fn end(service: &Service, work: &Work, finished: Finished) -> Result<(), StoreError> {
    let clock = service.context.clock;
    let ended = Arc::new(Ended { work: work.clone(), finished });
    let Finished { result, visited, .. } = &ended.finished;

    let stored = service.results.store(service, &ended).await?;
    if stored == Stored::Nothing {
        return Ok(());
    }
    if stored == Stored::WithoutScore
        && let Some(visited) = visited
    {
        // Its claim has ended, for which it would otherwise be stopped.
        service.running().remove(&work.claim);
        score_again(&service.context.store, &visited.subject, |_| ScoreDate::current(clock.today())).await?;
    }

    if let Some(cause) = &result.fault {
        tracing::warn!(cause, is_resting = result.due_at.is_none(), "a fault of ours");
        service.faults.fetch_add(1, Ordering::Relaxed);
    } else {
        let outcome = visited.as_ref().map(|visited| visited.record.observation.outcome());
        let note = result.note.as_ref().map(ToString::to_string);
        tracing::info!(outcome, note, "done");
        service.finished.fetch_add(1, Ordering::Relaxed);
    }
    Ok(())
}
