//! The tools that were not judged, and why.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::Contract;
use driftless_diff::{Finding, Severity, diff};
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::pairing::Verdict;
use crate::steady::MIN_CAPTURES;
use crate::timeline::{Position, Timeline};

/// Why a tool was not judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Doubt {
    pub tool: String,
    pub why: String,
    /// Whether it looks broken between two releases that could not be compared.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_broken: bool,
}

/// The latest doubt about each tool, from the contract in force when the window opens onward.
pub(crate) fn doubts_since(timeline: &Timeline, start: Date) -> Vec<Doubt> {
    let in_force = timeline.usable().rfind(|&position| timeline.day(position) < start).unwrap_or(0);
    let all = undecided(timeline, in_force).into_iter().chain(unproved(timeline, start));
    let by_tool: BTreeMap<String, Doubt> = all.map(|doubt| (doubt.tool.clone(), doubt)).collect();
    by_tool.into_values().collect()
}

/// What varied between runs, and what the diff could not decide.
fn undecided(timeline: &Timeline, first: Position) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    let mut add = |tool: String, why: String| doubts.push(Doubt { tool, why, may_be_broken: false });
    let mut last_usable: Option<Position> = None;
    for (position, entry) in timeline.entries.iter().enumerate().skip(first) {
        let label = entry.observation.label();
        if entry.tools.is_usable() {
            if let Some(from) = last_usable {
                for finding in unknown_findings(timeline, from, position) {
                    add(finding.tool, format!("{label}: {}", finding.message));
                }
            }
            last_usable = Some(position);
        }
        if entry.tools.capture_count() >= MIN_CAPTURES {
            let repeated = entry.tools.first_capture().map(Contract::repeated_names).unwrap_or_default();
            for tool in entry.tools.unsteady() {
                let why = if repeated.contains(tool) {
                    "different tools share this name in"
                } else {
                    "varies between runs of"
                };
                add(tool.to_owned(), format!("{why} {label}"));
            }
        }
    }
    doubts
}

fn unknown_findings(timeline: &Timeline, from: Position, to: Position) -> Vec<Finding> {
    let (old, new) = (&timeline.entries[from].tools, &timeline.entries[to].tools);
    if old.first_capture() == new.first_capture() {
        return Vec::new();
    }
    let mut findings = diff(&old.unordered_representative(), &new.unordered_representative());
    findings.retain(|finding| finding.severity == Severity::Unknown);
    findings
}

/// The breaks that first seemed to happen inside the window, and do not stand.
fn unproved(timeline: &Timeline, start: Date) -> Vec<Doubt> {
    let mut seen: BTreeSet<(&str, Position)> = timeline.breaks.iter().map(|one| (one.tool, one.from)).collect();
    let mut doubts = Vec::new();
    for (suspected, verdict) in &timeline.unproved {
        let is_news = seen.insert((suspected.tool, suspected.from));
        if is_news && timeline.day(suspected.to) >= start {
            let [from, to] = [suspected.from, suspected.to].map(|side| timeline.entries[side].observation.label());
            doubts.push(Doubt {
                tool: suspected.tool.to_owned(),
                why: format!("it seems to break from {from} to {to}, but {}", verdict.doubt().unwrap_or_default()),
                may_be_broken: matches!(verdict, Verdict::CouldNotTell(_)),
            });
        }
    }
    doubts
}
