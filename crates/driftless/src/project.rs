//! What the commands for a team's own servers share: their options and their report.

use std::path::{Path, PathBuf};

use clap::Args;
use driftless_clients::Provider;
use driftless_gate::{GateOptions, UsageRecord};
use driftless_report::Detail;
use driftless_report::check::CheckReport;

use crate::options::{DetailOption, EngineOptions, FailOn, Format, Global};
use crate::output::{print, print_json, say};

#[derive(Args)]
pub struct ProjectFiles {
    /// Use only this client configuration, and trust it [default: those of every client, for this folder]
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// The lock
    #[arg(long, value_name = "FILE", default_value = "driftless.lock")]
    pub lockfile: PathBuf,
    /// Use this settings file, and trust it [default: driftless.toml]
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
}

#[derive(Args)]
pub struct UsageOption {
    /// Count only the breaks that a call in driftless.usage would meet
    #[arg(long)]
    usage: bool,
}

impl UsageOption {
    pub fn record(&self, lockfile: &Path) -> anyhow::Result<Option<UsageRecord>> {
        Ok(self.usage.then(|| UsageRecord::read(lockfile)).transpose()?)
    }
}

#[derive(Args)]
pub struct ProjectOptions {
    #[command(flatten)]
    pub files: ProjectFiles,
    /// Confine each server's command, with the current folder read-only and no network
    #[arg(long)]
    pub sandbox: bool,
    /// Print the last words of a server that fails. They may hold secrets that driftless knows nothing of
    #[arg(long)]
    show_stderr: bool,
    #[command(flatten)]
    pub detail: DetailOption,
}

#[derive(Args)]
pub struct Strictness {
    /// Also fail on a changed description, title, default, annotation or instruction, and on any warning about a change
    #[arg(long)]
    strict: bool,
    /// Fail on a tool that this API rejects: anthropic, openai, openai-strict, gemini or gemini-openapi
    #[arg(long, value_name = "NAME", value_parser = |name: &str| Provider::try_from(name.to_owned()))]
    provider: Vec<Provider>,
    #[command(flatten)]
    threshold: FailOn,
}

pub fn common_gate_options(engine: &EngineOptions) -> GateOptions {
    GateOptions {
        approved: engine.approve.clone(),
        has_chosen_timeout: engine.timeout.is_some(),
        examines_packages: true,
        tell: Some(say),
        ..GateOptions::default()
    }
}

impl ProjectFiles {
    pub fn gate_options(&self, engine: &EngineOptions) -> GateOptions {
        GateOptions {
            config_files: self.config.clone(),
            settings_file: self.settings.clone(),
            ..common_gate_options(engine)
        }
    }
}

impl ProjectOptions {
    pub fn gate_options(&self, engine: &EngineOptions) -> GateOptions {
        GateOptions { is_sandboxed: self.sandbox, shows_stderr: self.show_stderr, ..self.files.gate_options(engine) }
    }

    pub fn gate_options_with(&self, engine: &EngineOptions, strictness: &Strictness) -> GateOptions {
        GateOptions {
            is_strict: strictness.strict,
            fail_on: strictness.threshold.fail_on,
            providers: strictness.provider.clone(),
            ..self.gate_options(engine)
        }
    }
}

pub fn print_report(global: &Global, report: &CheckReport, detail: Detail) -> anyhow::Result<()> {
    match global.format.unwrap_or(Format::Text) {
        Format::Text => print(&report.text(detail)),
        Format::Json => print_json(&report.json()),
        Format::Markdown => print(&report.markdown()),
        Format::Sarif => print_json(&report.sarif()),
        Format::Github => print(&report.github()),
        Format::Junit => print(&report.junit()),
    }
}
