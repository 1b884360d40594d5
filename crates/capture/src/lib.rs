//! A target in, an observation out. No database.
//!
//! A server that fails is `Ok(Err(failure))`. The outer `Err` is a fault of ours, and says nothing about the server.

mod browser;
mod command;
mod command_line;
mod comparable_runs;
mod connection;
mod cores;
mod engine;
mod hidden_tools;
mod install;
mod launch;
mod limitation;
mod network;
mod observed;
mod output;
mod patterns;
mod process;
mod recipe;
mod release;
mod replay;
mod secrets;
mod server;
mod start;
mod start_trial;

pub use browser::Browser;
pub use command::UserCommand;
pub use comparable_runs::{Available, Earlier, Unlike};
pub use connection::Connection;
pub use driftless_install::{
    Additions, Cache, InstallError as CaptureError, MissingToolchain, Toolchain, dependency_cutoff,
};
pub use driftless_mcp::Allowance;
pub use engine::{Engine, Settings};
pub use launch::{Launch, LaunchError, Profile};
pub use observed::Observed;
pub use recipe::{Recipe, is_settable, placeholder_for, placeholder_like};
pub use release::{Plan, Started, Unstarted};
pub use replay::{Replayed, replay};
pub use secrets::{Secrets, formerly_redacted_url, redacted_target};
pub use server::{Capture, Server};
pub use start_trial::TrialSide;

/// What the server did, unless a fault of ours kept us from finding out.
pub type Outcome<T> = Result<Result<T, driftless_contract::Failure>, CaptureError>;
