//! `explain`: what a rule means.

use driftless_diff::rules;
use driftless_report::rules::{rule_json, rule_text, rules_text};

use crate::options::Global;
use crate::output::{print, print_json};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule's id, such as enum-narrowed [default: list them all]
    rule: Option<String>,
}

pub fn run(global: &Global, arguments: &Arguments) -> anyhow::Result<Status> {
    let rule = arguments.rule.as_deref().map(rules::named).transpose()?;
    match (rule, global.wants_json()?) {
        (Some(rule), true) => print_json(&rule_json(rule))?,
        (Some(rule), false) => print(&rule_text(rule))?,
        (None, true) => print_json(&rules::all().map(rule_json).collect::<Vec<_>>())?,
        (None, false) => print(&rules_text())?,
    }
    Ok(Status::Fine)
}
