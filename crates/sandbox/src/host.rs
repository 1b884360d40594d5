//! What this machine has to build a sandbox with.

use std::path::PathBuf;

use rustix::process::{getegid, geteuid};
use tokio::process::Command;

use crate::SandboxError;
use crate::wire::NOBODY;

#[derive(Debug, Clone)]
pub(crate) struct Host {
    pub bwrap: PathBuf,
    pub warden: PathBuf,
    pub is_root: bool,
    /// Before bubblewrap 0.7 only the warden's meter bounds `/tmp`.
    pub can_size_tmpfs: bool,
}

impl Host {
    pub async fn detect() -> Result<Self, SandboxError> {
        let bwrap = which::which("bwrap").map_err(|_| SandboxError::Missing)?;
        let help = Command::new(&bwrap).arg("--help").output().await;
        let help = help.map_err(|error| SandboxError::broken(&error.to_string()))?;
        let can_size_tmpfs = String::from_utf8_lossy(&help.stdout).contains("--size ");
        Ok(Self { bwrap, warden: std::env::current_exe()?, is_root: geteuid().is_root(), can_size_tmpfs })
    }

    /// The user and group that jobs run as.
    pub fn job_user(&self) -> (u32, u32) {
        if self.is_root { (NOBODY, NOBODY) } else { (geteuid().as_raw(), getegid().as_raw()) }
    }
}
