//! The kinds of job, and how urgent one is.

use driftless_score::Kind;
use serde::{Deserialize, Serialize};

use crate::columns::{stored_as, stored_by_name};

// A chore's row in the schedule is numbered after its place here, so the order is fixed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// Capture an endpoint.
    Visit,
    /// Ask the index whether a package has a new release.
    Poll,
    /// Capture a package's releases in the sandbox.
    Backfill,
    /// Read what has changed in the registry.
    Sync,
    /// Move every score's window to today.
    Roll,
    /// Read the package indexes' change feeds.
    Follow,
}

impl Job {
    pub const ALL: [Self; 6] = [Self::Visit, Self::Poll, Self::Backfill, Self::Sync, Self::Roll, Self::Follow];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Visit => "visit",
            Self::Poll => "poll",
            Self::Backfill => "backfill",
            Self::Sync => "sync",
            Self::Roll => "roll",
            Self::Follow => "follow",
        }
    }

    pub(crate) fn first_for(kind: Kind) -> Self {
        match kind {
            Kind::Package => Self::Backfill,
            Kind::Hosted => Self::Visit,
        }
    }
}

stored_by_name!(Job);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// A package that has its score, and whose other work a first pass has put off. It is polled meanwhile.
    AfterFirstPass = -1,
    /// The first look at something that a listing names.
    Backfill = 0,
    Regular = 1,
    Requested = 2,
}

impl Priority {
    pub(crate) const BY_URGENCY: [Self; 4] = [Self::Requested, Self::Regular, Self::Backfill, Self::AfterFirstPass];

    /// How many are less urgent.
    pub fn rank(self) -> usize {
        Self::BY_URGENCY.iter().filter(|other| **other < self).count()
    }
}

stored_as!(
    Priority => i64,
    |priority| *priority as i64,
    |number| Priority::BY_URGENCY.into_iter().find(|priority| *priority as i64 == number)
);
