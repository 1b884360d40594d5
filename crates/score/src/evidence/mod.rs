//! The facts that a score is computed from.

pub(crate) mod capture_sets;
mod long;
pub(crate) mod order;
pub(crate) mod pairing;

use std::sync::Arc;

use driftless_contract::{Conditions, Contract, Drift, Failure, Replay, Startup, Surface};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::Instant;
use crate::steady::{CONFIRMING_CAPTURES, MIN_CAPTURES, Steadiness};
use capture_sets::CaptureSet;
use order::in_order;
use pairing::Confirmation;

pub const TOO_HEAVY: &str = "its tool lists and the newer ones weigh too much to be compared together";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// One observation for each release, dated when it was published.
    Package,
    /// One observation for each visit.
    Hosted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub target: String,
    pub kind: Kind,
    pub observations: Vec<Observation>,
    /// Releases from before all of those, perhaps with gaps. They serve the track record, and never the score.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_observations: Vec<Observation>,
    /// What the maintainer sent, each dated on receipt. They are scored only if `observations` show no day of the window.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reports: Vec<Observation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
}

impl Evidence {
    /// Oldest first: every release, or each visit whose result differs from the one before.
    pub fn versions(&self) -> Vec<&Observation> {
        let first_times = in_order(&self.observations).into_iter().filter(|one| !one.is_return);
        let mut versions: Vec<&Observation> = first_times.map(|one| one.observation).collect();
        if self.kind == Kind::Hosted {
            versions.dedup_by(|later, earlier| {
                later.captures.first() == earlier.captures.first() && later.outcome() == earlier.outcome()
            });
        }
        versions
    }

    /// As `versions`, with the releases of the track record before them.
    pub fn all_versions(&self) -> Vec<&Observation> {
        self.earlier_observations.iter().chain(self.versions()).collect()
    }

    pub fn find_by_label(&self, label: &str) -> Option<&Observation> {
        self.all_observations().rfind(|observation| observation.label() == label)
    }

    pub fn all_observations(&self) -> impl DoubleEndedIterator<Item = &Observation> {
        self.earlier_observations.iter().chain(&self.observations)
    }
}

/// Releases that count, and were not captured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    /// When the first of them came into force.
    #[schemars(with = "Instant")]
    pub from: Timestamp,
    pub releases: usize,
}

/// The captures of one release or visit.
///
/// The score depends on `at`, `became_latest`, `captures`, `conditions`, `confirmations`, and whether it has a `failure`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    #[schemars(with = "Instant")]
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Each time that `latest` moved to the release. Empty if it did so once, in the order of publishing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Instant>")]
    pub became_latest: Vec<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Instant>")]
    pub captured_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    /// With one, the observation is unusable, whatever captures it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replays: Vec<Replay>,
    /// For a report: the repository or the domain that proved to have sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    /// Why the operator withdrew its captures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub voided: Option<String>,
    #[serde(default)]
    pub captures: Vec<Contract>,
    /// What its first usable captures offered beside their tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surface: Option<Arc<Surface>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup: Option<Startup>,
    /// The index's notice about the release, when it was last looked up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<String>,
    /// Of the captures of a release. A capture that no set names has none recorded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<CaptureSet>,
    /// Against older releases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confirmations: Vec<Confirmation>,
    /// What is missing between an earlier observation and the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap_after: Option<Gap>,
}

impl Observation {
    /// Whether it has had the further captures that a break needs.
    pub fn is_confirmed(&self) -> bool {
        self.captures.len() >= MIN_CAPTURES + CONFIRMING_CAPTURES
    }

    pub(crate) fn steadiness(&self) -> Steadiness<'_> {
        if self.failure.is_some() { Steadiness::of([]) } else { self.main_set().tools }
    }

    /// Whether it counts as voided only because its lists did not fit in memory.
    pub fn is_too_heavy(&self) -> bool {
        self.voided.as_deref() == Some(TOO_HEAVY)
    }

    /// Whether it was voided for any other reason.
    pub fn is_voided_on_purpose(&self) -> bool {
        self.voided.is_some() && !self.is_too_heavy()
    }

    pub fn is_usable(&self) -> bool {
        self.steadiness().is_usable()
    }

    /// One definition of each tool that any of its main captures lists.
    pub fn contract(&self) -> Contract {
        self.steadiness().representative()
    }

    /// As `contract`, in any order. It spares a copy.
    pub fn unordered_contract(&self) -> Contract {
        self.steadiness().unordered_representative()
    }

    /// Whether its steady tools are plainly those of `other`.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        let has_one_set = |one: &Self| one.failure.is_none() && one.conditions.is_empty();
        has_one_set(self) && has_one_set(other) && self.captures == other.captures
    }

    pub fn unsteady_tools(&self) -> Vec<String> {
        self.steadiness().unsteady().map(str::to_owned).collect()
    }

    /// The position of the first of its main captures, and their conditions.
    pub fn main_captures(&self) -> (usize, Option<&Conditions>) {
        let set = self.main_set();
        (set.first_capture, set.conditions)
    }

    /// When someone who follows the server first met it.
    pub fn in_force_from(&self) -> Timestamp {
        self.became_latest.first().copied().unwrap_or(self.at)
    }

    /// The version of a release, or the time of a visit.
    pub fn label(&self) -> String {
        self.version.clone().unwrap_or_else(|| self.at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
    }

    pub fn outcome(&self) -> &'static str {
        match &self.failure {
            Some(failure) => failure.reason.as_str(),
            None if self.voided.is_some() => "voided",
            None if self.captures.is_empty() => "failed",
            None => "captured",
        }
    }
}
