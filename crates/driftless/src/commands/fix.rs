//! `fix`: the fix-it prompt for a target, after a scan of what is new.

use anyhow::Context;
use driftless_report::fix_prompt;
use driftless_score::lowest;
use serde_json::json;

use super::scan::{ScanOptions, Scans};
use crate::options::{self, Global};
use crate::output::{print, print_json};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// npm:NAME, pypi:NAME, a URL or registry:NAME
    target: String,
    #[command(flatten)]
    options: ScanOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let (is_json, target) = (global.wants_json()?, options::target(&arguments.target)?);
    let scores = Scans::prepare(global, arguments.options).await?.scan(&target).await?;
    let score = lowest(&scores).context("nothing was scored")?;
    match is_json {
        true => print_json(&json!({"target": score.target, "status": score.status, "prompt": fix_prompt(score)}))?,
        false => print(&fix_prompt(score))?,
    }
    Ok(Status::Fine)
}
