//! Windsurf.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Conventions, any_entry_has, editor};
use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places};

const FILE_NAME: &str = "mcp_config.json";

pub(super) struct Windsurf;

impl Conventions for Windsurf {
    fn personal_file(&self, places: &Places) -> PathBuf {
        places.home.join(".codeium/windsurf").join(FILE_NAME)
    }

    fn project_file(&self) -> Option<&'static str> {
        None
    }

    fn recognises(&self, path: &Path, _: &str, json: &Value) -> bool {
        path.ends_with(FILE_NAME) || any_entry_has(json, "serverUrl")
    }

    fn expand(&self, reference: Reference, _: &Entry, places: &Places, variables: &mut Variables) -> Expansion {
        editor::expand(reference, places, variables)
    }
}
