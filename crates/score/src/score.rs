//! Formula 1: the status, the number, and all that is shown with them.

use std::fmt;

use driftless_contract::{Drift, Failure, Hash, text::counted};
use jiff::{Timestamp, ToSpan, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::breaks::{History, Step};
use crate::changes::{changes_of, doubts_since};
use crate::days::Window;
use crate::schema::{CalendarDay, Instant};
use crate::{Change, Day, DayKind, Doubt, Evidence, Kind, WINDOW_DAYS, day_of, window_start};

pub const FORMULA: u32 = 1;

/// An endpoint gets this many failed visits in a row before its score is withdrawn.
pub const FAILED_VISITS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Stable,
    Building,
    Unstable,
    Inconclusive,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Stable => "stable",
            Self::Building => "building",
            Self::Unstable => "unstable",
            Self::Inconclusive => "inconclusive",
        })
    }
}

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
    /// Oldest first. An endpoint's visits are listed only where their result differs from the one before.
    pub releases: Vec<Release>,
    pub drift: Option<Drift>,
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
    pub notes: Vec<String>,
}

pub fn score(evidence: &Evidence, as_of: Date) -> Score {
    let history = History::until(&evidence.observations, as_of);
    let window = Window::of(&history, evidence.kind, as_of);
    let (status, reason) = status(&history, &window, evidence.kind);
    let is_scored = status != Status::Inconclusive;
    let start = window_start(as_of);
    let (changes, earlier_changes) = changes_of(&history).into_iter().partition(|change| day_of(change.at) >= start);
    let doubts = doubts_since(&history, start);
    let newest = history.steps.last().map(|step| step.observation);
    let version = newest.and_then(|observation| observation.version.clone());
    let mut releases: Vec<Release> = history.steps.iter().map(release).collect();
    if evidence.kind == Kind::Hosted {
        releases.dedup_by(|later, earlier| (&later.hash, &later.outcome) == (&earlier.hash, &earlier.outcome));
    }
    Score {
        target: evidence.target.clone(),
        kind: evidence.kind,
        as_of,
        formula: FORMULA,
        status,
        score: window.percent().filter(|_| is_scored),
        reason,
        observed_days: window.count(DayKind::Lost) + window.count(DayKind::Clean),
        last_captured_at: newest.map(|observation| observation.captured_at.unwrap_or(observation.at)),
        latest_outcome: newest.map(|observation| observation.outcome().to_owned()),
        stable_on: stable_on(&window).filter(|_| is_scored),
        days: window.days,
        could_not_tell: doubts.iter().map(|doubt| doubt.tool.clone()).collect(),
        doubts,
        changes,
        earlier_changes,
        releases,
        drift: evidence.drift.clone().filter(|drift| Some(&drift.version) == version.as_ref()),
        version,
    }
}

impl Score {
    /// Moves the known breaks from `since` onward into `changes`. The number is not affected.
    pub fn list_changes_since(&mut self, since: Date) {
        let first = self.earlier_changes.partition_point(|change| day_of(change.at) < since);
        self.changes.splice(0..0, self.earlier_changes.split_off(first));
    }

    /// The status and the number in a few words. A score that is still building has no number to show.
    pub fn headline(&self) -> String {
        headline(self.status, self.score, &self.days)
    }

    /// The answer in one plain sentence.
    pub fn verdict(&self) -> String {
        let scored = self.changes.iter().filter(|change| day_of(change.at) >= window_start(self.as_of));
        match self.status {
            Status::Stable => format!("No tool broke in the last {WINDOW_DAYS} days."),
            Status::Building => format!("Day {} of {WINDOW_DAYS}: no tool has broken so far.", day_number(&self.days)),
            Status::Unstable => {
                let tools: std::collections::BTreeSet<&str> = scored.clone().flat_map(Change::tools).collect();
                let is_mended = scored.into_iter().all(|change| change.restored_in.is_some());
                let mended = if is_mended { ", and the old calls work again" } else { "" };
                format!("{} broke in the last {WINDOW_DAYS} days{mended}.", counted(tools.len(), "tool"))
            }
            Status::Inconclusive => format!("Could not tell: {}.", self.reason.as_deref().unwrap_or_default()),
        }
    }
}

pub(crate) fn headline(status: Status, score: Option<u8>, days: &[Day]) -> String {
    match (status, score) {
        (Status::Building, _) => format!("day {} of {WINDOW_DAYS}", day_number(days)),
        (_, Some(score)) => format!("{status} {score}/100"),
        (_, None) => "could not tell".into(),
    }
}

fn day_number(days: &[Day]) -> usize {
    days.iter().filter(|day| day.kind != DayKind::NoEvidence).count()
}

pub(crate) fn status(history: &History, window: &Window, kind: Kind) -> (Status, Option<String>) {
    let inconclusive = |reason: String| {
        let failure = history.steps.last().filter(|step| !step.tools.is_usable()).map(why_unusable);
        (Status::Inconclusive, Some(failure.map_or(reason.clone(), |failure| format!("{reason} ({failure})"))))
    };
    let (lost, left_out) = (window.count(DayKind::Lost), window.count(DayKind::LeftOut));
    let failed_lately = history.steps.iter().rev().take_while(|step| !step.tools.is_usable()).count();
    if history.steps.is_empty() {
        inconclusive("nothing was observed by this date".into())
    } else if history.usable().next().is_none() {
        inconclusive("no observation is usable".into())
    } else if left_out > lost + window.count(DayKind::Clean) {
        inconclusive(format!("{left_out} days could not be observed"))
    } else if lost > 0 {
        (Status::Unstable, None)
    } else if kind == Kind::Package && failed_lately > 0 {
        inconclusive("the newest release is unusable".into())
    } else if failed_lately >= FAILED_VISITS {
        inconclusive(format!("the last {failed_lately} visits were unusable"))
    } else if window.count(DayKind::NoEvidence) > 0 {
        (Status::Building, None)
    } else {
        (Status::Stable, None)
    }
}

fn why_unusable(step: &Step) -> &'static str {
    match step.observation.captures.len() {
        0 => step.observation.outcome(),
        1 => "only one capture",
        _ if step.tools.unsteady().next().is_none() => "it lists no tools",
        _ => "no tool is steady",
    }
}

/// The day on which the last cut day leaves the window.
fn stable_on(window: &Window) -> Option<Date> {
    let last_cut = window.days.iter().rfind(|day| matches!(day.kind, DayKind::Lost | DayKind::NoEvidence))?;
    Some(last_cut.date.saturating_add(WINDOW_DAYS.days()))
}

fn release(step: &Step) -> Release {
    let observation = step.observation;
    Release {
        at: observation.at,
        label: observation.label(),
        outcome: observation.outcome().to_owned(),
        usable: step.tools.is_usable(),
        steady_tools: step.tools.steady.len(),
        hash: observation.captures.first().map(|capture| capture.hash().clone()),
        failure: observation.failure.clone(),
        notes: observation.notes.clone(),
    }
}

/// The score that a listing of several servers shows. A number counts for more than the lack of one.
pub fn lowest(scores: &[Score]) -> Option<&Score> {
    scores.iter().min_by_key(|score| (score.score.is_none(), score.score, score.status != Status::Unstable))
}
