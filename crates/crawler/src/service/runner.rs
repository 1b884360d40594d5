//! Runs one claim from the queue: starts it, keeps its lease alive, and ends it with its result.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use driftless_score::score;
use driftless_store::{Claim, Job, StoreError, Work};
use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::results::{Ended, Stored};
use super::{Lane, Service};
use crate::CrawlError;
use crate::jobs::{self, Done};
use crate::rescore::score_again;

/// The job is a task of its own, so that it uses any core and outlives a queue that fails.
pub(super) async fn handle(service: Arc<Service>, lane: Arc<Lane>, claim: Claim) -> Result<(), Infallible> {
    let span = tracing::info_span!("job", kind = lane.job.name(), subject = tracing::field::Empty);
    let tasks = service.tasks.clone();
    let job = async move {
        let slot = lane.free.acquire().await;
        if let Err(error) = run(&service, lane.job, &claim).await {
            tracing::warn!("the job will be due again when its claim lapses: {error}");
        }
        drop(slot);
        lane.freed.notify_one();
    };
    let _ = tasks.spawn(job.instrument(span)).await;
    Ok(())
}

async fn run(service: &Service, job: Job, claim: &Claim) -> Result<(), StoreError> {
    if service.tasks.is_closed() {
        return Ok(());
    }
    let Some(work) = service.store.start(&service.lease, claim).await? else { return Ok(()) };
    let lost = service.abort.child_token();
    service.running().insert(claim.clone(), lost.clone());
    let ended = lost.run_until_cancelled(run_started(service, job, &work)).await;
    service.running().remove(claim);
    ended.unwrap_or(Ok(()))
}

async fn run_started(service: &Service, job: Job, work: &Work) -> Result<(), StoreError> {
    let attempt = async { Ok(end(service, work, jobs::run(service, job, work).await?).await?) };
    let cause = match AssertUnwindSafe(attempt).catch_unwind().await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(CrawlError::Store(error))) if error.is_passing() => return Err(error),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the job panicked".into(),
    };
    end(service, work, Done::fault(job, work, service.clock.now(), &cause)).await
}

async fn end(service: &Service, work: &Work, done: Done) -> Result<(), StoreError> {
    let score =
        done.visited.as_ref().map(|(subject, records)| score(&subject.evidence(records), service.clock.today()));
    let ended = Arc::new(Ended { work: work.clone(), done, score });
    let done = &ended.done;
    match (service.results.store(service, &ended).await?, &done.visited) {
        (Stored::Nothing, _) => return Ok(()),
        (Stored::WithoutScore, Some((subject, _))) => {
            score_again(&service.store, subject, |_| (service.clock.today(), true)).await?;
        }
        _ => {}
    }
    let outcome =
        done.visited.as_ref().and_then(|(_, records)| records.last()).map(|record| record.observation.outcome());
    match &done.ending.fault {
        Some(cause) => tracing::warn!(cause, is_resting = done.ending.due_at.is_none(), "a fault of ours"),
        None => tracing::info!(outcome, note = done.ending.note, "done"),
    }
    (if done.ending.fault.is_some() { &service.faults } else { &service.finished }).fetch_add(1, Ordering::Relaxed);
    Ok(())
}

/// Renews the leases of the running jobs, and ends each job whose lease another worker could take.
pub(super) async fn keep_leases(service: &Service) -> Infallible {
    let (term, mut renewed_at) = (service.lease.term, Instant::now());
    loop {
        tokio::time::sleep(term / 5).await;
        let running: Vec<(i64, CancellationToken)> =
            service.running().iter().map(|(claim, lost)| (claim.id, lost.clone())).collect();
        let (ids, asked_at) = (running.iter().map(|(id, _)| *id).collect::<Vec<_>>(), Instant::now());
        let deadline = (renewed_at + term * 9 / 10).max(asked_at + term / 10);
        let kept = match ids.is_empty() {
            true => Some(Vec::new()),
            false => tokio::time::timeout_at(deadline.into(), service.store.renew(&service.lease, &ids))
                .await
                .ok()
                .and_then(Result::ok),
        };
        if kept.is_some() {
            renewed_at = asked_at;
        } else if renewed_at.elapsed() < term * 7 / 10 {
            continue;
        }
        let kept = kept.unwrap_or_default();
        running.iter().filter(|(id, _)| !kept.contains(id)).for_each(|(_, lost)| lost.cancel());
    }
}
