//! What is particular to each client, one file each, with the source of each fact. A default is what most clients do.

mod claude_code;
mod claude_desktop;
mod codex;
mod cursor;
mod editor;
mod gemini;
mod opencode;
mod vscode;
mod windsurf;
mod zed;

use std::path::{Path, PathBuf};
use std::time::Duration;

use driftless_contract::ClientIdentity;
use serde_json::{Value, json};
use url::Url;

pub(crate) use codex::has_server_table as is_codex_text;

use crate::document::{Document, ServerTable};
use crate::list_readers::ListReader;
use crate::repairs::Repair;
use crate::text_file::Syntax;
use crate::variables::{Expansion, Reference, Variables};
use crate::{Client, Entry, Places, Provider};

/// All that a client with a minimal environment passes on to a server.
const BASIC_VARIABLES: [&str; 10] =
    ["HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"];

/// How a client marks a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum References {
    /// `${NAME}`
    Braced,
    /// `$NAME` too.
    BracedOrBare,
    /// `{env:NAME}` and `{file:PATH}`
    Labelled,
}

/// How long a client waits for a server to start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeLimit {
    pub time: Duration,
    /// What raises it.
    pub setting: Option<&'static str>,
    /// Whether the user has set it.
    pub is_chosen: bool,
}

impl TimeLimit {
    fn of(setting: Option<&'static str>, chosen_seconds: Option<f64>, default_seconds: u64) -> Self {
        let chosen =
            chosen_seconds.filter(|seconds| *seconds > 0.0).and_then(|one| Duration::try_from_secs_f64(one).ok());
        Self { time: chosen.unwrap_or(Duration::from_secs(default_seconds)), setting, is_chosen: chosen.is_some() }
    }
}

pub(crate) trait Conventions {
    /// The name, and the capabilities, of its `initialize` request.
    fn introduction(&self) -> (&'static str, Value);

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

    /// Whether a project's file that cannot be read stops a command. Projects have some files with no server in them.
    fn requires_a_readable_project_file(&self) -> bool {
        true
    }

    /// Why the client refuses an entry that other clients would take.
    fn fault_in(&self, _raw: &Value) -> Option<&'static str> {
        None
    }

    /// Whether each of its files may end in `.jsonc` too.
    fn reads_jsonc_files(&self) -> bool {
        false
    }

    fn syntax(&self) -> Syntax {
        Syntax::CommentsAndTrailingCommas
    }

    /// Whether a member of a table of servers says what to run or reach.
    fn is_entry(&self, _raw: &Value) -> bool {
        true
    }

    /// An entry with the keys that most clients use.
    fn common_form(&self, raw: &Value) -> Value {
        raw.clone()
    }

    /// The keys of an entry that runs a command. `passed_on` names variables of the user's that it needs.
    fn command_entry(&self, program: &str, args: &[String], env: Value, _passed_on: &[String]) -> Value {
        json!({"command": program, "args": args, "env": env})
    }

    /// What stands for the project's folder in an argument, for a client that may start a server elsewhere.
    fn project_reference(&self) -> Option<&'static str> {
        None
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

    fn references(&self) -> References {
        References::Braced
    }

    /// Whether `~` starts a command, an argument or a `cwd` in the home folder.
    fn expands_tilde(&self) -> bool {
        false
    }

    fn reads_cwd(&self) -> bool {
        true
    }

    /// Whether it starts no server whose `envFile` is missing.
    fn requires_env_file(&self) -> bool {
        false
    }

    /// Whether an entry's `PATH` is added to its own, and does not replace it.
    fn appends_to_path(&self) -> bool {
        false
    }

    /// What it sets for every server, though not for itself.
    fn server_variables(&self, _places: &Places) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn time_limit(&self, _raw: &Value) -> Option<TimeLimit> {
        None
    }

    fn list_reader(&self) -> ListReader {
        ListReader::Lenient
    }

    /// What it does to an input schema before a model's API gets it.
    fn repairs(&self) -> &'static [Repair] {
        &[]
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
        Client::OpenCode => &opencode::OpenCode,
        Client::Zed => &zed::Zed,
    }
}

impl Client {
    pub fn identity(self, places: &Places) -> ClientIdentity {
        let (name, capabilities) = of(self).introduction();
        ClientIdentity { name, version: "1.0.0", capabilities, root: Url::from_file_path(&places.folder).ok() }
    }
}

impl Entry {
    /// None if its client waits for good.
    pub fn time_limit(&self) -> Option<TimeLimit> {
        of(self.client).time_limit(&self.raw).filter(|_| !self.is_client_assumed)
    }
}

/// Whose file this is, when it is not in its usual place. The clients with the surest signs are asked first.
pub(crate) fn client_of(path: &Path, text: &str, json: &Value) -> Option<Client> {
    let candidates = [
        Client::Codex,
        Client::Zed,
        Client::OpenCode,
        Client::VsCode,
        Client::ClaudeDesktop,
        Client::Gemini,
        Client::Windsurf,
        Client::Cursor,
        Client::ClaudeCode,
    ];
    candidates.into_iter().find(|client| of(*client).recognises(path, text, json))
}

/// Where programs that follow the XDG rules on every platform keep their settings.
fn xdg_config_folder(places: &Places) -> PathBuf {
    crate::places::folder_from_variable("XDG_CONFIG_HOME").unwrap_or(places.home.join(".config"))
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
