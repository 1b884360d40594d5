//! The exit statuses.

use std::process::ExitCode;

use driftless_capture::CaptureError;
use driftless_crawler::CrawlError;
use driftless_sources::SourceError;
use driftless_store::StoreError;

/// In rising order of weight: over several targets, the heaviest is the command's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Fine,
    CouldNotTell,
    Breaking,
    BadInput,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Fine => 0,
            Status::Breaking => 1,
            Status::BadInput => 2,
            Status::CouldNotTell => 3,
        })
    }
}

impl From<driftless_score::Status> for Status {
    fn from(status: driftless_score::Status) -> Self {
        match status {
            driftless_score::Status::Stable | driftless_score::Status::Building => Self::Fine,
            driftless_score::Status::Unstable => Self::Breaking,
            driftless_score::Status::Inconclusive => Self::CouldNotTell,
        }
    }
}

/// An error that is not the user's doing, and leaves the question open.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CouldNotTell(pub String);

impl Status {
    /// An error is taken for bad input unless it is a fault of the machine, the index or the database.
    pub fn of_error(error: &anyhow::Error) -> Self {
        let is_ours = |cause: &(dyn std::error::Error + 'static)| {
            cause.is::<CouldNotTell>()
                || cause.is::<CaptureError>()
                || cause.is::<CrawlError>()
                || matches!(cause.downcast_ref(), Some(StoreError::Query(_)))
                || cause.downcast_ref::<SourceError>().is_some_and(|error| !error.is_absence())
        };
        if error.chain().any(is_ours) { Self::CouldNotTell } else { Self::BadInput }
    }
}
