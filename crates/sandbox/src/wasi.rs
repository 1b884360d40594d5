//! How to start the WASI runner, which is this binary again. It needs no bubblewrap.
//!
//! A process of its own can be ended at any time, even while it compiles, and its crash harms no other capture.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::{Exit, Limit, Limits};

/// The only argument with which the binary is started as the runner.
pub const ARGUMENT: &str = "--wasi-runner";
/// Not an argument, so that no secret shows in a process list.
const ORDER_VARIABLE: &str = "DRIFTLESS_WASI_ORDER";

/// The runner's exit statuses. A module's own status is capped below them.
pub const OVER_MEMORY: u8 = 124;
pub const OVER_TIME: u8 = 125;

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub module: PathBuf,
    /// Without the program's name.
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub limits: Limits,
}

impl Order {
    pub fn command(&self) -> io::Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(ARGUMENT).env_clear().env(ORDER_VARIABLE, serde_json::to_string(self)?);
        Ok(command)
    }

    /// In the runner.
    pub fn received() -> io::Result<Self> {
        Ok(serde_json::from_str(&std::env::var(ORDER_VARIABLE).map_err(io::Error::other)?)?)
    }
}

/// Reads the runner's own statuses.
pub fn explained(exit: Exit, limits: Limits) -> Exit {
    match exit {
        Exit::Code(code) if code == i32::from(OVER_MEMORY) => Exit::Over(Limit::Memory, limits),
        Exit::Code(code) if code == i32::from(OVER_TIME) => Exit::Over(Limit::Time, limits),
        other => other,
    }
}
