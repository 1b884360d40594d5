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
const INVOCATION_VARIABLE: &str = "DRIFTLESS_WASI_ORDER";

/// The runner's exit statuses. A module's own status is capped below them.
pub const EXIT_OVER_MEMORY: u8 = 124;
pub const EXIT_OVER_TIME: u8 = 125;

#[derive(Serialize, Deserialize)]
pub struct Invocation {
    pub module: PathBuf,
    /// Without the program's name.
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub limits: Limits,
}

impl Invocation {
    pub fn command(&self) -> io::Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(ARGUMENT).env_clear().env(INVOCATION_VARIABLE, serde_json::to_string(self)?);
        Ok(command)
    }

    /// In the runner.
    pub fn from_env() -> io::Result<Self> {
        let json = std::env::var(INVOCATION_VARIABLE).map_err(io::Error::other)?;
        Ok(serde_json::from_str(&json)?)
    }
}

/// Turns the runner's own statuses into the limit that was exceeded.
pub fn decode_exit(exit: Exit, limits: Limits) -> Exit {
    match exit {
        Exit::Code(code) if code == i32::from(EXIT_OVER_MEMORY) => Exit::Over(Limit::Memory, limits),
        Exit::Code(code) if code == i32::from(EXIT_OVER_TIME) => Exit::Over(Limit::Time, limits),
        other => other,
    }
}
