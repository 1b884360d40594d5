//! Describes the breaks and the doubts behind a score.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::Replay;
use driftless_diff::{Finding, Notice, Severity, diff, label};
use jiff::{Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::Observation;
use crate::schema::Instant;
use crate::steady::MIN_CAPTURES;
use crate::timeline::{Position, Timeline};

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
    changes_of(&Timeline::until(observations, Date::MAX))
}

pub(crate) fn changes_of(timeline: &Timeline) -> Vec<Change> {
    // `to` comes first in the key, so that changes are ordered by when they happened.
    let mut tools_by_pair: BTreeMap<(Position, Position), BTreeSet<&str>> = BTreeMap::new();
    for broken in &timeline.breaks {
        tools_by_pair.entry((broken.to, broken.from)).or_default().insert(broken.tool);
    }
    tools_by_pair.into_iter().map(|((to, from), tools)| change(timeline, from, to, &tools)).collect()
}

fn change(timeline: &Timeline, from: Position, to: Position, tools: &BTreeSet<&str>) -> Change {
    let old = timeline.entries[from].observation;
    let new = timeline.entries[to].observation;
    let mut findings = findings_between(timeline, from, to);
    findings.retain(|finding| finding.is_breaking() && tools.contains(finding.tool.as_str()));
    let is_of_this_change = |replay: &&Replay| replay.from == old.label() && tools.contains(replay.tool.as_str());
    Change {
        at: new.at,
        from: old.label(),
        to: new.label(),
        from_at: old.at,
        restored_in: restored_in(timeline, from, to, tools).map(Observation::label),
        notice: label(&old.captures[0], &findings, old.version.as_deref(), new.version.as_deref()),
        replays: new.replays.iter().filter(is_of_this_change).cloned().collect(),
        findings,
    }
}

/// The earliest observation after `to` in which the tools are steady, and from which on they take the calls of `from`.
fn restored_in<'a>(
    timeline: &Timeline<'a>,
    from: Position,
    to: Position,
    tools: &BTreeSet<&str>,
) -> Option<&'a Observation> {
    let mut earliest = None;
    for later in timeline.usable().rev() {
        if later <= to || tools.iter().any(|tool| timeline.is_broken(tool, from, later)) {
            break;
        }
        let entry = &timeline.entries[later];
        if tools.is_subset(&entry.tools.steady) {
            earliest = Some(entry.observation);
        }
    }
    earliest
}

fn findings_between(timeline: &Timeline, from: Position, to: Position) -> Vec<Finding> {
    let old = timeline.entries[from].tools.representative();
    let new = timeline.entries[to].tools.representative();
    diff(&old, &new)
}

/// The latest doubt about each tool, from the contract in force when the window opens onward.
pub(crate) fn doubts_since(timeline: &Timeline, start: Date) -> Vec<Doubt> {
    let in_force = timeline.usable().rfind(|&position| timeline.day(position) < start).unwrap_or(0);
    let mut reasons: BTreeMap<String, String> = BTreeMap::new();
    let mut last_usable: Option<Position> = None;
    for (position, entry) in timeline.entries.iter().enumerate().skip(in_force) {
        let label = entry.observation.label();
        if entry.tools.is_usable() {
            if let Some(from) = last_usable {
                for finding in unknown_findings(timeline, from, position) {
                    reasons.insert(finding.tool, format!("{label}: {}", finding.message));
                }
            }
            last_usable = Some(position);
        }
        if entry.observation.captures.len() >= MIN_CAPTURES {
            for tool in entry.tools.unsteady() {
                reasons.insert(tool.to_owned(), format!("varies between runs of {label}"));
            }
        }
    }
    reasons.into_iter().map(|(tool, why)| Doubt { tool, why }).collect()
}

/// What the diff could not decide between two usable observations.
fn unknown_findings(timeline: &Timeline, from: Position, to: Position) -> Vec<Finding> {
    let old = timeline.entries[from].observation;
    let new = timeline.entries[to].observation;
    if old.captures[0] == new.captures[0] {
        return Vec::new();
    }
    let mut findings = findings_between(timeline, from, to);
    findings.retain(|finding| finding.severity == Severity::Unknown);
    findings
}
