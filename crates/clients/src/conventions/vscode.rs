//! VS Code. The facts are from its repository, microsoft/vscode.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Conventions, editor};
use crate::document::{Document, ServerTable};
use crate::repairs::Repair;
use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places};

pub(super) struct VsCode;

impl Conventions for VsCode {
    /// From `mcpServerRequestHandler.ts`.
    fn introduction(&self) -> (&'static str, Value) {
        (
            "Visual Studio Code",
            json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {"form": {}, "url": {}}, "extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}}),
        )
    }

    fn personal_file(&self, places: &Places) -> PathBuf {
        places.config.join("Code/User/mcp.json")
    }

    fn project_file(&self) -> Option<&'static str> {
        Some(".vscode/mcp.json")
    }

    fn recognises(&self, _: &Path, _: &str, json: &Value) -> bool {
        let has_servers = json.get("servers").is_some() || json["mcp"].get("servers").is_some();
        has_servers && json.get("mcpServers").is_none()
    }

    /// In `settings.json`, everything is under `mcp`.
    fn server_tables(&self, document: &Document, _: &Places) -> Vec<ServerTable> {
        let keys: &[&str] = if document.json.get("mcp").is_some() { &["mcp", "servers"] } else { &["servers"] };
        vec![ServerTable::new(keys, document.scope)]
    }

    /// The defaults of the file's inputs decide what runs.
    fn complete_entry(&self, raw: &mut Value, document: &Document) {
        if raw.is_object() && raw.to_string().contains("${input:") {
            raw["inputs"] = document.json.get("inputs").unwrap_or(&document.json["mcp"]["inputs"]).clone();
        }
    }

    fn project_reference(&self) -> Option<&'static str> {
        Some(editor::PROJECT_REFERENCE)
    }

    fn expand(&self, reference: Reference, entry: &Entry, places: &Places, variables: &mut Variables) -> Expansion {
        match reference.name.strip_prefix("input:") {
            Some(id) => input(id, entry, variables).into(),
            None => editor::expand(reference, places, variables),
        }
    }

    /// `extHostMcpNode.ts` calls `untildify` on each.
    fn expands_tilde(&self) -> bool {
        true
    }

    /// `extHostMcpNode.ts` ends the start with an error when it cannot read the file.
    fn requires_env_file(&self) -> bool {
        true
    }

    /// From `extHostMcpNode.ts`.
    fn appends_to_path(&self) -> bool {
        true
    }

    /// From `mcpServer.ts`, and `toolSchemaNormalizer.ts` of its chat extension, which refuses an array with no `items`.
    fn repairs(&self) -> &'static [Repair] {
        &[Repair::AddRootProperties, Repair::DropRootCombinators]
    }
}

/// VS Code asks for an input and keeps the answer to itself, so a variable of ours stands in for it.
fn input(id: &str, entry: &Entry, variables: &mut Variables) -> Option<String> {
    let declared = entry.raw["inputs"].as_array().and_then(|inputs| inputs.iter().find(|input| input["id"] == id));
    let default = declared.and_then(|input| input["default"].as_str());
    let name = id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    variables.get(&format!("DRIFTLESS_INPUT_{name}"), default)
}
