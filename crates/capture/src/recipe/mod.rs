//! How to start a package with no help from the user.

mod demands;
mod documents;
mod examples;
mod executables;
mod files;
mod help;
mod hints;
mod listing;
mod more_tools;
mod offline;
mod placeholder;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::text::safe_excerpt;
use driftless_contract::{
    Conditions, Dependencies, DependencyDate, Ecosystem, FileForm, InstallerName, Package, Widening,
};
use driftless_install::Depth;
use driftless_mcp::Handshake;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use hints::diagnosed;
pub(crate) use placeholder::placeholder_file;
pub use placeholder::{for_name as placeholder_for, like as placeholder_like};
pub(crate) use search::{Goal, Search, Step};

/// Holds only placeholders and what the package or its listing says, never a value of the user's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    pub executable: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub depth: Depth,
    /// Where it serves MCP, if it listens on a port.
    pub path: Option<String>,
    /// For a server that exits on `initialize`.
    pub skips_handshake: bool,
    /// By their paths in the sandbox.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, FileForm>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub widening: Option<Widening>,
    /// The tool that lists the hidden ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listing_tool: Option<String>,
    /// What it was before the setting that turns all tools on was added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before_all_tools: Option<Box<Recipe>>,
}

impl Recipe {
    /// Without what brings out hidden tools, and with all else that the server was given.
    pub(crate) fn with_front_closed(&self) -> Self {
        let closed = self.before_all_tools.as_deref().unwrap_or(self);
        Self { depth: self.depth, listing_tool: None, ..closed.clone() }
    }

    pub(crate) fn handshake(&self) -> Handshake {
        if self.skips_handshake { Handshake::Discover } else { Handshake::Initialize }
    }

    pub(crate) fn add_to(&self, installed: Conditions) -> Conditions {
        let Self { executable, args, env, files, widening, listing_tool, .. } = self.clone();
        // A bundle comes with the placeholders for its own settings.
        let variables = installed.variables.into_iter().chain(env).collect();
        Conditions { executable, arguments: args, variables, files, widening, listing_tool, ..installed }
    }

    /// Each file's path and text: its own, and those that a bundle's placeholders name.
    pub(crate) fn private_files(&self, installed: &Conditions) -> BTreeMap<String, String> {
        let mut wanted = self.files.clone();
        files::add(&mut wanted, installed.variables.values().cloned());
        let private = wanted.into_iter().filter(|(path, _)| files::is_private(path));
        private.map(|(path, form)| (path, files::text_of(form))).collect()
    }

    /// What is known of a capture that this recipe made before conditions were recorded.
    pub fn assumed_conditions(&self, package: &Package, installed: &Dependencies, cutoff: Timestamp) -> Conditions {
        let mut dependencies = installed.clone();
        dependencies.remove(package.name());
        let (installer, extras) = match package.ecosystem() {
            Ecosystem::Npm => (InstallerName::Npm, BTreeSet::new()),
            Ecosystem::Pypi => (InstallerName::Uv, self.depth.python_extras()),
            Ecosystem::Oci => (InstallerName::Image, BTreeSet::new()),
            Ecosystem::Mcpb => (InstallerName::Bundle, BTreeSet::new()),
            Ecosystem::Cargo => (InstallerName::Cargo, BTreeSet::new()),
            Ecosystem::Nuget => (InstallerName::Nuget, BTreeSet::new()),
        };
        let dependency_date = Some(DependencyDate { at: cutoff, is_release_day: true });
        self.add_to(Conditions { installer, dependency_date, dependencies, extras, ..Conditions::default() })
    }

    pub(crate) fn note(&self) -> Option<String> {
        let mut words: Vec<String> = self.env.keys().map(|name| format!("{name}=…")).collect();
        words.push(self.executable.clone());
        words.extend_from_slice(&self.args);
        if !self.files.is_empty() {
            let paths: Vec<&str> = self.files.keys().map(String::as_str).collect();
            words.push(format!("(with placeholders in {})", paths.join(", ")));
        }
        (words.len() > 1).then(|| format!("started as: {}", safe_excerpt(&words.join(" "), 300)))
    }

    /// Whether it has this word, or this option with any value.
    fn has_argument(&self, word: &str) -> bool {
        let name = |word: &'_ str| word.split('=').next().map(str::to_owned);
        self.args.iter().any(|given| name(given) == name(word))
    }

    /// Each is a positional value, or an option and its value. An option that it has is left as it is.
    fn with_arguments(&self, arguments: impl IntoIterator<Item = Vec<String>>) -> Self {
        let mut recipe = self.clone();
        for words in arguments {
            let is_repeated = words.first().is_some_and(|first| first.starts_with('-') && recipe.has_argument(first));
            if !is_repeated {
                recipe.args.extend(words);
            }
        }
        recipe
    }

    /// A variable that it has keeps its value.
    fn with_variables(&self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut recipe = self.clone();
        for (name, value) in variables {
            recipe.env.entry(name).or_insert(value);
        }
        recipe
    }

    /// `change` gets each value with the name of its variable or option. A positional value has no name.
    fn with_values(&self, mut change: impl FnMut(&str, &str) -> Option<String>) -> Self {
        let mut recipe = self.clone();
        let mut changed = |name: &str, value: &str| change(name, value).unwrap_or_else(|| value.to_owned());
        for (name, value) in &mut recipe.env {
            *value = changed(name, value);
        }
        let mut open_option = "";
        for (word, given) in recipe.args.iter_mut().zip(&self.args) {
            let is_option = given.starts_with('-');
            match given.split_once('=') {
                Some((option, value)) if is_option => *word = format!("{option}={}", changed(option, value)),
                _ if is_option => {}
                _ => *word = changed(open_option, given),
            }
            open_option = if is_option && !given.contains('=') { given } else { "" };
        }
        recipe
    }

    /// With the file behind each value that names one.
    fn with_named_files(mut self) -> Self {
        let argument_values = self.args.iter().filter_map(|word| word.rsplit('=').next());
        let values = self.env.values().map(String::as_str).chain(argument_values);
        files::add(&mut self.files, values.map(str::to_owned));
        self
    }

    #[cfg(test)]
    fn in_brief(&self) -> String {
        let variables = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        variables.chain(self.args.clone()).collect::<Vec<_>>().join(" ").replace(placeholder::KEY, "<key>")
    }
}

/// A package or a listing may not set the variables that control the runtime, the loader or an installer.
pub fn is_settable(name: &str) -> bool {
    const PREFIXES: [&str; 10] = ["LD_", "NODE_", "NPM_", "PYTHON", "PIP_", "UV_", "BUN_", "GLIBC_", "GCONV_", "BASH_"];
    const NAMES: [&str; 9] =
        ["PATH", "HOME", "SHELL", "ENV", "IFS", "TMPDIR", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
    let upper = name.to_ascii_uppercase();
    (1..=100).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !NAMES.contains(&&*upper)
        && !PREFIXES.iter().any(|prefix| upper.starts_with(prefix))
}
