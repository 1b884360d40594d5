//! Cursor.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Conventions, editor};
use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places};

const FILE: &str = ".cursor/mcp.json";

pub(super) struct Cursor;

impl Conventions for Cursor {
    fn personal_file(&self, places: &Places) -> PathBuf {
        places.home.join(FILE)
    }

    fn project_file(&self) -> Option<&'static str> {
        Some(FILE)
    }

    fn recognises(&self, path: &Path, text: &str, _: &Value) -> bool {
        path.ends_with(FILE) || text.contains("${env:") || text.contains("${workspaceFolder")
    }

    fn expand(&self, reference: Reference, _: &Entry, places: &Places, variables: &mut Variables) -> Expansion {
        editor::expand(reference, places, variables)
    }
}
