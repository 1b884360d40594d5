//! Compares any two observations, and finds the newest that keeps a caller's tools working.

use std::collections::{BTreeSet, HashMap};

use driftless_contract::Contract;
use driftless_diff::{Finding, Impact, Severity, diff_steady};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::evidence::order::in_order;
use crate::evidence::pairing::{Pairing, Verdict};
use crate::evidence::{Evidence, Observation};
use crate::schema::Instant;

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
    /// Whether the versions are tool lists that the maintainer sent.
    pub maintainer_reported: bool,
    /// The later versions, newest first.
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Candidate {
    pub version: String,
    #[schemars(with = "Instant")]
    pub at: Timestamp,
    pub fit: Fit,
    pub worst_impact: Option<Impact>,
    /// The breaking and unknown findings about the chosen tools.
    pub findings: Vec<Finding>,
}

impl Candidate {
    /// `candidates` are newest first.
    pub fn newest_safe(candidates: &[Self]) -> Option<&str> {
        candidates.iter().find(|candidate| candidate.fit == Fit::Safe).map(|safe| safe.version.as_str())
    }
}

/// Everything that changed between two usable observations.
///
/// A tool that varies between runs is `unknown`, and so is a break that comparable captures do not show.
pub fn compare(old: &Observation, new: &Observation) -> Vec<Finding> {
    let unsteady = [old.unsteady_tools(), new.unsteady_tools()].concat();
    let pairing = Pairing::of(old, new);
    let new_tools = match (&pairing, new.may_hide_tools_of(old)) {
        (_, false) => new.contract(),
        (Ok(pairing), true) => pairing.new.tools.representative(),
        // Nothing shows what it lists by itself, so each tool is in doubt.
        (Err(_), true) => Contract::default(),
    };
    let mut findings = diff_steady(&old.contract(), &new_tools, &unsteady);
    let mut verdicts: HashMap<String, Verdict> = HashMap::new();
    for finding in findings.iter_mut().filter(|finding| finding.is_breaking()) {
        let verdict = verdicts.entry(finding.tool.clone()).or_insert_with(|| Verdict::of(&finding.tool, &pairing));
        if let Some(why) = verdict.doubt() {
            *finding = doubted(finding.clone(), why);
        }
    }
    findings.sort_by_key(|finding| finding.severity);
    findings
}

/// A breaking finding that does not stand. It keeps its rule, so that an `ignore` still covers it.
pub fn doubted(finding: Finding, why: &str) -> Finding {
    let message = format!("{}, but {why}", finding.message);
    Finding { message, witness: None, replacement: None, selector: None, ..finding }.with_severity(Severity::Unknown)
}

/// The versions after `from` that can still be had by following `latest`, newest first.
fn later_versions<'a>(evidence: &'a Evidence, from: &Observation) -> Vec<&'a Observation> {
    let mut versions = evidence.all_versions();
    let first_later = match versions.iter().position(|version| version.label() == from.label()) {
        Some(position) => position + 1,
        None => versions.partition_point(|version| version.in_force_from() <= from.in_force_from()),
    };
    let mut later = versions.split_off(first_later);
    for returned in in_order(&evidence.observations).into_iter().filter(|one| one.is_return) {
        let first_met = returned.observation.in_force_from();
        later.retain(|version| {
            let last_met = version.became_latest.last().copied().unwrap_or(version.at);
            version.in_force_from() <= first_met || last_met > returned.from
        });
    }
    later.reverse();
    later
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
    let candidates: Vec<Candidate> = later_versions(evidence, from)
        .into_iter()
        .take(MAX_CANDIDATES)
        .map(|later| candidate(from, later, &is_relevant))
        .collect();
    let newest_safe = Candidate::newest_safe(&candidates).map_or_else(|| from.label(), str::to_owned);
    Upgrade { from: from.label(), tools, newest_safe, maintainer_reported: from.sender.is_some(), candidates }
}

fn candidate(from: &Observation, later: &Observation, is_relevant: &dyn Fn(&Finding) -> bool) -> Candidate {
    let version = later.label();
    if !later.is_usable() {
        return Candidate { version, at: later.at, fit: Fit::CouldNotTell, worst_impact: None, findings: Vec::new() };
    }
    let mut findings = compare(from, later);
    findings.retain(is_relevant);
    Candidate { version, at: later.at, fit: Fit::of(&findings), worst_impact: Impact::worst_of(&findings), findings }
}
