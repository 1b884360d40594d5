//! Notices a schedule from the future, and decides whether it is this clock that is right.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use driftless_store::{ClockTrust, StoreError};
use jiff::SignedDuration;

use crate::context::JobContext;

const CHECK_INTERVAL: Duration = Duration::from_secs(600);
const REGISTRY_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_DISAGREEMENT: SignedDuration = SignedDuration::from_hours(1);

pub(super) async fn correct(context: &JobContext) -> Result<(), StoreError> {
    let (store, now) = (&context.store, context.clock.now());
    let mut is_in_doubt = store.future_day(now).await?.is_some();
    if is_in_doubt {
        let trust =
            if agrees_with_the_registry(context).await { ClockTrust::Corroborated } else { ClockTrust::Unchecked };
        store.return_to_the_present(now, trust).await?;
        is_in_doubt = store.future_day(now).await?.is_some();
        let notice = store.clock_notice(now).await?.unwrap_or_default();
        tracing::warn!("{notice}");
    }
    context.doubts_the_clock.store(is_in_doubt, Ordering::Relaxed);
    Ok(())
}

pub(super) async fn keep_correcting(context: &JobContext) -> Infallible {
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        if let Err(error) = correct(context).await {
            tracing::warn!("cannot check the schedule against the clock: {error}");
        }
    }
}

async fn agrees_with_the_registry(context: &JobContext) -> bool {
    let registry = context.engine.settings.registry.as_ref().filter(|_| context.clock.is_the_machines());
    let Some(registry) = registry else { return false };
    let time = tokio::time::timeout(REGISTRY_TIMEOUT, registry.time()).await.unwrap_or_default();
    time.is_some_and(|time| time.duration_since(context.clock.now()).abs() < MAX_DISAGREEMENT)
}
