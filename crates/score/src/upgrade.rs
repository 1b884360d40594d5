//! Compares any two observations, and finds the newest that keeps a caller's tools working.

use std::collections::BTreeSet;

use driftless_diff::{Finding, Severity, diff_steady};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::evidence::{Evidence, Observation};
use crate::schema::Instant;
use crate::steady::unsteady_tools;

/// Each candidate costs a diff, so only the newest are tried.
const MAX_CANDIDATES: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    Safe,
    Breaks,
    CouldNotTell,
}

impl Fit {
    pub fn of(findings: &[Finding]) -> Self {
        let most_severe = findings.iter().map(|finding| finding.severity).min();
        match most_severe {
            Some(Severity::Breaking) => Self::Breaks,
            Some(Severity::Unknown) => Self::CouldNotTell,
            _ => Self::Safe,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Upgrade {
    pub from: String,
    /// The tools that have to keep working.
    pub tools: BTreeSet<String>,
    /// The newest version that is safe for them; `from` itself when no later one is.
    pub newest_safe: String,
    /// The later versions, newest first.
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Candidate {
    pub version: String,
    #[schemars(with = "Instant")]
    pub at: Timestamp,
    pub fit: Fit,
    /// The breaking and unknown findings about the chosen tools.
    pub findings: Vec<Finding>,
}

/// Everything that changed between two usable observations. A tool that varies between runs is `unknown`.
pub fn compare(old: &Observation, new: &Observation) -> Vec<Finding> {
    let unsteady = [unsteady_tools(&old.captures), unsteady_tools(&new.captures)].concat();
    diff_steady(&old.contract(), &new.contract(), &unsteady)
}

/// No `tools` stands for all the tools of `from`.
pub fn upgrade(evidence: &Evidence, from: &Observation, mut tools: BTreeSet<String>) -> Upgrade {
    if tools.is_empty() {
        tools = from.contract().tools().map(|tool| tool.name().to_owned()).collect();
    }
    upgrade_with_filter(evidence, from, tools, |_| true)
}

/// As [`upgrade`], for a team that has accepted some findings: only those that pass `counts` make a version unsafe.
pub fn upgrade_with_filter(
    evidence: &Evidence,
    from: &Observation,
    tools: BTreeSet<String>,
    counts: impl Fn(&Finding) -> bool,
) -> Upgrade {
    let is_relevant =
        |finding: &Finding| finding.severity <= Severity::Unknown && tools.contains(&finding.tool) && counts(finding);
    let candidates: Vec<Candidate> = evidence
        .versions()
        .into_iter()
        .rev()
        .take_while(|later| later.at > from.at)
        .take(MAX_CANDIDATES)
        .map(|later| candidate(from, later, &is_relevant))
        .collect();
    let newest_safe = match candidates.iter().find(|candidate| candidate.fit == Fit::Safe) {
        Some(safe) => safe.version.clone(),
        None => from.label(),
    };
    Upgrade { from: from.label(), tools, newest_safe, candidates }
}

fn candidate(from: &Observation, later: &Observation, is_relevant: &dyn Fn(&Finding) -> bool) -> Candidate {
    let version = later.label();
    if !later.is_usable() {
        return Candidate { version, at: later.at, fit: Fit::CouldNotTell, findings: Vec::new() };
    }
    let mut findings = compare(from, later);
    findings.retain(is_relevant);
    Candidate { version, at: later.at, fit: Fit::of(&findings), findings }
}
