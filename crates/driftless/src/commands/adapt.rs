//! `adapt`: rules that turn a server's locked calls into its new ones.

use driftless_gate::{Gate, Lock};

use crate::approval::{TerminalApprover, agrees};
use crate::options::{EngineOptions, Global};
use crate::output::{print, print_json};
use crate::places;
use crate::project::ProjectOptions;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// The locked server, as NAME or CLIENT:NAME
    #[arg(value_name = "NAME")]
    server: String,
    /// Write the verified adapters into driftless.toml, and approve them
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    project: ProjectOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let is_json = global.wants_json()?;
    let engine = arguments.engine.engine()?;
    let gate = Gate::open(&engine, places::of_this_user()?, arguments.project.gate_options(&arguments.engine))?;
    let lock = Lock::require(&arguments.project.files.lockfile)?;
    let locked = gate.one_locked(&lock, &arguments.server)?;
    gate.seek_approval_to_run(&[locked], std::slice::from_ref(&arguments.server), &TerminalApprover).await?;
    let mut report = gate.adapt(&lock.label(locked), locked).await;
    if !is_json {
        print(&report.text())?;
    }
    let was_waiting = report.awaits_approval();
    if was_waiting && (arguments.yes || (!is_json && agrees("Write these adapters, and approve them?").await)) {
        gate.accept_adapters(&mut report, locked)?;
    }
    if is_json {
        print_json(&report.json())?;
    } else if report.awaits_approval() {
        print("None of this is in force yet. --yes writes the adapters into the settings, and approves them.\n")?;
    } else if was_waiting {
        print(
            "They are written and approved. The proxy uses the verified ones, and `check` reports those as adapted.\n",
        )?;
    }
    Ok(report.severity().into())
}
