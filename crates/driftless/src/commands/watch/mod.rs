//! `watch`: checks on a schedule, keeps the history, and alerts.

mod feed;
mod history;
mod outbox;
mod round;

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use driftless_capture::Engine;
use driftless_gate::{Gate, Lock, Locked, Settings};
use jiff::SignedDuration;
use tokio::time::{Instant, sleep_until};

use self::outbox::{Outbox, survive};
use self::round::Round;
use crate::options::{EngineOptions, Global};
use crate::project::{ProjectOptions, Strictness, chosen, own_places, status_of};
use crate::status::Status;

const USUAL_INTERVAL: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Arguments {
    /// Watch only these, each as NAME or CLIENT:NAME
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// The time between checks, such as 30s or 1h [default: `every` in driftless.toml, or 5m]
    #[arg(long, value_name = "TIME", value_parser = interval)]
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

fn interval(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().map(SignedDuration::from_secs).or_else(|_| text.parse::<SignedDuration>()).ok();
    let time = time.filter(|time| (1..=7 * 24 * 3600).contains(&time.as_secs()));
    time.map(SignedDuration::unsigned_abs).ok_or("expected a time from 1s to 168h, such as 5m")
}

/// What a server's history is kept under.
fn key_of(locked: &Locked) -> String {
    driftless_contract::text::printable(&format!("{}:{}", locked.client, locked.name))
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    if arguments.feed {
        return arguments.forward_the_feed(global).await.map(|()| Status::Fine);
    }
    let engine = arguments.engine.engine()?;
    let lock = arguments.project.lock()?;
    let watcher = arguments.project.lockfile.canonicalize().context("cannot find the lock")?.display().to_string();
    let servers = chosen(&lock, &arguments.servers)?;
    if arguments.history {
        let tool = arguments.tool.as_deref().unwrap_or_default();
        return history::show(global, &watcher, &lock, &servers, tool, arguments.days).await.map(|()| Status::Fine);
    }
    ensure!(!servers.is_empty(), "the lock holds no server");
    let mut gate = arguments.gate(&engine)?;
    arguments.project.seek_approval_to_check(&mut gate, &servers, &arguments.servers).await?;
    let every = arguments.interval(&gate.settings)?.unwrap_or(USUAL_INTERVAL);
    let outbox = Outbox::open(global, watcher, gate.settings.channels()?).await?;
    if arguments.once {
        let level = Round { gate: &gate, lock: &lock, outbox: &outbox, end: Instant::now() }.run(&servers).await;
        outbox.flush().await;
        outbox.store.close().await;
        return Ok(status_of(level));
    }
    tokio::join!(arguments.keep_watching(gate, lock, &outbox, every), outbox.keep_flushing());
    Ok(Status::Fine)
}

impl Arguments {
    fn gate<'e>(&self, engine: &'e Engine) -> anyhow::Result<Gate<'e>> {
        let mut gate = self.project.gate(engine)?;
        self.strictness.apply(&mut gate);
        Ok(gate)
    }

    fn interval(&self, settings: &Settings) -> anyhow::Result<Option<Duration>> {
        let written = settings.watch.every.as_deref().map(interval).transpose();
        let written = written.map_err(|why| anyhow!("cannot use {}: `every`: {why}", settings.path.display()))?;
        Ok(self.every.or(written))
    }

    async fn forward_the_feed(&self, global: &Global) -> anyhow::Result<()> {
        let settings = Settings::read(&own_places()?, self.project.settings.as_deref())?;
        let watcher = settings.path.canonicalize().context("cannot find the settings")?.display().to_string();
        let every = self.interval(&settings)?.unwrap_or(feed::USUAL_INTERVAL);
        let outbox = Outbox::open(global, watcher, settings.channels()?).await?;
        if self.once {
            feed::forward(&outbox).await?;
            outbox.flush().await;
        } else {
            tokio::join!(feed::keep_forwarding(&outbox, every), outbox.keep_flushing());
        }
        outbox.store.close().await;
        Ok(())
    }

    /// The files are read again for each round, so `lock --update` ends an incident. A changed entry is not approved.
    async fn keep_watching(&self, mut gate: Gate<'_>, mut lock: Lock, outbox: &Outbox, every: Duration) {
        loop {
            let end = Instant::now() + every;
            let is_named = |locked: &&Locked| self.servers.iter().any(|name| locked.answers_to(name));
            let servers = chosen(&lock, &self.servers).unwrap_or_else(|error| {
                survive(Err(error));
                lock.servers.iter().filter(is_named).collect()
            });
            Round { gate: &gate, lock: &lock, outbox, end }.run(&servers).await;
            sleep_until(end).await;
            let read = self.gate(gate.engine).and_then(|gate| Ok((gate, self.project.lock()?)));
            survive(read.map(|read| (gate, lock) = read).context("going on with the files as they were"));
        }
    }
}
