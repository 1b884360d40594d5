//! Decides the status, and whether the number is shown with it.

use std::fmt;

use driftless_diff::Impact;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calendar::WINDOW_DAYS;
use crate::days::{Day, DayKind, Window};
use crate::evidence::Kind;
use crate::timeline::{Entry, Timeline};

/// An endpoint gets this many failed visits in a row before its score is withdrawn.
pub const MAX_FAILED_VISITS: usize = 3;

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

/// The member whose score a listing shows: one that broke, before one that is too new to say, before one that is
/// stable. A break that mattered comes before one of edge values. One without a number is shown only when all are.
pub fn worst<T>(
    members: impl IntoIterator<Item = T>,
    rating: impl Fn(&T) -> (Status, Option<Impact>, Option<u8>),
) -> Option<T> {
    let worst_first = [Status::Unstable, Status::Building, Status::Stable, Status::Inconclusive];
    members.into_iter().min_by_key(|member| {
        let (status, impact, score) = rating(member);
        (worst_first.iter().position(|known| *known == status), impact == Some(Impact::Edge), score)
    })
}

/// A status, with the number or else the reason why there is none.
pub(crate) struct Rating {
    pub status: Status,
    pub score: Option<u8>,
    pub reason: Option<String>,
}

impl Rating {
    /// The first case that applies decides.
    pub fn of(timeline: &Timeline, window: &Window, kind: Kind) -> Self {
        let scored = |status: Status| Self { status, score: window.percent(), reason: None };
        let left_out = window.count(DayKind::LeftOut);
        let recent_failures = timeline.entries.iter().rev().take_while(|entry| !entry.tools.is_usable()).count();
        if timeline.entries.is_empty() {
            Self::inconclusive(timeline, "nothing was observed by this date")
        } else if timeline.usable().next().is_none() {
            Self::inconclusive(timeline, "no observation is usable")
        } else if left_out > window.observed_days() {
            Self::inconclusive(timeline, &format!("{left_out} days could not be observed"))
        } else if window.count(DayKind::Lost) > 0 {
            scored(Status::Unstable)
        } else if kind == Kind::Package && recent_failures > 0 {
            Self::inconclusive(timeline, "the newest release is unusable")
        } else if recent_failures >= MAX_FAILED_VISITS {
            Self::inconclusive(timeline, &format!("the last {recent_failures} visits were unusable"))
        } else if window.count(DayKind::NoEvidence) > 0 && timeline.lacks_heavy_lists() {
            Self::inconclusive(timeline, "the window's tool lists weigh too much to be compared together")
        } else if window.count(DayKind::NoEvidence) > 0 {
            scored(Status::Building)
        } else {
            scored(Status::Stable)
        }
    }

    /// Adds to the reason what is wrong with the newest observation, if anything is.
    fn inconclusive(timeline: &Timeline, reason: &str) -> Self {
        let reason = match timeline.entries.last() {
            Some(newest) if !newest.tools.is_usable() => format!("{reason} ({})", why_unusable(newest)),
            _ => reason.to_owned(),
        };
        Self { status: Status::Inconclusive, score: None, reason: Some(reason) }
    }
}

fn why_unusable(entry: &Entry) -> &'static str {
    match entry.tools.capture_count() {
        0 => entry.observation.outcome(),
        1 => "only one capture",
        _ if entry.tools.unsteady().next().is_none() => "it lists no tools",
        _ => "no tool is steady",
    }
}

pub(crate) fn headline(status: Status, score: Option<u8>, days: &[Day], is_reported: bool) -> String {
    let headline = match (status, score) {
        (Status::Building, _) => format!("day {} of {WINDOW_DAYS}", days_since_first_evidence(days)),
        (_, Some(score)) => format!("{status} {score}/100"),
        (_, None) => "could not tell".into(),
    };
    if is_reported { format!("{headline}, maintainer-reported") } else { headline }
}

pub(crate) fn days_since_first_evidence(days: &[Day]) -> usize {
    days.iter().filter(|day| day.kind != DayKind::NoEvidence).count()
}
