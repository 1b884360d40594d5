//! Formula 1: the status, the number, and all that is shown with them.

use std::collections::BTreeSet;

use driftless_contract::{Drift, Failure, Front, Hash, text::counted};
use driftless_diff::{Finding, Impact, Removal};
use jiff::{Timestamp, ToSpan, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advance_notice::announced_removals;
use crate::calendar::{WINDOW_DAYS, day_of, window_start};
use crate::changes::{Change, changes_of, described};
use crate::days::{Day, DayKind, Window};
use crate::doubts::{Doubt, doubts_since};
use crate::evidence::{Evidence, Kind, Observation};
use crate::schema::{CalendarDay, Instant};
use crate::status::{Rating, Status, days_since_first_evidence, headline, worst};
use crate::surface_changes::{SurfaceChange, surface_changes};
use crate::timeline::{Break, Entry, Timeline};
use crate::track_record::{Survival, track_record};
use crate::year::{Span, Year};

pub const FORMULA: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    pub target: String,
    pub kind: Kind,
    #[schemars(with = "CalendarDay")]
    pub as_of: Date,
    pub formula: u32,
    pub status: Status,
    pub score: Option<u8>,
    /// Why the status is inconclusive.
    pub reason: Option<String>,
    /// Whether it rests on tool lists that the maintainer sent. Its `kind` is then `hosted`, even for a package.
    #[serde(default)]
    pub maintainer_reported: bool,
    /// For such a score: what came of our own newest capture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_outcome: Option<String>,
    pub observed_days: usize,
    pub version: Option<String>,
    #[schemars(with = "Option<Instant>")]
    pub last_captured_at: Option<Timestamp>,
    pub latest_outcome: Option<String>,
    /// The day on which the score is 100, if nothing more breaks.
    #[schemars(with = "Option<CalendarDay>")]
    pub stable_on: Option<Date>,
    pub days: Vec<Day>,
    pub could_not_tell: Vec<String>,
    pub doubts: Vec<Doubt>,
    /// The breaks inside the window, oldest first.
    pub changes: Vec<Change>,
    pub earlier_changes: Vec<Change>,
    /// Of the breaks inside the window.
    #[serde(default)]
    pub worst_impact: Option<Impact>,
    /// The youngest age first.
    #[serde(default)]
    pub track_record: Vec<Survival>,
    #[serde(default)]
    pub year: Option<Year>,
    /// Breaks across releases that were not captured, oldest first. They are never scored.
    #[serde(default)]
    pub spans: Vec<Span>,
    /// Oldest first. An endpoint's visits are listed only where their result differs from the one before.
    pub releases: Vec<Release>,
    pub drift: Option<Drift>,
    /// What changed inside the window in prompts, resources and capabilities, and in how it starts. Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub surface_changes: Vec<SurfaceChange>,
    /// The index's notice about the newest release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<String>,
    /// The tools and parameters that the maintainer says will go, the nearest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub announced_removals: Vec<Removal>,
    /// Set when the server keeps tools behind these, and the score does not cover them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front_only: Option<Front>,
    /// Set when the newest release only bridges to this endpoint, whose score is the one to read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hosted_endpoint: Option<String>,
}

/// One observation, without its tool lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    #[schemars(with = "Instant")]
    pub at: Timestamp,
    pub label: String,
    pub outcome: String,
    pub usable: bool,
    pub steady_tools: usize,
    pub hash: Option<Hash>,
    pub failure: Option<Failure>,
    /// For a voided one, the reason.
    pub notes: Vec<String>,
}

pub fn score(evidence: &Evidence, as_of: Date) -> Score {
    let own = score_of_observations(evidence, as_of, None);
    match evidence.deciding_report_day(as_of, own.observed_days) {
        Some(last_report) => Score {
            own_outcome: own.latest_outcome,
            ..score_of_observations(&evidence.of_reports(), as_of, Some(last_report))
        },
        None => own,
    }
}

