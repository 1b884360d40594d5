//! What to install, and how.

use driftless_contract::Package;
use driftless_sources::Release;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Depth {
    /// bun without install scripts, or uv.
    #[default]
    Quick,
    /// npm with install scripts, or uv with the package's `mcp` and `server` extras.
    Thorough,
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub package: &'a Package,
    pub release: &'a Release,
    /// Dependencies published after this are hidden.
    pub cutoff: Option<Timestamp>,
    pub depth: Depth,
}
