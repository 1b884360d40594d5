//! This machine's sandbox: found, proven to work, and ready to start jobs.

use std::io;
use std::path::Path;
use std::time::Duration;

use crate::host::Host;
use crate::{Exit, Finished, Job, Limits, RunningJob, SandboxError};

#[derive(Debug, Clone)]
pub struct Sandbox {
    host: Host,
}

impl Sandbox {
    /// The running binary must hand over to [`crate::warden::main`] when it gets [`crate::warden::ARGUMENT`].
    pub async fn find() -> Result<Self, SandboxError> {
        if !crate::warden::IS_BUILT {
            return Err(SandboxError::NotLinux);
        }
        let sandbox = Self { host: Host::detect().await? };
        let limits = Limits { memory: 64 << 20, processes: 4, disk: 1 << 20, time: Duration::from_secs(60) };
        match sandbox.run(&Job::new(["true"], limits)).await? {
            Finished { exit: Exit::Code(0), .. } => Ok(sandbox),
            Finished { exit, output } => Err(SandboxError::broken(&format!("`true` {exit} {output}"))),
        }
    }

    pub fn program(&self) -> &Path {
        &self.host.bwrap
    }

    pub async fn start(&self, job: &Job) -> Result<RunningJob, SandboxError> {
        RunningJob::start(&self.host, job).await
    }

    /// Runs a job to its end, with nothing on its standard input.
    pub async fn run(&self, job: &Job) -> Result<Finished, SandboxError> {
        self.start(job).await?.finish().await
    }

    /// Makes a folder that jobs can write to.
    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        std::fs::create_dir_all(path)?;
        let (uid, gid) = self.host.job_user();
        std::os::unix::fs::lchown(path, Some(uid), Some(gid))
    }
}
