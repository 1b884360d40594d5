//! The many ways in which clients turn a server off.

use std::path::PathBuf;

use serde_json::Value;

use super::discover::Document;
use super::{Client, Entry, Places, Scope};
use crate::files::TextFile;

pub(super) fn apply(places: &Places, documents: &[Document], entries: &mut [Entry]) {
    let read = |path: PathBuf| Some((TextFile::read(&path).ok()??.json().ok()?, path));
    let of = |client| documents.iter().filter(move |document| document.client == client);
    let claude_files = [
        places.claude_folder().join("settings.json"),
        places.folder.join(".claude/settings.json"),
        places.folder.join(".claude/settings.local.json"),
    ];
    let mut claude: Vec<(Value, PathBuf)> = claude_files.into_iter().filter_map(read).collect();
    for state in of(Client::ClaudeCode).filter(|document| document.scope == Scope::User) {
        let projects = places.claude_project_keys().into_iter().map(|project| state.json["projects"][project].clone());
        claude.extend(projects.map(|project| (project, state.file.path.clone())));
    }
    let enablement = read(places.gemini_folder().join("mcp-server-enablement.json"));
    for entry in entries {
        let lists = |list: &Value| list.as_array().is_some_and(|names| names.iter().any(|name| *name == entry.name));
        let elsewhere = match entry.client {
            Client::ClaudeCode => claude.iter().find_map(|(json, path)| {
                let is_rejected = entry.scope == Scope::Project && lists(&json["disabledMcpjsonServers"]);
                (is_rejected || lists(&json["disabledMcpServers"])).then_some(path)
            }),
            Client::Gemini => {
                let excludes =
                    |mcp: &Value| lists(&mcp["excluded"]) || (mcp["allowed"].is_array() && !lists(&mcp["allowed"]));
                let listed = of(Client::Gemini).find(|document| excludes(&document.json["mcp"]));
                let switched =
                    enablement.as_ref().filter(|(json, _)| json[entry.name.to_lowercase()]["enabled"] == false);
                listed.map(|document| &document.file.path).or(switched.map(|(_, path)| path))
            }
            _ => None,
        };
        let is_off = entry.raw["disabled"] == true || entry.raw["enabled"] == false;
        entry.disabled_by = is_off.then(|| entry.place.clone()).or(elsewhere.map(|path| places.shown(path)));
    }
}
