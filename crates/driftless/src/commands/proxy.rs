//! `proxy`: stands between a client and a locked server, and puts itself into the client's file.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use driftless_contract::text::{printable, printable_lines};
use driftless_gate::{EntryEdit, Gate, GivenCommand, Lock, ProxyOptions, Settings};
use driftless_notify::Alert;
use driftless_proxy::{Comparison, Proxy, ProxyError, answer_first_request};
use driftless_report::Detail;
use driftless_report::check::ServerReport;
use driftless_watch::{Reporter, Services, WatchLog};
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::mpsc;

use crate::approval::TerminalApprover;
use crate::options::{EngineOptions, Global};
use crate::output::{error_text, print, print_json, say};
use crate::places;
use crate::project::ProjectFiles;
use crate::status::Status;

/// For an alert that a channel did not take.
const RETRY_INTERVAL: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// The locked server, as NAME or CLIENT:NAME
    #[arg(value_name = "NAME", required = true)]
    server: Option<String>,
    #[command(flatten)]
    mode: Mode,
    /// The folder that the other paths start from [default: the nearest in this repository that has the lock]
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    #[command(flatten)]
    files: ProjectFiles,
    /// The server's command, as `proxy install` has the client pass it
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(clap::Args)]
struct Mode {
    /// Show the model only the locked tools, and stop a call that a change has broken
    #[arg(long)]
    enforce: bool,
    /// Keep the shapes of the calls in driftless.usage, beside the lock
    #[arg(long)]
    record: bool,
}

impl Mode {
    fn in_words(&self) -> &'static str {
        match (self.enforce, self.record) {
            (true, true) => "now runs behind the proxy, which enforces the lock and records calls",
            (true, false) => "now runs behind the proxy, which enforces the lock and records nothing",
            (false, true) => "now runs behind the proxy, which reports changes and records calls",
            (false, false) => "now runs behind the proxy, which reports changes and records nothing",
        }
    }
}

#[derive(clap::Subcommand)]
enum Action {
    /// Put the proxy in front of locked servers, in their clients' files
    Install {
        #[command(flatten)]
        entries: Entries,
        #[command(flatten)]
        mode: Mode,
    },
    /// Give the entries back as they were
    Uninstall(Entries),
}

#[derive(clap::Args)]
struct Entries {
    /// Only these, each as NAME or CLIENT:NAME
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    #[command(flatten)]
    files: ProjectFiles,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    match &arguments.action {
        Some(Action::Install { entries, mode }) => entries.edit(global, Some(mode)).await?,
        Some(Action::Uninstall(entries)) => entries.edit(global, None).await?,
        None => arguments.serve_or_explain(global).await?,
    }
    Ok(Status::Fine)
}

impl Entries {
    /// Without a mode, the proxy is taken out.
    async fn edit(&self, global: &Global, mode: Option<&Mode>) -> anyhow::Result<()> {
        let is_json = global.wants_json()?;
        let engine = self.engine.engine()?;
        let mut gate = Gate::open(&engine, places::of_this_user()?, self.files.gate_options(&self.engine))?;
        let (edits, done, as_before) = match mode {
            Some(mode) => {
                let lockfile = &self.files.lockfile;
                let lock = Lock::require(lockfile)?;
                gate.seek_approval_to_check(&lock.chosen(&self.servers)?, &self.servers, &TerminalApprover).await?;
                let options = ProxyOptions { lockfile, enforces: mode.enforce, records: mode.record };
                (gate.install_proxy(&lock, &self.servers, &options)?, mode.in_words(), "has the proxy already")
            }
            None => (gate.uninstall_proxy(&self.servers)?, "is as it was before the proxy", "has no proxy"),
        };
        if is_json {
            return print_json(&json!({"servers": edits}));
        }
        for EntryEdit { name, place, changed, cautions } in &edits {
            print(&(printable(&format!("{name} ({place}) {}.", if *changed { done } else { as_before })) + "\n"))?;
            cautions.iter().try_for_each(|caution| print(&format!("  {caution}\n")))?;
        }
        match edits.iter().any(|edit| edit.changed) {
            true => print("Restart the server in your client for this to take effect.\n"),
            false if edits.is_empty() => print("No entry has the proxy.\n"),
            false => Ok(()),
        }
    }
}

