//! What the user has allowed a project's own files to do. Approvals are kept outside every project.

use std::path::{Path, PathBuf};

use driftless_contract::Hash;
use driftless_contract::text::printable;
use serde_json::{Value, json};

use crate::clients::Scope;
use crate::files::{FileError, write_private};
use crate::lint::without_secrets;
use crate::{Entry, Places};

/// One exact thing that needs approval. Any change to it, or to the folder, makes it another.
pub struct Request {
    /// What `--approve` takes for it.
    pub name: String,
    pub place: String,
    content: Value,
    /// An empty file that stands for the approval.
    mark: PathBuf,
}

impl Request {
    pub(crate) fn new(places: &Places, file: &Path, name: &str, place: String, content: Value) -> Self {
        let hash =
            Hash::of_json(&json!([places.folder.display().to_string(), file.display().to_string(), name, content]));
        Self { name: name.to_owned(), place, content, mark: places.data.join("approved").join(hash.as_str()) }
    }

    /// None for an entry that needs no approval, or that has it.
    pub fn for_entry(places: &Places, entry: &Entry) -> Option<Self> {
        let content = match entry.scope {
            _ if entry.is_named => return None,
            Scope::Project => entry.raw.clone(),
            // A cloned lock can ask for it, and `npx` or `python -m` would then take the folder's code for the server's.
            Scope::User if entry.starts_in_the_project() => "to start your own entry in this folder".into(),
            Scope::User | Scope::Local => return None,
        };
        Some(Self::new(places, &entry.file, &entry.name, entry.place.clone(), content))
            .filter(|request| !request.is_approved())
    }

    pub(crate) fn is_approved(&self) -> bool {
        self.mark.exists()
    }

    pub fn approve(&self) -> Result<(), FileError> {
        write_private(&self.mark, "")
    }

    /// In full and unexpanded, but for values that look like secrets. What is to be run is never hidden.
    pub fn shown(&self) -> String {
        let mut shown = without_secrets("", &self.content);
        for key in ["command", "args", "headersHelper"].into_iter().filter(|key| self.content.get(key).is_some()) {
            shown[key] = self.content[key].clone();
        }
        format!("{shown:#}").lines().map(|line| printable(line) + "\n").collect()
    }
}
