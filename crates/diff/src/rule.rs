//! What a rule is made of.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// From the worst to the mildest, which is the order in which findings are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Breaking,
    Unknown,
    Warning,
    Info,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Breaking => "breaking",
            Self::Unknown => "unknown",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }

    /// `Info` when there is none.
    pub fn worst(severities: impl IntoIterator<Item = Self>) -> Self {
        severities.into_iter().min().unwrap_or(Self::Info)
    }

    /// Whether a finding of this severity still lets a check pass.
    pub fn passes(self) -> bool {
        matches!(self, Self::Warning | Self::Info)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// Stable: ignore files and stored findings refer to it.
    pub id: &'static str,
    /// The usual one. The summary says when a finding has another.
    pub severity: Severity,
    pub summary: &'static str,
    pub advice: &'static str,
    pub example: Option<Example>,
}

/// Three pieces of JSON: the rule fires from `old` to `fires`, and not from `old` to `passes`.
#[derive(Debug, PartialEq, Eq)]
pub struct Example {
    pub scope: Scope,
    pub old: &'static str,
    pub fires: &'static str,
    pub passes: &'static str,
}

/// What the JSON of an example stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// A whole tool list.
    Tools,
    /// One tool's input schema.
    Input,
    /// One parameter's schema.
    Parameter,
}
