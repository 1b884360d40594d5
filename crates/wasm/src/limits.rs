//! Ends the runner when the module goes past a limit. A refusal to grow would only look like a crash of the server.

use std::os::unix::process::parent_id;
use std::time::{Duration, Instant};

use driftless_sandbox::Limits;
use driftless_sandbox::wasi::{EXIT_OVER_MEMORY, EXIT_OVER_TIME};
use wasmtime::{ResourceLimiter, Result};

/// For the compiler and the runtime, beside the module's own memory.
const RUNNER_OVERHEAD_BYTES: u64 = 1 << 30;
const WATCH_INTERVAL: Duration = Duration::from_millis(40);

fn exit(status: u8) -> ! {
    std::process::exit(status.into())
}

/// One budget for all of a store's memories and tables.
pub(crate) struct MemoryBudget {
    bytes_left: u64,
}

impl MemoryBudget {
    pub fn of(limits: Limits) -> Self {
        Self { bytes_left: limits.memory }
    }

    /// The sizes count units of `unit_bytes`. `maximum` is the one that the module itself declares.
    fn grant(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit_bytes: usize) -> bool {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return false;
        }
        let bytes = desired.saturating_sub(current).saturating_mul(unit_bytes);
        let Some(bytes_left) = self.bytes_left.checked_sub(bytes as u64) else { exit(EXIT_OVER_MEMORY) };
        self.bytes_left = bytes_left;
        true
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        Ok(self.grant(current, desired, maximum, 1))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        Ok(self.grant(current, desired, maximum, size_of::<usize>()))
    }
}

/// Also covers what the store cannot see: the compiler, and a host that has been killed.
pub(crate) fn watch(limits: Limits) {
    let started = Instant::now();
    let host_pid = parent_id();
    std::thread::spawn(move || {
        while started.elapsed() < limits.time && parent_id() == host_pid {
            if bytes_in_use().is_some_and(|bytes| bytes > limits.memory + RUNNER_OVERHEAD_BYTES) {
                exit(EXIT_OVER_MEMORY);
            }
            std::thread::sleep(WATCH_INTERVAL);
        }
        exit(EXIT_OVER_TIME)
    });
}

/// Known only on Linux.
fn bytes_in_use() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    let kibibytes: u64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}
