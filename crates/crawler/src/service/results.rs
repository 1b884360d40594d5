//! Stores what jobs have done, in the transaction that ends their claims.

use std::sync::{Arc, Mutex};

use driftless_score::Score;
use driftless_store::{Location, StoreError, Work, Writer};
use tokio::sync::oneshot;

use super::{Service, locked};
use crate::jobs::Done;

/// Keeps a transaction short, since requests wait behind it.
const MOST_AT_ONCE: usize = 32;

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

/// SQLite has one writer, whose time goes mostly into commits. So jobs that end together share one.
#[derive(Default)]
pub(super) struct Results {
    waiting: Mutex<Vec<(Arc<Ended>, oneshot::Sender<Stored>)>>,
    turn: tokio::sync::Mutex<()>,
}

impl Results {
    pub async fn store(&self, service: &Service, ended: &Arc<Ended>) -> Result<Stored, StoreError> {
        if matches!(service.store.location, Location::Sqlite(_)) {
            let (sender, mut receiver) = oneshot::channel();
            locked(&self.waiting).push((ended.clone(), sender));
            let _turn = self.turn.lock().await;
            loop {
                match receiver.try_recv() {
                    Ok(stored) => return Ok(stored),
                    Err(oneshot::error::TryRecvError::Empty) => self.store_waiting(service).await,
                    // The shared transaction failed, perhaps through another job's fault.
                    Err(oneshot::error::TryRecvError::Closed) => break,
                }
            }
        }
        Ok(store_together(service, std::slice::from_ref(ended)).await?[0])
    }

    async fn store_waiting(&self, service: &Service) {
        let (batch, senders): (Vec<_>, Vec<_>) = {
            let mut waiting = locked(&self.waiting);
            let count = waiting.len().min(MOST_AT_ONCE);
            waiting.drain(..count).unzip()
        };
        for (sender, stored) in senders.into_iter().zip(store_together(service, &batch).await.unwrap_or_default()) {
            let _ = sender.send(stored);
        }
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
