//! The variables of VS Code, which Cursor and Windsurf have too.

use crate::Places;
use crate::variables::{Expansion, Reference, Variables};

pub(super) const PROJECT_REFERENCE: &str = "${workspaceFolder}";

pub(super) fn expand(reference: Reference, places: &Places, variables: &mut Variables) -> Expansion {
    if let Some(name) = reference.name.strip_prefix("env:") {
        return Expansion::Value(variables.get(name, reference.default).unwrap_or_default());
    }
    match reference.name {
        "workspaceFolder" | "workspaceRoot" | "cwd" => Expansion::Value(places.folder.display().to_string()),
        "workspaceFolderBasename" => places.folder.file_name().map(|name| name.display().to_string()).into(),
        "userHome" => Expansion::Value(places.home.display().to_string()),
        "pathSeparator" | "/" => Expansion::Value("/".into()),
        _ => Expansion::NotUnderstood,
    }
}
