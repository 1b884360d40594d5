//! Why a scan did not finish. None of these is held against a server.

use driftless_capture::CaptureError;
use driftless_net::NetError;
use driftless_sources::SourceError;
use driftless_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Net(#[from] NetError),
    /// A fault of this machine or of its network.
    #[error("{0}")]
    Machine(String),
    /// What the user named or gave cannot be used.
    #[error("{0}")]
    Input(String),
    /// The target exists, but there is no tool list to be had from it.
    #[error("{0}")]
    NoToolList(String),
}

impl ScanError {
    /// How long a source has asked to be left alone, if that is the cause.
    pub fn requested_pause(&self) -> Option<std::time::Duration> {
        match self {
            Self::Source(SourceError::Paused { wait, .. })
            | Self::Capture(CaptureError::Source(SourceError::Paused { wait, .. })) => Some(*wait),
            _ => None,
        }
    }

    /// The host of a source that gave no answer, if that is the cause.
    pub fn unreachable_source(&self) -> Option<&str> {
        match self {
            Self::Source(SourceError::Unreachable { host, .. })
            | Self::Capture(CaptureError::Source(SourceError::Unreachable { host, .. })) => Some(host),
            _ => None,
        }
    }

    /// Whether the user can mend it by typing something else.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Source(error) => error.is_not_found(),
            Self::Input(_) => true,
            _ => false,
        }
    }
}
