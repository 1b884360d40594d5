//! `diff`: what changed from one tool list to another.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use driftless_capture::shown_target;
use driftless_contract::text::printable;
use driftless_contract::{Target, ToolListFile, read_text, read_tool_list};
use driftless_diff::{Finding, Ignore, Severity, diff_steady, label};
use driftless_report::diff::{DiffReport, Source};
use driftless_report::failure_text;
use driftless_score::unsteady_tools;

use crate::input::read_file;
use crate::observation::Observer;
use crate::options::{self, EngineOptions, Format, Global, LaunchOptions};
use crate::output::{print, print_json, say};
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

/// One of the two things compared.
struct Side {
    name: String,
    list: ToolListFile,
    source: Option<Source>,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    ensure!(arguments.old != "-" || arguments.new != "-", "only one side can be standard input");
    let accepted = arguments.accepted()?;
    let (old, new) = (arguments.side(&arguments.old).await?, arguments.side(&arguments.new).await?);
    let report = compare(old, new, &accepted);
    match global.format.unwrap_or(Format::Text) {
        Format::Text => print(&report.text())?,
        Format::Json => print_json(&report.json())?,
        Format::Markdown => print(&report.markdown())?,
        Format::Sarif => print_json(&report.sarif())?,
        Format::Github => print(&report.github())?,
        Format::Junit => anyhow::bail!("only `check` has --format junit"),
    }
    for unused in accepted.iter().filter(|entry| !report.ignored.iter().any(|finding| entry.covers(finding))) {
        say(&format!("note: no finding matches the ignored `{}`", printable(&unused.to_string())));
    }
    Ok(match report.findings.iter().map(|finding| finding.severity).min() {
        Some(Severity::Breaking) => Status::Breaking,
        Some(Severity::Unknown) => Status::CouldNotTell,
        _ => Status::Fine,
    })
}

fn compare(old: Side, new: Side, accepted: &[Ignore]) -> DiffReport {
    let (before, after) = (old.list, new.list);
    let all = diff_steady(&before.contract, &after.contract, &[before.could_not_tell, after.could_not_tell].concat());
    // An accepted break still calls for its version bump.
    let notice = label(&before.contract, &all, before.version.as_deref(), after.version.as_deref());
    let is_accepted = |finding: &Finding| accepted.iter().any(|entry| entry.covers(finding));
    let (ignored, findings) = all.into_iter().partition(is_accepted);
    DiffReport { old: old.name, new: new.name, source: new.source.or(old.source), findings, ignored, notice }
}

impl Arguments {
    fn accepted(&self) -> anyhow::Result<Vec<Ignore>> {
        let mut accepted = self.ignore.clone();
        for file in &self.ignore_file {
            let (bytes, context) = (read_file(file)?, || format!("cannot use {}", file.display()));
            accepted.extend(Ignore::list(&read_text(&bytes).with_context(context)?).with_context(context)?);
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
        let (launch, engine) = (self.launch.launch()?, self.engine.engine()?);
        let observer = Observer { engine: &engine, launch: &launch, is_sandboxed: self.sandbox, allowed: &[] };
        let (observed, version) = observer.observe(target).await?;
        let name = shown_target(target).to_string();
        if let Some(failure) = &observed.failure {
            let why = anstream::adapter::strip_str(failure_text(failure, 2).trim_end()).to_string();
            return Err(CouldNotTell(format!("{name} gave no tool list\n{why}")).into());
        }
        let could_not_tell = unsteady_tools(&observed.captures);
        let contract = observed.captures.into_iter().next().unwrap_or_default();
        Ok(Side { name, list: ToolListFile { contract, version, could_not_tell }, source: None })
    }
}
