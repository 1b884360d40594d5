//! opencode. The facts are from `packages/opencode/src` of its repository.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Conventions, References, TimeLimit, xdg_config_folder};
use crate::document::{Document, ServerTable};
use crate::list_readers::ListReader;
use crate::repairs::Repair;
use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places};

pub(super) struct OpenCode;

impl Conventions for OpenCode {
    fn requires_a_readable_project_file(&self) -> bool {
        false
    }

    /// From its `mcp` module, as are the time limit, the reader and the repairs.
    fn introduction(&self) -> (&'static str, Value) {
        ("opencode", json!({"roots": {}}))
    }

    /// From its `config` module, as are the form of an entry and of a variable.
    fn personal_file(&self, places: &Places) -> PathBuf {
        xdg_config_folder(places).join("opencode/opencode.json")
    }

    fn project_file(&self) -> Option<&'static str> {
        Some("opencode.json")
    }

    fn reads_jsonc_files(&self) -> bool {
        true
    }

    fn recognises(&self, path: &Path, _: &str, json: &Value) -> bool {
        let mut entries = json["mcp"].as_object().into_iter().flat_map(|entries| entries.values());
        let has_its_name = path.file_stem().is_some_and(|stem| stem == "opencode") && json.get("mcp").is_some();
        has_its_name || entries.any(|entry| entry["type"] == "local" || entry["type"] == "remote")
    }

    fn server_tables(&self, document: &Document, _: &Places) -> Vec<ServerTable> {
        let nested = &document.json["mcp"]["servers"];
        let is_nested = nested.is_object() && !nested["type"].is_string();
        let keys: &[&str] = if is_nested { &["mcp", "servers"] } else { &["mcp"] };
        vec![ServerTable::new(keys, document.scope)]
    }

    /// A project may have no more than `"enabled": true` for a server of the user's own.
    fn merges_entries(&self) -> bool {
        true
    }

    fn fault_in(&self, raw: &Value) -> Option<&'static str> {
        raw["command"].is_string().then_some("opencode takes `command` as a list: the program, then its arguments")
    }

    fn common_form(&self, raw: &Value) -> Value {
        let Some((command, args)) = raw["command"].as_array().and_then(|words| words.split_first()) else {
            return raw.clone();
        };
        json!({"command": command, "args": args, "env": raw["environment"], "cwd": raw["cwd"]})
    }

    fn command_entry(&self, program: &str, args: &[String], env: Value, _: &[String]) -> Value {
        json!({"type": "local", "command": ([&[program.to_owned()], args].concat()), "environment": env})
    }

    fn references(&self) -> References {
        References::Labelled
    }

    fn expand(&self, reference: Reference, entry: &Entry, places: &Places, variables: &mut Variables) -> Expansion {
        let value = match reference.name.split_once(':') {
            Some(("file", path)) => {
                let folder = entry.file.parent().unwrap_or(&places.folder);
                variables.text_of_file(&folder.join(places.with_home(path)))
            }
            Some((_, name)) => variables.get(name, None),
            None => None,
        };
        Expansion::Value(value.unwrap_or_default())
    }

    fn time_limit(&self, raw: &Value) -> Option<TimeLimit> {
        Some(TimeLimit::of(Some("timeout"), raw["timeout"].as_f64().map(|milliseconds| milliseconds / 1000.0), 30))
    }

    /// It lists again without output schemas when one does not compile.
    fn list_reader(&self) -> ListReader {
        ListReader::TypeScriptSdkWithoutCompiling
    }

    fn repairs(&self) -> &'static [Repair] {
        &[Repair::AddRootType, Repair::AddRootProperties]
    }
}
