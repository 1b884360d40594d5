//! Tells a fault of ours from a package that does not install.

use std::io;

use driftless_contract::{Failure, Phase, Reason};
use driftless_sandbox::{Exit, Finished, Limit, SandboxError};
use driftless_sources::SourceError;

/// Says nothing about the package.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error("{0} is not installed; run sandbox/setup.sh, or `driftless doctor` to see what is missing")]
    Missing(&'static str),
    #[error("cannot use the package cache: {0}; free some space, or move it with DRIFTLESS_CACHE_DIR")]
    Cache(#[from] io::Error),
    #[error("the installer could not do its work: {0}")]
    Installer(String),
}

/// Either reason for an install to end early.
#[derive(Debug)]
pub(crate) enum Stop {
    Failed(Failure),
    Ours(InstallError),
}

impl<E: Into<InstallError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Ours(error.into())
    }
}

impl Stop {
    pub fn failed(phase: Phase, detail: impl Into<String>) -> Self {
        Self::Failed(Failure::new(phase, Reason::InstallFailed, detail))
    }

    /// Passes only a job that ended well.
    pub fn unless_done(phase: Phase, what: &str, Finished { exit, output }: Finished) -> Result<(), Self> {
        let is_installer = phase == Phase::Fetch;
        let reason = match &exit {
            Exit::Code(0) => return Ok(()),
            // No package code runs in a fetch, so a slow one means a slow index.
            Exit::NotStarted(_) | Exit::Signal(_) | Exit::Over(Limit::Time, _) if is_installer => {
                return Err(InstallError::Installer(format!("{what} {exit}")).into());
            }
            Exit::Over(Limit::Time, _) => Reason::Timeout,
            Exit::Over(..) => Reason::LimitExceeded,
            _ if is_installer && (output.contains("ENOSPC") || output.contains("No space left on device")) => {
                return Err(io::Error::from(io::ErrorKind::StorageFull).into());
            }
            _ => Reason::InstallFailed,
        };
        Err(Self::Failed(Failure::new(phase, reason, format!("{what} {exit}")).with_stderr(output)))
    }
}
