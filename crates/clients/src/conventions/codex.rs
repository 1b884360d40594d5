//! Codex. The facts are from the `codex-rs` folder of its repository, openai/codex.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{BASIC_VARIABLES, Conventions, TimeLimit};
use crate::document::{Document, ServerTable};
use crate::list_readers::ListReader;
use crate::places::folder_from_variable;
use crate::repairs::Repair;
use crate::{Places, Provider};

pub(super) struct Codex;

impl Conventions for Codex {
    /// From the initialisation of its rmcp client.
    fn introduction(&self) -> (&'static str, Value) {
        ("codex-mcp-client", json!({"elicitation": {}}))
    }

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

    /// It expands nothing, and passes on only the variables under `env_vars`.
    fn command_entry(&self, program: &str, args: &[String], env: Value, passed_on: &[String]) -> Value {
        json!({"command": program, "args": args, "env_vars": passed_on, "env": env})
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

    /// From the type of a server in its configuration, and `DEFAULT_STARTUP_TIMEOUT`.
    fn time_limit(&self, raw: &Value) -> Option<TimeLimit> {
        let in_milliseconds = raw["startup_timeout_ms"].as_f64().map(|milliseconds| milliseconds / 1000.0);
        Some(TimeLimit::of(Some("startup_timeout_sec"), raw["startup_timeout_sec"].as_f64().or(in_milliseconds), 30))
    }

    /// It reads a list into rmcp's `Tool`.
    fn list_reader(&self) -> ListReader {
        ListReader::Typed
    }

    /// From `sanitize_json_schema`, and its `JsonSchema` type, which has no `pattern`.
    fn repairs(&self) -> &'static [Repair] {
        &[Repair::AddRootType, Repair::AddRootProperties, Repair::AddItems, Repair::DropPatterns]
    }
}

pub(crate) fn has_server_table(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("[mcp_servers"))
}