fn score_of_observations(evidence: &Evidence, as_of: Date, last_report: Option<Date>) -> Score {
    let timeline = Timeline::until(&evidence.observations, as_of);
    let window = Window::of(&timeline, evidence.kind, as_of);
    let rating = Rating::of(&timeline, &window, evidence.kind);
    let Rating { status, score, reason } = match last_report {
        Some(last_report) => rating.unless_lapsed(last_report, as_of),
        None => rating,
    };

    let start = window_start(as_of);
    let (changes, mut earlier_changes): (Vec<Change>, Vec<Change>) =
        changes_of(&timeline).into_iter().partition(|change| day_of(change.at) >= start);
    let has_earlier = !evidence.earlier_observations.is_empty();
    let longer = has_earlier.then(|| Timeline::until(evidence.all_observations(), as_of));
    let whole = longer.as_ref().unwrap_or(&timeline);
    let (unscored, spans) = unscored_breaks(whole, evidence, start);
    earlier_changes.extend(unscored);
    earlier_changes.sort_by_key(|change| change.at);
    let doubts = doubts_since(&timeline, start);
    let newest = timeline.entries.last().map(|entry| entry.observation);
    let version = newest.and_then(|observation| observation.version.clone());
    Score {
        target: evidence.target.clone(),
        kind: evidence.kind,
        as_of,
        formula: FORMULA,
        status,
        score,
        reason,
        maintainer_reported: last_report.is_some(),
        own_outcome: None,
        observed_days: window.observed_days(),
        last_captured_at: newest.map(|observation| observation.captured_at.unwrap_or(observation.at)),
        latest_outcome: newest.map(|observation| observation.outcome().to_owned()),
        stable_on: if status == Status::Inconclusive { None } else { stable_on(&timeline, &window) },
        days: window.days,
        could_not_tell: doubts.iter().map(|doubt| doubt.tool.clone()).collect(),
        doubts,
        worst_impact: changes.iter().filter_map(|change| change.impact).min(),
        track_record: track_record(whole, evidence.kind, as_of),
        year: Year::of(whole, earlier_changes.iter().chain(&changes), &spans, as_of),
        spans,
        changes,
        earlier_changes,
        releases: releases(&timeline, evidence.kind),
        drift: evidence.drift.clone().filter(|drift| Some(&drift.version) == version.as_ref()),
        version,
        surface_changes: surface_changes(&timeline, start),
        deprecation: newest.and_then(|observation| observation.deprecation.clone()),
        announced_removals: announced_removals(&timeline),
        front_only: front_only(&timeline),
        hosted_endpoint: newest.and_then(|observation| observation.failure.as_ref()?.hosted_endpoint.clone()),
    }
}

fn front_only(timeline: &Timeline) -> Option<Front> {
    let newest = timeline.entries.iter().rfind(|entry| entry.tools.is_usable())?;
    Front::left_closed(newest.tools.first_capture()?, newest.observation.main_captures().1)
}

impl Score {
    pub fn worst_of(scores: &[Self]) -> Option<&Self> {
        worst(scores, |score| (score.status, score.worst_impact, score.score))
    }

    /// The observation that the track record ends with, if those after it are unusable.
    pub fn track_record_ends_at(&self) -> Option<&str> {
        let is_newest_usable = self.releases.last()?.usable;
        self.newest_usable().filter(|_| !is_newest_usable).map(|release| release.label.as_str())
    }

    pub fn newest_usable(&self) -> Option<&Release> {
        self.releases.iter().rfind(|release| release.usable)
    }

    /// Why the observation in force at this time, or the one before it, was voided.
    pub fn voided_around(&self, at: Timestamp) -> Option<&str> {
        let mut around = self.releases.iter().rev().filter(|release| release.at <= at).take(2);
        Some(around.find(|release| release.outcome == "voided")?.notes.last()?)
    }

