//! Gemini CLI.

use std::path::{Path, PathBuf};

use driftless_contract::secrets::is_secret_name;
use serde_json::Value;

use super::{Conventions, any_entry_has, names_entry, read_settings};
use crate::document::Document;
use crate::places::folder_from_variable;
use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places, Provider};

const FILE: &str = ".gemini/settings.json";

pub(super) struct Gemini;

impl Conventions for Gemini {
    fn personal_file(&self, places: &Places) -> PathBuf {
        home(places).join(FILE)
    }

    fn project_file(&self) -> Option<&'static str> {
        Some(FILE)
    }

    fn recognises(&self, path: &Path, _: &str, json: &Value) -> bool {
        path.ends_with(FILE) || ["httpUrl", "includeTools", "excludeTools"].iter().any(|key| any_entry_has(json, key))
    }

    fn turned_off_in(&self, entry: &Entry, documents: &[&Document], places: &Places) -> Option<PathBuf> {
        for document in documents {
            let mcp = &document.json["mcp"];
            let is_left_out = mcp["allowed"].is_array() && !names_entry(&mcp["allowed"], entry);
            if is_left_out || names_entry(&mcp["excluded"], entry) {
                return Some(document.file.path.clone());
            }
        }
        let path = home(places).join(".gemini/mcp-server-enablement.json");
        let enablement = read_settings(&path)?;
        (enablement[entry.name.to_lowercase()]["enabled"] == false).then_some(path)
    }

    fn expand(&self, reference: Reference, _: &Entry, _: &Places, variables: &mut Variables) -> Expansion {
        reference.as_variable(variables)
    }

    fn expands_bare_variables(&self) -> bool {
        true
    }

    fn passes_on(&self, variable: &str) -> bool {
        !is_secret_name(variable)
    }

    fn provider(&self) -> Option<Provider> {
        Some(Provider::Gemini)
    }
}

fn home(places: &Places) -> PathBuf {
    folder_from_variable("GEMINI_CLI_HOME").unwrap_or(places.home.clone())
}
