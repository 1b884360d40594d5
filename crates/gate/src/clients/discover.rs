//! Reads every client's files, and works out which entry of a name each client uses.

use std::path::{Path, PathBuf};

use driftless_report::check::Problem;
use serde_json::{Value, json};

use super::{Client, Entry, Places, Scope, switches};
use crate::files::{FileError, TextFile};

#[derive(Default)]
pub struct Configuration {
    /// By name, client and precedence. When files are named, only theirs.
    pub entries: Vec<Entry>,
    pub problems: Vec<Problem>,
    /// The clients of the named files.
    pub named_clients: Vec<Client>,
}

pub(super) struct Document {
    pub client: Client,
    pub scope: Scope,
    pub file: TextFile,
    pub json: Value,
    is_named: bool,
}

impl Configuration {
    /// Reads and nothing more: no variable is expanded and nothing runs.
    pub fn find(places: &Places, named: &[PathBuf]) -> Result<Self, FileError> {
        let (mut found, mut documents, usual) = (Self::default(), Vec::new(), places.files());
        let mut clients_in_place = Vec::new();
        for path in named {
            let (file, path) = (TextFile::require(path)?, places.folder.join(path));
            let known = usual.iter().find(|(.., usual)| is_same_file(usual, &path));
            let is_toml = path.extension().is_some_and(|extension| extension == "toml") || is_codex(&file.text);
            let json = parsed(&file, is_toml)?;
            let (client, scope, path) =
                known.cloned().unwrap_or_else(|| (client_of(&path, &file.text, &json), Scope::Project, path));
            found.named_clients.push(client);
            // A file in no usual place stands alone: no client ranks it against its own.
            clients_in_place.extend(known.map(|_| client));
            if !documents.iter().any(|other: &Document| other.file.path == path) {
                documents.push(Document { client, scope, file: TextFile { path, ..file }, json, is_named: true });
            }
        }
        for (client, scope, path) in usual {
            let is_wanted = named.is_empty() || clients_in_place.contains(&client);
            if !is_wanted || documents.iter().any(|document| document.file.path == path) {
                continue;
            }
            let read = TextFile::read(&path).and_then(|file| {
                file.map(|file| parsed(&file, client == Client::Codex).map(|json| (file, json))).transpose()
            });
            match read {
                Ok(read) => {
                    documents.extend(read.map(|(file, json)| Document { client, scope, file, json, is_named: false }))
                }
                Err(error) if scope == Scope::Project && named.is_empty() => return Err(error),
                Err(error) => found.problems.push(Problem::warning("unreadable-file", error.to_string())),
            }
        }
        for document in &documents {
            match document.entries(places) {
                Ok(entries) => found.entries.extend(entries),
                Err(error) if document.is_named || document.scope == Scope::Project => return Err(error),
                Err(error) => found.problems.push(Problem::warning("unreadable-file", error.to_string())),
            }
        }
        found
            .entries
            .sort_by(|one, other| (&one.name, one.client, one.scope).cmp(&(&other.name, other.client, other.scope)));
        found.entries.chunk_by_mut(|one, other| (&one.name, one.client) == (&other.name, other.client)).for_each(rank);
        switches::apply(places, &documents, &mut found.entries);
        found.entries.retain(|entry| named.is_empty() || entry.is_named);
        Ok(found)
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

fn is_codex(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("[mcp_servers"))
}

/// Editors leave an empty file behind, which holds no server.
fn parsed(file: &TextFile, is_toml: bool) -> Result<Value, FileError> {
    match is_toml {
        true => file.toml(),
        false if file.text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with("//")) => Ok(json!({})),
        false => file.json(),
    }
}

