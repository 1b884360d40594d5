//! What `lock`, `check` and `audit` found, for people and for CI.

mod annotations;
mod junit;
mod text;

use driftless_contract::Hash;
use driftless_contract::text::{counted, safe_excerpt};
use driftless_diff::{Finding, Severity};
use serde::Serialize;
use serde_json::{Value, json};

/// In rising order of weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Note,
    Warning,
    Unknown,
    Failure,
}

impl From<Severity> for Level {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Breaking => Self::Failure,
            Severity::Unknown => Self::Unknown,
            Severity::Warning => Self::Warning,
            Severity::Info => Self::Note,
        }
    }
}

/// Anything worth saying that is not a difference between two contracts.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Problem {
    pub rule: &'static str,
    pub level: Level,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tool: String,
    pub message: String,
}

impl Problem {
    pub fn new(level: Level, rule: &'static str, message: impl AsRef<str>) -> Self {
        Self { rule, level, tool: String::new(), message: safe_excerpt(message.as_ref(), 1000) }
    }

    pub fn failure(rule: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(Level::Failure, rule, message)
    }

    pub fn warning(rule: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(Level::Warning, rule, message)
    }

    #[must_use]
    pub fn of_tool(self, tool: &str) -> Self {
        Self { tool: safe_excerpt(tool, 200), ..self }
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct ServerReport {
    pub name: String,
    /// None when it gave no list.
    pub tools: Option<usize>,
    /// About how many tokens the list costs a model.
    pub tokens: Option<usize>,
    pub hash: Option<Hash>,
    pub server_version: Option<String>,
    /// From starting or contacting it to its first list.
    pub latency_ms: Option<u64>,
    /// How far its clock is ahead of ours.
    pub clock_skew_seconds: Option<i64>,
    /// What was done, such as `locked`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub action: String,
    pub problems: Vec<Problem>,
    pub findings: Vec<Finding>,
    /// Findings that were accepted, or are about tools that nobody depends on.
    pub ignored: Vec<Finding>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
}

impl ServerReport {
    /// Whether it has no tool list for a reason on our side, such as an entry that is not approved.
    pub fn was_not_tried(&self) -> bool {
        self.tools.is_none() && self.level() == Level::Unknown
    }

    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// The level and rule of each problem and finding.
    fn marks(&self) -> impl Iterator<Item = (Level, &str)> {
        let problems = self.problems.iter().map(|problem| (problem.level, problem.rule));
        problems.chain(self.findings.iter().map(|finding| (finding.severity.into(), &*finding.rule)))
    }

    pub fn level(&self) -> Level {
        self.marks().map(|(level, _)| level).max().unwrap_or(Level::Note)
    }

    /// `ok`, or the first rule that kept it from passing.
    pub fn outcome(&self) -> &str {
        let worst = self.level().max(Level::Unknown);
        self.marks().find(|(level, _)| *level == worst).map_or("ok", |(_, rule)| rule)
    }

    pub fn json(&self) -> Value {
        let mut json = json!({"name": self.name, "status": status(self.level()), "outcome": self.outcome()});
        if let (Value::Object(head), Value::Object(rest)) = (&mut json, json!(self)) {
            head.extend(rest);
        }
        json
    }
}

fn status(level: Level) -> &'static str {
    match level {
        Level::Failure => "fail",
        Level::Unknown => "could_not_tell",
        Level::Warning | Level::Note => "pass",
    }
}

#[derive(Debug, Clone, Default)]
pub struct CheckReport {
    pub servers: Vec<ServerReport>,
    /// Those that belong to no one server.
    pub problems: Vec<Problem>,
    /// The path and text of the lock, which annotations point into.
    pub lock: Option<(String, String)>,
}

impl CheckReport {
    pub fn level(&self) -> Level {
        let levels = self.problems.iter().map(|problem| problem.level);
        levels.chain(self.servers.iter().map(ServerReport::level)).max().unwrap_or(Level::Note)
    }

    pub fn json(&self) -> Value {
        let findings = self.servers.iter().flat_map(|server| {
            server.findings.iter().map(|finding| {
                let mut json = json!(finding);
                json["server"] = json!(server.name);
                json
            })
        });
        json!({
            "status": status(self.level()),
            "breaking": self.level() == Level::Failure,
            "servers": self.servers.iter().map(ServerReport::json).collect::<Vec<_>>(),
            "findings": findings.collect::<Vec<_>>(),
            "problems": self.problems,
        })
    }

    fn count(&self, level: Level) -> usize {
        self.servers.iter().filter(|server| server.level() == level).count()
    }

    /// Holds no text from a server.
    fn verdict(&self) -> String {
        let (failed, unknown) = (self.count(Level::Failure), self.count(Level::Unknown));
        let counts =
            [(failed, "failed"), (unknown, "could not be judged"), (self.servers.len() - failed - unknown, "ok")];
        let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}"));
        format!("{}{}.", counted(self.servers.len(), "server"), counts.collect::<String>())
    }
}
