//! `usage import`: adds the calls of a gateway's log to the record.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use driftless_contract::text::counted;
use driftless_gate::{Lock, UsageRecord, read_call_log};

use crate::input::read_file;
use crate::options::Global;
use crate::output::{print, print_json};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Keep the shapes of the calls in a JSON Lines log, and none of their text
    Import {
        /// One `tools/call` request, or one {"server", "tool", "arguments"}, on each line; - is standard input
        #[arg(value_name = "FILE")]
        log: PathBuf,
        /// Take only this server's calls [default: each call goes to the locked server that has its tool]
        #[arg(long, value_name = "NAME")]
        server: Option<String>,
        /// The lock, beside which the record is kept
        #[arg(long, value_name = "FILE", default_value = "driftless.lock")]
        lockfile: PathBuf,
    },
}

pub fn run(global: &Global, arguments: &Arguments) -> anyhow::Result<Status> {
    let is_json = global.wants_json()?;
    let Action::Import { log, server, lockfile } = &arguments.action;
    let lock = Lock::require(lockfile)?;
    let servers = lock.chosen(server.as_slice())?;
    let imported =
        read_call_log(&read_file(log)?, &servers).with_context(|| format!("cannot use {}", log.display()))?;
    let passed_over = format!(
        "{} of what is not locked, and {}",
        counted(imported.not_locked, "call"),
        counted(imported.other_lines, "other line")
    );
    ensure!(imported.calls > 0, "{} has no call of a locked tool: it has {passed_over}", log.display());
    imported.record.add_to_file(lockfile)?;
    if is_json {
        print_json(&imported)?;
    } else {
        let path = UsageRecord::path(lockfile);
        print(&format!(
            "Added {} to {}. Passed over {passed_over}.\n",
            counted(imported.calls, "call"),
            path.display()
        ))?;
    }
    Ok(Status::Fine)
}
