//! What the user has allowed a project's own files to do. Approvals are kept outside every project.

use std::path::{Path, PathBuf};

use driftless_clients::launch::runs_in_the_project;
use driftless_clients::{Entry, FileError, Places, Scope, without_secrets};
use driftless_contract::Hash;
use driftless_contract::text::printable_lines;
use serde_json::{Value, json};

use crate::files::write_private;

/// One exact thing that needs approval. Any change to it, or to the folder, makes it another.
pub struct ApprovalRequest {
    /// What `--approve` takes for it.
    pub name: String,
    pub place: String,
    content: Value,
    /// An empty file that stands for the approval.
    marker: PathBuf,
}

impl ApprovalRequest {
    pub(crate) fn new(places: &Places, file: &Path, name: &str, place: String, content: Value) -> Self {
        let folder = places.folder.display().to_string();
        let hash = Hash::of_json(&json!([folder, file.display().to_string(), name, content]));
        let marker = places.data.join("approved").join(hash.as_str());
        Self { name: name.to_owned(), place, content, marker }
    }

    /// None for an entry that needs no approval, or that has it.
    pub(crate) fn for_entry(places: &Places, entry: &Entry) -> Option<Self> {
        let content = match entry.scope {
            _ if entry.is_from_named_file => return None,
            Scope::Project => entry.raw.clone(),
            // A cloned lock can ask for it, and `npx` or `python -m` would then take the folder's code for the server's.
            Scope::User if runs_in_the_project(entry) => "to start your own entry in this folder".into(),
            Scope::User | Scope::Local => return None,
        };
        let request = Self::new(places, &entry.file, &entry.name, entry.place.clone(), content);
        (!request.is_approved()).then_some(request)
    }

    pub(crate) fn is_approved(&self) -> bool {
        self.marker.exists()
    }

    pub(crate) fn approve(&self) -> Result<(), FileError> {
        write_private(&self.marker, "")
    }

    /// In full and unexpanded, but for values that look like secrets. What is to be run is never hidden.
    pub fn shown(&self) -> String {
        let mut shown = without_secrets("", &self.content);
        for key in ["command", "args", "headersHelper"].into_iter().filter(|key| self.content.get(key).is_some()) {
            shown[key] = self.content[key].clone();
        }
        printable_lines(&format!("{shown:#}")) + "\n"
    }
}
