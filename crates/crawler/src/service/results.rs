//! Stores what jobs have done, in the transaction that ends their claims.

use std::sync::{Arc, Mutex};

use driftless_score::Score;
use driftless_store::{Location, StoreError, Work, Writer};
use tokio::sync::{Semaphore, oneshot};

use super::{Service, locked};
use crate::jobs::Done;

/// Keeps a transaction short, since requests wait behind it.
const MAX_AT_ONCE: usize = 32;
const POSTGRES_TRANSACTIONS: usize = 2;

pub(super) struct Ended {
    pub work: Work,
    pub done: Done,
    /// Of the visit, if there was one.
    pub score: Option<Score>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stored {
    Whole,
    /// The score was worked out before the lock was taken, and an operator has voided a visit since.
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
            for (sender, stored) in senders.into_iter().zip(store_together(service, &batch).await.unwrap_or_default()) {
                let _ = sender.send(stored);
            }
        };
        match shared {
            Ok(stored) => Ok(stored),
            // The shared transaction failed, perhaps through another job's fault.
            Err(_) => Ok(store_together(service, std::slice::from_ref(ended)).await?[0]),
        }
    }

    /// In the order in which a renewal of leases locks the same rows.
    fn next_batch(&self) -> Vec<Waiting> {
        let mut waiting = locked(&self.waiting);
        let count = waiting.len().min(MAX_AT_ONCE);
        let mut batch: Vec<Waiting> = waiting.drain(..count).collect();
        batch.sort_by_key(|(ended, _)| ended.work.claim.id);
        batch
    }
}

async fn store_together(service: &Service, batch: &[Arc<Ended>]) -> Result<Vec<Stored>, StoreError> {
    let (mut writer, mut stored) = (service.store.write().await?, Vec::new());
    for ended in batch {
        stored.push(write(&mut writer, ended).await?);
    }
    writer.commit().await?;
    Ok(stored)
}

async fn write(writer: &mut Writer, Ended { work, done, score }: &Ended) -> Result<Stored, StoreError> {
    if !writer.end(work, &done.ending).await? {
        return Ok(Stored::Nothing);
    }
    if let Some(until) = done.pauses_host_until {
        writer.pause(&work.host, until).await?;
    }
    if done.stops_rolling {
        writer.stop_rolling(work.claim.id).await?;
        writer.drop_if_never_scored(work.claim.id).await?;
    }
    if let (Some((subject, records)), Some(score)) = (&done.visited, score)
        && let Some(record) = records.last()
    {
        writer.save_record(subject, record).await?;
        if writer.has_other_voids(subject, records).await? {
            return Ok(Stored::WithoutScore);
        }
        writer.save_score(subject, score, true).await?;
    }
    Ok(Stored::Whole)
}
