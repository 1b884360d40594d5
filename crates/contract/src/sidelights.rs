//! Facts that are shown beside a score and never count toward it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Failure;

/// What two releases really did with a witness.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    /// The older release.
    pub from: String,
    pub tool: String,
    pub arguments: Value,
    pub result: ReplayResult,
    /// The start of each release's answer.
    pub old_answer: String,
    pub new_answer: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplayResult {
    /// The new release refuses the call and the old one does not.
    Confirmed,
    /// The new release still carries the call out, though its contract no longer allows it.
    Tolerated,
    Unclear,
}

impl fmt::Display for ReplayResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Confirmed => "confirmed",
            Self::Tolerated => "tolerated",
            Self::Unclear => "unclear",
        })
    }
}

/// Every installed package by name. npm can install several versions of one.
pub type Dependencies = BTreeMap<String, BTreeSet<String>>;

/// How the latest release behaves with today's dependencies, where that differs from the day it was published.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    pub version: String,
    pub changed_tools: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    pub moved: Vec<MovedDependency>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MovedDependency {
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl MovedDependency {
    pub fn between(then: &Dependencies, now: &Dependencies) -> Vec<Self> {
        let versions = |all: &Dependencies, name: &str| all.get(name).map(|set| Vec::from_iter(set.clone()).join(", "));
        let names: BTreeSet<&String> = then.keys().chain(now.keys()).collect();
        let mut moved: Vec<Self> = names
            .into_iter()
            .map(|name| Self { name: name.clone(), from: versions(then, name), to: versions(now, name) })
            .filter(|dependency| dependency.from != dependency.to)
            .collect();
        moved.sort_by_key(|dependency| !dependency.changed_major());
        moved
    }

    /// A new major version is the likeliest cause of drift, so it is named first.
    fn changed_major(&self) -> bool {
        matches!((&self.from, &self.to), (Some(from), Some(to)) if from.split('.').next() != to.split('.').next())
    }
}

impl fmt::Display for MovedDependency {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (from, to) = (self.from.as_deref().unwrap_or("absent"), self.to.as_deref().unwrap_or("absent"));
        write!(formatter, "{} {from} → {to}", self.name)
    }
}
