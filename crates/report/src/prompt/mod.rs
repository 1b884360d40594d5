//! The fix-it prompt, which a maintainer pastes into a coding agent.
//!
//! A server must not be able to instruct that agent. Its text appears only as short JSON strings inside a fenced
//! block, and its descriptions not at all.

mod beyond_tools;
mod commands;
mod failed_start;
mod listing;
mod long_values;
mod quoting;
mod remedies;
mod repair;

pub use failed_start::maintainer_advice;

use driftless_contract::text::{counted, printable};
use driftless_diff::{Finding, Severity};
use driftless_score::{Change, Kind, Score, Status, day_of};

use self::commands::Baseline;
use self::quoting::{label, quoted_name};
use self::repair::{Repair, Step, tool_count};
use crate::diff::DiffReport;

/// What there is to say of the tools.
enum ToolAdvice {
    Prompt(String),
    NoWork(String),
}

impl ToolAdvice {
    fn followed_by(self, beyond_tools: Option<String>) -> String {
        match (self, beyond_tools) {
            (Self::Prompt(first), Some(second)) => format!("{first}\n---\n\n{second}"),
            (Self::NoWork(_), Some(only)) | (Self::Prompt(only) | Self::NoWork(only), None) => only,
        }
    }
}

/// The prompt for a server's open breaks or its failure to list its tools, and for what changed beside them.
pub fn fix_prompt(score: &Score) -> String {
    let changes = score.surface_changes.iter();
    let steps: Vec<_> = changes.map(|one| (heading(&one.from, &one.to, day_of(one.at)), &one.findings[..])).collect();
    let baseline = score.surface_changes.first().map(|oldest| Baseline::of_score(score, &oldest.from));
    advice_for_score(score).followed_by(baseline.and_then(|baseline| beyond_tools::prompt(&steps, &baseline)))
}

/// The prompt for what breaks, or may behave differently, from one side of a diff to the other.
pub fn fix_prompt_for_diff(report: &DiffReport) -> String {
    let sides = format!("{} to {}", quoted_name(&report.old), quoted_name(&report.new));
    let steps = [(format!("From {sides}"), &report.surface[..])];
    advice_for_diff(report, &sides).followed_by(beyond_tools::prompt(&steps, &Baseline::of_side(&report.old)))
}

fn advice_for_score(score: &Score) -> ToolAdvice {
    let open: Vec<&Change> = score.changes.iter().filter(|change| change.restored_in.is_none()).collect();
    let newest_failure = score.releases.last().and_then(|newest| Some((&newest.label, newest.failure.as_ref()?)));
    if let Some(oldest) = open.first() {
        let repair = Repair {
            target: Some(&score.target),
            steps: open.iter().copied().map(step_of).collect(),
            unjudged_tools: score.doubts.iter().filter(|doubt| doubt.may_be_broken).count(),
            baseline: Baseline::of_score(score, &oldest.from),
            extra_rules: rules_of_score(score),
        };
        // Nothing can be checked until it starts.
        return ToolAdvice::Prompt(match newest_failure.filter(|(_, failure)| failure.likely_limitation().is_none()) {
            Some((version, failure)) => format!("{}\n---\n\n{repair}", failed_start::prompt(score, version, failure)),
            None => repair.to_string(),
        });
    }
    if let Some((version, failure)) = newest_failure {
        return ToolAdvice::Prompt(failed_start::prompt(score, version, failure));
    }
    ToolAdvice::NoWork(why_there_is_no_work(score))
}

fn why_there_is_no_work(score: &Score) -> String {
    let target = quoted_name(&score.target);
    let verdict = printable(&score.verdict());
    if !has_baseline(score) {
        return format!(
            "driftless has no earlier tool list of {target} to compare with, so it cannot tell what to fix. Give it \
             one with `driftless fix OLD NEW`, where each side is a saved capture or a target.\n"
        );
    }
    if score.has_unproved_breaks() {
        return format!(
            "No break is open in {target}, but some tools could not be judged. `driftless scan` says why.\n"
        );
    }
    let whole = outlook(score).map(|outlook| format!(" {outlook}")).unwrap_or_default();
    let older = if score.kind == Kind::Package { " For older breaks, add `--since DATE`." } else { "" };
    format!("Nothing to fix in {target}. {verdict}{whole}{older}\n")
}

fn advice_for_diff(report: &DiffReport, sides: &str) -> ToolAdvice {
    let selected = |is_wanted: fn(&Finding) -> bool| -> Vec<Finding> {
        report.findings.iter().filter(|finding| is_wanted(finding)).cloned().collect()
    };
    let step = Step {
        heading: format!("From {sides}"),
        breaks: selected(Finding::is_breaking),
        warnings: selected(Finding::may_change_behaviour),
    };
    let unjudged_tools = tool_count(report.findings.iter().filter(|finding| finding.severity == Severity::Unknown));
    if !step.breaks.is_empty() || !step.warnings.is_empty() {
        let baseline = Baseline::of_side(&report.old);
        let repair = Repair { target: None, steps: vec![step], unjudged_tools, baseline, extra_rules: Vec::new() };
        return ToolAdvice::Prompt(repair.to_string());
    }
    if unjudged_tools > 0 {
        let tools = counted(unjudged_tools, "tool");
        return ToolAdvice::NoWork(format!(
            "No break was proved from {sides}, but {tools} could not be judged. `driftless diff` says why.\n"
        ));
    }
    ToolAdvice::NoWork(format!("Nothing to fix from {sides}.\n"))
}

fn heading(from: &str, to: &str, day: impl std::fmt::Display) -> String {
    format!("From {} to {}, on {day}", label(from), label(to))
}

fn step_of(change: &Change) -> Step {
    Step {
        heading: heading(&change.from, &change.to, day_of(change.at)),
        breaks: change.open_findings().cloned().collect(),
        warnings: change.warnings.clone(),
    }
}

/// An endpoint's like visits are listed as one, so there a visit on a later day shows that it was compared.
fn has_baseline(score: &Score) -> bool {
    let usable: Vec<_> = score.releases.iter().filter(|release| release.usable).collect();
    match usable.as_slice() {
        [] => false,
        // One release that has been in force for the whole window has been compared with nothing, and broke nothing.
        [_] if score.kind == Kind::Package => score.status == Status::Stable,
        [only] => score.last_captured_at.map(day_of) > Some(day_of(only.at)),
        _ => true,
    }
}

fn rules_of_score(score: &Score) -> Vec<String> {
    let mut rules = vec![
        "Restoring the old shape wins back every day of the score but the day of the break. A removal is scored even \
         when it was announced."
            .to_owned(),
    ];
    rules.extend(outlook(score));
    if score.maintainer_reported {
        rules.push("These tool lists are maintainer-reported: our own CI sent them to driftless.".to_owned());
    }
    rules
}

fn outlook(score: &Score) -> Option<String> {
    score.stable_on.map(|date| format!("The score is whole on {date}, {}.", score.condition_of_stable_on()))
}
