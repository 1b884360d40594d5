//! `check`: holds the servers to their lock, or a maintainer's own server to its last release.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use driftless_capture::Engine;
use driftless_contract::text::counted;
use driftless_gate::{Baseline, Gate, GateOptions, Lock};
use driftless_report::check::CheckReport;
use driftless_scan::ProgressDisplay;
use driftless_scan::resolve::Resolver;

use crate::approval::TerminalApprover;
use crate::options::{self, EngineOptions, Global, LaunchOptions};
use crate::places;
use crate::progress::StderrProgress;
use crate::project::{ProjectOptions, Strictness, UsageOption, print_report};
use crate::sides;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check only these, each as NAME or CLIENT:NAME
    #[arg(value_name = "SERVER", conflicts_with = "server")]
    servers: Vec<String>,
    #[command(flatten)]
    strictness: Strictness,
    /// Also fail when the configuration and the lock disagree: a moved pin, or a server that is not locked
    #[arg(long, conflicts_with = "server")]
    frozen: bool,
    #[command(flatten)]
    usage: UsageOption,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the report as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectOptions,
    /// Check your own server, as "cmd:COMMAND LINE" or a URL, and use no lock
    #[arg(
        long,
        value_name = "TARGET",
        requires = "against",
        conflicts_with = "usage",
        help_heading = "For a maintainer"
    )]
    server: Option<String>,
    /// What to hold it to: npm:NAME for the last published release, or the file of a saved capture
    #[arg(long, value_name = "TARGET", requires = "server", help_heading = "For a maintainer")]
    against: Option<String>,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let engine = arguments.engine.engine()?;
    let report = match (&arguments.server, &arguments.against) {
        (Some(own), Some(baseline)) => arguments.against_a_baseline(&engine, own, baseline).await?,
        _ => arguments.against_the_lock(&engine).await?,
    };
    print_report(global, &report, arguments.project.detail.detail())?;
    if let Some(path) = &arguments.junit {
        write(path, &report.junit())?;
    }
    if let Some(path) = &arguments.summary {
        write(path, &report.markdown())?;
    }
    Ok(report.severity().into())
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

impl Arguments {
    async fn against_the_lock(&self, engine: &Engine) -> anyhow::Result<CheckReport> {
        ensure!(self.launch.launch()?.is_empty(), "--arg, --env and --header go with --server");
        let usage = self.usage.record(&self.project.files.lockfile)?;
        let options = GateOptions {
            is_frozen: self.frozen,
            usage,
            ..self.project.gate_options_with(&self.engine, &self.strictness)
        };
        let mut gate = Gate::open(engine, places::of_this_user()?, options)?;
        let lock = Lock::require(&self.project.files.lockfile)?;
        let chosen = lock.chosen(&self.servers)?;
        gate.seek_approval_to_check(&chosen, &self.servers, &TerminalApprover).await?;
        let _progress = StderrProgress.start(&counted(chosen.len(), "server"), "checking");
        let mut report = gate.check_all(&lock, &chosen).await;
        report.lock = Some((self.project.files.lockfile.display().to_string(), lock.text()?));
        Ok(report)
    }

    async fn against_a_baseline(&self, engine: &Engine, own: &str, baseline: &str) -> anyhow::Result<CheckReport> {
        let own = options::target(own)?;
        let baseline = match sides::target_of(baseline)? {
            Some(published) => Baseline::Published(published),
            None => Baseline::Saved(Box::new(sides::file(baseline)?.list)),
        };
        let options = self.project.gate_options_with(&self.engine, &self.strictness);
        let mut gate = Gate::without_clients(engine, places::of_this_user()?, options)?;
        let resolver = Resolver::for_user(engine, self.launch.launch()?, self.project.sandbox, &[]);
        Ok(gate.check_against(&resolver, &own, baseline, &TerminalApprover, &StderrProgress).await?)
    }
}
