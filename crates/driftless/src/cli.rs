//! The command line.

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    adapt, audit, capture, check, diff, doctor, evidence, explain, fix, forget, generate, lock, login, mcp, operate,
    outdated, proxy, publish, scan, score, serve, status, usage, void, watch, worker,
};
use crate::options::Global;
use crate::status::Status;

const AFTER_HELP: &str = "\
Targets: npm:NAME[@VERSION], pypi:NAME[@VERSION], cargo:NAME[@VERSION], nuget:NAME[@VERSION], oci:IMAGE[:TAG],
         mcpb:LISTING/FILE[@VERSION], wasm:FILE, an http(s) URL, registry:NAME, \"cmd:COMMAND LINE\"
Exit status: 0 nothing breaking, 1 something breaking, 2 bad usage or input, 3 could not tell";

/// Tells which MCP servers keep their tool contracts, and proves it when one does not
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    /// Capture a server's history, store it, and print its stability score
    Scan(scan::Arguments),
    /// Print a server's tools; stores nothing
    Capture(capture::Arguments),
    /// Compare two tool lists, each a file or a target
    Diff(diff::Arguments),
    /// Say what a rule means, or list the rules
    Explain(explain::Arguments),
    /// Recompute a score from its evidence
    Score(score::Arguments),
    /// Print the stored evidence behind a score
    Evidence(evidence::Arguments),
    /// Print a prompt that has a coding agent repair a server's breaks
    Fix(fix::Arguments),
    /// Send your own server's tool lists to a service that cannot capture them
    Publish(publish::Arguments),
    /// Pin the contracts of the servers that your MCP clients use
    Lock(lock::Arguments),
    /// Test those servers against the lock
    Check(check::Arguments),
    /// Show the newest release of each locked package that keeps your tools working
    Outdated(outdated::Arguments),
    /// Stand between a client and a server, and hold it to its lock
    Proxy(proxy::Arguments),
    /// Propose rules that turn a server's locked calls into its new ones
    Adapt(adapt::Arguments),
    /// Add the calls of a gateway's log to the record of usage
    Usage(usage::Arguments),
    /// Sign in to a server with OAuth
    Login(login::Arguments),
    /// Serve the score pages and the API, with workers beside them
    Serve(serve::Arguments),
    /// Serve the stored scores as an MCP server on standard input and output
    Mcp,
    /// Check on a schedule, keep the history, and alert
    Watch(watch::Arguments),
    /// Probe how a server's tools really behave
    Audit(audit::Arguments),
    /// Sync the registry and do the work that is due
    Crawl(worker::CrawlArguments),
    /// Run the service's workers, without its pages
    Worker(worker::WorkerOptions),
    /// Show the service's backlog, freshness and outcomes
    Status,
    /// Run again the jobs that a fault of ours has held up
    Retry(operate::RetryArguments),
    /// Keep the service away from a host or a target
    Block(operate::BlockArguments),
    /// Withdraw an observation from a public score, with a public reason
    Void(void::Arguments),
    /// Remove a target with all that is stored of it
    Forget(forget::Arguments),
    /// Rebuild every score from the stored captures
    Rescore,
    /// Copy a SQLite database to Postgres
    MoveDatabase(operate::MoveArguments),
    /// Say what this machine lacks
    Doctor(doctor::Arguments),
    /// Print a shell's completion script
    Completions(generate::CompletionArguments),
    /// Write the manual pages
    Man(generate::ManArguments),
}

impl Command {
    /// Whether the command finishes its work in hand when it is told to stop.
    pub fn handles_signals(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Crawl(_) | Self::Worker(_))
    }

    pub fn serves_and_crawls(&self) -> bool {
        matches!(self, Self::Serve(arguments) if arguments.has_workers())
    }
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<Status> {
        let global = &self.global;
        match self.command {
            Command::Scan(arguments) => scan::run(global, arguments).await,
            Command::Capture(arguments) => capture::run(global, arguments).await,
            Command::Diff(arguments) => diff::run(global, arguments).await,
            Command::Explain(arguments) => explain::run(global, &arguments),
            Command::Score(arguments) => score::run(global, &arguments),
            Command::Evidence(arguments) => evidence::run(global, arguments).await,
            Command::Fix(arguments) => fix::run(global, arguments).await,
            Command::Publish(arguments) => publish::run(global, arguments).await,
            Command::Lock(arguments) => lock::run(global, arguments).await,
            Command::Check(arguments) => check::run(global, arguments).await,
            Command::Outdated(arguments) => outdated::run(global, arguments).await,
            Command::Proxy(arguments) => proxy::run(global, arguments).await,
            Command::Adapt(arguments) => adapt::run(global, arguments).await,
            Command::Usage(arguments) => usage::run(global, &arguments),
            Command::Login(arguments) => login::run(global, arguments).await,
            Command::Serve(arguments) => serve::run(global, arguments).await,
            Command::Mcp => mcp::run(global).await,
            Command::Void(arguments) => void::run(global, arguments).await,
            Command::Forget(arguments) => forget::run(global, arguments).await,
            Command::Watch(arguments) => watch::run(global, arguments).await,
            Command::Audit(arguments) => audit::run(global, arguments).await,
            Command::Crawl(arguments) => worker::crawl(global, arguments).await,
            Command::Worker(options) => worker::run(global, options).await,
            Command::Status => status::run(global).await,
            Command::Retry(arguments) => operate::retry(global, arguments).await,
            Command::Block(arguments) => operate::block(global, arguments).await,
            Command::Rescore => operate::rescore(global).await,
            Command::MoveDatabase(arguments) => operate::move_database(global, arguments).await,
            Command::Doctor(arguments) => doctor::run(global, arguments).await,
            Command::Completions(arguments) => generate::completions(Self::command(), &arguments),
            Command::Man(arguments) => generate::man(Self::command(), &arguments),
        }
    }
}
