//! Findings as a page shows them: one edit over many tools is one entry.

use driftless_contract::text::shortened;
use driftless_contract::{Contract, Replay, ReplayResult};
use driftless_diff::{Event, Finding, Severity, events};

use super::excerpt::Excerpt;

const MAX_ENTRIES: usize = 30;
const MAX_TOOLS: usize = 12;
const LONGEST_TEXT: usize = 600;

pub struct Findings {
    pub entries: Vec<Entry>,
    pub left_off: usize,
}

pub struct Entry {
    pub rule: String,
    pub severity: &'static str,
    pub tools: Vec<String>,
    pub more_tools: usize,
    pub path: String,
    pub message: String,
    /// This and the next two are of the first tool.
    pub excerpt: Option<Excerpt>,
    pub call: Option<String>,
    pub replay: Option<Replay>,
}

impl Findings {
    pub fn of(findings: &[Finding], old: &Contract, new: &Contract, replays: &[Replay]) -> Self {
        let entry = |event: &Event| {
            let (first, tools) = (&event.findings[0], event.tools());
            let witness = first.witness.as_ref();
            let is_of_witness = |replay: &&Replay| {
                witness.is_some_and(|one| one.tool == replay.tool && one.arguments == replay.arguments)
            };
            Entry {
                rule: event.rule.clone(),
                severity: event.severity.as_str(),
                tools: tools.iter().take(MAX_TOOLS).map(|tool| shortened(tool, 100)).collect(),
                more_tools: tools.len().saturating_sub(MAX_TOOLS),
                path: shortened(&event.path, 100),
                message: shortened(&event.message, LONGEST_TEXT),
                excerpt: (event.severity == Severity::Breaking).then(|| Excerpt::of(first, old, new)).flatten(),
                call: witness.map(|one| shortened(&format!("{}({})", one.tool, one.arguments), LONGEST_TEXT)),
                replay: replays.iter().find(is_of_witness).cloned(),
            }
        };
        let events = events(findings);
        Self {
            entries: events.iter().take(MAX_ENTRIES).map(entry).collect(),
            left_off: events.len().saturating_sub(MAX_ENTRIES),
        }
    }
}

impl Entry {
    pub fn replay_in_words(&self) -> &'static str {
        match self.replay.as_ref().map(|replay| replay.result) {
            Some(ReplayResult::Confirmed) => "the new release refuses this call, and the old one does not",
            Some(ReplayResult::Tolerated) => "the new release does not refuse it, though its contract rules it out",
            Some(ReplayResult::Unclear) | None => "the two answers do not settle it",
        }
    }
}
