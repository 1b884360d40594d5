//! `status`: how the crawl is doing.

use driftless_contract::text::printable;
use driftless_report::style::BOLD;
use driftless_store::{Backlog, HeldBreak, JobFault, ServiceStatus};
use jiff::SignedDuration;

use crate::options::Global;
use crate::output::{print, print_json};
use crate::status::Status;

const MAX_PAUSES: usize = 20;

pub async fn run(global: &Global) -> anyhow::Result<Status> {
    let is_json = global.wants_json()?;
    let store = global.store().await?;
    let status = store.status(global.clock().now()).await?;
    match is_json {
        true => print_json(&status)?,
        false => print(&status_text(&status))?,
    }
    Ok(Status::Fine)
}

pub fn status_text(status: &ServiceStatus) -> String {
    let mut text = format!("{BOLD}Backlog         due  running  retrying  resting  longest wait{BOLD:#}\n");
    for (job, Backlog { due, running, oldest_seconds, retrying, resting }) in &status.backlog {
        let wait = SignedDuration::from_secs(*oldest_seconds);
        text += &format!("  {job:<9}{due:>8}{running:>9}{retrying:>10}{resting:>9}  {wait:#}\n");
    }
    if status.put_off > 0 {
        text += &format!("  Scored packages that wait for their track record: {}\n", status.put_off);
    }
    let groups = [
        ("Freshness", &status.freshness),
        ("Listings", &status.listings),
        ("Scores", &status.scores),
        ("Outcomes", &status.outcomes),
    ];
    for (title, counts) in groups.into_iter().filter(|(_, counts)| !counts.is_empty()) {
        text += &format!("\n{BOLD}{title}{BOLD:#}\n");
        text.extend(counts.iter().map(|(name, count)| format!("  {name:<20}{count:>8}\n")));
    }
    text.extend(status.clock.iter().map(|notice| format!("\n{BOLD}Clock{BOLD:#}\n  {notice}\n")));
    if !status.paused.is_empty() {
        text += &format!("\n{BOLD}Hosts that asked for a pause, or are down{BOLD:#} ({})\n", status.paused.len());
        for (host, end) in status.paused.iter().take(MAX_PAUSES) {
            text += &format!("  {}: until {}\n", printable(host), end.strftime("%F %T UTC"));
        }
    }
    if status.held_breaks > 0 {
        text += &format!("\n{BOLD}Breaks held until they are confirmed{BOLD:#} ({})\n", status.held_breaks);
        for HeldBreak { target, since } in &status.held {
            text += &format!("  {}: since {}\n", printable(target), since.strftime("%F %T UTC"));
        }
    }
    if !status.faults.is_empty() {
        text += &format!("\n{BOLD}Faults of ours{BOLD:#} (`driftless retry` runs them now)\n");
        for JobFault { target, cause } in &status.faults {
            text += &format!("  {}: {}\n", printable(target), printable(cause));
        }
    }
    text
}
