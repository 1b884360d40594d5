//! Codex.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{BASIC_VARIABLES, Conventions};
use crate::document::{Document, ServerTable};
use crate::places::folder_from_variable;
use crate::{Places, Provider};

pub(super) struct Codex;

impl Conventions for Codex {
    fn personal_file(&self, places: &Places) -> PathBuf {
        folder_from_variable("CODEX_HOME").unwrap_or(places.home.join(".codex")).join("config.toml")
    }

    fn project_file(&self) -> Option<&'static str> {
        Some(".codex/config.toml")
    }

    fn recognises(&self, _: &Path, _: &str, json: &Value) -> bool {
        json.get("mcp_servers").is_some()
    }

    fn uses_toml(&self) -> bool {
        true
    }

    fn server_tables(&self, document: &Document, _: &Places) -> Vec<ServerTable> {
        vec![ServerTable::new(&["mcp_servers"], document.scope)]
    }

    fn merges_entries(&self) -> bool {
        true
    }

    fn passes_on(&self, variable: &str) -> bool {
        BASIC_VARIABLES.contains(&variable)
    }

    fn provider(&self) -> Option<Provider> {
        Some(Provider::OpenAi)
    }
}

pub(crate) fn has_server_table(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("[mcp_servers"))
}
