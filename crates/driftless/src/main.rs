//! The one binary: arguments, wiring and progress.

mod allocator;
mod approval;
mod cli;
mod commands;
mod input;
mod logs;
mod options;
mod output;
mod places;
mod progress;
mod project;
mod sides;
mod signals;
mod status;

use std::process::ExitCode;

use clap::Parser;
use driftless_sandbox::warden;

use crate::cli::Cli;

fn main() -> ExitCode {
    // Inside the sandbox this binary is the first process, and must start no thread before it is confined.
    if std::env::args_os().nth(1).is_some_and(|argument| argument == warden::ARGUMENT) {
        return warden::main();
    }
    #[cfg(feature = "wasm")]
    if std::env::args_os().nth(1).is_some_and(|argument| argument == driftless_sandbox::wasi::ARGUMENT) {
        return driftless_wasm::main();
    }
    let cli = Cli::parse();
    // It costs about a quarter of the API's rate, so only the process that holds both kinds of load pays that.
    if cli.command.serves_and_crawls() {
        allocator::limit_arenas();
    }
    run_to_the_end(cli).unwrap_or_else(|error| output::report_error(&error).into())
}

fn run_to_the_end(cli: Cli) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(8 << 20).build()?;
    let outcome = runtime.block_on(run(cli));
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome
}

/// A signal drops the command, which ends its processes and rolls back its open transaction.
async fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    if cli.command.handles_signals() {
        return Ok(cli.run().await?.into());
    }
    let signalled = signals::exit_code()?;
    tokio::select! {
        status = cli.run() => Ok(status?.into()),
        Some(code) = signalled => Ok(ExitCode::from(code)),
    }
}
