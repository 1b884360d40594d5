//! The servers in the configurations of MCP clients, read as each client reads them.

mod definition;
mod discover;
mod expand;
mod places;
mod switches;

use std::path::PathBuf;

use serde_json::Value;

pub(crate) use definition::{Definition, ToolFilter, Transport};
pub use discover::Configuration;
pub(crate) use expand::Expander;
pub use places::Places;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    VsCode,
    Windsurf,
}

impl Client {
    /// Its name in the lock.
    pub fn id(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::ClaudeDesktop => "claude-desktop",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini-cli",
            Self::VsCode => "vscode",
            Self::Windsurf => "windsurf",
        }
    }
}

/// In falling order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// The user's own, for this folder only.
    Local,
    Project,
    User,
}

/// One server as a file spells it. It may hold secrets, so this has no `Debug`.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub client: Client,
    pub scope: Scope,
    pub file: PathBuf,
    /// The file and line, as they are shown.
    pub place: String,
    /// Whether the user named its file.
    pub is_named: bool,
    /// What turns it off.
    pub disabled_by: Option<String>,
    /// The place of the entry that the client uses instead.
    pub shadowed_by: Option<String>,
    pub(crate) raw: Value,
}

impl Entry {
    pub fn is_personal(&self) -> bool {
        self.scope != Scope::Project
    }

    /// Whether a lock takes it in without being asked for it by name.
    pub fn belongs_in_a_lock(&self) -> bool {
        self.is_named || !self.is_personal()
    }

    /// Claude Desktop and Windsurf start their servers outside any project.
    pub(crate) fn has_no_project(&self) -> bool {
        matches!(self.client, Client::ClaudeDesktop | Client::Windsurf) && self.is_personal()
    }

    pub(crate) fn starts_in_the_project(&self) -> bool {
        !self.has_no_project() && ["command", "headersHelper"].iter().any(|key| self.raw.get(key).is_some())
    }

    /// Whether two entries say the same.
    pub fn is_spelt_like(&self, other: &Self) -> bool {
        self.raw == other.raw
    }

    /// `NAME`, or `CLIENT:NAME`.
    pub fn answers_to(&self, given: &str) -> bool {
        answers_to(self.client.id(), &self.name, given)
    }
}

pub(crate) fn answers_to(client: &str, name: &str, given: &str) -> bool {
    given == name || given.split_once(':') == Some((client, name))
}
