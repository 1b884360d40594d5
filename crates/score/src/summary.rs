//! A score in brief, for lists, feeds and badges.

use std::collections::BTreeSet;

use driftless_contract::Limitation;
use driftless_contract::text::shortened;
use driftless_diff::{Finding, Impact, Label};
use jiff::{Timestamp, ToSpan, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calendar::{day_of, window_start};
use crate::changes::Change;
use crate::days::DayKind;
use crate::evidence::Kind;
use crate::schema::{CalendarDay, Instant};
use crate::score::Score;
use crate::status::Status;
use crate::track_record::Survival;
use crate::year::Year;

const MAX_TOOLS_NAMED: usize = 5;
const MAX_NAME_CHARS: usize = 64;
const MAX_CHANGES_NAMED: usize = 3;
const MAX_CHANGE_CHARS: usize = 160;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub target: String,
    pub kind: Kind,
    #[schemars(with = "CalendarDay")]
    pub as_of: Date,
    pub status: Status,
    pub score: Option<u8>,
    /// Whether it rests on tool lists that the maintainer sent.
    #[serde(default)]
    pub maintainer_reported: bool,
    /// The status and the number, as they should be shown.
    pub headline: String,
    /// The answer in one sentence.
    pub verdict: String,
    /// One mark for each day, oldest first: ■ clean, ✗ lost a tool, ? left out, · no evidence yet.
    pub strip: String,
    pub version: Option<String>,
    #[schemars(with = "Option<Instant>")]
    pub last_captured_at: Option<Timestamp>,
    pub latest_outcome: Option<String>,
    /// What on driftless's side may have caused the latest outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limitation: Option<Limitation>,
    #[schemars(with = "Option<CalendarDay>")]
    pub stable_on: Option<Date>,
    /// The breaks inside the window, newest first.
    pub breaks: Vec<BreakSummary>,
    /// Of those breaks.
    #[serde(default)]
    pub worst_impact: Option<Impact>,
    /// The same in a few words, with the number of tools.
    #[serde(default)]
    pub impact_text: Option<String>,
    #[serde(default)]
    pub track_record: Vec<Survival>,
    #[serde(default)]
    pub year: Option<Year>,
    /// The index's notice about the newest release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<String>,
    /// The registry's listings that name it, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listings: Vec<ListingLabel>,
}

/// What a registry listing calls itself. Anyone can list any server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListingLabel {
    pub name: String,
    pub title: Option<String>,
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BreakSummary {
    #[schemars(with = "Instant")]
    pub at: Timestamp,
    pub from: String,
    pub to: String,
    pub restored_in: Option<String>,
    pub label: Option<Label>,
    #[serde(default)]
    pub impact: Option<Impact>,
    pub tool_count: usize,
    /// The first few, cut short if need be.
    pub tools: Vec<String>,
    pub rules: BTreeSet<String>,
    /// The first few findings, each in a sentence.
    #[serde(default)]
    pub changes: Vec<String>,
}

impl Score {
    /// Newest first. One without a label lies somewhere between its two versions, and is dated by the later.
    pub fn breaks_before_the_window(&self) -> Vec<BreakSummary> {
        let spans = self
            .spans
            .iter()
            .map(|span| BreakSummary::of(span.to_at, [&span.from, &span.to], span.impact, &span.findings));
        let mut breaks = Vec::from_iter(self.earlier_changes.iter().map(Change::summary).chain(spans));
        breaks.sort_by_key(|one| std::cmp::Reverse(one.at));
        breaks
    }

    pub fn summary(&self) -> Summary {
        Summary {
            target: self.target.clone(),
            kind: self.kind,
            as_of: self.as_of,
            status: self.status,
            score: self.score,
            maintainer_reported: self.maintainer_reported,
            headline: self.headline(),
            verdict: self.verdict(),
            strip: self.days.iter().map(|day| day.kind.mark()).collect(),
            version: self.version.clone(),
            last_captured_at: self.last_captured_at,
            latest_outcome: self.latest_outcome.clone(),
            limitation: self.releases.last().and_then(|newest| newest.failure.as_ref()?.likely_limitation()),
            stable_on: self.stable_on,
            breaks: self.changes.iter().rev().map(Change::summary).collect(),
            worst_impact: self.worst_impact,
            impact_text: self.impact_in_brief(),
            track_record: self.track_record.clone(),
            year: self.year.clone(),
            deprecation: self.deprecation.clone(),
            listings: Vec::new(),
        }
    }
}

impl Summary {
    /// The headline, and beside it the worst impact.
    pub fn headline_with_impact(&self) -> String {
        match &self.impact_text {
            Some(impact) => format!("{}, {impact}", self.headline),
            None => self.headline.clone(),
        }
    }

    /// For each day of the strip, whether a tool broke on it.
    pub fn break_days(&self) -> Vec<bool> {
        let dates = window_start(self.as_of).series(1.day()).take_while(|date| *date <= self.as_of);
        dates.map(|date| self.breaks.iter().any(|one| day_of(one.at) == date)).collect()
    }

    /// What a mark of the strip means here. A red day before a break has to say why it is red.
    pub fn meaning_of(&self, kind: DayKind) -> &'static str {
        let mut days = self.strip.chars().zip(self.break_days());
        let is_lost_later = days.any(|(mark, is_break_day)| mark == DayKind::Lost.mark() && !is_break_day);
        match kind {
            DayKind::Lost if !is_lost_later => "a tool broke",
            DayKind::Lost if self.worst_impact == Some(Impact::Edge) => {
                "an agent written on this day has lost edge values"
            }
            DayKind::Lost => "an agent written on this day is now broken",
            other => other.meaning(),
        }
    }
}

impl Change {
    pub fn summary(&self) -> BreakSummary {
        let summary = BreakSummary::of(self.at, [&self.from, &self.to], self.impact, &self.findings);
        BreakSummary { restored_in: self.restored_in.clone(), label: self.notice.label, ..summary }
    }
}

impl BreakSummary {
    fn of(at: Timestamp, [from, to]: [&str; 2], impact: Option<Impact>, findings: &[Finding]) -> Self {
        let tools = BTreeSet::from_iter(findings.iter().map(|finding| finding.tool.as_str()));
        Self {
            at,
            from: from.to_owned(),
            to: to.to_owned(),
            restored_in: None,
            impact,
            label: None,
            tool_count: tools.len(),
            tools: tools.iter().take(MAX_TOOLS_NAMED).map(|tool| shortened(tool, MAX_NAME_CHARS)).collect(),
            rules: findings.iter().map(|finding| finding.rule.clone()).collect(),
            changes: findings.iter().take(MAX_CHANGES_NAMED).map(in_a_sentence).collect(),
        }
    }
}

fn in_a_sentence(finding: &Finding) -> String {
    let place = format!("{} {}", shortened(&finding.tool, MAX_NAME_CHARS), finding.path);
    shortened(&format!("{}: {}", place.trim_end(), finding.message), MAX_CHANGE_CHARS)
}
