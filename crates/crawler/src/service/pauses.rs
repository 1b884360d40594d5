//! Pauses a source that is down, and makes any source's pause hold for every worker.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use driftless_sources::pauses;
use driftless_store::StoreError;

use super::locked;
use crate::context::JobContext;

/// Keeps these pauses apart from those of the endpoints on the same host.
const SOURCE: &str = "source ";

/// A source is down when this many jobs in a minute could not reach it. Each has tried several times.
const FAILURES_OF_AN_OUTAGE: usize = 16;
const FAILURE_WINDOW: Duration = Duration::from_secs(60);
const PAUSE_OF_AN_OUTAGE: Duration = Duration::from_secs(300);

/// The hosts that jobs have lately failed to reach, the oldest first.
#[derive(Default)]
pub(super) struct SourceFailures(Mutex<VecDeque<(Instant, String)>>);

impl SourceFailures {
    pub fn add(&self, host: &str) {
        let mut failures = locked(&self.0);
        failures.retain(|(at, _)| at.elapsed() < FAILURE_WINDOW);
        failures.push_back((Instant::now(), host.to_owned()));
        if failures.iter().filter(|(_, failed)| failed == host).count() >= FAILURES_OF_AN_OUTAGE {
            pauses::begin(host, PAUSE_OF_AN_OUTAGE);
        }
    }
}

/// Stores the pauses that this process was asked for.
pub(super) async fn share_pauses(context: &JobContext) -> Result<(), StoreError> {
    for (host, wait) in pauses::take_unshared() {
        let mut writer = context.store.write().await?;
        writer.pause(&format!("{SOURCE}{host}"), context.clock.now() + wait).await?;
        writer.commit().await?;
    }
    Ok(())
}

/// Takes on the pauses that any worker was asked for.
pub(super) async fn adopt_pauses(context: &JobContext) -> Result<(), StoreError> {
    for (key, ends_at) in context.store.pauses(context.clock.now()).await? {
        let Some(host) = key.strip_prefix(SOURCE) else { continue };
        pauses::adopt(host, ends_at.duration_since(context.clock.now()).try_into().unwrap_or_default());
    }
    Ok(())
}
