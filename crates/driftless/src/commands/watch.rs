//! `watch`: checks on a schedule, keeps the history, and alerts.

use std::time::Duration;

use driftless_contract::text::printable_lines;
use driftless_gate::{Gate, GateOptions, Lock, Settings};
use driftless_notify::Alert;
use driftless_report::check::ServerReport;
use driftless_watch::feed::Forwarder;
use driftless_watch::{HistoryQuery, Services, WatchLog, Watcher, parse_interval};
use jiff::Timestamp;
use serde_json::json;

use crate::approval::TerminalApprover;
use crate::options::{EngineOptions, Global};
use crate::output::{print, print_json, printable_json, say, write_stdout};
use crate::places;
use crate::project::{ProjectOptions, Strictness};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Watch only these, each as NAME or CLIENT:NAME
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// The time between checks, such as 30s or 1h [default: `every` in driftless.toml, or 5m]
    #[arg(long, value_name = "TIME", value_parser = parse_interval)]
    every: Option<Duration>,
    /// Check once, send the alerts that are due, and exit with the status of `check`
    #[arg(long)]
    once: bool,
    /// Check nothing. Print uptime and latency by hour of day, and when each tool changed
    #[arg(long, conflicts_with_all = ["once", "every"])]
    history: bool,
    /// Check nothing. Send the breaks, repairs and corrections of the service's database to the channels of --settings
    #[arg(long, requires = "settings", conflicts_with_all = ["history", "servers"])]
    feed: bool,
    /// Print only this tool's changes
    #[arg(long, value_name = "NAME", requires = "history")]
    tool: Option<String>,
    /// The days of uptime to print
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=90))]
    days: u32,
    #[command(flatten)]
    strictness: Strictness,
    #[command(flatten)]
    project: ProjectOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let log = TerminalLog { is_json: global.wants_json()? };
    if arguments.feed {
        arguments.forward_the_feed(global, &log).await?;
    } else if arguments.history {
        arguments.print_history(global, &log).await?;
    } else {
        return arguments.watch(global, &log).await;
    }
    Ok(Status::Fine)
}

impl Arguments {
    async fn watch(&self, global: &Global, log: &TerminalLog) -> anyhow::Result<Status> {
        let engine = self.engine.engine()?;
        let lockfile = &self.project.files.lockfile;
        let lock = Lock::require(lockfile)?;
        let options = self.project.gate_options_with(&self.engine, &self.strictness);
        // A round every few minutes is no time to ask the index, or to install in the sandbox.
        let options = GateOptions { examines_packages: false, ..options };
        let gate = Gate::open(&engine, places::of_this_user()?, options)?;
        let mut watcher = Watcher { gate, lock, lockfile, names: &self.servers, interval: self.every };
        watcher.prepare(&TerminalApprover).await?;

        let store = global.store().await?;
        let services = Services { store: &store, clock: global.clock(), log };
        if !self.once {
            watcher.keep_checking(services).await?;
            return Ok(Status::Fine);
        }
        let severity = watcher.check_once(services).await?;
        store.close().await;
        Ok(severity.into())
    }

    async fn print_history(&self, global: &Global, log: &TerminalLog) -> anyhow::Result<()> {
        let lockfile = &self.project.files.lockfile;
        let lock = Lock::require(lockfile)?;
        let servers = lock.chosen(&self.servers)?;
        let tool = self.tool.as_deref().filter(|tool| !tool.is_empty());
        let query = HistoryQuery { lock: &lock, lockfile, days: self.days, tool };
        let store = global.store().await?;
        let histories = query.read(Services { store: &store, clock: global.clock(), log }, &servers).await?;
        store.close().await;
        if log.is_json {
            return print_json(&json!({"days": self.days, "servers": histories}));
        }
        let texts: Vec<String> =
            histories.iter().map(|history| history.text(&query, self.project.detail.detail())).collect();
        print(&texts.join("\n"))
    }

    async fn forward_the_feed(&self, global: &Global, log: &TerminalLog) -> anyhow::Result<()> {
        let settings = Settings::read(&places::of_this_user()?, self.project.files.settings.as_deref())?;
        let store = global.store().await?;
        let services = Services { store: &store, clock: global.clock(), log };
        let forwarder = Forwarder::new(services, &settings, self.every)?;
        match self.once {
            true => forwarder.forward_once().await?,
            false => forwarder.keep_forwarding().await,
        }
        store.close().await;
        Ok(())
    }
}

/// Alerts go to stdout, and the rest to stderr.
struct TerminalLog {
    is_json: bool,
}

impl WatchLog for TerminalLog {
    fn checked(&self, at: Timestamp, report: &ServerReport) {
        say(&format!("{}  {}", at.strftime("%F %T"), report.line(0).trim_end()));
    }

    fn alerted(&self, alert: &Alert) -> std::io::Result<()> {
        if self.is_json {
            return write_stdout(&printable_json(&serde_json::to_string(&alert.event())?));
        }
        let mut text = format!("{}  {}\n", alert.at.strftime("%F %T"), alert.headline());
        text.extend(alert.lines.iter().map(|line| format!("  {line}\n")));
        write_stdout(&text)
    }

    fn warn(&self, message: &str) {
        say(&format!("warning: {}", printable_lines(message)));
    }
}
