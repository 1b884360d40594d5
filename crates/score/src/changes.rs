//! Words the breaks, and the doubts, behind a score.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::Replay;
use driftless_diff::{Finding, Notice, Severity, diff, label};
use jiff::{Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::breaks::History;
use crate::schema::Instant;
use crate::{MIN_CAPTURES, Observation};

/// The tools that broke from one observation to another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    #[schemars(with = "Instant")]
    pub at: Timestamp,
    /// The last version before the break; for an endpoint, the time of the last visit before it.
    pub from: String,
    pub to: String,
    #[schemars(with = "Instant")]
    pub from_at: Timestamp,
    /// The release since which all of these tools take their old calls again.
    pub restored_in: Option<String>,
    /// Whether callers were warned, and the version bump that the change called for.
    pub notice: Notice,
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub replays: Vec<Replay>,
}

impl Change {
    pub fn tools(&self) -> BTreeSet<&str> {
        self.findings.iter().map(|finding| finding.tool.as_str()).collect()
    }
}

/// Why a tool was not judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Doubt {
    pub tool: String,
    pub why: String,
}

/// Every break in these observations, oldest first.
pub fn changes(observations: &[Observation]) -> Vec<Change> {
    changes_of(&History::until(observations, Date::MAX))
}

pub(crate) fn changes_of(history: &History) -> Vec<Change> {
    let mut tools_by_pair: BTreeMap<(usize, usize), BTreeSet<&str>> = BTreeMap::new();
    for broken in &history.breaks {
        tools_by_pair.entry((broken.to, broken.from)).or_default().insert(broken.tool);
    }
    tools_by_pair.into_iter().map(|((to, from), tools)| change(history, from, to, &tools)).collect()
}

fn change(history: &History, from: usize, to: usize, tools: &BTreeSet<&str>) -> Change {
    let (old, new) = (history.steps[from].observation, history.steps[to].observation);
    let mut findings = findings_between(history, from, to);
    findings.retain(|finding| finding.severity == Severity::Breaking && tools.contains(finding.tool.as_str()));
    let restored = history
        .usable()
        .rev()
        .take_while(|(later, _)| *later > to && !tools.iter().any(|tool| history.is_broken(tool, from, *later)))
        .filter(|(_, step)| tools.is_subset(&step.tools.steady))
        .last();
    let is_ours = |replay: &&Replay| replay.from == old.label() && tools.contains(replay.tool.as_str());
    Change {
        at: new.at,
        from: old.label(),
        to: new.label(),
        from_at: old.at,
        restored_in: restored.map(|(_, step)| step.observation.label()),
        notice: label(&old.captures[0], &findings, old.version.as_deref(), new.version.as_deref()),
        replays: new.replays.iter().filter(is_ours).cloned().collect(),
        findings,
    }
}

fn findings_between(history: &History, from: usize, to: usize) -> Vec<Finding> {
    diff(&history.steps[from].tools.representative(), &history.steps[to].tools.representative())
}

/// The latest doubt about each tool, from the contract in force when the window opens onward.
pub(crate) fn doubts_since(history: &History, start: Date) -> Vec<Doubt> {
    let usable = history.usable().map(|(position, _)| position);
    let in_force = usable.into_iter().rfind(|&position| history.day(position) < start).unwrap_or(0);
    let mut doubts: BTreeMap<String, String> = BTreeMap::new();
    let mut previous: Option<usize> = None;
    for (position, step) in history.steps.iter().enumerate().skip(in_force) {
        let label = step.observation.label();
        if step.tools.is_usable() {
            let differs = |from: &usize| history.steps[*from].observation.captures[0] != step.observation.captures[0];
            let from = previous.replace(position).filter(differs);
            for finding in from.map(|from| findings_between(history, from, position)).unwrap_or_default() {
                if finding.severity == Severity::Unknown {
                    doubts.insert(finding.tool, format!("{label}: {}", finding.message));
                }
            }
        }
        if step.observation.captures.len() >= MIN_CAPTURES {
            doubts
                .extend(step.tools.unsteady().map(|tool| (tool.to_owned(), format!("varies between runs of {label}"))));
        }
    }
    doubts.into_iter().map(|(tool, why)| Doubt { tool, why }).collect()
}
