//! What a diff reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Rule;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Breaking,
    Unknown,
    Warning,
    Info,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Breaking => "breaking",
            Self::Unknown => "unknown",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

/// A call that the old contract accepts and the new one does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Witness {
    pub tool: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    /// The tool's name in the old contract.
    pub tool: String,
    /// A JSON Pointer into the arguments; empty for the tool as a whole.
    pub path: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// The likely new name of the tool or parameter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<String>,
}

impl Finding {
    /// A finding of the rule's own severity, without a witness.
    pub fn new(rule: &Rule, tool: &str, path: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            rule: rule.id.to_owned(),
            severity: rule.severity,
            tool: tool.to_owned(),
            path: path.into(),
            message: message.into(),
            witness: None,
            renamed_to: None,
        }
    }

    pub fn is_breaking(&self) -> bool {
        self.severity == Severity::Breaking
    }

    pub(crate) fn is(&self, rule: &Rule) -> bool {
        self.rule == rule.id
    }

    pub(crate) fn with_call(mut self, arguments: Option<Value>) -> Self {
        self.witness = arguments.map(|arguments| Witness { tool: self.tool.clone(), arguments });
        self
    }
}
