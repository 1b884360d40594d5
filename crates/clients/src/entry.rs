//! One server of a client's configuration.

use std::path::PathBuf;

use driftless_diff::{Finding, Rule};
use serde_json::Value;

use crate::Client;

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
    pub is_from_named_file: bool,
    /// Whether nothing shows whose file it is in. It is then not held to what is particular to its client.
    pub is_client_assumed: bool,
    /// The keys that lead to it in its file.
    pub keys: Vec<String>,
    /// What its file has that its client cannot read.
    pub syntax_fault: Option<&'static str>,
    /// What turns it off.
    pub disabled_by: Option<String>,
    /// The place of the entry that the client uses instead.
    pub shadowed_by: Option<String>,
    /// Whether the file has `driftless proxy` in front of it.
    pub is_proxied: bool,
    /// Without the proxy.
    pub raw: Value,
}

impl Entry {
    pub fn is_personal(&self) -> bool {
        self.scope != Scope::Project
    }

    /// Whether a lock takes it in without being asked for it by name.
    pub fn belongs_in_a_lock(&self) -> bool {
        self.is_from_named_file || !self.is_personal()
    }

    pub fn has_same_name_and_client(&self, other: &Self) -> bool {
        self.name == other.name && self.client == other.client
    }

    /// The message starts with the entry's file and line.
    pub fn finding(&self, rule: &Rule, message: &str) -> Finding {
        Finding::about_server(rule, format!("{}: {message}", self.place))
    }

    /// A finding that keeps the entry from starting.
    pub fn error(&self, rule: &Rule, message: &str) -> Box<Finding> {
        Box::new(self.finding(rule, message))
    }

    /// Whether two entries say the same.
    pub fn has_same_definition(&self, other: &Self) -> bool {
        self.raw == other.raw
    }

    /// `NAME`, or `CLIENT:NAME`.
    pub fn is_named_by(&self, given: &str) -> bool {
        is_named_by(self.client.id(), &self.name, given)
    }
}

pub fn is_named_by(client: &str, name: &str, given: &str) -> bool {
    given == name || given.split_once(':') == Some((client, name))
}
