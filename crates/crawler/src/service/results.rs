//! Stores what jobs have done, in the transaction that ends their claims.

use std::sync::{Arc, Mutex};

use driftless_store::{Location, Record, StoreError, Work, Writer};
use tokio::sync::{Semaphore, oneshot};

use super::{Service, locked};
use crate::jobs::{Finished, Visited};

/// Keeps a transaction short, since requests wait behind it.
const MAX_BATCH: usize = 32;
const POSTGRES_TRANSACTIONS: usize = 2;

pub(super) struct Ended {
    pub work: Work,
    pub finished: Finished,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stored {
    Whole,
    /// The score has to be worked out from the store, which has a new void or a maintainer's report.
    WithoutScore,
    /// The claim is another's by now.
    Nothing,
}

type Waiting = (Arc<Ended>, oneshot::Sender<Stored>);

/// Jobs that end together share a commit, since commits go one at a time: SQLite has one writer, and on Postgres the
/// change feed's counter is locked until the disk has answered.
pub(super) struct Results {
    waiting: Mutex<Vec<Waiting>>,
    turns: Semaphore,
}

impl Results {
    pub fn new(location: &Location) -> Self {
        let turns = if matches!(location, Location::Sqlite(_)) { 1 } else { POSTGRES_TRANSACTIONS };
        Self { waiting: Mutex::default(), turns: Semaphore::new(turns) }
    }

    pub async fn store(&self, service: &Service, ended: &Arc<Ended>) -> Result<Stored, StoreError> {
        let (sender, mut receiver) = oneshot::channel();
        locked(&self.waiting).push((ended.clone(), sender));
        let shared = loop {
            let turn = tokio::select! {
                biased;
                shared = &mut receiver => break shared,
                turn = self.turns.acquire() => turn,
            };
            let (batch, senders): (Vec<_>, Vec<_>) = self.next_batch().into_iter().unzip();
            if batch.is_empty() {
                drop(turn);
                break receiver.await;
            }
            // After a failure the senders are dropped, and each job stores its own result.
            let outcomes = store_together(service, &batch).await.unwrap_or_default();
            for (sender, stored) in senders.into_iter().zip(outcomes) {
                let _ = sender.send(stored);
            }
        };
        match shared {
            Ok(stored) => Ok(stored),
            // The shared transaction failed, perhaps through another job's fault.
            Err(_) => Ok(store_together(service, std::slice::from_ref(ended)).await?[0]),
        }
    }

    /// In the order in which their rows are locked.
    fn next_batch(&self) -> Vec<Waiting> {
        let mut waiting = locked(&self.waiting);
        let count = waiting.len().min(MAX_BATCH);
        let mut batch: Vec<Waiting> = waiting.drain(..count).collect();
        batch.sort_by_key(|(ended, _)| ended.work.claim.id);
        batch
    }
}

/// Takes its locks in the order that `Writer` asks for.
async fn store_together(service: &Service, batch: &[Arc<Ended>]) -> Result<Vec<Stored>, StoreError> {
    let mut writer = service.context.store.write().await?;
    let mut still_ours = Vec::new();
    for ended in batch {
        still_ours.push(writer.end(&ended.work, &ended.finished.result).await?.then_some(ended));
    }
    let ours = || still_ours.iter().flatten();
    let mut pauses: Vec<_> =
        ours().filter_map(|ended| Some((&ended.work.host, ended.finished.pauses_host_until?))).collect();
    pauses.sort();
    for (host, until) in pauses {
        writer.pause(host, until).await?;
    }
    let records: Vec<&Record> = ours().filter_map(|ended| Some(&ended.finished.visited.as_ref()?.record)).collect();
    writer.save_results(&records).await?;

    let mut stored = Vec::new();
    for ended in still_ours {
        stored.push(match ended {
            Some(ended) => write_subject(&mut writer, ended).await?,
            None => Stored::Nothing,
        });
    }
    writer.commit().await?;
    Ok(stored)
}

async fn write_subject(writer: &mut Writer, Ended { work, finished }: &Ended) -> Result<Stored, StoreError> {
    if finished.stops_rolling
        && let Some(subject) = work.claim.id.subject()
    {
        writer.stop_rolling(subject).await?;
        writer.drop_if_never_scored(subject).await?;
    }
    let Some(Visited { subject, record, scored, known_voids, .. }) = &finished.visited else {
        return Ok(Stored::Whole);
    };
    writer.save_record(subject, record).await?;
    let Some(scored) = scored else { return Ok(Stored::WithoutScore) };
    if let Some(known_voids) = known_voids
        && writer.has_more_than(subject, known_voids).await?
    {
        return Ok(Stored::WithoutScore);
    }
    writer.save_score_and_page(subject, scored, true).await?;
    Ok(Stored::Whole)
}
