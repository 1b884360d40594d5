//! The workers. Any number of processes can share one database; each kind of job has a pool of its own.

mod dispatch;
mod pauses;
mod queue;
mod results;
mod runner;
mod wrong_clock;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use driftless_capture::Engine;
use driftless_net::{Client, Guard};
use driftless_scan::{Clock, ScanError};
use driftless_store::{Claim, Job, Lease, Store, StoreError};
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::context::JobContext;
use crate::outage::OutageDetector;

const POLLS_AT_ONCE: usize = 8;
/// What running jobs get after a stop. It is under the 30 s that Kubernetes allows before it kills.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);

#[derive(Debug, Clone)]
pub struct Capacity {
    /// Packages in the sandbox at once.
    pub packages: usize,
    pub endpoints: usize,
    /// Endpoints of one host at once, over all workers.
    pub per_host: usize,
    /// How long a dead worker's jobs stay its own.
    pub lease: Duration,
    /// Whether to stop when nothing is due.
    pub once: bool,
}

#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Tally {
    pub jobs: usize,
    pub faults: usize,
}

pub struct Service {
    context: JobContext,
    outages: OutageDetector,
    source_failures: pauses::SourceFailures,
    results: results::Results,
    capacity: Capacity,
    lease: Lease,
    /// Cancelling a token ends its job, and a job that ends cancels its token.
    running: Mutex<HashMap<Claim, CancellationToken>>,
    tasks: TaskTracker,
    abort: CancellationToken,
    finished: AtomicUsize,
    faults: AtomicUsize,
}

/// The slots for one kind of job.
struct JobPool {
    job: Job,
    slots: usize,
    /// How many wait in the queue, so that a slot that comes free is filled at once.
    spare: usize,
    free: Semaphore,
    freed: Notify,
    pushed: Notify,
}

impl JobPool {
    fn new(job: Job, slots: usize) -> Self {
        let spare = match job {
            Job::Visit => slots / 4,
            // Most are over in a moment.
            Job::Poll => slots * 8,
            _ => 0,
        };
        Self { job, slots, spare, free: Semaphore::new(slots), freed: Notify::new(), pushed: Notify::new() }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

impl Service {
    pub fn new(
        engine: Engine,
        store: Store,
        clock: Clock,
        guard: Guard,
        capacity: Capacity,
    ) -> Result<Arc<Self>, ScanError> {
        let client = Client::guarded(guard)?;
        // Process ids repeat from container to container.
        let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
        let lease = Lease { worker: format!("{random:016x}"), term: capacity.lease };
        let results = results::Results::new(&store.location);
        Ok(Arc::new(Self {
            context: JobContext::new(engine, store, clock, client),
            outages: OutageDetector::default(),
            source_failures: pauses::SourceFailures::default(),
            results,
            capacity,
            lease,
            running: Mutex::default(),
            tasks: TaskTracker::new(),
            abort: CancellationToken::new(),
            finished: AtomicUsize::new(0),
            faults: AtomicUsize::new(0),
        }))
    }

    /// Works until `stop`, or with `once` until nothing is due. Then lets the running jobs end.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) -> Result<Tally, ScanError> {
        let pools = self.pools();
        let now = self.context.clock.now();
        wrong_clock::correct(&self.context).await?;
        self.context.store.adopt_scanned(now).await?;
        self.context.store.plan_chore(Job::Roll, now, false).await?;
        self.context.store.plan_chore(Job::Follow, now, false).await?;
        if self.follows_registry() {
            self.context.store.plan_chore(Job::Sync, now, true).await?;
        }
        tracing::info!(worker = self.lease.worker, "started");
        let ended = tokio::select! {
            error = dispatch::supervise(&self, &pools) => Err(ScanError::Machine(format!("cannot open the job queue: {error}"))),
            () = self.nothing_due(&pools), if self.capacity.once => Ok(()),
            () = stop.cancelled() => Ok(()),
            never = wrong_clock::keep_correcting(&self.context) => match never {},
        };
        self.tasks.close();
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, self.tasks.wait()).await;
        self.abort.cancel();
        self.tasks.wait().await;
        ended?;
        pauses::share_pauses(&self.context).await?;
        self.context.store.release(&self.lease).await?;
        tracing::info!(worker = self.lease.worker, "stopped");
        Ok(Tally { jobs: self.finished.load(Ordering::Relaxed), faults: self.faults.load(Ordering::Relaxed) })
    }

    /// In the order in which one job leads to another.
    fn pools(&self) -> Vec<Arc<JobPool>> {
        let Capacity { packages, endpoints, .. } = self.capacity;
        let syncs = usize::from(self.follows_registry());
        let slots = [
            (Job::Sync, syncs),
            (Job::Roll, 1),
            (Job::Follow, 1),
            (Job::Poll, POLLS_AT_ONCE),
            (Job::Backfill, packages),
            (Job::Visit, endpoints),
        ];
        let pool = |(job, slots)| Arc::new(JobPool::new(job, slots));
        slots.into_iter().filter(|(_, slots)| *slots > 0).map(pool).collect()
    }

    async fn nothing_due(&self, pools: &[Arc<JobPool>]) {
        'waiting: loop {
            tokio::time::sleep(self.idle_interval()).await;
            for pool in pools {
                if self.has_work(pool.job).await.unwrap_or(true) {
                    continue 'waiting;
                }
            }
            return;
        }
    }

    async fn has_work(&self, job: Job) -> Result<bool, StoreError> {
        let JobContext { store, clock, .. } = &self.context;
        let is_due = store.is_due(job, clock.now()).await?;
        if is_due || job != Job::Backfill {
            return Ok(is_due);
        }
        // The last backfill has ended by now, so all that it put off is seen.
        store.resume_put_off(clock.now(), 1).await?;
        // The time is read again, since the dispatcher may have made that work due meanwhile.
        store.is_due(job, clock.now()).await
    }

    fn idle_interval(&self) -> Duration {
        Duration::from_millis(if self.capacity.once { 50 } else { 500 })
    }

    fn follows_registry(&self) -> bool {
        self.context.engine.settings.registry.is_some()
    }

    fn running(&self) -> MutexGuard<'_, HashMap<Claim, CancellationToken>> {
        locked(&self.running)
    }
}
