//! Tells the alert channels what a proxy has seen: each incident once, however many sessions meet it.

use std::path::Path;

use driftless_gate::{Locked, Settings};
use driftless_report::check::ServerReport;

use crate::incidents::ServerState;
use crate::keys::{key_of, watcher_of};
use crate::outbox::Outbox;
use crate::{Services, WatchError};

pub struct Reporter<'a> {
    outbox: Outbox<'a>,
}

impl<'a> Reporter<'a> {
    pub fn open(services: Services<'a>, lockfile: &Path, settings: &Settings) -> Result<Self, WatchError> {
        Ok(Self { outbox: Outbox::open(services, watcher_of(lockfile, "lock")?, settings)? })
    }

    pub async fn report(&self, locked: &Locked, report: &ServerReport) -> Result<(), WatchError> {
        let mut key = key_of(&self.outbox.watcher, locked);
        // A proxy makes no calls, so it must not end an incident that `watch` has opened for one.
        key.server = format!("proxy:{}", key.server);
        let mut writer = self.outbox.store.write().await?;
        let mut state: ServerState = serde_json::from_str(&writer.lock_watch_state(&key).await?).unwrap_or_default();
        state.follow(locked);
        let alerts = state.alerts(report, self.outbox.clock.now());
        writer.save_watch_state(&key, &serde_json::to_string(&state)?).await?;
        self.outbox.commit_with(writer, &alerts).await
    }

    /// Sends the alerts that are due.
    pub async fn flush(&self) {
        self.outbox.flush().await;
    }
}
