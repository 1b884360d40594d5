//! `check`: holds the servers to their lock, or a maintainer's own server to its last release.

use std::path::PathBuf;

use anyhow::Context;
use driftless_capture::{Engine, shown_target};
use driftless_contract::Target;
use driftless_contract::text::counted;
use driftless_gate::{Configuration, Locked, Way};
use driftless_report::check::{CheckReport, ServerReport};
use driftless_score::unsteady_tools;

use crate::observation::Observer;
use crate::options::{self, EngineOptions, Global, LaunchOptions};
use crate::progress::Meter;
use crate::project::{ProjectOptions, Strictness, chosen, print_report};
use crate::status::{CouldNotTell, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// Check only these, each as NAME or CLIENT:NAME
    #[arg(value_name = "SERVER", conflicts_with = "server")]
    servers: Vec<String>,
    #[command(flatten)]
    strictness: Strictness,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the report as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectOptions,
    /// Check your own server, as "cmd:COMMAND LINE" or a URL, and use no lock
    #[arg(long, value_name = "TARGET", requires = "against", help_heading = "For a maintainer")]
    server: Option<String>,
    /// What to hold it to, such as npm:NAME for the last published release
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
        (Some(own), Some(published)) => {
            arguments.against_a_release(&engine, &options::target(own)?, &options::target(published)?).await?
        }
        _ => arguments.against_the_lock(&engine).await?,
    };
    let status = print_report(global, &report)?;
    let write =
        |path: &PathBuf, text| std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()));
    arguments.junit.iter().try_for_each(|path| write(path, report.junit()))?;
    arguments.summary.iter().try_for_each(|path| write(path, report.markdown()))?;
    Ok(status)
}

impl Arguments {
    async fn against_the_lock(&self, engine: &Engine) -> anyhow::Result<CheckReport> {
        anyhow::ensure!(self.launch.launch()?.is_empty(), "--arg, --env and --header go with --server");
        let (mut gate, lock) = (self.project.gate(engine)?, self.project.lock()?);
        let chosen = chosen(&lock, &self.servers)?;
        self.strictness.apply(&mut gate);
        self.project.seek_approval_to_check(&mut gate, &chosen, &self.servers).await?;
        let _meter = Meter::start(&counted(chosen.len(), "server"), "checking");
        let report = gate.check_all(&lock, &chosen).await;
        Ok(CheckReport { lock: Some((self.project.lockfile.display().to_string(), lock.text()?)), ..report })
    }

    async fn against_a_release(
        &self,
        engine: &Engine,
        own: &Target,
        published: &Target,
    ) -> anyhow::Result<CheckReport> {
        let (mut gate, launch) = (self.project.gate_of(engine, Configuration::default())?, self.launch.launch()?);
        self.strictness.apply(&mut gate);
        // The calls go to the project's own code, which the user has just asked to run.
        gate.settings.is_trusted |= matches!(own, Target::Command(_));
        self.project.seek_approval_of_settings(&mut gate).await?;
        let observer = Observer { engine, launch: &launch, is_sandboxed: self.project.sandbox, allowed: &[] };
        let server = observer.server(own, false)?.context("--server takes \"cmd:COMMAND LINE\" or a URL")?;
        let (observed, version) = observer.observe(published).await?;
        if let Some(failure) = &observed.failure {
            return Err(CouldNotTell(format!("{} gave no tool list: {failure}", shown_target(published))).into());
        }
        let way = Way::direct(server, own);
        let locked = Locked {
            name: match published {
                Target::Package { package, .. } => package.short_name().to_owned(),
                _ => "server".to_owned(),
            },
            unsteady: unsteady_tools(&observed.captures),
            server_version: observed.server_version,
            // Both sides must lose the same words to redaction.
            contract: observed.captures.first().map(|contract| way.visible(contract)).unwrap_or_default(),
            ..Locked::default()
        };
        let action = format!("against {}", version.as_deref().unwrap_or("the published server"));
        let mut report = ServerReport { action, ..ServerReport::named(&locked.name) };
        let live = gate.connect(way, &mut report).await;
        if let Some(live) = gate.judge_fresh(live, &locked, &mut report).await {
            live.close().await;
        }
        Ok(CheckReport { servers: vec![report], ..CheckReport::default() })
    }
}
