//! Cursor. Its source is closed, so the facts are from its documentation and from the logs in its forum.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Conventions, editor};
use crate::list_readers::ListReader;
use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places};

const FILE: &str = ".cursor/mcp.json";

pub(super) struct Cursor;

impl Conventions for Cursor {
    /// As the logs of servers show it.
    fn introduction(&self) -> (&'static str, Value) {
        ("cursor-vscode", json!({"elicitation": {"form": {}}, "roots": {"listChanged": false}}))
    }

    fn personal_file(&self, places: &Places) -> PathBuf {
        places.home.join(FILE)
    }

    fn project_file(&self) -> Option<&'static str> {
        Some(FILE)
    }

    fn recognises(&self, path: &Path, text: &str, _: &Value) -> bool {
        path.ends_with(FILE) || text.contains("${env:") || text.contains("${workspaceFolder")
    }

    fn project_reference(&self) -> Option<&'static str> {
        Some(editor::PROJECT_REFERENCE)
    }

    fn expand(&self, reference: Reference, _: &Entry, places: &Places, variables: &mut Variables) -> Expansion {
        editor::expand(reference, places, variables)
    }

    /// Its logs show the SDK's errors for a refused list.
    fn list_reader(&self) -> ListReader {
        ListReader::TypeScriptSdk
    }
}
