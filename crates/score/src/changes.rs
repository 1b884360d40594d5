//! Describes the breaks behind a score.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::Replay;
use driftless_diff::{Finding, Impact, Notice, diff, label};
use jiff::{Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advance_notice::AdvanceNotice;
use crate::evidence::Observation;
use crate::evidence::pairing::Verdict;
use crate::schema::Instant;
use crate::steady::Steadiness;
use crate::timeline::{Break, Position, Timeline};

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
    /// Those that take their old calls again, while others still do not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored_tools: Vec<String>,
    /// Whether callers were warned, and the version bump that the change called for.
    pub notice: Notice,
    /// Set when the maintainer had named a day for all that broke.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advance_notice: Option<AdvanceNotice>,
    /// The worst of its findings'.
    #[serde(default)]
    pub impact: Option<Impact>,
    pub findings: Vec<Finding>,
    /// What else may surprise a caller, and is not scored: the warnings and the changed defaults, of any tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Finding>,
    #[serde(default)]
    pub replays: Vec<Replay>,
}

impl Change {
    pub fn tools(&self) -> BTreeSet<&str> {
        self.findings.iter().map(|finding| finding.tool.as_str()).collect()
    }

    /// The findings of the tools that are not restored.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(|finding| self.restored_in.is_none() && !self.restored_tools.contains(&finding.tool))
    }
}

/// Every break in these observations, oldest first.
pub fn changes<'a>(observations: impl IntoIterator<Item = &'a Observation>) -> Vec<Change> {
    changes_of(&Timeline::until(observations, Date::MAX))
}

/// Every pair of observations between which a tool looks broken, whether or not that stands.
pub fn suspected_changes<'a>(observations: impl IntoIterator<Item = &'a Observation>) -> Vec<Change> {
    let timeline = Timeline::until(observations, Date::MAX);
    let unproved = timeline.unproved.iter().map(|(unproved, _)| unproved);
    described(&timeline, timeline.breaks.iter().chain(unproved))
}

pub(crate) fn changes_of(timeline: &Timeline) -> Vec<Change> {
    described(timeline, timeline.breaks.iter())
}

pub(crate) fn described<'a>(timeline: &Timeline, breaks: impl Iterator<Item = &'a Break<'a>>) -> Vec<Change> {
    // `to` comes first in the key, so that changes are ordered by when they happened.
    let mut tools_by_pair: BTreeMap<(Position, Position), BTreeSet<&str>> = BTreeMap::new();
    for broken in breaks {
        tools_by_pair.entry((broken.to, broken.from)).or_default().insert(broken.tool);
    }
    tools_by_pair.into_iter().map(|((to, from), tools)| change(timeline, from, to, &tools)).collect()
}

fn change(timeline: &Timeline, from: Position, to: Position, tools: &BTreeSet<&str>) -> Change {
    let (old_entry, new_entry) = (&timeline.entries[from], &timeline.entries[to]);
    let (old, new) = (old_entry.observation, new_entry.observation);
    let mut findings = match timeline.pairing(from, to) {
        Ok(pairing) if tools.iter().all(|tool| pairing.shows_break_of(tool)) => {
            findings_between(&pairing.old.tools, &pairing.new.tools)
        }
        _ => findings_between(&old_entry.tools, &new_entry.tools),
    };
    let warnings = findings.iter().filter(|finding| finding.may_change_behaviour()).cloned().collect();
    findings.retain(|finding| finding.is_breaking() && tools.contains(finding.tool.as_str()));
    let old_contract = old_entry.tools.first_capture().cloned().unwrap_or_default();
    let is_of_this_change = |replay: &&Replay| replay.from == old.label() && tools.contains(replay.tool.as_str());
    let all_restored_in = restored_in(timeline, from, to, tools);
    let is_restored_alone =
        |tool: &&&str| all_restored_in.is_none() && restored_in(timeline, from, to, &[**tool].into()).is_some();
    Change {
        at: new_entry.at,
        from: old.label(),
        to: new.label(),
        from_at: old_entry.at,
        restored_in: all_restored_in.map(Observation::label),
        restored_tools: tools.iter().filter(is_restored_alone).map(|tool| (*tool).to_owned()).collect(),
        notice: label(&old_contract, &findings, old.version.as_deref(), new.version.as_deref()),
        advance_notice: AdvanceNotice::of(timeline, from, to, &findings),
        impact: Impact::worst_of(&findings),
        replays: new.replays.iter().filter(is_of_this_change).cloned().collect(),
        findings,
        warnings,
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
        if later <= to {
            break;
        }
        let verdicts: Vec<Verdict> = tools.iter().filter_map(|tool| timeline.verdict(tool, from, later)).collect();
        if verdicts.iter().any(|verdict| matches!(verdict, Verdict::Broken)) {
            break;
        }
        let entry = &timeline.entries[later];
        let is_in_doubt = verdicts.iter().any(|verdict| matches!(verdict, Verdict::CouldNotTell(_)));
        if !is_in_doubt && tools.is_subset(&entry.tools.steady) {
            earliest = Some(entry.observation);
        }
    }
    earliest
}

fn findings_between(old: &Steadiness, new: &Steadiness) -> Vec<Finding> {
    diff(&old.unordered_representative(), &new.unordered_representative())
}