    /// Moves the known breaks from `since` onward into `changes`. The number is not affected.
    pub fn list_changes_since(&mut self, since: Date) {
        let first = self.earlier_changes.partition_point(|change| day_of(change.at) < since);
        let moved = self.earlier_changes.split_off(first);
        self.changes.splice(0..0, moved);
    }

    /// The status and the number in a few words. A score that is still building has no number to show.
    pub fn headline(&self) -> String {
        headline(self.status, self.score, &self.days, self.maintainer_reported)
    }

    /// How much the breaks inside the window matter, in one sentence. None when there is none.
    pub fn impact_in_words(&self) -> Option<String> {
        let worst = self.worst_impact?;
        if worst == Impact::Edge {
            let rest =
                if self.is_wholly_judged() { ": ordinary calls still work" } else { ", in what could be judged" };
            return Some(format!("Edge values only{rest}."));
        }
        let hit = tools_hit(worst, self.changes_in_window().flat_map(|change| &change.findings));
        let still_hit = tools_hit(worst, self.changes_in_window().flat_map(Change::open_findings));
        let tools = counted(if still_hit > 0 { still_hit } else { hit }, "tool");
        Some(match (worst, still_hit) {
            (Impact::EveryCall, 0) => format!("Every old call of {tools} failed."),
            (Impact::EveryCall, _) => format!("Every old call of {tools} fails."),
            (_, 0) => format!("Some old calls of {tools} failed."),
            _ => format!("Some old calls of {tools} fail."),
        })
    }

    /// The same, to stand beside the headline. It counts the tools, or it would read as if the server were dead.
    pub fn impact_in_brief(&self) -> Option<String> {
        let worst = self.worst_impact?;
        let hit = tools_hit(worst, self.changes_in_window().flat_map(|change| &change.findings));
        Some(match tools_hit(worst, self.changes_in_window().flat_map(Change::open_findings)) {
            0 => format!("{} restored", counted(hit, "tool")),
            still_hit => impact_on_tools(worst, still_hit),
        })
    }

    /// Whether the newest observation is usable, and no tool is left that may be broken.
    pub fn is_wholly_judged(&self) -> bool {
        let is_newest_usable = self.releases.last().is_some_and(|newest| newest.usable);
        self.status != Status::Inconclusive && is_newest_usable && !self.has_unproved_breaks()
    }

    /// What has to hold for the score to be 100 on `stable_on`.
    pub fn condition_of_stable_on(&self) -> &'static str {
        match (self.kind, self.status) {
            _ if self.maintainer_reported => "if it is reported daily with no new break",
            (Kind::Hosted, Status::Building) => "if it is scanned daily and nothing breaks",
            (Kind::Hosted, _) => "if it is scanned daily and nothing more breaks",
            (Kind::Package, Status::Building) => "if nothing breaks",
            (Kind::Package, _) => "if nothing more breaks",
        }
    }

    pub fn has_unproved_breaks(&self) -> bool {
        self.doubts.iter().any(|doubt| doubt.may_be_broken)
    }

    /// The answer in plain words.
    pub fn verdict(&self) -> String {
        let status = self.status_in_words();
        match (self.maintainer_reported, &self.own_outcome) {
            (false, _) => status,
            (true, None) => format!("{status} This is maintainer-reported."),
            (true, Some(outcome)) => format!("{status} This is maintainer-reported; our own last try: {outcome}."),
        }
    }

    fn status_in_words(&self) -> String {
        let unproved = self.doubts.iter().filter(|doubt| doubt.may_be_broken).count();
        match self.status {
            Status::Stable | Status::Building if unproved > 0 => {
                format!("No break was proved, but could not tell for {}.", counted(unproved, "tool"))
            }
            Status::Stable => format!("No tool broke in the last {WINDOW_DAYS} days."),
            Status::Building => {
                let day = days_since_first_evidence(&self.days);
                format!("Day {day} of {WINDOW_DAYS}: no tool has broken so far.")
            }
            Status::Unstable => {
                let tools: BTreeSet<&str> = self.changes_in_window().flat_map(Change::tools).collect();
                let is_restored = self.changes_in_window().all(|change| change.restored_in.is_some());
                let restored = if is_restored { ", and the old calls work again" } else { "" };
                format!("{} broke in the last {WINDOW_DAYS} days{restored}.", counted(tools.len(), "tool"))
            }
            Status::Inconclusive => format!("Could not tell: {}.", self.reason.as_deref().unwrap_or_default()),
        }
    }

    /// Leaves out what [`Self::list_changes_since`] brought in.
    fn changes_in_window(&self) -> impl Iterator<Item = &Change> {
        let start = window_start(self.as_of);
        self.changes.iter().filter(move |change| day_of(change.at) >= start)
    }
}

