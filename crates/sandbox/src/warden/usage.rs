//! Measures what the job uses. Address space is no guide, since Node reserves far more than it touches.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::wire::{Order, SCRATCH_FOLDERS};
use crate::{Exit, Limit};

/// What an empty file is taken to cost, so that millions of them count.
const BYTES_PER_FILE: u64 = 1024;

pub(super) struct Meter<'a> {
    order: &'a Order,
    started: Instant,
    measured_at_start: u64,
    next_walk: Instant,
}

impl<'a> Meter<'a> {
    pub fn start(order: &'a Order) -> Self {
        let measured_at_start = order.measured.as_deref().and_then(folder_bytes).unwrap_or_default();
        Self { order, started: Instant::now(), measured_at_start, next_walk: Instant::now() }
    }

    /// `exit` is how the program ended, if it just did.
    pub fn exceeded(&mut self, exit: Option<&Exit>) -> Option<Limit> {
        let limits = self.order.limits;
        let (processes, memory) = processes_and_memory();
        if processes > limits.processes {
            Some(Limit::Processes)
        } else if memory > limits.memory {
            Some(Limit::Memory)
        } else if exit == Some(&Exit::Signal(libc::SIGXFSZ))
            || scratch_bytes() >= limits.disk
            || self.grew(exit.is_some())
        {
            Some(Limit::Disk)
        } else if exit.is_none() && self.started.elapsed() > limits.time {
            Some(Limit::Time)
        } else {
            None
        }
    }

    fn grew(&mut self, is_last_look: bool) -> bool {
        let began = Instant::now();
        let Some(folder) = self.order.measured.as_deref().filter(|_| is_last_look || began >= self.next_walk) else {
            return false;
        };
        let bytes = folder_bytes(folder).map(|named| named + unlinked_bytes());
        // A walk is costly, so it gets a twentieth of the time.
        self.next_walk = Instant::now() + (began.elapsed() * 20).max(Duration::from_millis(250));
        bytes.is_none_or(|bytes| bytes.saturating_sub(self.measured_at_start) >= self.order.limits.disk)
    }
}

fn processes() -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let is_job = |name: &str| name != "1" && name.bytes().all(|byte| byte.is_ascii_digit());
    entries.filter(move |entry| entry.file_name().to_str().is_some_and(is_job)).map(|entry| entry.path())
}

fn processes_and_memory() -> (u64, u64) {
    processes().fold((0, 0), |(count, bytes), process| (count + 1, bytes + memory_of(&process)))
}

/// A file that is open keeps its blocks after it has lost its name.
fn unlinked_bytes() -> u64 {
    let open = processes().filter_map(|process| std::fs::read_dir(process.join("fd")).ok()).flatten().flatten();
    let unlinked = open.filter_map(|fd| fd.path().metadata().ok()).filter(|file| file.is_file() && file.nlink() == 0);
    unlinked.map(|file| (file.ino(), file.blocks() * 512)).collect::<BTreeMap<_, _>>().values().sum()
}

/// A process whose first thread has exited shows its memory only under its other threads.
fn memory_of(process: &Path) -> u64 {
    let in_use = |task: &Path| {
        let status = std::fs::read(task.join("status")).ok()?;
        let kibibytes = |line: &str| {
            let (name, value) = line.split_once(':')?;
            let counts = ["RssAnon", "RssShmem", "VmSwap", "VmPTE"].contains(&name);
            value.trim().strip_suffix(" kB").filter(|_| counts)?.parse::<u64>().ok()
        };
        String::from_utf8_lossy(&status).lines().filter_map(kibibytes).reduce(|sum, more| sum + more)
    };
    let threads = || std::fs::read_dir(process.join("task")).ok()?.flatten().find_map(|task| in_use(&task.path()));
    in_use(process).or_else(threads).unwrap_or_default() << 10
}

fn scratch_bytes() -> u64 {
    let used = SCRATCH_FOLDERS.iter().filter_map(|folder| rustix::fs::statvfs(*folder).ok());
    used.map(|fs| (fs.f_blocks - fs.f_bfree) * fs.f_frsize + (fs.f_files - fs.f_ffree) * BYTES_PER_FILE).sum()
}

/// None when a part of the folder has been shut off, where anything could be hidden.
fn folder_bytes(folder: &Path) -> Option<u64> {
    let mut bytes = 0;
    for entry in walkdir::WalkDir::new(folder) {
        match entry.and_then(|entry| entry.metadata()) {
            Ok(metadata) => bytes += metadata.blocks() * 512 + BYTES_PER_FILE,
            Err(error) if error.io_error().is_some_and(|error| error.raw_os_error() == Some(libc::EACCES)) => {
                return None;
            }
            Err(_) => {}
        }
    }
    Some(bytes)
}
