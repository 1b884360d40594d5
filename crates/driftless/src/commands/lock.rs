//! `lock`: pins the contracts of the servers that a folder's clients use.

use anyhow::{bail, ensure};
use driftless_contract::text::counted;
use driftless_gate::{Gate, Lock};

use crate::options::{EngineOptions, Global};
use crate::progress::Meter;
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
    #[command(flatten)]
    project: ProjectOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let Arguments { servers, update, project, engine } = &arguments;
    let engine = engine.engine()?;
    let mut gate = project.gate(&engine)?;
    gate.looks_up_versions = true;
    let mut lock = Lock::read(&project.lockfile, *update)?.unwrap_or_default();
    let entries = gate.entries_to_lock(&lock, servers);
    for name in servers {
        let is_locked = lock.servers.iter().any(|locked| locked.answers_to(name));
        ensure!(
            is_locked || entries.iter().any(|entry| entry.answers_to(name)),
            "no configuration has a server `{name}`"
        );
    }
    if servers.is_empty() && entries.iter().all(|entry| entry.disabled_by.is_some()) {
        bail!(nothing_to_lock(&gate));
    }
    project.seek_approval(&gate, &entries, servers).await?;
    project.seek_approval_of_settings(&mut gate).await?;
    let (had_servers, meter) = (!lock.servers.is_empty(), Meter::start("lock", "capturing"));
    let report = gate.pin_all(&mut lock, servers, *update).await;
    drop(meter);
    if had_servers || !lock.servers.is_empty() {
        lock.write(&project.lockfile)?;
        crate::output::say(&format!("{} holds {}.", project.lockfile.display(), counted(lock.servers.len(), "server")));
    }
    let status = print_report(global, &report)?;
    let has_a_break = report.servers.iter().flat_map(|server| &server.findings).any(|finding| finding.is_breaking());
    // A server that gave no list has broken nothing that `lock` knows of.
    Ok(match status {
        Status::Breaking if report.servers.iter().any(|server| server.outcome() == "invalid-entry") => Status::BadInput,
        Status::Breaking if !has_a_break => Status::CouldNotTell,
        status => status,
    })
}

fn nothing_to_lock(gate: &Gate) -> String {
    let entries = gate.configuration.entries.iter().filter(|entry| entry.disabled_by.is_none());
    let mut personal: Vec<&str> = entries.map(|entry| &*entry.name).collect();
    personal.dedup();
    let advice = match personal.is_empty() {
        true => "name a client's file with --config".to_owned(),
        false => format!("name any of your personal ones to lock them: {}", personal.join(", ")),
    };
    let unread = gate.configuration.problems.iter().map(|problem| format!("\n{}", problem.message));
    format!("no server is configured and turned on for this project; {advice}{}", unread.collect::<String>())
}