/// Whose file this is, when it is not in its usual place.
fn client_of(path: &Path, text: &str, json: &Value) -> Client {
    let entries = || json["mcpServers"].as_object().into_iter().flat_map(|entries| entries.values());
    let uses = |key: &str| entries().any(|entry| entry.get(key).is_some());
    if json.get("mcp_servers").is_some() {
        Client::Codex
    } else if json.get("mcpServers").is_none()
        && (json.get("servers").is_some() || json["mcp"].get("servers").is_some())
    {
        Client::VsCode
    } else if path.ends_with("claude_desktop_config.json") {
        Client::ClaudeDesktop
    } else if path.ends_with(".gemini/settings.json")
        || ["httpUrl", "includeTools", "excludeTools"].into_iter().any(uses)
    {
        Client::Gemini
    } else if path.ends_with("mcp_config.json") || uses("serverUrl") {
        Client::Windsurf
    } else if path.ends_with(".cursor/mcp.json") || text.contains("${env:") || text.contains("${workspaceFolder") {
        Client::Cursor
    } else {
        Client::ClaudeCode
    }
}

impl Document {
    fn entries(&self, places: &Places) -> Result<Vec<Entry>, FileError> {
        let keys: &[&str] = match self.client {
            Client::Codex => &["mcp_servers"],
            Client::VsCode if self.json.get("mcp").is_some() => &["mcp", "servers"],
            Client::VsCode => &["servers"],
            _ => &["mcpServers"],
        };
        let mut entries = self.entries_at(places, keys, self.scope)?;
        if self.client == Client::ClaudeCode {
            let projects = places.claude_project_keys();
            let project = projects.iter().find(|project| self.json["projects"][project]["mcpServers"].is_object());
            // Only the user's own file can hold local entries, which need no approval.
            if let Some(project) = project.filter(|_| self.scope == Scope::User || self.is_named) {
                entries.extend(self.entries_at(places, &["projects", project, "mcpServers"], Scope::Local)?);
            }
        }
        Ok(entries)
    }

    fn entries_at(&self, places: &Places, keys: &[&str], scope: Scope) -> Result<Vec<Entry>, FileError> {
        let servers = match keys.iter().fold(&self.json, |json, key| &json[key]) {
            Value::Object(servers) => servers,
            Value::Null => return Ok(Vec::new()),
            _ => {
                let (line, key) = (self.file.line_of(keys), keys[keys.len() - 1]);
                return Err(self.file.error(format!("line {line}: `{key}` must map each server's name to its entry")));
            }
        };
        let entry = |(name, raw): (&String, &Value)| Entry {
            name: name.clone(),
            client: self.client,
            scope,
            file: self.file.path.clone(),
            place: format!("{} line {}", places.shown(&self.file.path), self.file.line_of(&[keys, &[name]].concat())),
            is_named: self.is_named,
            disabled_by: None,
            shadowed_by: None,
            raw: self.with_inputs(raw.clone()),
        };
        // People write a comment as an entry named `//`.
        Ok(servers
            .iter()
            .filter(|(name, raw)| raw.is_object() || !name.starts_with(['/', '_', '$']))
            .map(entry)
            .collect())
    }

    /// The defaults of VS Code's inputs decide what runs, so they are part of the entry that is approved.
    fn with_inputs(&self, mut raw: Value) -> Value {
        if self.client == Client::VsCode && raw.is_object() && raw.to_string().contains("${input:") {
            raw["inputs"] = self.json.get("inputs").unwrap_or(&self.json["mcp"]["inputs"]).clone();
        }
        raw
    }
}

/// Among the entries of one name in one client the first wins whole, except that Codex merges them key by key.
fn rank(rivals: &mut [Entry]) {
    let Some((winner, losers)) = rivals.split_first_mut() else { return };
    for loser in losers {
        if winner.client == Client::Codex && !winner.is_personal() && loser.is_personal() {
            fill_in(&mut winner.raw, &loser.raw);
        }
        if loser.raw != winner.raw {
            loser.shadowed_by = Some(winner.place.clone());
        }
    }
}

fn fill_in(upper: &mut Value, lower: &Value) {
    if let (Value::Object(upper), Value::Object(lower)) = (upper, lower) {
        for (key, value) in lower {
            fill_in(upper.entry(key).or_insert(value.clone()), value);
        }
    }
}
