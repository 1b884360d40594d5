//! The exit statuses.

use std::error::Error;
use std::process::ExitCode;

use driftless_capture::CaptureError;
use driftless_diff::Severity;
use driftless_gate::{GateError, LockOutcome};
use driftless_proxy::ProxyError;
use driftless_scan::ScanError;
use driftless_score::Fit;
use driftless_store::StoreError;
use driftless_watch::WatchError;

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

impl From<Severity> for Status {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Breaking => Self::Breaking,
            Severity::Unknown => Self::CouldNotTell,
            Severity::Warning | Severity::Info => Self::Fine,
        }
    }
}

impl From<Fit> for Status {
    fn from(fit: Fit) -> Self {
        match fit {
            Fit::Safe => Self::Fine,
            Fit::Breaks => Self::Breaking,
            Fit::CouldNotTell => Self::CouldNotTell,
        }
    }
}

impl From<LockOutcome> for Status {
    fn from(outcome: LockOutcome) -> Self {
        match outcome {
            LockOutcome::Complete => Self::Fine,
            LockOutcome::Incomplete => Self::CouldNotTell,
            LockOutcome::Broken => Self::Breaking,
            LockOutcome::InvalidEntry => Self::BadInput,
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
        if error.chain().any(leaves_the_question_open) { Self::CouldNotTell } else { Self::BadInput }
    }
}

fn leaves_the_question_open(cause: &(dyn Error + 'static)) -> bool {
    cause.is::<CouldNotTell>()
        || cause.is::<CaptureError>()
        || matches!(cause.downcast_ref(), Some(StoreError::Query(_)))
        || cause.downcast_ref::<ScanError>().is_some_and(|error| !error.is_bad_input())
        || cause.downcast_ref::<GateError>().is_some_and(|error| !error.is_bad_input())
        || cause.downcast_ref::<ProxyError>().is_some_and(|error| !error.is_bad_input())
        || cause.downcast_ref::<WatchError>().is_some_and(|error| !error.is_bad_input())
}
