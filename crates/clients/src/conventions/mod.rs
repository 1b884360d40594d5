//! What is particular to each client, one file each. A default is what most clients do.

mod claude_code;
mod claude_desktop;
mod codex;
mod cursor;
mod editor;
mod gemini;
mod vscode;
mod windsurf;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub(crate) use codex::has_server_table as is_codex_text;

use crate::document::{Document, ServerTable};
use crate::variables::{Expansion, Reference, Variables};
use crate::{Client, Entry, Places, Provider};

/// All that a client with a minimal environment passes on to a server.
const BASIC_VARIABLES: [&str; 10] =
    ["HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"];

pub(crate) trait Conventions {
    fn personal_file(&self, places: &Places) -> PathBuf;

    /// Relative to a project's folder. A client without one starts its servers in the home folder.
    fn project_file(&self) -> Option<&'static str>;

    /// Whether a file that is not in its usual place is this client's.
    fn recognises(&self, path: &Path, text: &str, json: &Value) -> bool;

    fn reads_parent_folders(&self) -> bool {
        false
    }

    fn uses_toml(&self) -> bool {
        false
    }

    fn server_tables(&self, document: &Document, _places: &Places) -> Vec<ServerTable> {
        vec![ServerTable::new(&["mcpServers"], document.scope)]
    }

    /// Adds to an entry whatever else in its file decides what runs, so that it is approved with it.
    fn complete_entry(&self, _raw: &mut Value, _document: &Document) {}

    /// Whether a project's entry takes the keys that it lacks from the personal entry of its name.
    fn merges_entries(&self) -> bool {
        false
    }

    /// The file that turns an entry off from outside it. `documents` are this client's.
    fn turned_off_in(&self, _entry: &Entry, _documents: &[&Document], _places: &Places) -> Option<PathBuf> {
        None
    }

    fn expand(&self, _reference: Reference, _entry: &Entry, _places: &Places, _variables: &mut Variables) -> Expansion {
        Expansion::NotUnderstood
    }

    /// Whether `$NAME` is a variable too.
    fn expands_bare_variables(&self) -> bool {
        false
    }

    /// Whether a server inherits this variable.
    fn passes_on(&self, _variable: &str) -> bool {
        true
    }

    /// Why it would skip a remote entry with this `type`.
    fn skips_remote_entry(&self, _kind: Option<&str>) -> Option<&'static str> {
        None
    }

    /// The model API that it always talks to, if there is one.
    fn provider(&self) -> Option<Provider> {
        None
    }
}

pub(crate) fn of(client: Client) -> &'static dyn Conventions {
    match client {
        Client::ClaudeCode => &claude_code::ClaudeCode,
        Client::ClaudeDesktop => &claude_desktop::ClaudeDesktop,
        Client::Codex => &codex::Codex,
        Client::Cursor => &cursor::Cursor,
        Client::Gemini => &gemini::Gemini,
        Client::VsCode => &vscode::VsCode,
        Client::Windsurf => &windsurf::Windsurf,
    }
}

/// Whose file this is, when it is not in its usual place. The clients with the surest signs are asked first.
pub(crate) fn client_of(path: &Path, text: &str, json: &Value) -> Client {
    let candidates =
        [Client::Codex, Client::VsCode, Client::ClaudeDesktop, Client::Gemini, Client::Windsurf, Client::Cursor];
    let recognised = candidates.into_iter().find(|client| of(*client).recognises(path, text, json));
    recognised.unwrap_or(Client::ClaudeCode)
}

fn any_entry_has(json: &Value, key: &str) -> bool {
    json["mcpServers"].as_object().is_some_and(|entries| entries.values().any(|entry| entry.get(key).is_some()))
}

fn names_entry(names: &Value, entry: &Entry) -> bool {
    names.as_array().is_some_and(|names| names.iter().any(|name| *name == entry.name))
}

/// A client passes over settings that it cannot read.
fn read_settings(path: &Path) -> Option<Value> {
    crate::TextFile::read(path).ok()??.json().ok()
}
