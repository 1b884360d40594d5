//! `lock`: pins the contracts of the servers that a folder's clients use.

use driftless_contract::text::counted;
use driftless_gate::{Gate, GateOptions, Lock, Pinned, lock_outcome};
use driftless_scan::ProgressDisplay;

use crate::approval::TerminalApprover;
use crate::options::{EngineOptions, Global};
use crate::output::say;
use crate::places;
use crate::progress::StderrProgress;
use crate::project::{ProjectOptions, print_report};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Lock only these, each as NAME or CLIENT:NAME. A personal server is locked only when it is named
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// Accept what has changed, and drop what is no longer configured
    #[arg(long)]
    update: bool,
    /// Ask an endpoint for protocol 2026-07-28 first. `check` then does so too
    #[arg(long)]
    prefer_stateless: bool,
    #[command(flatten)]
    project: ProjectOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let Arguments { servers, update, prefer_stateless, project, engine } = &arguments;
    let options = GateOptions { prefers_stateless: *prefer_stateless, ..project.gate_options(engine) };
    let engine = engine.engine()?;
    let mut gate = Gate::open(&engine, places::of_this_user()?, options)?;
    let mut lock = Lock::read(&project.files.lockfile, *update)?.unwrap_or_default();
    gate.prepare_to_lock(&lock, servers, &TerminalApprover).await?;

    let progress = StderrProgress.start("lock", "capturing");
    let Pinned { report, was_written } = gate.lock_all(&mut lock, &project.files.lockfile, servers, *update).await?;
    drop(progress);
    if was_written {
        say(&format!("{} holds {}.", project.files.lockfile.display(), counted(lock.servers.len(), "server")));
    }
    print_report(global, &report, project.detail.detail())?;
    Ok(lock_outcome(&report).into())
}
