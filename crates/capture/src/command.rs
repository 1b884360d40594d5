//! The user's own command, and how to start it inside the sandbox or outside.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use driftless_contract::{Failure, Phase, Reason};
use driftless_mcp::Session;
use driftless_sandbox::{Job, Limits, Mount, SandboxError, is_system_path};
use tokio::process::Command;

use crate::process::Process;
use crate::{CaptureError, Engine, Launch};

/// The mode bits that let any user list and enter a folder.
const OPEN_TO_OTHERS: u32 = 0o005;

#[derive(Clone)]
pub struct UserCommand {
    pub words: Vec<String>,
    /// The current folder, if none.
    pub folder: Option<PathBuf>,
    pub is_sandboxed: bool,
}

impl UserCommand {
    pub(crate) async fn sandbox_job(
        &self,
        engine: &Engine,
        launch: &Launch,
        limits: Limits,
    ) -> Result<Job, CaptureError> {
        let mut job = Job::new(self.words.iter().chain(&launch.args), limits);
        job.folder = std::path::absolute(self.folder.as_deref().unwrap_or(Path::new(".")))?;
        if job.folder.parent().is_none() || job.folder == Path::new("/tmp") {
            let cause = "--sandbox shows the current folder, which cannot be / or /tmp; run it in the server's folder";
            return Err(SandboxError::Failed(cause.into()).into());
        }
        let installer = engine.installer().await?;
        installer.runtimes.expose_to_command(&mut job).await;
        if !is_system_path(&job.folder) {
            job.mounts.insert(0, Mount::in_place(&job.folder));
        }
        let mode = job.folder.metadata()?.permissions().mode();
        job.reads_private_mounts = mode & OPEN_TO_OTHERS != OPEN_TO_OTHERS;
        job.env.extend(launch.env.clone());
        Ok(job)
    }

    /// `withheld_variables` names the variables of ours that it does not inherit.
    pub(crate) fn start_on_host(
        &self,
        launch: &Launch,
        withheld_variables: &[String],
        first_id: u64,
    ) -> Result<(Process, Session), Failure> {
        let program = &self.words[0];
        let mut command = Command::new(program);
        for name in withheld_variables {
            command.env_remove(name);
        }
        command.args(&self.words[1..]).args(&launch.args).envs(&launch.env);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        Process::plain(&mut command, first_id).map_err(|error| {
            let reason = match error.kind() {
                std::io::ErrorKind::NotFound => Reason::NotFound,
                _ => Reason::StartFailed,
            };
            Failure::new(Phase::Start, reason, format!("{program} cannot be run: {error}"))
        })
    }
}
