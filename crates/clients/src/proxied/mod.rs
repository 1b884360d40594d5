//! An entry with `driftless proxy` in front of its server.
//!
//! A command follows the proxy's own words, after `--`. A hosted server's keys move, as they are written, into one
//! variable. Either way the client goes on expanding what it expanded, and no secret is on a command line.

mod edit;

use std::path::Path;

use serde_json::{Map, Value};

pub use edit::{with_proxy, without_proxy};

use crate::expand::with_values_escaped;
use crate::{Entry, Places, TextFile, conventions};

/// It holds the keys of a hosted server's entry.
const SERVER_VARIABLE: &str = "DRIFTLESS_SERVER";
const END_OF_OPTIONS: &str = "--";
/// With which the clients say what to run.
const COMMAND_KEYS: [&str; 7] = ["type", "command", "args", "env", "environment", "env_vars", "cwd"];
/// With which they say where to connect, and as whom.
const CONNECTION_KEYS: [&str; 16] = [
    "url",
    "httpUrl",
    "serverUrl",
    "transport",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "headersHelper",
    "http_headers_helper",
    "oauth",
    "oauth_resource",
    "auth",
    "authProviderType",
    "scopes",
    "envFile",
];

/// Where an entry has the words of its command.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `command` and `args`.
    Split,
    /// `path` and `args`, inside `command`.
    Nested,
    /// All in `command`.
    List,
}

impl Form {
    fn of(written: &Value) -> Option<Self> {
        match written.get("command")? {
            Value::String(_) => Some(Self::Split),
            Value::Object(_) => Some(Self::Nested),
            Value::Array(_) => Some(Self::List),
            _ => None,
        }
    }

    fn words(self, written: &Value) -> Vec<Value> {
        let (program, list) = match self {
            Self::Split => (Some(&written["command"]), &written["args"]),
            Self::Nested => (Some(&written["command"]["path"]), &written["command"]["args"]),
            Self::List => (None, &written["command"]),
        };
        program.into_iter().chain(list.as_array().into_iter().flatten()).cloned().collect()
    }

    /// Empty `args` are left out.
    fn with_words(self, mut written: Value, words: &[Value]) -> Option<Value> {
        let (program, args) = words.split_first()?;
        let (holder, program_key) = match self {
            Self::Split => (written.as_object_mut()?, "command"),
            Self::Nested => (written["command"].as_object_mut()?, "path"),
            Self::List => {
                written["command"] = words.into();
                return Some(written);
            }
        };
        holder.insert(program_key.to_owned(), program.clone());
        holder.insert("args".to_owned(), args.into());
        holder.retain(|key, _| key != "args" || !args.is_empty());
        Some(written)
    }
}

fn runs_the_proxy(words: &[Value]) -> bool {
    let [Value::String(program), subcommand, ..] = words else { return false };
    let has_our_name = program.rsplit('/').next().is_some_and(|name| name.starts_with("driftless"));
    subcommand == "proxy" && (has_our_name || std::env::current_exe().is_ok_and(|own| own == Path::new(program)))
}

fn moved_text(written: &Value) -> Option<&str> {
    ["env", "environment"].into_iter().find_map(|key| written[key][SERVER_VARIABLE].as_str())
}

fn is_moved(key: &str) -> bool {
    COMMAND_KEYS.contains(&key) || CONNECTION_KEYS.contains(&key)
}

impl Entry {
    /// The same entry, spelt otherwise. A proxy in front of its server is looked through.
    pub(crate) fn written_as(&self, written: Value) -> Self {
        let behind = self.behind_the_proxy(&written);
        Self { is_proxied: behind.is_some(), raw: behind.unwrap_or(written), ..self.clone() }
    }

    /// As it reads through a proxy, where an empty list cannot be told from none.
    pub fn without_empty_args(&self) -> Self {
        let respelt = Form::of(&self.raw).and_then(|form| form.with_words(self.raw.clone(), &form.words(&self.raw)));
        Self { raw: respelt.unwrap_or_else(|| self.raw.clone()), ..self.clone() }
    }

    fn behind_the_proxy(&self, written: &Value) -> Option<Value> {
        let form = Form::of(written)?;
        let words = form.words(written);
        if !runs_the_proxy(&words) {
            return None;
        }
        match words.iter().position(|word| word == END_OF_OPTIONS) {
            Some(end) => form.with_words(written.clone(), &words[end + 1..]),
            None => self.with_moved_keys(written, moved_text(written)?),
        }
    }

    fn with_moved_keys(&self, written: &Value, moved: &str) -> Option<Value> {
        let mut raw = self.parse_moved(moved)?;
        raw.retain(|key, _| is_moved(key));
        raw.extend(written.as_object()?.clone().into_iter().filter(|(key, _)| !is_moved(key)));
        Some(raw.into())
    }

    /// The text is a run of members, in the language of the file. In TOML it may hold the headers of inner tables.
    fn parse_moved(&self, moved: &str) -> Option<Map<String, Value>> {
        let file = |text: String| TextFile { path: self.file.clone(), text };
        let quoted_keys = Vec::from_iter(self.keys.iter().map(|key| Value::from(key.as_str()).to_string())).join(".");
        let of_toml = |text: String| {
            Some(self.keys.iter().fold(&file(text).toml::<Value>().ok()?, |json, key| &json[key]).clone())
        };
        let parsed = file(format!("{{{moved}}}")).json().ok();
        let parsed = parsed.or_else(|| of_toml(format!("[{quoted_keys}]\n{moved}")));
        parsed.or_else(|| of_toml(format!("{quoted_keys} = {{{moved}}}")))?.as_object().cloned()
    }

    /// For a proxy that the client has started from this entry: with all that the client has filled in, such as the
    /// answer to a prompt of its own.
    pub fn as_its_client_expanded_it(&self) -> Self {
        let passed = std::env::var(SERVER_VARIABLE).ok().filter(|_| self.is_proxied && self.command_line().is_none());
        let raw = passed.and_then(|moved| self.with_moved_keys(&self.raw, &self.escaped(&moved).unwrap_or(moved)));
        Self { raw: raw.unwrap_or_else(|| self.raw.clone()), ..self.clone() }
    }

    fn escaped(&self, passed: &str) -> Option<String> {
        let (written, _) = self.split_from(&TextFile::require(&self.file).ok()?.text).ok()?;
        with_values_escaped(moved_text(&written).filter(|template| *template != passed)?, passed)
    }

    /// What tells the proxy where the project is. None when its client starts it inside the project.
    pub fn project_argument(&self, places: &Places) -> Option<String> {
        let absolute = Some(places.folder.display().to_string());
        let conventions = conventions::of(self.client);
        if !self.is_shared_with_the_project(places) || conventions.project_file().is_none() {
            return absolute;
        }
        let leaves_the_project = |folder: String| folder.contains("..") || folder.starts_with(['/', '~', '$', '{']);
        match conventions.project_reference() {
            Some(reference) => Some(reference.to_owned()),
            None => {
                absolute.filter(|_| self.definition().ok().and_then(|all| all.folder).is_some_and(leaves_the_project))
            }
        }
    }

    /// Whether teammates have it too, so that it should name no path of this machine.
    pub fn is_shared_with_the_project(&self, places: &Places) -> bool {
        !self.is_personal() && !self.is_client_assumed && self.file.starts_with(&places.folder)
    }
}
