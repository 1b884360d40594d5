//! Why a command did not get as far as a report. A server that fails is a finding, and no error.

use driftless_clients::FileError;
use driftless_scan::ScanError;

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    /// What the user named or gave cannot be used.
    #[error("{0}")]
    Input(String),
}

impl GateError {
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::File(_) | Self::Input(_) => true,
            Self::Scan(error) => error.is_bad_input(),
        }
    }
}
