//! Measures what the job uses. Address space is no guide, since Node reserves far more than it touches.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::wire::{JobSpec, SCRATCH_FOLDERS};
use crate::{Exit, Limit};

/// What an empty file is taken to cost, so that millions of them count.
const BYTES_PER_FILE: u64 = 1024;
const MIN_WALK_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct UsageMonitor<'a> {
    spec: &'a JobSpec,
    started: Instant,
    measured_at_start: u64,
    next_walk: Instant,
}

impl<'a> UsageMonitor<'a> {
    pub fn start(spec: &'a JobSpec) -> Self {
        let began = Instant::now();
        let measured_at_start = spec.measured.as_deref().and_then(folder_bytes).unwrap_or_default();
        Self { spec, started: Instant::now(), measured_at_start, next_walk: next_walk_after(began) }
    }

    /// `exit` is how the program ended, if it just did.
    pub fn exceeded(&mut self, exit: Option<&Exit>) -> Option<Limit> {
        let limits = self.spec.limits;
        let (processes, memory) = processes_and_memory();
        if processes > limits.processes {
            Some(Limit::Processes)
        } else if memory > limits.memory {
            Some(Limit::Memory)
        } else if self.is_over_disk(exit) {
            Some(Limit::Disk)
        } else if exit.is_none() && self.started.elapsed() > limits.time {
            Some(Limit::Time)
        } else {
            None
        }
    }

    fn is_over_disk(&mut self, exit: Option<&Exit>) -> bool {
        exit == Some(&Exit::Signal(libc::SIGXFSZ))
            || scratch_bytes() >= self.spec.limits.disk
            || self.is_measured_folder_full(exit.is_some())
    }

    fn is_measured_folder_full(&mut self, has_ended: bool) -> bool {
        let began = Instant::now();
        let Some(folder) = self.spec.measured.as_deref() else { return false };
        if !has_ended && began < self.next_walk {
            return false;
        }
        let bytes = folder_bytes(folder).map(|named| named + unlinked_bytes());
        self.next_walk = next_walk_after(began);
        bytes.is_none_or(|bytes| bytes.saturating_sub(self.measured_at_start) >= self.spec.limits.disk)
    }
}

/// A walk is costly, so it gets a twentieth of the time.
fn next_walk_after(began: Instant) -> Instant {
    Instant::now() + (began.elapsed() * 20).max(MIN_WALK_INTERVAL)
}

fn processes() -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let is_job = |name: &str| name != "1" && name.bytes().all(|byte| byte.is_ascii_digit());
    entries.filter(move |entry| entry.file_name().to_str().is_some_and(is_job)).map(|entry| entry.path())
}

fn processes_and_memory() -> (u64, u64) {
    let mut count = 0;
    let mut bytes = 0;
    for process in processes() {
        count += 1;
        bytes += memory_of(&process);
    }
    (count, bytes)
}

/// A file that is open keeps its blocks after it has lost its name.
fn unlinked_bytes() -> u64 {
    let mut bytes_by_inode: BTreeMap<u64, u64> = BTreeMap::new();
    for process in processes() {
        let Ok(descriptors) = std::fs::read_dir(process.join("fd")) else { continue };
        for descriptor in descriptors.flatten() {
            let Ok(file) = descriptor.path().metadata() else { continue };
            if file.is_file() && file.nlink() == 0 {
                bytes_by_inode.insert(file.ino(), file.blocks() * 512);
            }
        }
    }
    bytes_by_inode.values().sum()
}

/// A process whose first thread has exited shows its memory only under its other threads.
fn memory_of(process: &Path) -> u64 {
    let from_any_thread = || {
        let threads = std::fs::read_dir(process.join("task")).ok()?;
        threads.flatten().find_map(|thread| kibibytes_in_use(&thread.path()))
    };
    kibibytes_in_use(process).or_else(from_any_thread).unwrap_or_default() << 10
}

/// None when the task shows no memory.
fn kibibytes_in_use(task: &Path) -> Option<u64> {
    let status = std::fs::read(task.join("status")).ok()?;
    String::from_utf8_lossy(&status).lines().filter_map(counted_kibibytes).reduce(|sum, more| sum + more)
}

fn counted_kibibytes(status_line: &str) -> Option<u64> {
    let (name, value) = status_line.split_once(':')?;
    if !["RssAnon", "RssShmem", "VmSwap", "VmPTE"].contains(&name) {
        return None;
    }
    value.trim().strip_suffix(" kB")?.parse().ok()
}

fn scratch_bytes() -> u64 {
    let used = SCRATCH_FOLDERS.iter().filter_map(|folder| rustix::fs::statvfs(*folder).ok());
    used.map(|fs| (fs.f_blocks - fs.f_bfree) * fs.f_frsize + (fs.f_files - fs.f_ffree) * BYTES_PER_FILE).sum()
}

/// None when a part of the folder has been made unreadable, since anything could be hidden there.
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
