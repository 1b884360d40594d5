//! The apalis queue. It delivers claims, keeps the workers' heartbeats, tries a job again when the database fails, and
//! gives a dead worker's jobs to another. Losing it loses nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use apalis::layers::WorkerBuilderExt;
use apalis::layers::retry::backoff::{ExponentialBackoffMaker, MakeBackoff};
use apalis::layers::retry::{HasherRng, RetryPolicy};
use apalis::prelude::{BackendExt, BoxDynError, TaskBuilder, TaskSink, WorkerBuilder};
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use driftless_store::{Claim, Job, Location, Priority};
use futures::{Stream, StreamExt, stream};
use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{PgPool, SqlitePool};

use super::{JobPool, Service, runner};

/// How soon a claim that another process has queued is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const REPOLL_DELAY: Duration = Duration::from_millis(30);
const HEARTBEATS_PER_LEASE: u32 = 4;
const MAX_RETRIES: usize = 5;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(10);
const RETRY_JITTER: f64 = 0.5;

pub(super) enum Queue {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// The two storages have the same methods and no common trait that is practical to name.
macro_rules! with_storage {
    ($queue:expr, $job:expr, $batch:expr, $lease:expr, $storage:ident => $body:expr) => {
        match $queue {
            Queue::Sqlite(pool) => {
                let config = apalis_sqlite::Config::default()
                    .queue($job.as_str())
                    .batch_size($batch)
                    .lock_tasks(false)
                    .heartbeat_interval($lease / HEARTBEATS_PER_LEASE)
                    .missed_heartbeats(HEARTBEATS_PER_LEASE as usize);
                let $storage = SqliteStorage::<Claim>::new(pool).with_config(config);
                $body
            }
            Queue::Postgres(pool) => {
                let config = apalis_postgres::Config::default()
                    .queue($job.as_str())
                    .batch_size($batch)
                    .lock_tasks(false)
                    .heartbeat_interval($lease / HEARTBEATS_PER_LEASE)
                    .missed_heartbeats(HEARTBEATS_PER_LEASE as usize);
                let $storage = PostgresStorage::<Claim>::new(pool).with_config(config);
                $body
            }
        }
    };
}

fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(ending);
    path.into()
}

/// Wakes the worker after each push, once more in case it was in mid-fetch then, and at intervals.
///
/// apalis polls this once for each wake, so after an item no timer would be set. It therefore never yields one.
fn wakes(job_pool: Arc<JobPool>) -> impl Stream<Item = ()> {
    stream::once(async move {
        let mut wait = POLL_INTERVAL;
        loop {
            let was_pushed = tokio::time::timeout(wait, job_pool.pushed.notified()).await.is_ok();
            wait = if was_pushed { REPOLL_DELAY } else { POLL_INTERVAL };
        }
    })
}

impl Queue {
    pub async fn open(location: &Location) -> Result<Self, BoxDynError> {
        match location {
            Location::Postgres(url) => {
                let undurable = PgPoolOptions::new().max_connections(4).after_connect(|connection, _| {
                    Box::pin(async { sqlx::query("SET synchronous_commit = off").execute(connection).await.map(drop) })
                });
                let pool = undurable.connect(url).await?;
                PostgresStorage::setup(&pool).await?;
                Ok(Self::Postgres(pool))
            }
            // apalis turns off SQLite's syncing, so it gets a file of its own, which is made anew if it is damaged.
            Location::Sqlite(database) => Self::open_file(&beside(database, ".queue")).await.inspect_err(|_| {
                for ending in [".queue", ".queue-wal", ".queue-shm"] {
                    let _ = std::fs::remove_file(beside(database, ending));
                }
            }),
        }
    }

    async fn open_file(path: &Path) -> Result<Self, BoxDynError> {
        let options =
            SqliteConnectOptions::new().filename(path).create_if_missing(true).busy_timeout(Duration::from_secs(30));
        let pool = SqlitePoolOptions::new()
            .max_connections(1)
            .idle_timeout(None)
            .max_lifetime(None)
            .connect_with(options)
            .await?;
        SqliteStorage::setup(&pool).await?;
        // The set-up takes statistics of an empty queue. With those or with that index, SQLite would pair each
        // acknowledgement with every job.
        const FOR_A_FULL_QUEUE: &str = "
            DROP INDEX IF EXISTS LIdx;
            DROP TABLE IF EXISTS sqlite_stat1; DROP TABLE IF EXISTS sqlite_stat4; ANALYZE sqlite_schema";
        sqlx::raw_sql(FOR_A_FULL_QUEUE).execute(&pool).await?;
        Ok(Self::Sqlite(pool))
    }