impl Arguments {
    /// A proxy that only reports is no reason for a server to be down.
    async fn serve_or_explain(&self, global: &Global) -> anyhow::Result<()> {
        let started_in = places::of_this_user()?.folder;
        let Err(error) = self.serve(global, started_in.clone()).await else { return Ok(()) };
        if matches!(error.downcast_ref(), Some(ProxyError::Ended(_) | ProxyError::Input(_))) {
            return Err(error);
        }
        if let Some((program, arguments)) = self.command.split_first().filter(|_| !self.mode.enforce) {
            log(&format!("warning: the server runs without the proxy: {}", error_text(&error)));
            let failure = Command::new(program).args(arguments).current_dir(started_in).exec();
            return Err(failure).context("the server cannot be started");
        }
        if !std::io::stdin().is_terminal() {
            answer_first_request(&error_text(&error)).await;
        }
        Err(error)
    }

    async fn serve(&self, global: &Global, started_in: PathBuf) -> anyhow::Result<()> {
        let lockfile = &self.files.lockfile;
        let project = self.project.as_deref().unwrap_or_else(|| folder_with(lockfile, &started_in));
        std::env::set_current_dir(project).with_context(|| format!("cannot use the folder {}", project.display()))?;

        let engine = self.engine.engine()?;
        let gate = Gate::open(&engine, places::of_this_user()?, self.files.gate_options(&self.engine))?;
        let (label, locked) = {
            let lock = Lock::require(lockfile)?;
            let locked = gate.one_locked(&lock, self.server.as_deref().unwrap_or_default())?;
            (lock.label(locked), Arc::new(locked.clone()))
        };
        let mut gate = gate.for_proxy_of(&locked)?;
        gate.seek_approval_to_check(&[&locked], self.server.as_slice(), &TerminalApprover).await?;
        let given =
            (!self.command.is_empty()).then(|| GivenCommand { words: self.command.clone(), folder: started_in });
        let (is_enforced, records) = (self.mode.enforce, self.mode.record);
        let proxy = Proxy { gate: &gate, lockfile, locked, label: &label, given, is_enforced, records, log };
        let (sender, comparisons) = mpsc::unbounded_channel();
        let (outcome, ()) = tokio::join!(proxy.run(sender), report(global, lockfile, &gate.settings, comparisons));
        Ok(outcome?)
    }
}

/// A client may start a server in a subfolder. Outside the repository, a lock could be a stranger's.
fn folder_with<'a>(lockfile: &Path, start: &'a Path) -> &'a Path {
    let levels = start.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    start.ancestors().take(levels + 1).find(|folder| folder.join(lockfile).exists()).unwrap_or(start)
}

fn log(line: &str) {
    say(&format!("driftless: {}", printable_lines(line)));
}

/// Nothing that fails here stops the session. Without a channel, no database is opened.
async fn report(
    global: &Global,
    lockfile: &Path,
    settings: &Settings,
    mut comparisons: mpsc::UnboundedReceiver<Comparison>,
) {
    if !settings.alerts.is_empty()
        && let Err(error) = report_to_channels(global, lockfile, settings, &mut comparisons).await
    {
        log(&format!("warning: changes go to this log alone: {}", error_text(&error)));
    }
    while let Some(Comparison { report, .. }) = comparisons.recv().await {
        ProxyLog.checked(global.clock().now(), &report);
    }
}

async fn report_to_channels(
    global: &Global,
    lockfile: &Path,
    settings: &Settings,
    comparisons: &mut mpsc::UnboundedReceiver<Comparison>,
) -> anyhow::Result<()> {
    let store = global.store().await?;
    let reporter =
        Reporter::open(Services { store: &store, clock: global.clock(), log: &ProxyLog }, lockfile, settings)?;
    loop {
        match tokio::time::timeout(RETRY_INTERVAL, comparisons.recv()).await {
            Ok(Some(Comparison { locked, report })) => {
                ProxyLog.checked(global.clock().now(), &report);
                reporter.report(&locked, &report).await.unwrap_or_else(|error| ProxyLog.warn(&error.to_string()));
            }
            Ok(None) => break,
            Err(_) => {}
        }
        reporter.flush().await;
    }
    store.close().await;
    Ok(())
}

/// All goes to stderr, since stdout is the client's.
struct ProxyLog;

impl WatchLog for ProxyLog {
    fn checked(&self, _: Timestamp, report: &ServerReport) {
        say(format!("driftless: {}{}", report.line(0), report.details(2, Detail::Screenful)).trim_end());
    }

    fn alerted(&self, alert: &Alert) -> std::io::Result<()> {
        log(&alert.headline());
        Ok(())
    }

    fn warn(&self, message: &str) {
        log(&format!("warning: {message}"));
    }
}
