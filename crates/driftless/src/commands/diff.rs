//! `diff`: what changed from one tool list to another.

use anyhow::Context;
use driftless_capture::shown_target;
use driftless_contract::{Target, ToolListFile, read_tool_list};
use driftless_diff::{Finding, Severity, diff_steady};
use driftless_report::diff::findings_text;
use driftless_report::failure_text;
use driftless_score::unsteady_tools;
use serde_json::json;

use crate::input::read_file;
use crate::observation::Observer;
use crate::options::{self, EngineOptions, Global, LaunchOptions};
use crate::output::{print, print_json};
use crate::status::{CouldNotTell, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// A tool-list file, - for standard input, or a target
    old: String,
    /// The same, for the newer side
    new: String,
    /// Confine a cmd: target too, with the current folder read-only
    #[arg(long)]
    sandbox: bool,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let (launch, engine) = (arguments.launch.launch()?, arguments.engine.engine()?);
    let observer = Observer { engine: &engine, launch: &launch, is_sandboxed: arguments.sandbox, allowed: &[] };
    let (old, new) = (tool_list(&observer, &arguments.old).await?, tool_list(&observer, &arguments.new).await?);
    let findings = diff_steady(&old.contract, &new.contract, &[old.could_not_tell, new.could_not_tell].concat());
    let breaking = findings.iter().any(Finding::is_breaking);
    match global.wants_json()? {
        true => print_json(&json!({"breaking": breaking, "findings": findings}))?,
        false => print(&findings_text(&findings, 0))?,
    }
    Ok(match findings.iter().map(|finding| finding.severity).min() {
        Some(Severity::Breaking) => Status::Breaking,
        Some(Severity::Unknown) => Status::CouldNotTell,
        _ => Status::Fine,
    })
}

async fn tool_list(observer: &Observer<'_>, side: &str) -> anyhow::Result<ToolListFile> {
    if !Target::is_spelt_like_one(side) {
        return read_tool_list(&read_file(side.as_ref())?).with_context(|| format!("cannot use {side}"));
    }
    let target = options::target(side)?;
    let (observed, version) = observer.observe(&target).await?;
    if let Some(failure) = &observed.failure {
        let why = anstream::adapter::strip_str(failure_text(failure, 2).trim_end()).to_string();
        return Err(CouldNotTell(format!("{} gave no tool list\n{why}", shown_target(&target))).into());
    }
    let could_not_tell = unsteady_tools(&observed.captures);
    Ok(ToolListFile { contract: observed.captures.into_iter().next().unwrap_or_default(), version, could_not_tell })
}
