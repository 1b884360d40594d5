//! The host's hold on a job. Dropping it ends every process inside.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{Instant, timeout_at};

use crate::wire::{DOOR_FDS, Event, Order};
use crate::{Exit, Job, Limit, Limits, Sandbox, SandboxError, bubblewrap};

/// A port that the job listens on, and the host socket that leads to it.
#[derive(Debug, Clone)]
pub struct Listener {
    pub port: u16,
    pub socket: PathBuf,
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub exit: Exit,
    /// The end of stdout, then the end of stderr.
    pub output: String,
}

/// Lets bubblewrap see the warden out. Killed first, it would leave the warden to an init that may never reap it.
struct Bubblewrap(Option<Child>);

impl Drop for Bubblewrap {
    fn drop(&mut self) {
        if let (Some(mut child), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { tokio::time::timeout(Duration::from_secs(5), child.wait()).await });
        }
    }
}

pub struct Running {
    child: Bubblewrap,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    /// The warden ends when this closes, which it does even if driftless is killed.
    control: Lines<BufReader<tokio::net::UnixStream>>,
    doors: TempDir,
    limits: Limits,
    /// In case the warden's own clock is starved.
    deadline: Instant,
    exit: Option<Exit>,
}

impl Running {
    pub(crate) async fn start(sandbox: &Sandbox, job: &Job) -> Result<Self, SandboxError> {
        let (ours, theirs) = UnixStream::pair()?;
        let doors =
            tempfile::Builder::new().prefix("driftless-").permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
        let mut for_warden = vec![OwnedFd::from(theirs)];
        for door in 0..DOOR_FDS.len() {
            for_warden.push(UnixListener::bind(doors.path().join(door.to_string()))?.into());
        }
        let mut child = bubblewrap::spawn(sandbox, job, for_warden).await?;
        ours.set_nonblocking(true)?;
        let mut control = tokio::net::UnixStream::from_std(ours)?;
        let order = serde_json::to_string(&order(job)).map_err(std::io::Error::other)?;
        // If bubblewrap has failed, what it printed explains more than the broken pipe would.
        let _ = control.write_all(format!("{order}\n").as_bytes()).await;
        let deadline = Instant::now() + job.limits.time + Duration::from_secs(10);
        let control = BufReader::new(control).lines();
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let child = Bubblewrap(Some(child));
        let mut running =
            Self { child, stdin, stdout, stderr, control, doors, limits: job.limits, deadline, exit: None };
        match running.event().await {
            Some(Event::Ready) => Ok(running),
            _ => {
                drop(running.child.0.take());
                Err(SandboxError::broken(&tail(running.stderr.take()).await))
            }
        }
    }

    pub fn take_streams(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        Some((self.stdin.take()?, self.stdout.take()?, self.stderr.take()?))
    }

    /// Waits until the job listens on another port, or has ended. Safe to cancel.
    pub async fn next_listener(&mut self) -> Result<Result<Listener, Exit>, SandboxError> {
        loop {
            if let Some(exit) = &self.exit {
                return Ok(Err(exit.clone()));
            }
            match self.event().await {
                Some(Event::Listening { port, door }) => {
                    return Ok(Ok(Listener { port, socket: self.doors.path().join(door.to_string()) }));
                }
                Some(Event::Ended(exit)) => self.exit = Some(exit),
                _ => return Err(SandboxError::Failed("it was ended from outside".into())),
            }
        }
    }

    /// Safe to cancel.
    pub async fn ended(&mut self) -> Result<Exit, SandboxError> {
        loop {
            if let Err(exit) = self.next_listener().await? {
                return Ok(exit);
            }
        }
    }

    pub(crate) async fn finish(mut self) -> Result<Finished, SandboxError> {
        drop(self.stdin.take());
        let (stdout, stderr) = (tail(self.stdout.take()), tail(self.stderr.take()));
        let ended = async move {
            let exit = self.ended().await;
            let Self { mut child, control, .. } = self;
            drop(control);
            // Once bubblewrap has gone, nothing inside can still be writing to a mount.
            if let Some(child) = &mut child.0 {
                let _ = child.wait().await;
            }
            exit
        };
        let (exit, stdout, stderr) = tokio::join!(ended, stdout, stderr);
        Ok(Finished { exit: exit?, output: stdout + &stderr })
    }

    async fn event(&mut self) -> Option<Event> {
        match timeout_at(self.deadline, self.control.next_line()).await {
            Ok(line) => serde_json::from_str(&line.ok()??).ok(),
            Err(_) => Some(Event::Ended(Exit::Over(Limit::Time, self.limits))),
        }
    }
}

fn order(job: &Job) -> Order {
    let mut path: Vec<String> = job.path.iter().map(|folder| folder.display().to_string()).collect();
    path.push("/usr/bin:/bin".into());
    let fixed = [("PATH", &*path.join(":")), ("HOME", "/tmp/home"), ("LANG", "C.UTF-8"), ("TZ", "UTC")];
    let mut env: BTreeMap<String, String> = fixed.map(|(name, value)| (name.into(), value.into())).into();
    env.extend(job.env.clone());
    Order {
        command: job.command.clone(),
        env,
        folder: job.folder.clone(),
        limits: job.limits,
        measured: job.measured.clone(),
        has_own_root: job.root.is_some(),
        has_mirror: job.mirror.is_some(),
        reads_private_mounts: job.reads_private_mounts,
    }
}

async fn tail(stream: Option<impl AsyncRead + Unpin>) -> String {
    const KEPT_BYTES: usize = 16 << 10;
    let Some(mut stream) = stream else { return String::new() };
    let (mut kept, mut chunk) = (Vec::new(), vec![0; KEPT_BYTES]);
    while let Ok(read @ 1..) = stream.read(&mut chunk).await {
        kept.extend_from_slice(&chunk[..read]);
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}
