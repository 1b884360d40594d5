//! Fills in variables, in each client's own syntax.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Client, Entry, Places};

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^}]+)\}|\$([A-Za-z_][A-Za-z0-9_]*)").expect("a valid pattern"));

pub(crate) struct Expander<'a> {
    entry: &'a Entry,
    places: &'a Places,
    /// Every variable that was filled in, with its value.
    pub used: BTreeMap<String, String>,
    pub unset: BTreeSet<String>,
    /// Whether a `${…}` stays as it is, since this client does not read it.
    pub has_foreign_syntax: bool,
}

impl<'a> Expander<'a> {
    pub fn new(entry: &'a Entry, places: &'a Places) -> Self {
        Self { entry, places, used: BTreeMap::new(), unset: BTreeSet::new(), has_foreign_syntax: false }
    }

    pub fn expand(&mut self, text: &str) -> String {
        let filled = REFERENCE.replace_all(text, |found: &Captures| {
            let value = match found.get(1) {
                Some(inner) => self.braced(inner.as_str()),
                None if self.entry.client == Client::Gemini => self.variable(&found[2], None),
                None => None,
            };
            value.unwrap_or_else(|| found[0].to_owned())
        });
        filled.into_owned()
    }

    pub fn variable(&mut self, name: &str, default: Option<&str>) -> Option<String> {
        let value = std::env::var(name).ok().or(default.map(str::to_owned));
        match &value {
            Some(value) => drop(self.used.insert(name.to_owned(), value.clone())),
            None => drop(self.unset.insert(name.to_owned())),
        }
        value
    }

    /// None leaves the reference as it is written.
    fn braced(&mut self, inner: &str) -> Option<String> {
        let (client, Places { folder, home, .. }) = (self.entry.client, self.places);
        let is_editor = matches!(client, Client::Cursor | Client::VsCode | Client::Windsurf);
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let is_variable = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match name.split_once(':') {
            None if client == Client::ClaudeCode && name == "CLAUDE_PROJECT_DIR" => Some(folder.display().to_string()),
            None if is_variable && matches!(client, Client::ClaudeCode | Client::Gemini) => {
                self.variable(name, default)
            }
            Some(("env", name)) if is_editor => Some(self.variable(name, default).unwrap_or_default()),
            Some(("input", id)) if client == Client::VsCode => self.input(id),
            None if is_editor && matches!(name, "workspaceFolder" | "workspaceRoot" | "cwd") => {
                Some(folder.display().to_string())
            }
            None if is_editor && name == "workspaceFolderBasename" => Some(folder.file_name()?.display().to_string()),
            None if is_editor && name == "userHome" => Some(home.display().to_string()),
            None if is_editor && matches!(name, "pathSeparator" | "/") => Some("/".into()),
            _ => {
                self.has_foreign_syntax = true;
                None
            }
        }
    }

    /// VS Code asks for an input and keeps the answer to itself, so a variable of ours stands in for it.
    fn input(&mut self, id: &str) -> Option<String> {
        let inputs = self.entry.raw["inputs"].as_array();
        let default =
            inputs.into_iter().flatten().find(|input| input["id"] == id).and_then(|one| one["default"].as_str());
        let name = id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.variable(&format!("DRIFTLESS_INPUT_{name}"), default)
    }
}
