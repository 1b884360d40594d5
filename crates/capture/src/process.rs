//! A server's process, inside the sandbox or not. Dropping it ends the process and its children.

use std::process::Stdio;

use driftless_mcp::{Noise, Session, connect_stdio};
use driftless_sandbox::{Exit, Job, Limits, Listener, Running, Sandbox, SandboxError, wasi};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::task::AbortOnDropHandle;

pub(crate) struct Process {
    kind: Kind,
    /// Set for the WASI runner, which reports a limit by its exit status.
    wasi_limits: Option<Limits>,
    noise: Noise,
    stderr: Option<AbortOnDropHandle<()>>,
}

enum Kind {
    Sandboxed(Box<Running>),
    Plain(Child, Option<Pid>),
}

impl Process {
    pub async fn sandboxed(sandbox: &Sandbox, job: &Job, first_id: u64) -> Result<(Self, Session), SandboxError> {
        let mut running = sandbox.start(job).await?;
        let streams = running.take_streams().ok_or_else(|| SandboxError::Failed("it has no streams".into()))?;
        Ok(Self::attach(Kind::Sandboxed(Box::new(running)), streams, first_id))
    }

    pub fn wasi(order: &wasi::Order, first_id: u64) -> Result<(Self, Session), SandboxError> {
        let (mut process, session) = Self::plain(&mut order.command()?, first_id)?;
        process.wasi_limits = Some(order.limits);
        Ok((process, session))
    }

    pub fn plain(command: &mut Command, first_id: u64) -> std::io::Result<(Self, Session)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut child = command.spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
            (Some(input), Some(output), Some(errors)) => {
                Ok(Self::attach(Kind::Plain(child, group), (input, output, errors), first_id))
            }
            _ => Err(std::io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn attach(
        kind: Kind,
        (input, output, mut errors): (ChildStdin, ChildStdout, ChildStderr),
        first_id: u64,
    ) -> (Self, Session) {
        let noise = Noise::default();
        let session = connect_stdio(input, output, noise.clone(), first_id);
        let kept = noise.clone();
        let reader = tokio::spawn(async move {
            let mut chunk = vec![0; 16 << 10];
            while let Ok(read @ 1..) = errors.read(&mut chunk).await {
                kept.push(&chunk[..read]);
            }
        });
        (Self { kind, wasi_limits: None, noise, stderr: Some(AbortOnDropHandle::new(reader)) }, session)
    }

    /// The next port that it listens on, or how it ended. Safe to cancel.
    pub async fn next_listener(&mut self) -> Result<Result<Listener, Exit>, SandboxError> {
        match &mut self.kind {
            Kind::Sandboxed(running) => running.next_listener().await,
            Kind::Plain(child, _) => {
                Ok(Err(self.wasi_limits.into_iter().fold(child.wait().await?.into(), wasi::explained)))
            }
        }
    }

    pub async fn ended(&mut self) -> Result<Exit, SandboxError> {
        loop {
            if let Err(exit) = self.next_listener().await? {
                return Ok(exit);
            }
        }
    }

    /// Ends the process, and returns the last of what it printed outside the protocol.
    pub async fn last_words(mut self) -> String {
        let (noise, stderr) = (self.noise.clone(), self.stderr.take());
        drop(self);
        if let Some(stderr) = stderr {
            let _ = tokio::time::timeout(std::time::Duration::from_secs(1), stderr).await;
        }
        noise.text()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Kind::Plain(_, Some(group)) = self.kind {
            // The group is gone already if all of it has exited.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
