//! Claude Code.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Conventions, names_entry, read_settings};
use crate::document::{Document, ServerTable};
use crate::places::folder_from_variable;
use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places, Provider, Scope};

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

pub(super) struct ClaudeCode;

impl Conventions for ClaudeCode {
    fn personal_file(&self, places: &Places) -> PathBuf {
        folder_from_variable(FOLDER_VARIABLE).unwrap_or(places.home.clone()).join(".claude.json")
    }

    fn project_file(&self) -> Option<&'static str> {
        Some(".mcp.json")
    }

    /// Its form is the common one, so it gets every file that no other client recognises.
    fn recognises(&self, _: &Path, _: &str, _: &Value) -> bool {
        true
    }

    fn reads_parent_folders(&self) -> bool {
        true
    }

    fn server_tables(&self, document: &Document, places: &Places) -> Vec<ServerTable> {
        let mut tables = vec![ServerTable::new(&["mcpServers"], document.scope)];
        // Only the user's own file can hold local entries, which need no approval.
        let may_hold_local_entries = document.scope == Scope::User || document.is_from_named_file;
        let has_entries = |project: &String| document.json["projects"][project]["mcpServers"].is_object();
        if may_hold_local_entries && let Some(project) = project_keys(places).into_iter().find(has_entries) {
            tables.push(ServerTable::new(&["projects", &project, "mcpServers"], Scope::Local));
        }
        tables
    }

    fn turned_off_in(&self, entry: &Entry, documents: &[&Document], places: &Places) -> Option<PathBuf> {
        let turns_off = |settings: &Value| {
            let is_rejected = entry.scope == Scope::Project && names_entry(&settings["disabledMcpjsonServers"], entry);
            is_rejected || names_entry(&settings["disabledMcpServers"], entry)
        };
        for path in settings_files(places) {
            if read_settings(&path).is_some_and(|settings| turns_off(&settings)) {
                return Some(path);
            }
        }
        for document in documents.iter().filter(|document| document.scope == Scope::User) {
            if project_keys(places).iter().any(|project| turns_off(&document.json["projects"][project])) {
                return Some(document.file.path.clone());
            }
        }
        None
    }

    fn expand(&self, reference: Reference, _: &Entry, places: &Places, variables: &mut Variables) -> Expansion {
        match reference.name {
            "CLAUDE_PROJECT_DIR" => Expansion::Value(places.folder.display().to_string()),
            _ => reference.as_variable(variables),
        }
    }

    fn skips_remote_entry(&self, kind: Option<&str>) -> Option<&'static str> {
        kind.is_none().then_some(r#"Claude Code skips a `url` without a `type`; add "type": "http""#)
    }

    fn provider(&self) -> Option<Provider> {
        Some(Provider::Anthropic)
    }
}

fn settings_files(places: &Places) -> [PathBuf; 3] {
    let own_folder = folder_from_variable(FOLDER_VARIABLE).unwrap_or(places.home.join(".claude"));
    [
        own_folder.join("settings.json"),
        places.folder.join(".claude/settings.json"),
        places.folder.join(".claude/settings.local.json"),
    ]
}

/// It files a folder under the root of its repository.
fn project_keys(places: &Places) -> Vec<String> {
    let root = places.folder.ancestors().find(|folder| folder.join(".git").exists());
    let folders = [places.folder.as_path()].into_iter().chain(root);
    folders.map(|folder| folder.display().to_string()).collect()
}
