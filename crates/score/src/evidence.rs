//! The facts that a score is computed from.

use driftless_contract::{Contract, Drift, Failure, Replay};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::Instant;
use crate::steady::{CONFIRMING_CAPTURES, MIN_CAPTURES, Steadiness};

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
}

impl Evidence {
    /// Oldest first: every release, or each visit whose result differs from the one before.
    pub fn versions(&self) -> Vec<&Observation> {
        let mut versions: Vec<&Observation> = self.observations.iter().collect();
        versions.sort_by_key(|observation| observation.at);
        if self.kind == Kind::Hosted {
            versions.dedup_by(|later, earlier| {
                later.captures.first() == earlier.captures.first() && later.outcome() == earlier.outcome()
            });
        }
        versions
    }

    pub fn find_by_label(&self, label: &str) -> Option<&Observation> {
        self.observations.iter().rfind(|observation| observation.label() == label)
    }
}

/// Captures made one after another. Only `at` and `captures` affect the score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    #[schemars(with = "Instant")]
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Instant>")]
    pub captured_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replays: Vec<Replay>,
    /// Why the operator withdrew its captures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub voided: Option<String>,
    #[serde(default)]
    pub captures: Vec<Contract>,
}

impl Observation {
    /// Whether it has had the further captures that a break needs.
    pub fn is_confirmed(&self) -> bool {
        self.captures.len() >= MIN_CAPTURES + CONFIRMING_CAPTURES
    }

    pub fn is_usable(&self) -> bool {
        Steadiness::of(&self.captures).is_usable()
    }

    /// One definition of each tool that any capture lists.
    pub fn contract(&self) -> Contract {
        Steadiness::of(&self.captures).representative()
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
