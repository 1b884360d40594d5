//! Keeps each alert in the database until every channel has taken it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use driftless_crawler::Clock;
use driftless_gate::{Channels, random_text};
use driftless_net::Client;
use driftless_notify::{Alert, Channel, Undelivered, ping, retry_delay};
use driftless_store::{Store, Writer};
use futures::future::join_all;
use jiff::SignedDuration;

use crate::output::{error_text, print, print_json_line, say};

const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(72);

pub struct Outbox {
    pub store: Store,
    pub clock: Clock,
    /// Whose alerts and history these are.
    pub watcher: String,
    is_json: bool,
    channels: Channels,
    /// For each channel, whether it has asked for no more.
    gone: Vec<AtomicBool>,
    client: Client,
}

/// A watcher outlasts a fault of its own.
pub fn survive(outcome: anyhow::Result<()>) {
    if let Err(error) = outcome {
        say(&format!("warning: {}", error_text(&error)));
    }
}

impl Outbox {
    pub async fn open(global: &crate::options::Global, watcher: String, channels: Channels) -> anyhow::Result<Self> {
        let (is_json, gone) = (global.wants_json()?, channels.alerts.iter().map(|_| AtomicBool::default()).collect());
        Ok(Self {
            store: global.store().await?,
            clock: global.clock(),
            watcher,
            is_json,
            channels,
            gone,
            client: Client::open()?,
        })
    }

    /// Commits the alerts along with whatever raised them, so that a crash neither loses nor repeats one.
    pub async fn post(&self, mut writer: Writer, alerts: &[Alert]) -> anyhow::Result<()> {
        for alert in alerts {
            let (id, body) = (format!("msg_{}", random_text(12)), serde_json::to_string(alert)?);
            for (key, _) in &self.channels.alerts {
                writer.post(&self.watcher, key.as_str(), &id, &body, self.clock.now()).await?;
            }
        }
        writer.commit().await?;
        for alert in alerts {
            let lines = alert.lines.iter().map(|line| format!("  {line}\n")).collect::<String>();
            match self.is_json {
                true => print_json_line(&alert.event())?,
                false => print(&format!("{}  {}\n{lines}", alert.at.strftime("%F %T"), alert.headline()))?,
            }
        }
        Ok(())
    }

    /// Sends all that is due.
    pub async fn flush(&self) {
        join_all((0..self.gone.len()).map(|at| self.drain(at))).await.into_iter().for_each(survive);
    }

    /// Never returns. Each channel has a loop of its own, so that a slow one delays no other.
    pub async fn keep_flushing(&self) {
        let keep_draining = |at| async move {
            loop {
                survive(self.drain(at).await);
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        join_all((0..self.gone.len()).map(keep_draining)).await;
        std::future::pending().await
    }

    async fn drain(&self, at: usize) -> anyhow::Result<()> {
        let (key, channel): &(_, Channel) = &self.channels.alerts[at];
        while let Some(letter) = self.store.next_letter(&self.watcher, key.as_str()).await?
            && letter.due_at <= self.clock.now()
        {
            let sent = match self.gone[at].load(Ordering::Relaxed) {
                true => Ok(()),
                false => channel.deliver(&self.client, &letter.id, &serde_json::from_str(&letter.body)?).await,
            };
            let (now, kind) = (self.clock.now(), channel.kind());
            match sent {
                Ok(()) => {}
                Err(Undelivered::Failed { why, retry_after }) if now.duration_since(letter.made_at) < LONGEST_WAIT => {
                    let delay = retry_delay(letter.attempts + 1, retry_after);
                    say(&format!(
                        "warning: the {kind} channel did not take an alert: {why}; next try in {} s",
                        delay.as_secs()
                    ));
                    return Ok(self.store.postpone_letter(key.as_str(), &letter.id, now + delay).await?);
                }
                Err(error) => {
                    self.gone[at].store(matches!(error, Undelivered::Gone), Ordering::Relaxed);
                    say(&format!("warning: an alert for the {kind} channel is given up: {error}"));
                }
            }
            self.store.discard_letter(key.as_str(), &letter.id).await?;
        }
        Ok(())
    }

    pub async fn beat(&self) {
        if let Some(url) = &self.channels.heartbeat {
            survive(ping(&self.client, url).await.map_err(|error| anyhow::anyhow!("the heartbeat failed: {error}")));
        }
    }
}
