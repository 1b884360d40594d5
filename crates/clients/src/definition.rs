//! One shape for the entries of every client. Nothing here is expanded yet.

use driftless_contract::{Contract, Tool};
use serde_json::Value;

use crate::{CommandLine, Entry, conventions};

#[derive(Clone)]
pub(crate) enum Transport {
    Stdio { command: String, args: Vec<String> },
    Remote { url: String },
}

/// The tools that a client shows its model.
#[derive(Clone, Default)]
pub struct ToolFilter {
    only: Option<Vec<String>>,
    never: Vec<String>,
}

impl ToolFilter {
    pub fn apply(&self, contract: &Contract) -> Contract {
        let shown = contract.values().filter(|json| Tool::new(json).is_none_or(|tool| self.shows(tool)));
        Contract::new(shown.cloned().collect())
    }

    fn shows(&self, tool: Tool) -> bool {
        let is_in = |names: &Vec<String>| names.iter().any(|name| name == tool.name());
        self.only.as_ref().is_none_or(is_in) && !is_in(&self.never)
    }
}

/// A header whose value comes from a variable.
pub(crate) struct VariableHeader {
    pub name: String,
    /// What goes before the value.
    pub prefix: &'static str,
    pub variable: String,
}

pub struct Definition {
    pub(crate) transport: Transport,
    /// The `type`, as written.
    pub(crate) kind: Option<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) env_file: Option<String>,
    /// Variables that Codex passes on.
    pub(crate) inherited: Vec<String>,
    pub(crate) folder: Option<String>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) variable_headers: Vec<VariableHeader>,
    pub(crate) headers_helper: Option<String>,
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
    /// As it is written. None for a remote entry.
    pub fn command_line(&self) -> Option<CommandLine> {
        let Transport::Stdio { command, args } = self.definition().ok()?.transport else { return None };
        Some(CommandLine::of(&[vec![command], args].concat()))
    }

    /// Whether the package that it runs is a bridge or a script runner, and not the server.
    pub fn runs_a_launcher(&self) -> bool {
        self.command_line().is_some_and(|line| line.runner.is_some() && line.server_package().is_none())
    }

    pub fn definition(&self) -> Result<Definition, String> {
        let conventions = conventions::of(self.client);
        if let Some(fault) = conventions.fault_in(&self.raw) {
            return Err(fault.into());
        }
        let raw = conventions.common_form(&self.raw);
        let fields = Fields(&raw);
        let kind = fields.text(&["type"])?;
        let is_remote = kind.as_deref().is_some_and(|kind| !matches!(kind, "stdio" | "local"));
        let transport = match (fields.text(&["command"])?, fields.text(&["httpUrl", "serverUrl", "url"])?) {
            (command, Some(url)) if is_remote || command.is_none() => Transport::Remote { url },
            (Some(command), _) => Transport::Stdio { command, args: fields.list(&["args"])?.unwrap_or_default() },
            _ => return Err("it needs a `command` or a `url`".into()),
        };
        let bearer_variable = fields.text(&["bearer_token_env_var"])?;
        let mut variable_headers = Vec::new();
        for (name, variable) in fields.pairs(&["env_http_headers"])? {
            variable_headers.push(VariableHeader { name, prefix: "", variable });
        }
        if let Some(variable) = bearer_variable {
            variable_headers.push(VariableHeader { name: "Authorization".into(), prefix: "Bearer ", variable });
        }
        Ok(Definition {
            transport,
            kind,
            env: fields.pairs(&["env"])?,
            env_file: fields.text(&["envFile"])?,
            inherited: fields.list(&["env_vars"])?.unwrap_or_default(),
            folder: fields.text(&["cwd"])?,
            headers: fields.pairs(&["headers", "http_headers"])?,
            variable_headers,
            headers_helper: fields.text(&["headersHelper", "http_headers_helper"])?,
            filter: ToolFilter {
                only: fields.list(&["enabled_tools", "includeTools"])?,
                never: fields.list(&["disabled_tools", "excludeTools", "disabledTools"])?.unwrap_or_default(),
            },
        })
    }
}
