//! Claude Desktop.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{BASIC_VARIABLES, Conventions};
use crate::{Places, Provider};

const FILE_NAME: &str = "claude_desktop_config.json";

pub(super) struct ClaudeDesktop;

impl Conventions for ClaudeDesktop {
    fn personal_file(&self, places: &Places) -> PathBuf {
        places.config.join("Claude").join(FILE_NAME)
    }

    fn project_file(&self) -> Option<&'static str> {
        None
    }

    fn recognises(&self, path: &Path, _: &str, _: &Value) -> bool {
        path.ends_with(FILE_NAME)
    }

    fn passes_on(&self, variable: &str) -> bool {
        BASIC_VARIABLES.contains(&variable)
    }

    fn skips_remote_entry(&self, _: Option<&str>) -> Option<&'static str> {
        Some("Claude Desktop reads only `command` entries from its file")
    }

    fn provider(&self) -> Option<Provider> {
        Some(Provider::Anthropic)
    }
}
