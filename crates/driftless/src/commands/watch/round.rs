//! One round: each server is checked, and then listened to until the next round is due.

use std::time::Duration;

use driftless_gate::{Gate, Live, Lock, Locked, Memory, is_up};
use driftless_report::check::{Level, ServerReport};
use driftless_store::{ToolChange, WatchedCheck};
use futures::future::join_all;
use jiff::SignedDuration;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::outbox::{Outbox, survive};
use crate::output::say;

const CHECKS_KEPT: SignedDuration = SignedDuration::from_hours(90 * 24);
/// A server that sends notices without end gets one check in this time.
const LEAST_GAP: Duration = Duration::from_secs(1);

pub struct Round<'a, 'e> {
    pub gate: &'a Gate<'e>,
    pub lock: &'a Lock,
    pub outbox: &'a Outbox,
    pub end: Instant,
}

impl<'e> Round<'_, 'e> {
    /// Returns the level of the worst scheduled check.
    pub async fn run(&self, servers: &[&Locked]) -> Level {
        let (sender, mut recorded) = mpsc::unbounded_channel();
        let watches = join_all(servers.iter().map(|locked| self.watch(locked, sender.clone())));
        drop(sender);
        let heartbeat = async {
            let mut levels = Vec::new();
            while let Some(level) = recorded.recv().await {
                levels.push(level);
            }
            // A watcher that has nothing to check, or cannot record its checks, must not look alive.
            if servers.is_empty() || levels.len() < servers.len() {
                return Level::Unknown;
            }
            self.outbox.beat().await;
            levels.into_iter().max().unwrap_or(Level::Unknown)
        };
        let (outcomes, level) = tokio::join!(watches, heartbeat);
        outcomes.into_iter().for_each(survive);
        level
    }

    async fn watch(&self, locked: &Locked, recorded: mpsc::UnboundedSender<Level>) -> anyhow::Result<()> {
        let (label, key) = (self.lock.label(locked), super::key_of(locked));
        let stored = self.outbox.store.watch_memory(&self.outbox.watcher, &key).await?;
        let mut memory: Memory = stored.and_then(|body| serde_json::from_str(&body).ok()).unwrap_or_default();
        let (mut report, mut live) = self.gate.check_remembering(&label, locked, &memory).await;
        self.record(locked, &mut memory, &mut report, live.as_ref(), true).await?;
        let _ = recorded.send(report.level());
        drop(recorded);
        let is_listening = match &mut live {
            Some(live) => Instant::now() < self.end && live.subscribe().await,
            None => false,
        };
        while let Some(mut listening) = live.take() {
            if !is_listening
                || Instant::now() >= self.end
                || timeout_at(self.end, listening.list_change()).await != Ok(true)
            {
                listening.close().await;
                break;
            }
            let next = self.end.min(Instant::now() + LEAST_GAP);
            (report, live) = self.gate.judge_again(&label, locked, listening).await;
            self.record(locked, &mut memory, &mut report, live.as_ref(), false).await?;
            sleep_until(next).await;
        }
        Ok(())
    }

    /// Only a scheduled check counts toward uptime, or a talkative server would outvote its own outages.
    async fn record(
        &self,
        locked: &Locked,
        memory: &mut Memory,
        report: &mut ServerReport,
        live: Option<&Live<'e>>,
        is_scheduled: bool,
    ) -> anyhow::Result<()> {
        let (Outbox { store, watcher, .. }, at, key) = (self.outbox, self.outbox.clock.now(), super::key_of(locked));
        let changes =
            live.map(|live| memory.see(locked, self.gate.settings.of(&locked.name), &live.contract, report, at));
        let alerts = memory.alerts(report, at);
        say(&format!("{}  {}", at.strftime("%F %T"), report.line(0).trim_end()));
        let mut writer = store.write().await?;
        if is_scheduled && !report.was_not_tried() {
            let check = WatchedCheck {
                at,
                is_up: is_up(report),
                latency_ms: report.latency_ms,
                skew_seconds: report.clock_skew_seconds,
            };
            writer.save_check(watcher, &key, check).await?;
            writer.forget_checks(watcher, &key, at - CHECKS_KEPT).await?;
        }
        let since = changes.as_ref().and_then(|changes| changes.since);
        for (tool, findings) in changes.into_iter().flat_map(|changes| changes.by_tool) {
            writer.save_change(watcher, &ToolChange { server: key.clone(), tool, at, since, findings }).await?;
        }
        writer.save_watch_memory(watcher, &key, &serde_json::to_string(memory)?).await?;
        self.outbox.post(writer, &alerts).await
    }
}
