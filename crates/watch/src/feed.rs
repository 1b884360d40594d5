//! Sends the service's public change feed to the alert channels.

use std::time::Duration;

use driftless_contract::text::{counted, printable};
use driftless_gate::Settings;
use driftless_notify::{Alert, Level};
use driftless_score::BreakSummary;
use driftless_store::{EntryKind, FeedEntry, FeedId, WatchKey};
use serde_json::json;

use crate::keys::watcher_of;
use crate::log::warn_of_error;
use crate::outbox::Outbox;
use crate::{Services, WatchError, interval};

/// What the place in the feed is kept under, beside the states of servers.
const CURSOR_NAME: &str = "feed";
const PAGE_SIZE: u32 = 200;
const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);

pub struct Forwarder<'a> {
    outbox: Outbox<'a>,
    interval: Duration,
}

impl<'a> Forwarder<'a> {
    /// Without an `interval`, it is that of the settings.
    pub fn new(services: Services<'a>, settings: &Settings, interval: Option<Duration>) -> Result<Self, WatchError> {
        let watcher = watcher_of(&settings.path, "settings")?;
        let interval = interval::choose(interval, settings, DEFAULT_INTERVAL)?;
        Ok(Self { outbox: Outbox::open(services, watcher, settings)?, interval })
    }

    pub async fn forward_once(&self) -> Result<(), WatchError> {
        self.queue_new_entries().await?;
        self.outbox.flush().await;
        Ok(())
    }

    /// Never returns.
    pub async fn keep_forwarding(&self) {
        let keep_queueing = async {
            loop {
                warn_of_error(self.outbox.log, self.queue_new_entries().await);
                tokio::time::sleep(self.interval).await;
            }
        };
        tokio::join!(keep_queueing, self.outbox.keep_flushing());
    }

    /// A first run starts at the feed's end.
    async fn queue_new_entries(&self) -> Result<(), WatchError> {
        let store = self.outbox.store;
        let key = WatchKey { watcher: self.outbox.watcher.clone(), server: CURSOR_NAME.into() };
        let mut cursor = match store.watch_state(&key).await? {
            Some(saved) => serde_json::from_str(&saved)?,
            None => {
                let head = store.feed_head().await?;
                self.move_cursor(&key, head, &[]).await?;
                head
            }
        };
        loop {
            let entries = store.feed(cursor, PAGE_SIZE, false).await?;
            let Some(last) = entries.last() else { break };
            cursor = last.id;
            let alerts: Vec<Alert> = entries.iter().filter_map(alert).collect();
            self.move_cursor(&key, cursor, &alerts).await?;
        }
        self.outbox.send_heartbeat().await;
        Ok(())
    }

    /// In the transaction that queues the alerts.
    async fn move_cursor(&self, key: &WatchKey, cursor: FeedId, alerts: &[Alert]) -> Result<(), WatchError> {
        let mut writer = self.outbox.store.write().await?;
        writer.save_watch_state(key, &cursor.0.to_string()).await?;
        self.outbox.commit_with(writer, alerts).await
    }
}

fn alert(entry: &FeedEntry) -> Option<Alert> {
    let tools = counted(entry.breaks.iter().map(|one| one.tool_count).sum(), "tool");
    let (level, summary) = match entry.kind {
        EntryKind::Break => (Level::Alert, format!("{tools} broke")),
        EntryKind::Restored => (Level::Recovery, format!("{tools} restored")),
        EntryKind::Correction => (Level::Info, "a correction".to_owned()),
        EntryKind::First | EntryKind::Update | EntryKind::Refresh => return None,
    };
    let line = |one: &BreakSummary| format!("{} → {}: {}", one.from, one.to, one.tools.join(", "));
    let withdrawn = entry.withdrawn.iter().map(|one| format!("withdrawn: {}", line(one)));
    let lines = entry.reason.iter().cloned().chain(entry.breaks.iter().map(line)).chain(withdrawn);
    Some(Alert {
        kind: format!("score.{}", entry.kind.as_str()),
        level,
        at: entry.at,
        subject: entry.score.target.clone(),
        summary: format!("{summary}; now {}", entry.score.headline_with_impact()),
        lines: lines.map(|line| printable(&line)).collect(),
        details: json!(entry),
        sender: None,
    })
}
