//! `outdated`: the newest release of each locked package that keeps a team's tools working.

use driftless_gate::{Gate, GateOptions, Lock};
use serde_json::json;

use super::scan::ScanOptions;
use crate::approval::TerminalApprover;
use crate::options::{DetailOption, EngineOptions, FailOn, Global};
use crate::output::{print, print_json};
use crate::places;
use crate::project::{ProjectFiles, UsageOption};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only these, each as NAME or CLIENT:NAME
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// Move each entry to its newest safe release, if `check` then passes, and update the lock
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    files: ProjectFiles,
    #[command(flatten)]
    usage: UsageOption,
    #[command(flatten)]
    threshold: FailOn,
    #[command(flatten)]
    detail: DetailOption,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let is_json = global.wants_json()?;
    let lock = Lock::require(&arguments.files.lockfile)?;
    let chosen = lock.chosen(&arguments.servers)?;
    let engine = arguments.engine.engine()?;
    let options = GateOptions {
        usage: arguments.usage.record(&arguments.files.lockfile)?,
        fail_on: arguments.threshold.fail_on,
        ..arguments.files.gate_options(&arguments.engine)
    };
    let mut gate = Gate::open(&engine, places::of_this_user()?, options)?;
    if arguments.apply || !arguments.engine.approve.is_empty() {
        gate.seek_approval_to_check(&chosen, &arguments.servers, &TerminalApprover).await?;
    }
    let scan = ScanOptions::window_only().user_scan(global, &engine).await?;
    let mut rows = Vec::new();
    for locked in chosen {
        let Some(mut row) = gate.outdated(&scan, locked).await else { continue };
        if arguments.apply {
            gate.apply(&mut row, &arguments.files.lockfile).await?;
        }
        if !is_json {
            let separator = if rows.is_empty() { "" } else { "\n" };
            print(&format!("{separator}{}", row.text(arguments.detail.detail())))?;
        }
        rows.push(row);
    }
    scan.store.close().await;
    if is_json {
        print_json(&json!({"servers": rows}))?;
    } else if rows.is_empty() {
        print("No locked server is a package that npx or uvx runs.\n")?;
    }
    Ok(rows.iter().map(|row| row.fit().into()).fold(Status::Fine, Status::max))
}
