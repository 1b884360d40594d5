//! `watch --history`: uptime and latency by hour of day, and when each tool changed.

use anstyle::Style;
use driftless_contract::text::{counted, printable};
use driftless_gate::{Lock, Locked};
use driftless_report::diff::findings_text;
use driftless_store::{Hour, ToolChange};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::json;

use crate::options::Global;
use crate::output::{print, print_json};

const BOLD: Style = Style::new().bold();
const MAX_CHANGES: u32 = 200;

#[derive(Serialize)]
struct History {
    name: String,
    checks: i64,
    up: i64,
    clock_skew_seconds: Option<i64>,
    hours: Vec<Hour>,
    /// The hours at which failure recurs.
    recurring: Vec<i64>,
    changes: Vec<ToolChange>,
}

pub async fn show(
    global: &Global,
    watcher: &str,
    lock: &Lock,
    servers: &[&Locked],
    tool: &str,
    days: u32,
) -> anyhow::Result<()> {
    let (is_json, store) = (global.wants_json()?, global.store().await?);
    let since = global.clock().now() - SignedDuration::from_hours(24 * i64::from(days));
    let mut histories = Vec::new();
    for locked in servers {
        let key = super::key_of(locked);
        let hours = store.hours(watcher, &key, since).await?;
        let (checks, up) = hours.iter().fold((0, 0), |(checks, up), hour| (checks + hour.checks, up + hour.up));
        histories.push(History {
            name: lock.label(locked),
            checks,
            up,
            clock_skew_seconds: store.last_skew(watcher, &key).await?,
            recurring: hours.iter().filter(|hour| recurs(hour, checks, up)).map(|hour| hour.hour).collect(),
            hours,
            changes: store.tool_changes(watcher, &key, tool, MAX_CHANGES).await?,
        });
    }
    store.close().await;
    match is_json {
        true => print_json(&json!({"days": days, "servers": histories})),
        false => {
            print(&histories.iter().map(|history| history.text(days, tool.is_empty())).collect::<Vec<_>>().join("\n"))
        }
    }
}

/// It failed in this hour on more than one day, and over three times as often as in the other hours.
fn recurs(hour: &Hour, checks: i64, up: i64) -> bool {
    let (failures, other_checks) = (hour.checks - hour.up, checks - hour.checks);
    hour.days_with_failures > 1 && failures * other_checks > 3 * (checks - up - failures) * hour.checks
}

/// Rounded down, so that only a clean record shows as 100%.
fn percent(up: i64, checks: i64) -> String {
    format!("{:.1}%", (1000 * up / checks.max(1)) as f64 / 10.0)
}

fn time(at: Timestamp) -> String {
    at.strftime("%F %T").to_string()
}

impl History {
    fn text(&self, days: u32, shows_hours: bool) -> String {
        let (checks, days) = (counted(self.checks as usize, "check"), counted(days as usize, "day"));
        let uptime = if self.checks == 0 {
            "no check".into()
        } else {
            format!("up in {} of {checks}", percent(self.up, self.checks))
        };
        let skew = self.clock_skew_seconds.map(|skew| format!(", clock skew {skew:+} s")).unwrap_or_default();
        let mut text = format!("{BOLD}{}{BOLD:#}  {uptime} in {days}{skew}\n", printable(&self.name));
        if shows_hours && self.checks > 0 {
            text += "  UTC    checks   uptime   latency\n";
            text.extend(self.hours.iter().map(|hour| self.row(hour)));
        }
        for ToolChange { tool, at, since, findings, .. } in &self.changes {
            let start = since.map_or("the lock".to_owned(), time);
            text += &format!(
                "  {BOLD}{tool}{BOLD:#} changed between {start} and {} UTC\n{}",
                time(*at),
                findings_text(findings, 4)
            );
        }
        text + if self.changes.is_empty() { "  No change was seen.\n" } else { "" }
    }

    fn row(&self, hour: &Hour) -> String {
        let Hour { hour: start, checks, up, days_with_failures, .. } = hour;
        let latency = hour.mean_latency_ms.map_or("-".to_owned(), |latency| format!("{latency} ms"));
        let mark = match self.recurring.contains(start) {
            true => format!("  {BOLD}← failed at this hour on {days_with_failures} days{BOLD:#}"),
            false => String::new(),
        };
        format!("  {start:02}:00  {checks:>6}  {:>7}  {latency:>8}{mark}\n", percent(*up, *checks))
    }
}
