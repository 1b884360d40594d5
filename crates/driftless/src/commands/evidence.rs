//! `evidence`: what `score` needs to recompute a stored score.

use anyhow::Context;
use driftless_capture::{is_private, redacted_target};
use driftless_scan::resolve::stored::public_subject;

use crate::options::{self, Global};
use crate::output::print_json;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// A package or URL that was scanned without settings of your own
    target: String,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let target = options::target(&arguments.target)?.unversioned();
    let store = global.store().await?;
    let subject = public_subject(&store, &target).await?;
    let why = match is_private(&target) {
        true => "a command, a local file or a URL that may hold a secret never has",
        false => "scan it first, with no --arg, --env, --header or --profile",
    };
    let subject = subject.with_context(|| format!("{} has no public evidence; {why}", redacted_target(&target)))?;
    print_json(&store.public_evidence(&subject).await?)?;
    Ok(Status::Fine)
}