/// Such as `every call fails in 2 tools`. None when nothing breaks.
pub fn worst_impact_on_tools(findings: &[Finding]) -> Option<String> {
    let worst = Impact::worst_of(findings)?;
    Some(impact_on_tools(worst, tools_hit(worst, findings.iter())))
}

fn impact_on_tools(impact: Impact, tools: usize) -> String {
    match impact {
        Impact::Edge => impact.in_words().to_owned(),
        _ => format!("{} in {}", impact.in_words(), counted(tools, "tool")),
    }
}

fn tools_hit<'a>(impact: Impact, findings: impl Iterator<Item = &'a Finding>) -> usize {
    let findings = findings.filter(|finding| finding.known_impact() == Some(impact));
    findings.map(|finding| &finding.tool).collect::<BTreeSet<_>>().len()
}

/// The breaks from an earlier observation. One is a change only if it is before the window, with no release unknown.
fn unscored_breaks(timeline: &Timeline, evidence: &Evidence, window_start: Date) -> (Vec<Change>, Vec<Span>) {
    let earlier: BTreeSet<String> = evidence.earlier_observations.iter().map(Observation::label).collect();
    let is_from_earlier = |broken: &&Break| earlier.contains(&timeline.entries[broken.from].observation.label());
    let is_placed = |broken: &&Break| {
        let has_gap = timeline.entries[broken.from..broken.to].iter().any(Entry::hides_a_release);
        !has_gap && timeline.day(broken.to) < window_start
    };
    let (placed, unplaced): (Vec<&Break>, Vec<&Break>) =
        timeline.breaks.iter().filter(is_from_earlier).partition(is_placed);
    let spans = described(timeline, unplaced.into_iter()).into_iter().map(|change| Span::of(change, timeline));
    (described(timeline, placed.into_iter()), spans.collect())
}

/// The first day on which the formula gives 100, if no release follows, or if each visit finds what the last did.
fn stable_on(timeline: &Timeline, window: &Window) -> Option<Date> {
    let last_cut = window.days.iter().rfind(|day| matches!(day.kind, DayKind::Lost | DayKind::NoEvidence))?;
    timeline.entries.last().filter(|newest| newest.tools.is_usable())?;
    Some(last_cut.date.saturating_add(WINDOW_DAYS.days()))
}

fn releases(timeline: &Timeline, kind: Kind) -> Vec<Release> {
    let mut releases: Vec<Release> = timeline.entries.iter().map(release).collect();
    if kind == Kind::Hosted {
        releases.dedup_by(|later, earlier| later.hash == earlier.hash && later.outcome == earlier.outcome);
    }
    releases
}

fn release(entry: &Entry) -> Release {
    let observation = entry.observation;
    Release {
        at: entry.at,
        label: observation.label(),
        outcome: observation.outcome().to_owned(),
        usable: entry.tools.is_usable(),
        steady_tools: entry.tools.steady.len(),
        hash: entry.tools.first_capture().map(|capture| capture.hash().clone()),
        failure: observation.failure.clone(),
        notes: observation.notes.iter().chain(&observation.voided).cloned().collect(),
    }
}
