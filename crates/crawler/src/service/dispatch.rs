//! Moves due rows into the queue as workers have room, and keeps the queue itself alive.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use apalis::prelude::BoxDynError;
use driftless_net::Blocks;
use driftless_store::{Claim, ClaimAge, Job};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::pauses::{adopt_pauses, share_pauses};
use super::queue::Queue;
use super::{JobPool, Service};

/// Lets several jobs end, so that one transaction claims their successors.
const BATCH_DELAY: Duration = Duration::from_millis(25);
const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(5);
const MAX_FAILED_OPENINGS: u32 = 60;

/// Opens the queue again after any error: the database may have restarted, or the queue may have been deleted.
/// Returns only when it has not opened for a long time.
pub(super) async fn supervise(service: &Arc<Service>, pools: &[Arc<JobPool>]) -> BoxDynError {
    let mut round = 0;
    let mut failed_openings = 0;
    loop {
        round += 1;
        match Queue::open(&service.context.store.location).await {
            Ok(queue) => {
                let Err(error) = serve(service, pools, Arc::new(queue), round).await;
                tracing::warn!("the queue failed, and will be opened again: {error}");
                failed_openings = 0;
            }
            Err(error) if failed_openings == MAX_FAILED_OPENINGS => return error,
            Err(error) => {
                tracing::warn!("cannot open the queue: {error}");
                failed_openings += 1;
            }
        }
        sleep(Duration::from_secs(1)).await;
    }
}

async fn serve(
    service: &Arc<Service>,
    pools: &[Arc<JobPool>],
    queue: Arc<Queue>,
    round: u64,
) -> Result<Infallible, BoxDynError> {
    housekeeping(service, &queue).await?;
    let mut tasks = JoinSet::new();
    for pool in pools {
        let name = format!("{}-{}-{round}", service.lease.worker, pool.job.as_str());
        tasks.spawn(dispatch(service.clone(), pool.clone(), queue.clone()));
        tasks.spawn(queue.clone().work(service.clone(), pool.clone(), name));
    }
    loop {
        match timeout(HOUSEKEEPING_INTERVAL, tasks.join_next()).await {
            Ok(None) => return Err("there is no pool".into()),
            Ok(Some(joined)) => {
                let outcome = joined?;
                outcome?;
            }
            Err(_) => housekeeping(service, &queue).await?,
        }
    }
}

async fn housekeeping(service: &Service, queue: &Queue) -> Result<(), BoxDynError> {
    let patterns = service.context.store.blocks().await?;
    service.context.set_blocks(Blocks(patterns.into()));
    share_pauses(&service.context).await?;
    adopt_pauses(&service.context).await?;
    queue.sweep().await?;
    let running = service.running().clone();
    let open = service.context.store.open_claims().await?;
    // Its subject may have been unlisted or forgotten, and must get no further score.
    for (_, stop) in running.iter().filter(|(claim, _)| !open.contains_key(claim)) {
        stop.cancel();
    }
    withdraw_lost_claims(service, queue, open).await
}

/// The queue may have been deleted, or have given up on a job. A worker may have died before it had queued its claims.
async fn withdraw_lost_claims(
    service: &Service,
    queue: &Queue,
    open: HashMap<Claim, ClaimAge>,
) -> Result<(), BoxDynError> {
    let queued = queue.claims().await?;
    for (claim, age) in open {
        let is_lost = age == ClaimAge::FromTheFuture || (age == ClaimAge::Queued && !queued.contains(&claim));
        if is_lost && !service.running().contains_key(&claim) {
            service.context.store.withdraw(&claim).await?;
        }
    }
    Ok(())
}

async fn wait_until_done(service: &Service, job: Job) -> Result<(), BoxDynError> {
    while service.context.store.is_due(job, service.context.clock.now()).await? {
        sleep(service.idle_interval()).await;
    }
    Ok(())
}

async fn dispatch(service: Arc<Service>, pool: Arc<JobPool>, queue: Arc<Queue>) -> Result<(), BoxDynError> {
    let store = &service.context.store;
    let job = pool.job;
    // One pass reads the registry first, so that it does not visit what has just been deleted.
    if service.capacity.once && job != Job::Sync && service.follows_registry() {
        wait_until_done(&service, Job::Sync).await?;
    }
    // It also visits before it rolls, since a visit scores its endpoint anyway.
    if service.capacity.once && job == Job::Roll && service.capacity.endpoints > 0 {
        wait_until_done(&service, Job::Visit).await?;
    }
    loop {
        let room = pool.free.available_permits() + pool.spare;
        if job == Job::Backfill {
            // One more than there is room for, so that no running job takes the service for idle.
            store.resume_put_off(service.context.clock.now(), room + 1).await?;
        }
        let claims =
            store.claim(&service.lease, job, service.context.clock.now(), room, service.capacity.per_host).await?;
        if !claims.is_empty() {
            queue.push(job, claims).await?;
            pool.pushed.notify_one();
        }
        let _ = timeout(service.idle_interval(), pool.freed.notified()).await;
        sleep(BATCH_DELAY).await;
    }
}
