//! `diff`: what changed from one tool list to another.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use driftless_capture::redacted_target;
use driftless_contract::text::printable;
use driftless_contract::{Target, read_text, read_tool_list};
use driftless_diff::{Ignore, Severity};
use driftless_report::diff::{DiffReport, Side, Source};
use driftless_report::failure_text;
use driftless_scan::resolve::Resolver;

use crate::input::read_file;
use crate::options::{self, EngineOptions, Format, Global, LaunchOptions};
use crate::output::{print, print_json, say};
use crate::progress::StderrProgress;
use crate::status::{CouldNotTell, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// A tool-list file, - for standard input, or a target
    old: String,
    /// The same, for the newer side
    new: String,
    /// Accept the findings of a rule, on one tool or on all
    #[arg(long, value_name = "RULE[:TOOL]")]
    ignore: Vec<Ignore>,
    /// A file with one RULE[:TOOL] on each line, and # before a comment
    #[arg(long, value_name = "FILE")]
    ignore_file: Vec<PathBuf>,
    /// Confine a cmd: target too, with the current folder read-only
    #[arg(long)]
    sandbox: bool,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    ensure!(arguments.old != "-" || arguments.new != "-", "only one side can be standard input");
    let accepted = arguments.accepted()?;
    let old = arguments.side(&arguments.old).await?;
    let new = arguments.side(&arguments.new).await?;
    let report = DiffReport::compare(old, new, &accepted);
    match global.format.unwrap_or(Format::Text) {
        Format::Text => print(&report.text())?,
        Format::Json => print_json(&report.json())?,
        Format::Markdown => print(&report.markdown())?,
        Format::Sarif => print_json(&report.sarif())?,
        Format::Github => print(&report.github())?,
        Format::Junit => anyhow::bail!("only `check` has --format junit"),
    }
    for entry in &accepted {
        if !report.ignored.iter().any(|finding| entry.covers(finding)) {
            say(&format!("note: no finding matches the ignored `{}`", printable(&entry.to_string())));
        }
    }
    Ok(Severity::worst(report.findings.iter().map(|finding| finding.severity)).into())
}

impl Arguments {
    fn accepted(&self) -> anyhow::Result<Vec<Ignore>> {
        let mut accepted = self.ignore.clone();
        for file in &self.ignore_file {
            let context = || format!("cannot use {}", file.display());
            let bytes = read_file(file)?;
            let text = read_text(&bytes).with_context(context)?;
            accepted.extend(Ignore::list(&text).with_context(context)?);
        }
        Ok(accepted)
    }

    async fn side(&self, given: &str) -> anyhow::Result<Side> {
        if Target::is_spelt_like_one(given) {
            return self.captured(&options::target(given)?).await;
        }
        let name = if given == "-" { "standard input" } else { given }.to_owned();
        let bytes = read_file(given.as_ref())?;
        let list = read_tool_list(&bytes).with_context(|| format!("cannot use {name}"))?;
        let source = read_text(&bytes).ok().filter(|_| given != "-").map(|text| Source::new(name.clone(), &text));
        Ok(Side { name, list, source })
    }

    async fn captured(&self, target: &Target) -> anyhow::Result<Side> {
        let launch = self.launch.launch()?;
        let engine = self.engine.engine()?;
        let resolver = Resolver::for_user(&engine, launch, self.sandbox, &[]);
        let captured = resolver.observe(target, &StderrProgress).await?;
        let name = redacted_target(target).to_string();
        if let Some(failure) = &captured.observed.failure {
            let why = anstream::adapter::strip_str(failure_text(failure, 2).trim_end()).to_string();
            return Err(CouldNotTell(format!("{name} gave no tool list\n{why}")).into());
        }
        Ok(Side { name, list: captured.tool_list(), source: None })
    }
}
