//! Findings as a page shows them: one edit over many tools is one entry.

use driftless_contract::text::shortened;
use driftless_contract::{Contract, Replay, ReplayResult};
use driftless_diff::{EdgeReason, Event, Finding, Impact, Severity, events};
use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use crate::{call_text, overview};

const MAX_ENTRIES: usize = 30;
const TOOLS_SHOWN_AT_ONCE: usize = 12;
const MAX_TOOLS: usize = 1000;
const MAX_NAME_CHARS: usize = 100;
const MAX_TEXT_CHARS: usize = 600;

#[derive(Serialize, Deserialize)]
pub struct Findings {
    /// The lines that open a big change.
    pub overview: Vec<String>,
    pub entries: Vec<Entry>,
    pub left_off: usize,
    pub target: String,
    pub from: String,
    pub to: String,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub rule: String,
    pub severity: Severity,
    pub impact: Option<Impact>,
    pub edge_reason: Option<EdgeReason>,
    pub tools: Vec<String>,
    /// Shown on request.
    pub more_tools: Vec<String>,
    pub path: String,
    pub message: String,
    /// This and the rest are of the first tool.
    pub excerpt: Option<Excerpt>,
    pub call: Option<String>,
    pub replacement: Option<String>,
    pub replay: Option<Replay>,
}

/// The two versions that findings are about.
pub struct Pair<'a> {
    pub target: &'a str,
    pub from: &'a str,
    pub to: &'a str,
    pub old: &'a Contract,
    pub new: &'a Contract,
}

impl Findings {
    pub fn of(findings: &[Finding], pair: &Pair, replays: &[Replay]) -> Self {
        let Pair { target, from, to, old, new } = *pair;
        let events = events(findings);
        Self {
            overview: overview(findings),
            target: target.to_owned(),
            from: from.to_owned(),
            to: to.to_owned(),
            entries: events.iter().take(MAX_ENTRIES).map(|event| Entry::of(event, old, new, replays)).collect(),
            left_off: events.len().saturating_sub(MAX_ENTRIES),
        }
    }
}

impl Entry {
    fn of(event: &Event, old: &Contract, new: &Contract, replays: &[Replay]) -> Self {
        let first = &event.findings[0];
        let tools = event.tools();
        let mut names = tools.iter().take(MAX_TOOLS).map(|tool| shortened(tool, MAX_NAME_CHARS));
        let witness = first.witness.as_ref();
        let replay = witness.and_then(|witness| {
            replays.iter().find(|replay| witness.tool == replay.tool && witness.arguments == replay.arguments)
        });
        Self {
            rule: event.rule.clone(),
            severity: event.severity,
            impact: event.impact,
            edge_reason: event.edge_reason(),
            tools: names.by_ref().take(TOOLS_SHOWN_AT_ONCE).collect(),
            more_tools: names.collect(),
            path: shortened(&event.path, MAX_NAME_CHARS),
            message: shortened(&event.message, MAX_TEXT_CHARS),
            excerpt: if event.severity == Severity::Breaking { Excerpt::of(first, old, new) } else { None },
            call: witness.map(call_text),
            replacement: first.replacement.as_ref().map(call_text),
            replay: replay.cloned(),
        }
    }

    pub fn replay_in_words(&self) -> &'static str {
        match self.replay.as_ref().map(|replay| replay.result) {
            Some(ReplayResult::Confirmed) => "the new release refuses this call, and the old one does not",
            Some(ReplayResult::Tolerated) => "the new release does not refuse it, though its contract rules it out",
            Some(ReplayResult::Unclear) | None => "the two answers do not settle it",
        }
    }
}
