//! Compares any two observations, and finds the newest that keeps a caller's tools working.

use std::collections::BTreeSet;

use driftless_contract::Contract;
use driftless_diff::{Finding, Severity, diff_steady};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::schema::Instant;
use crate::steady::Steadiness;
use crate::{Evidence, Kind, Observation, unsteady_tools};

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
        match findings.iter().map(|finding| finding.severity).min() {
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

impl Evidence {
    /// Oldest first: every release, or each visit whose result differs from the one before.
    pub fn versions(&self) -> Vec<&Observation> {
        let mut versions: Vec<&Observation> = self.observations.iter().collect();
        versions.sort_by_key(|observation| observation.at);
        if self.kind == Kind::Hosted {
            versions.dedup_by(|one, other| {
                (one.captures.first(), one.outcome()) == (other.captures.first(), other.outcome())
            });
        }
        versions
    }

    pub fn labelled(&self, label: &str) -> Option<&Observation> {
        self.observations.iter().rfind(|observation| observation.label() == label)
    }
}

impl Observation {
    /// One definition of each tool that any capture lists.
    pub fn contract(&self) -> Contract {
        Steadiness::of(&self.captures).representative()
    }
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
    upgrade_counting(evidence, from, tools, |_| true)
}

/// For a team that has accepted some findings.
pub fn upgrade_counting(
    evidence: &Evidence,
    from: &Observation,
    tools: BTreeSet<String>,
    counts: impl Fn(&Finding) -> bool,
) -> Upgrade {
    let candidate = |later: &Observation| {
        let is_usable = later.is_usable();
        let mut findings = if is_usable { compare(from, later) } else { Vec::new() };
        findings.retain(|finding| {
            finding.severity <= Severity::Unknown && tools.contains(&finding.tool) && counts(finding)
        });
        let fit = if is_usable { Fit::of(&findings) } else { Fit::CouldNotTell };
        Candidate { version: later.label(), at: later.at, fit, findings }
    };
    let later = evidence.versions().into_iter().rev().take_while(|later| later.at > from.at);
    let candidates: Vec<Candidate> = later.take(MAX_CANDIDATES).map(candidate).collect();
    let newest_safe = candidates.iter().find(|candidate| candidate.fit == Fit::Safe);
    let newest_safe = newest_safe.map_or_else(|| from.label(), |candidate| candidate.version.clone());
    Upgrade { from: from.label(), tools, newest_safe, candidates }
}
