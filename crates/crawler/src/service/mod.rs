//! The workers. Any number of processes can share one database; each kind of job has a lane of its own.

mod dispatch;
mod network;
mod queue;
mod results;
mod runner;
pub(crate) mod timetable;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use driftless_capture::Engine;
use driftless_net::{Blocks, Client, Guard};
use driftless_store::{Claim, Job, Lease, Store};
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::scan::Scanner;
use crate::{Clock, CrawlError};

const POLLS_AT_ONCE: usize = 8;
/// What running jobs get after a stop. It is under the 30 s that Kubernetes allows before it kills.
const DRAIN: Duration = Duration::from_secs(25);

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
    pub(crate) engine: Engine,
    pub(crate) store: Store,
    pub(crate) clock: Clock,
    pub(crate) client: Client,
    pub(crate) network: network::Network,
    results: results::Results,
    capacity: Capacity,
    lease: Lease,
    blocks: Mutex<Blocks>,
    running: Mutex<HashMap<Claim, CancellationToken>>,
    tasks: TaskTracker,
    abort: CancellationToken,
    finished: AtomicUsize,
    faults: AtomicUsize,
}

struct Lane {
    job: Job,
    slots: usize,
    free: Semaphore,
    freed: Notify,
    pushed: Notify,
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
    ) -> Result<Arc<Self>, CrawlError> {
        let client = Client::guarded(guard).map_err(|error| CrawlError::Machine(error.to_string()))?;
        // Process ids repeat from container to container.
        let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
        let lease = Lease { worker: format!("{random:016x}"), term: capacity.lease };
        let results = results::Results::new(&store.location);
        let (network, blocks, running, tasks, abort, finished, faults) = Default::default();
        Ok(Arc::new(Self {
            engine,
            store,
            clock,
            client,
            network,
            results,
            capacity,
            lease,
            blocks,
            running,
            tasks,
            abort,
            finished,
            faults,
        }))
    }

    /// Works until `stop`, or with `once` until nothing is due. Then lets the running jobs end.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) -> Result<Tally, CrawlError> {
        let (lanes, now) = (self.lanes(), self.clock.now());
        self.store.adopt_scanned(now).await?;
        self.store.plan_chore(Job::Roll, now, false).await?;
        if self.follows_registry() {
            self.store.plan_chore(Job::Sync, now, true).await?;
        }
        tracing::info!(worker = self.lease.worker, "started");
        let work_and_drain = async {
            let ended = tokio::select! {
                error = dispatch::supervise(&self, &lanes) => Err(CrawlError::Machine(format!("cannot open the job queue: {error}"))),
                () = self.nothing_due(&lanes), if self.capacity.once => Ok(()),
                () = stop.cancelled() => Ok(()),
            };
            self.tasks.close();
            let _ = tokio::time::timeout(DRAIN, self.tasks.wait()).await;
            self.abort.cancel();
            self.tasks.wait().await;
            ended
        };
        tokio::select! {
            ended = work_and_drain => ended?,
            never = runner::keep_leases(&self) => match never {},
        }
        self.store.release(&self.lease).await?;
        tracing::info!(worker = self.lease.worker, "stopped");
        Ok(Tally { jobs: self.finished.load(Ordering::Relaxed), faults: self.faults.load(Ordering::Relaxed) })
    }

    /// In the order in which one job leads to another.
    fn lanes(&self) -> Vec<Arc<Lane>> {
        let Capacity { packages, endpoints, .. } = self.capacity;
        let syncs = usize::from(self.follows_registry());
        let slots = [
            (Job::Sync, syncs),
            (Job::Roll, 1),
            (Job::Poll, POLLS_AT_ONCE),
            (Job::Backfill, packages),
            (Job::Visit, endpoints),
        ];
        let lane = |(job, slots)| {
            Arc::new(Lane { job, slots, free: Semaphore::new(slots), freed: Notify::new(), pushed: Notify::new() })
        };
        slots.into_iter().filter(|(_, slots)| *slots > 0).map(lane).collect()
    }

    async fn nothing_due(&self, lanes: &[Arc<Lane>]) {
        'waiting: loop {
            tokio::time::sleep(self.idle_interval()).await;
            for lane in lanes {
                if self.store.is_due(lane.job, self.clock.now()).await.unwrap_or(true) {
                    continue 'waiting;
                }
            }
            return;
        }
    }

    fn idle_interval(&self) -> Duration {
        Duration::from_millis(if self.capacity.once { 50 } else { 500 })
    }

    fn follows_registry(&self) -> bool {
        self.engine.settings.registry.is_some()
    }

    pub(crate) fn scanner(&self) -> Scanner<'_> {
        Scanner { engine: &self.engine, store: &self.store, clock: self.clock, progress: &|_| {} }
    }

    pub(crate) fn blocks(&self) -> Blocks {
        locked(&self.blocks).clone()
    }

    fn set_blocks(&self, blocks: Blocks) {
        *locked(&self.blocks) = blocks;
    }

    fn running(&self) -> MutexGuard<'_, HashMap<Claim, CancellationToken>> {
        locked(&self.running)
    }
}
