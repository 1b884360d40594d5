//! Admits costly requests by their size, before anything is loaded. Small ones never wait behind large ones.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use driftless_store::SubjectId;
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::{Problem, Result};

const SMALL_BYTES: usize = 256 << 10;
const MEDIUM_BYTES: usize = 4 << 20;
const MAX_WAIT: Duration = Duration::from_secs(10);
const MAX_EXPORTS: usize = 8;
/// Of the processor. A small schema can be slow to compare, which only trying shows.
const SLOW_WORK: Duration = Duration::from_millis(250);
const SLOW_WORK_IS_REMEMBERED: Duration = Duration::from_secs(3600);

/// For the requests of one size.
struct Queue {
    running: Arc<Semaphore>,
    waiting: Semaphore,
}

impl Queue {
    fn new(running: usize, waiting: usize) -> Self {
        Self { running: Arc::new(Semaphore::new(running)), waiting: Semaphore::new(waiting) }
    }

    async fn admit(&self) -> Result<OwnedSemaphorePermit> {
        let _place = self.waiting.try_acquire().map_err(|_| Problem::busy())?;
        let turn = tokio::time::timeout(MAX_WAIT, self.running.clone().acquire_owned()).await;
        turn.map_err(|_| Problem::busy())?.map_err(Problem::internal)
    }
}

pub struct Admission {
    small: Queue,
    medium: Queue,
    large: Queue,
    many_scores: Queue,
    exports: Arc<Semaphore>,
    /// When work on each of these was last slow.
    slow_subjects: Mutex<HashMap<SubjectId, Instant>>,
}

impl Default for Admission {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            small: Queue::new(cores, 256),
            medium: Queue::new((cores / 4).max(1), 16),
            large: Queue::new(1, 4),
            many_scores: Queue::new(2, 256),
            exports: Arc::new(Semaphore::new(MAX_EXPORTS)),
            slow_subjects: Mutex::default(),
        }
    }
}

impl Admission {
    fn queue_for(&self, bytes: usize) -> &Queue {
        match bytes {
            ..SMALL_BYTES => &self.small,
            SMALL_BYTES..MEDIUM_BYTES => &self.medium,
            _ => &self.large,
        }
    }

    /// `bytes` is the size of the tool lists that the request loads.
    pub async fn admit(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        self.queue_for(bytes).admit().await
    }

    /// For a batch or a page of scores, which has a limit of its own on their size.
    pub async fn admit_many_scores(&self) -> Result<OwnedSemaphorePermit> {
        self.many_scores.admit().await
    }

    /// As `admit`, but a subject whose work has been slow is never small. That may also turn out during the wait.
    pub async fn admit_for(&self, subject: SubjectId, bytes: usize) -> Result<OwnedSemaphorePermit> {
        if !self.is_slow(subject) {
            let turn = self.admit(bytes).await?;
            if bytes >= SMALL_BYTES || !self.is_slow(subject) {
                return Ok(turn);
            }
        }
        self.admit(bytes.max(SMALL_BYTES)).await
    }

    /// For work that `run` has given a thread of its own.
    pub async fn measure<T>(&self, subject: SubjectId, work: impl Future<Output = T>) -> T {
        let before = time_of_this_thread();
        let result = work.await;
        if time_of_this_thread().saturating_sub(before) >= SLOW_WORK {
            self.slow_subjects().insert(subject, Instant::now());
        }
        result
    }

    fn is_slow(&self, subject: SubjectId) -> bool {
        self.slow_subjects().contains_key(&subject)
    }

    fn slow_subjects(&self) -> MutexGuard<'_, HashMap<SubjectId, Instant>> {
        let mut subjects = self.slow_subjects.lock().unwrap_or_else(PoisonError::into_inner);
        subjects.retain(|_, at| at.elapsed() < SLOW_WORK_IS_REMEMBERED);
        subjects
    }

    /// For an answer that has begun, and can no longer be refused.
    pub async fn wait_for_a_turn(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        self.queue_for(bytes).running.clone().acquire_owned().await.map_err(Problem::internal)
    }

    pub fn admit_export(&self) -> Result<OwnedSemaphorePermit> {
        self.exports.clone().try_acquire_owned().map_err(|_| Problem::busy())
    }
}

fn time_of_this_thread() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Runs admitted work apart from the threads that answer requests. The turn lasts until it ends, even if its client goes.
pub async fn run<T: Send + 'static>(
    turn: OwnedSemaphorePermit,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let runtime = tokio::runtime::Handle::current();
    let held = move || {
        let _turn = turn;
        runtime.block_on(work)
    };
    tokio::task::spawn_blocking(held).await.map_err(Problem::internal)?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_small_subject_that_was_slow_takes_no_turn_from_the_small_ones() {
        let (admission, subject) = (Admission::default(), SubjectId::default());
        let free_turns = || admission.small.running.available_permits();
        let all = free_turns();
        admission.measure(subject, tokio::time::sleep(SLOW_WORK)).await;
        let turn = admission.admit_for(subject, 1).await.unwrap();
        assert_eq!(free_turns(), all - 1, "waiting is no work");
        drop(turn);

        let end = time_of_this_thread() + SLOW_WORK * 2;
        admission.measure(subject, async { while time_of_this_thread() < end {} }).await;
        let _turn = admission.admit_for(subject, 1).await.unwrap();
        assert_eq!(free_turns(), all);
    }
}
