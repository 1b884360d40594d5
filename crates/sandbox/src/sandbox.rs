//! This machine's sandbox: found, proven to work, and ready to start jobs.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{getegid, geteuid};
use tokio::process::Command;

use crate::wire::NOBODY;
use crate::{Exit, Finished, Job, Limits, Running, SandboxError};

#[derive(Debug, Clone)]
pub struct Sandbox {
    pub(crate) bwrap: PathBuf,
    pub(crate) warden: PathBuf,
    pub(crate) is_root: bool,
    /// Before bubblewrap 0.7 only the warden's watch bounds `/tmp`.
    pub(crate) sizes_tmpfs: bool,
}

impl Sandbox {
    /// The running binary must hand over to [`crate::warden::main`] when it gets [`crate::warden::ARGUMENT`].
    pub async fn find() -> Result<Self, SandboxError> {
        if !crate::warden::IS_BUILT {
            return Err(SandboxError::NotLinux);
        }
        let bwrap = which::which("bwrap").map_err(|_| SandboxError::Missing)?;
        let help = Command::new(&bwrap).arg("--help").output().await;
        let help = help.map_err(|error| SandboxError::broken(&error.to_string()))?;
        let sizes_tmpfs = String::from_utf8_lossy(&help.stdout).contains("--size ");
        let sandbox = Self { bwrap, warden: std::env::current_exe()?, is_root: geteuid().is_root(), sizes_tmpfs };
        let limits = Limits { memory: 64 << 20, processes: 4, disk: 1 << 20, time: Duration::from_secs(60) };
        match sandbox.run(&Job::new(["true"], limits)).await? {
            Finished { exit: Exit::Code(0), .. } => Ok(sandbox),
            Finished { exit, output } => Err(SandboxError::broken(&format!("`true` {exit} {output}"))),
        }
    }

    pub fn program(&self) -> &Path {
        &self.bwrap
    }

    pub async fn start(&self, job: &Job) -> Result<Running, SandboxError> {
        Running::start(self, job).await
    }

    /// Runs a job to its end, with nothing on its standard input.
    pub async fn run(&self, job: &Job) -> Result<Finished, SandboxError> {
        self.start(job).await?.finish().await
    }

    /// Makes a folder that jobs can write to.
    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        std::fs::create_dir_all(path)?;
        let (uid, gid) = self.user();
        std::os::unix::fs::lchown(path, Some(uid), Some(gid))
    }

    pub(crate) fn user(&self) -> (u32, u32) {
        if self.is_root { (NOBODY, NOBODY) } else { (geteuid().as_raw(), getegid().as_raw()) }
    }
}
