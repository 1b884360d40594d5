//! How much a break matters.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// From the worst to the mildest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Impact {
    /// No call that an agent could make before escapes it.
    EveryCall,
    /// Some ordinary calls fail, or nobody can tell that none does.
    SomeCalls,
    /// Only values that an agent has no reason to send fail.
    Edge,
}

impl Impact {
    pub const ALL: [Self; 3] = [Self::EveryCall, Self::SomeCalls, Self::Edge];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::EveryCall => "every-call",
            Self::SomeCalls => "some-calls",
            Self::Edge => "edge",
        }
    }

    /// A few words that stand beside a status.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::EveryCall => "every call fails",
            Self::SomeCalls => "some calls fail",
            Self::Edge => "edge values only",
        }
    }

    /// Whether an ordinary call fails.
    pub fn matters(self) -> bool {
        self != Self::Edge
    }
}

impl fmt::Display for Impact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl FromStr for Impact {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|impact| impact.as_str() == text).ok_or("expected every-call, some-calls or edge")
    }
}
