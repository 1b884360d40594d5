//! Ends the runner when the module goes past a limit. A refusal to grow would only look like a crash of the server.

use std::os::unix::process::parent_id;
use std::time::{Duration, Instant};

use driftless_sandbox::Limits;
use driftless_sandbox::wasi::{OVER_MEMORY, OVER_TIME};
use wasmtime::{ResourceLimiter, Result};

/// For the compiler and the runtime, beside the module's own memory.
const RUNNER_BYTES: u64 = 1 << 30;
const WATCH_INTERVAL: Duration = Duration::from_millis(40);

fn end(status: u8) -> ! {
    std::process::exit(status.into())
}

/// One allowance for all of a store's memories and tables.
pub(crate) struct Allowance(u64);

impl Allowance {
    pub fn of(limits: Limits) -> Self {
        Self(limits.memory)
    }

    fn grant(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: usize) -> bool {
        let is_within_its_own_maximum = maximum.is_none_or(|maximum| desired <= maximum);
        if is_within_its_own_maximum {
            let bytes = desired.saturating_sub(current).saturating_mul(unit);
            self.0 = self.0.checked_sub(bytes as u64).unwrap_or_else(|| end(OVER_MEMORY));
        }
        is_within_its_own_maximum
    }
}

impl ResourceLimiter for Allowance {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        Ok(self.grant(current, desired, maximum, 1))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        Ok(self.grant(current, desired, maximum, size_of::<usize>()))
    }
}

/// Also covers what the store cannot see: the compiler, and a host that has been killed.
pub(crate) fn watch(limits: Limits) {
    let (started, host) = (Instant::now(), parent_id());
    std::thread::spawn(move || {
        while started.elapsed() < limits.time && parent_id() == host {
            if bytes_in_use().is_some_and(|bytes| bytes > limits.memory + RUNNER_BYTES) {
                end(OVER_MEMORY);
            }
            std::thread::sleep(WATCH_INTERVAL);
        }
        end(OVER_TIME)
    });
}

/// Known only on Linux.
fn bytes_in_use() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
