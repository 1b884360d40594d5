//! `watch --feed`: sends the service's public change feed to the alert channels.

use std::time::Duration;

use driftless_contract::text::counted;
use driftless_notify::{Alert, Level};
use driftless_score::BreakSummary;
use driftless_store::{EntryKind, FeedEntry};
use serde_json::json;

use super::outbox::{Outbox, survive};

/// What the place in the feed is kept under, beside the memories of servers.
const CURSOR: &str = "feed";
const PAGE: u32 = 200;
pub const USUAL_INTERVAL: Duration = Duration::from_secs(10);

pub async fn keep_forwarding(outbox: &Outbox, every: Duration) {
    loop {
        survive(forward(outbox).await);
        tokio::time::sleep(every).await;
    }
}

/// The cursor moves in the transaction that posts the alerts. A first run starts at the feed's end.
pub async fn forward(outbox: &Outbox) -> anyhow::Result<()> {
    let Outbox { store, watcher, .. } = outbox;
    let kept: Option<i64> = store.watch_memory(watcher, CURSOR).await?.map(|text| text.parse()).transpose()?;
    let (mut cursor, mut is_saved) = (kept.unwrap_or(store.feed_head().await?), kept.is_some());
    loop {
        let entries = store.feed(cursor, PAGE).await?;
        if entries.is_empty() && is_saved {
            outbox.beat().await;
            return Ok(());
        }
        (cursor, is_saved) = (entries.last().map_or(cursor, |entry| entry.id), true);
        let mut writer = store.write().await?;
        writer.save_watch_memory(watcher, CURSOR, &cursor.to_string()).await?;
        outbox.post(writer, &entries.iter().filter_map(alert).collect::<Vec<_>>()).await?;
    }
}

fn alert(entry: &FeedEntry) -> Option<Alert> {
    let tools = counted(entry.breaks.iter().map(|one| one.tool_count).sum(), "tool");
    let (level, summary) = match entry.kind {
        EntryKind::Break => (Level::Alert, format!("{tools} broke")),
        EntryKind::Restored => (Level::Recovery, format!("{tools} restored")),
        EntryKind::Correction => (Level::Info, "a correction".to_owned()),
        EntryKind::First | EntryKind::Update => return None,
    };
    let line = |one: &BreakSummary| format!("{} → {}: {}", one.from, one.to, one.tools.join(", "));
    let withdrawn = entry.withdrawn.iter().map(|one| format!("withdrawn: {}", line(one)));
    let lines = entry.reason.iter().cloned().chain(entry.breaks.iter().map(line)).chain(withdrawn);
    Some(Alert {
        kind: format!("score.{}", entry.kind.as_str()),
        level,
        at: entry.at,
        subject: entry.score.target.clone(),
        summary: format!("{summary}; now {}", entry.score.headline),
        lines: lines.map(|line| driftless_contract::text::printable(&line)).collect(),
        details: json!(entry),
    })
}
