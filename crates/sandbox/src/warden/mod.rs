//! The first process inside the sandbox. Nothing inside can signal it, and when it ends the kernel ends the rest.

mod bridge;
mod confine;
mod seccomp;
mod usage;

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{WaitOptions, wait};

use crate::Exit;
pub use crate::wire::WARDEN_ARGUMENT as ARGUMENT;
use crate::wire::{CONTROL_FD, DOOR_FDS, Event, Order};

pub(crate) const IS_BUILT: bool = true;
const WATCH_INTERVAL: Duration = Duration::from_millis(40);

/// Must be called before any thread is started, since privileges are dropped for the calling thread.
pub fn main() -> ExitCode {
    match supervise() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("warden: {error}");
            ExitCode::FAILURE
        }
    }
}

fn supervise() -> io::Result<()> {
    if std::process::id() != 1 {
        return Err(io::Error::other("this is only for use inside the sandbox"));
    }
    let (mut control, doors) = inherited()?;
    let mut orders = BufReader::new(control.try_clone()?);
    let mut line = String::new();
    orders.read_line(&mut line)?;
    let order: Order = serde_json::from_str(&line)?;

    confine::apply(&order)?;
    thread::spawn(move || {
        let _ = io::copy(&mut orders, &mut io::sink());
        std::process::exit(0);
    });
    for folder in ["/tmp/home", "/tmp/work"] {
        std::fs::create_dir_all(folder)?;
    }
    if order.has_mirror {
        bridge::open_mirror()?;
    }
    let mut meter = usage::Meter::start(&order);
    let mut doors = bridge::Doors::new(doors);
    let mut tell = |event: Event| writeln!(control, "{}", serde_json::json!(event));
    tell(Event::Ready)?;

    let exit = match launch(&order) {
        Err(error) => Exit::NotStarted(error.to_string()),
        Ok(ended) => loop {
            let exit = ended.recv_timeout(WATCH_INTERVAL).ok();
            if let Some(limit) = meter.exceeded(exit.as_ref()) {
                break Exit::Over(limit, order.limits);
            }
            if let Some(exit) = exit {
                break exit;
            }
            if !order.has_mirror {
                doors.open_new().into_iter().try_for_each(&mut tell)?;
            }
        },
    };
    tell(Event::Ended(exit))
}

#[allow(unsafe_code, reason = "taking over inherited descriptors has no safe form")]
fn inherited() -> io::Result<(UnixStream, Vec<UnixListener>)> {
    // SAFETY: the host opens these descriptors for the warden, which has not yet opened any, and takes each once.
    let own = |fd| unsafe { OwnedFd::from_raw_fd(fd) };
    let (control, doors) = (own(CONTROL_FD), DOOR_FDS.map(own));
    for fd in doors.iter().chain([&control]) {
        fcntl_setfd(fd, FdFlags::CLOEXEC)?;
    }
    // Whoever started driftless may have left descriptors open to the host's files or network.
    let open: Vec<i32> = std::fs::read_dir("/proc/self/fd")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for fd in open.into_iter().filter(|fd| *fd > DOOR_FDS[DOOR_FDS.len() - 1]) {
        // SAFETY: nothing in this process owns the descriptor; one that is closed already gives a harmless error.
        unsafe { libc::close(fd) };
    }
    Ok((control.into(), doors.map(UnixListener::from).into()))
}

/// Starts the program, and reaps it and every orphan.
fn launch(order: &Order) -> io::Result<Receiver<Exit>> {
    let (program, arguments) = order.command.split_first().ok_or_else(|| io::Error::other("no command"))?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&order.env).current_dir(&order.folder).process_group(0);
    let (report, ended) = mpsc::channel();
    let (started, start) = mpsc::channel();
    // The thread comes first, since the program may use up the allowance of threads at once.
    thread::spawn(move || {
        let Ok(program) = start.recv() else { return };
        while let Ok(Some((pid, status))) = wait(WaitOptions::empty()) {
            if pid.as_raw_nonzero().get().unsigned_abs() == program {
                let _ = report.send(Exit::from(ExitStatus::from_raw(status.as_raw())));
            }
        }
    });
    let _ = started.send(command.spawn()?.id());
    Ok(ended)
}
