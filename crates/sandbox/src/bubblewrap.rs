//! Turns a job into a bubblewrap process.

use std::io::{self, Write};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;

use command_fds::{CommandFdExt, FdMapping};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::image_root::{self, make_mount_point};
use crate::view::{parents, stand_ins, system_arguments};
use crate::wire::{CONTROL_FD, MIRROR_SOCKET, SCRATCH_FOLDERS};
use crate::{Job, Mount, Sandbox, warden};

const WARDEN: &str = "/run/warden";

struct Bubblewrap {
    command: Command,
    /// Handed over as descriptors 3, 4, 5 and so on.
    inherited: Vec<OwnedFd>,
}

impl Bubblewrap {
    fn pass(&mut self, fd: impl Into<OwnedFd>) -> String {
        self.inherited.push(fd.into());
        (CONTROL_FD as usize + self.inherited.len() - 1).to_string()
    }

    /// The host's end of a new channel, whose other end bubblewrap gets through this option.
    fn channel(&mut self, option: &str) -> io::Result<tokio::net::UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let fd = self.pass(theirs);
        self.command.args([option, &fd]);
        ours.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(ours)
    }

    fn mount(&mut self, mount: &Mount) {
        let option = if mount.is_writable { "--bind" } else { "--ro-bind" };
        self.command.args(parents(&mount.inside)).arg(option).arg(&mount.host).arg(&mount.inside);
    }

    fn files(&mut self, sandbox: &Sandbox, job: &Job) -> io::Result<()> {
        self.command.args(system_arguments());
        let mut prefix = "";
        if let Some(root) = &job.root {
            ["/proc", "/dev", "/tmp"].iter().try_for_each(|folder| make_mount_point(root, folder, true))?;
            self.mount(&Mount::read_only(root, image_root::INSIDE));
            // The warden reads its own /proc before it moves in.
            self.command.args(["--cap-add", "CAP_SYS_CHROOT", "--proc", "/proc"]);
            prefix = image_root::INSIDE;
        }
        let inside = |path: &str| format!("{prefix}{path}");
        self.command.args(["--proc", &inside("/proc"), "--dev", &inside("/dev")]);
        // It reads as zeros too, but cannot be mapped, which would give memory that the meter cannot see.
        self.command.args(["--dev-bind", "/dev/full", &inside("/dev/zero")]);
        for folder in SCRATCH_FOLDERS {
            if sandbox.sizes_tmpfs {
                self.command.args(["--size", &job.limits.disk.to_string()]);
            }
            self.command.args(["--perms", "1777", "--tmpfs", &inside(folder)]);
        }
        let (uid, gid) = sandbox.user();
        for (path, text) in stand_ins(uid, gid).iter().chain(&job.files) {
            let (reader, mut writer) = io::pipe()?;
            writer.write_all(text.as_bytes())?;
            let fd = self.pass(reader);
            job.root.iter().try_for_each(|root| make_mount_point(root, path, false))?;
            let option = if job.root.is_some() { "--ro-bind-data" } else { "--file" };
            self.command.args(["--perms", "0644", option, &fd, &inside(path)]);
        }
        self.mount(&Mount::read_only(&sandbox.warden, WARDEN));
        if let Some(socket) = &job.mirror {
            self.mount(&Mount::read_only(socket, MIRROR_SOCKET));
        }
        job.mounts.iter().for_each(|mount| self.mount(mount));
        self.command.args(["--remount-ro", &inside("/dev"), "--remount-ro", "/", "--chdir", "/"]);
        Ok(())
    }
}

/// `for_warden` holds the control socket and then the doors.
pub(crate) async fn spawn(sandbox: &Sandbox, job: &Job, for_warden: Vec<OwnedFd>) -> io::Result<Child> {
    let mut bwrap = Bubblewrap { command: Command::new(&sandbox.bwrap), inherited: for_warden };
    bwrap.command.args(["--unshare-user", "--unshare-all", "--hostname", "sandbox", "--new-session", "--as-pid-1"]);
    bwrap.command.args(["--die-with-parent", "--cap-drop", "ALL"]);
    bwrap.files(sandbox, job)?;
    // Root writes the new namespace's map of users itself, so that the warden can become `nobody` in it.
    let mut mapping = None;
    if sandbox.is_root {
        for capability in ["CAP_SETUID", "CAP_SETGID", "CAP_DAC_READ_SEARCH"] {
            bwrap.command.args(["--cap-add", capability]);
        }
        mapping = Some((bwrap.channel("--info-fd")?, bwrap.channel("--userns-block-fd")?));
    }
    let Bubblewrap { mut command, inherited } = bwrap;
    let numbered = |(parent_fd, child_fd): (OwnedFd, RawFd)| FdMapping { parent_fd, child_fd };
    command.fd_mappings(inherited.into_iter().zip(CONTROL_FD..).map(numbered).collect()).map_err(io::Error::other)?;
    command.args(["--", WARDEN, warden::ARGUMENT]).env_clear();
    // A group of its own keeps Ctrl-C from ending it, which would look like a crash of the server.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
    let child = command.spawn()?;
    drop(command);
    if let Some((info, mut gate)) = mapping
        && let Some(pid) = child_pid(info).await?
    {
        map_every_user(&Path::new("/proc").join(pid.to_string()))?;
        gate.write_all(b"\n").await?;
    }
    Ok(child)
}

/// None when bubblewrap failed before it had a child; its stderr then says why.
async fn child_pid(info: tokio::net::UnixStream) -> io::Result<Option<u64>> {
    let mut json = Vec::new();
    BufReader::new(info).read_until(b'}', &mut json).await?;
    Ok(serde_json::from_slice::<serde_json::Value>(&json).ok().and_then(|info| info["child-pid"].as_u64()))
}

fn map_every_user(process: &Path) -> io::Result<()> {
    for name in ["uid_map", "gid_map"] {
        let ours = std::fs::read_to_string(Path::new("/proc/self").join(name))?;
        let identity = ours.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [first, _, count] => Some(format!("{first} {first} {count}\n")),
            _ => None,
        });
        std::fs::write(process.join(name), identity.collect::<String>())?;
    }
    Ok(())
}