    pub async fn push(&self, job: Job, claims: Vec<(Claim, Priority)>) -> Result<(), BoxDynError> {
        let task = |(claim, priority): (Claim, Priority)| TaskBuilder::new(claim).priority(priority.rank()).build();
        let mut tasks = stream::iter(claims.into_iter().map(task).collect::<Vec<_>>());
        with_storage!(self, job, 1, Duration::ZERO, storage => { storage }.push_all(&mut tasks).await?);
        Ok(())
    }

    /// Ends only with an error.
    pub async fn work(
        self: Arc<Self>,
        service: Arc<Service>,
        job_pool: Arc<JobPool>,
        name: String,
    ) -> Result<(), BoxDynError> {
        let job = job_pool.job;
        let slots = job_pool.slots;
        let batch = job_pool.spare.max(slots.div_ceil(2));
        let wakes = wakes(job_pool.clone());
        let lease = service.lease.term;
        let mut delays =
            ExponentialBackoffMaker::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY, RETRY_JITTER, HasherRng::default())?;
        let retries = RetryPolicy::retries(MAX_RETRIES).with_backoff(delays.make_backoff());
        let handle = move |claim: Claim| runner::handle(service.clone(), job_pool.clone(), claim);
        with_storage!(&*self, job, batch, lease, storage => {
            let backend = storage.poll_with_stream(wakes.boxed());
            WorkerBuilder::new(name).backend(backend).concurrency(slots).retry(retries).build(handle).run().await?;
        });
        Err("the queue's worker stopped".into())
    }

    /// Those that wait or run.
    pub async fn claims(&self) -> Result<HashSet<Claim>, BoxDynError> {
        let bodies: Vec<Vec<u8>> = match self {
            Self::Sqlite(pool) => sqlx::query_scalar("SELECT job FROM Jobs").fetch_all(pool).await?,
            Self::Postgres(pool) => sqlx::query_scalar("SELECT job FROM apalis.jobs").fetch_all(pool).await?,
        };
        Ok(bodies.iter().filter_map(|body| serde_json::from_slice(body).ok()).collect())
    }

    /// apalis keeps jobs and workers for ever. The schedule holds all that an ended job leaves.
    pub async fn sweep(&self) -> Result<(), BoxDynError> {
        const OF_SQLITE: &str = "
            DELETE FROM Jobs WHERE status NOT IN ('Pending', 'Queued', 'Running') OR attempts >= max_attempts;
            DELETE FROM Workers WHERE last_seen < unixepoch() - 86400
                AND NOT EXISTS (SELECT 1 FROM Jobs WHERE lock_by = Workers.id)";
        const OF_POSTGRES: &str = "
            DELETE FROM apalis.jobs WHERE status NOT IN ('Pending', 'Queued', 'Running') OR attempts >= max_attempts;
            DELETE FROM apalis.workers WHERE last_seen < now() - interval '1 day'
                AND NOT EXISTS (SELECT 1 FROM apalis.jobs WHERE lock_by = workers.id)";
        match self {
            Self::Sqlite(pool) => sqlx::raw_sql(OF_SQLITE).execute(pool).await.map(drop)?,
            Self::Postgres(pool) => sqlx::raw_sql(OF_POSTGRES).execute(pool).await.map(drop)?,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::task::{Context, Wake, Waker};

    use super::*;

    struct Count(AtomicUsize);

    impl Wake for Count {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }

    #[tokio::test]
    async fn one_poll_for_each_wake_keeps_the_wakes_coming() {
        let job_pool = JobPool::new(Job::Poll, 1);
        let (mut wakes, count) = (wakes(Arc::new(job_pool)).boxed(), Arc::new(Count(0.into())));
        for round in 1..=2 {
            let _ = wakes.poll_next_unpin(&mut Context::from_waker(&Waker::from(count.clone())));
            tokio::time::sleep(POLL_INTERVAL + REPOLL_DELAY).await;
            assert_eq!(count.0.load(Ordering::Relaxed), round);
        }
    }
}
