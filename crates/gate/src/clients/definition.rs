//! One shape for the entries of every client. Nothing here is expanded yet.

use driftless_contract::{Contract, Tool};
use serde_json::Value;

use super::Entry;

#[derive(Clone)]
pub(crate) enum Transport {
    Stdio { command: String, args: Vec<String> },
    Remote { url: String },
}

/// The tools that a client shows its model.
#[derive(Clone, Default)]
pub(crate) struct ToolFilter {
    only: Option<Vec<String>>,
    never: Vec<String>,
}

impl ToolFilter {
    pub fn apply(&self, contract: &Contract) -> Contract {
        let is_shown = |tool: Tool| {
            let lists = |names: &Vec<String>| names.iter().any(|name| name == tool.name());
            self.only.as_ref().is_none_or(lists) && !lists(&self.never)
        };
        Contract::new(contract.entries().iter().filter(|json| Tool::new(json).is_none_or(is_shown)).cloned().collect())
    }
}

pub(crate) struct Definition {
    pub transport: Transport,
    /// The `type`, as written.
    pub kind: Option<String>,
    pub env: Vec<(String, String)>,
    pub env_file: Option<String>,
    /// Variables that Codex passes on.
    pub inherited: Vec<String>,
    pub folder: Option<String>,
    pub headers: Vec<(String, String)>,
    /// Each as the header, what goes before the value, and the variable that holds the value.
    pub variable_headers: Vec<(String, &'static str, String)>,
    pub headers_helper: Option<String>,
    pub filter: ToolFilter,
}

/// An error names a key, and never a value.
struct Fields<'a>(&'a Value);

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl Fields<'_> {
    fn get<T>(&self, keys: &[&str], shape: &str, read: impl Fn(&Value) -> Option<T>) -> Result<Option<T>, String> {
        let key = keys.iter().find(|key| !self.0[key].is_null());
        key.map(|key| read(&self.0[key]).ok_or_else(|| format!("`{key}` must be {shape}"))).transpose()
    }

    fn text(&self, keys: &[&str]) -> Result<Option<String>, String> {
        self.get(keys, "a string", |value| value.as_str().map(str::to_owned))
    }

    fn list(&self, keys: &[&str]) -> Result<Option<Vec<String>>, String> {
        let item = |item: &Value| scalar(item.get("name").unwrap_or(item));
        self.get(keys, "a list of strings", |value| value.as_array()?.iter().map(item).collect())
    }

    fn pairs(&self, keys: &[&str]) -> Result<Vec<(String, String)>, String> {
        let pair = |(name, value): (&String, &Value)| Some((name.clone(), scalar(value)?));
        let read = |value: &Value| value.as_object()?.iter().filter(|(_, value)| !value.is_null()).map(pair).collect();
        Ok(self.get(keys, "a map of strings", read)?.unwrap_or_default())
    }
}

impl Entry {
    pub(crate) fn definition(&self) -> Result<Definition, String> {
        let fields = Fields(&self.raw);
        let kind = fields.text(&["type"])?;
        let is_remote = kind.as_deref().is_some_and(|kind| !matches!(kind, "stdio" | "local"));
        let transport = match (fields.text(&["command"])?, fields.text(&["httpUrl", "serverUrl", "url"])?) {
            (command, Some(url)) if is_remote || command.is_none() => Transport::Remote { url },
            (Some(command), _) => Transport::Stdio { command, args: fields.list(&["args"])?.unwrap_or_default() },
            _ => return Err("it needs a `command` or a `url`".into()),
        };
        let bearer = fields.text(&["bearer_token_env_var"])?.map(|name| ("Authorization".into(), "Bearer ", name));
        let by_name = fields.pairs(&["env_http_headers"])?.into_iter().map(|(header, name)| (header, "", name));
        Ok(Definition {
            transport,
            kind,
            env: fields.pairs(&["env"])?,
            env_file: fields.text(&["envFile"])?,
            inherited: fields.list(&["env_vars"])?.unwrap_or_default(),
            folder: fields.text(&["cwd"])?,
            headers: fields.pairs(&["headers", "http_headers"])?,
            variable_headers: by_name.chain(bearer).collect(),
            headers_helper: fields.text(&["headersHelper", "http_headers_helper"])?,
            filter: ToolFilter {
                only: fields.list(&["enabled_tools", "includeTools"])?,
                never: fields.list(&["disabled_tools", "excludeTools", "disabledTools"])?.unwrap_or_default(),
            },
        })
    }
}
