//! A local server. Dropping it ends the process and its children.

use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::sync::oneshot;

use crate::ProxyError;

/// How many proxies stand in front of a process.
const DEPTH_VARIABLE: &str = "DRIFTLESS_PROXY_DEPTH";
const MAX_DEPTH: u32 = 3;
/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct ServerProcess {
    child: Child,
}

impl ServerProcess {
    /// Its log goes where it would go without the proxy.
    pub fn start(mut command: Command) -> Result<(Self, ChildStdin, ChildStdout), ProxyError> {
        let depth = std::env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
        if depth >= MAX_DEPTH {
            let advice = "write the server's own command into it, and run `driftless proxy install`";
            return Err(ProxyError::Input(format!("the entry starts the proxy in place of a server; {advice}")));
        }
        command.env(DEPTH_VARIABLE, (depth + 1).to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let not_started = |why: String| ProxyError::Ended(format!("the server cannot be started: {why}"));
        let mut child = command.spawn().map_err(|error| not_started(error.to_string()))?;
        let streams = child.stdin.take().zip(child.stdout.take());
        let (input, output) = streams.ok_or_else(|| not_started("it has no streams".into()))?;
        Ok((Self { child }, input, output))
    }

    /// It stays a zombie, so that its id still names its group.
    pub fn exit(&self) -> oneshot::Receiver<()> {
        let (sender, exited) = oneshot::channel();
        let id = Pid::from_child(&self.child);
        std::thread::spawn(move || {
            let _ =
                rustix::io::retry_on_intr(|| waitid(WaitId::Pid(id), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
            sender.send(())
        });
        exited
    }

    /// Returns how it ended.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        let id = Pid::from_child(&self.child);
        let state = || waitid(WaitId::Pid(id), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG);
        // After an earlier stop, the id may be another's.
        if state().is_ok() {
            let _ = kill_process_group(id, Signal::TERM);
            let deadline = Instant::now() + GRACE;
            while matches!(state(), Ok(None)) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(10));
            }
            let _ = kill_process_group(id, Signal::KILL);
        }
        self.child.wait().ok()
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.stop();
    }
}
