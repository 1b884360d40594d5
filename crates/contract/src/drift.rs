//! Dependency drift. It is shown beside a score, and never counts toward it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Failure;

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
