//! What `lock`, `check` and `audit` found, for people and for CI.

mod annotations;
mod junit;
mod text;

use driftless_contract::Hash;
use driftless_contract::text::counted;
use driftless_diff::usage::UsageVerdict;
use driftless_diff::{Finding, Impact, Severity, SurfaceFinding, rules, themes};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::impact_sentence;
use crate::style::level_name;

/// Findings that are no difference between two contracts, in the form of the JSON's `problems`.
pub fn problems_json(problems: &[Finding]) -> Value {
    let one = |problem: &Finding| {
        let mut json = json!({"rule": problem.rule, "level": level_name(problem.severity)});
        if !problem.tool.is_empty() {
            json["tool"] = json!(problem.tool);
        }
        json["message"] = json!(problem.message);
        json
    };
    problems.iter().map(one).collect()
}

fn serialize_problems<S: Serializer>(problems: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    problems_json(problems).serialize(serializer)
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct ServerReport {
    pub name: String,
    /// None when it gave no list.
    pub tools: Option<usize>,
    /// For an audit: how many of them it did not call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools_not_called: Option<usize>,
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
    /// About its entry, its connection and its answers.
    #[serde(serialize_with = "serialize_problems")]
    pub problems: Vec<Finding>,
    /// How its contract differs from the locked one.
    pub findings: Vec<Finding>,
    /// How it differs beside the tools.
    pub surface: Vec<SurfaceFinding>,
    /// Differences that were accepted, or are in tools that nobody depends on.
    pub ignored: Vec<Finding>,
    /// Those of them that are breaks too mild for `fail_on`. They are shown all the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub milder: Vec<Finding>,
    /// Breaks that an adapter mends.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub adapted: Vec<Finding>,
    /// With `--usage`: what the changes do to the recorded calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageVerdict>,
    /// Breaks that no recorded call meets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<Finding>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
}

impl ServerReport {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Whether it has no tool list for a reason on our side, such as an entry that is not approved.
    pub fn was_not_tried(&self) -> bool {
        self.tools.is_none() && self.severity() == Severity::Unknown
    }

    /// All that counts, the problems first.
    pub fn all_findings(&self) -> impl Iterator<Item = Finding> {
        self.problems.iter().cloned().chain(self.changes())
    }

    /// How it differs from the lock: in its tools, and then beside them.
    pub fn changes(&self) -> impl Iterator<Item = Finding> {
        self.findings.iter().cloned().chain(self.surface.iter().map(SurfaceFinding::as_finding))
    }

    pub fn severity(&self) -> Severity {
        Severity::worst(self.all_findings().map(|finding| finding.severity))
    }

    /// Of the changes to its contract. A problem, such as a failed start, is none.
    pub fn worst_impact(&self) -> Option<Impact> {
        Impact::worst_of(self.findings.iter().chain(&self.milder))
    }

    /// The first of the worst findings, unless the server passes.
    pub fn cause_of_failure(&self) -> Option<Finding> {
        let failing = self.all_findings().filter(|finding| !finding.severity.passes());
        failing.min_by_key(|finding| finding.severity)
    }

    /// `ok`, or the rule that kept it from passing.
    pub fn outcome(&self) -> &'static str {
        self.cause_of_failure().and_then(|finding| rules::find(&finding.rule)).map_or("ok", |rule| rule.id)
    }

    pub fn json(&self) -> Value {
        let mut json = json!({"name": self.name, "status": status_name(self.severity()), "outcome": self.outcome()});
        json["worst_impact"] = json!(self.worst_impact());
        json["themes"] = json!(themes(&self.findings));
        if let (Value::Object(head), Value::Object(rest)) = (&mut json, json!(self)) {
            head.extend(rest);
        }
        json
    }
}

fn status_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Breaking => "fail",
        Severity::Unknown => "could_not_tell",
        Severity::Warning | Severity::Info => "pass",
    }
}

#[derive(Debug, Clone, Default)]
pub struct CheckReport {
    pub servers: Vec<ServerReport>,
    /// Those that belong to no one server.
    pub problems: Vec<Finding>,
    /// The path and text of the lock, which annotations point into.
    pub lock: Option<(String, String)>,
}

impl From<ServerReport> for CheckReport {
    fn from(server: ServerReport) -> Self {
        Self { servers: vec![server], ..Self::default() }
    }
}

impl CheckReport {
    pub fn severity(&self) -> Severity {
        let own = self.problems.iter().map(|problem| problem.severity);
        Severity::worst(own.chain(self.servers.iter().map(ServerReport::severity)))
    }

    pub fn worst_impact(&self) -> Option<Impact> {
        self.servers.iter().filter_map(ServerReport::worst_impact).min()
    }

    pub fn json(&self) -> Value {
        let mut findings = Vec::new();
        let mut surface = Vec::new();
        for server in &self.servers {
            let with_server = |mut finding: Value| {
                finding["server"] = json!(server.name);
                finding
            };
            findings.extend(server.findings.iter().map(|finding| with_server(json!(finding))));
            surface.extend(server.surface.iter().map(|finding| with_server(json!(finding))));
        }
        json!({
            "status": status_name(self.severity()),
            "breaking": self.severity() == Severity::Breaking,
            "worst_impact": self.worst_impact(),
            "servers": self.servers.iter().map(ServerReport::json).collect::<Vec<_>>(),
            "findings": findings,
            "surface": surface,
            "problems": problems_json(&self.problems),
        })
    }

    fn count(&self, severity: Severity) -> usize {
        self.servers.iter().filter(|server| server.severity() == severity).count()
    }

    /// Holds no text from a server.
    fn verdict(&self) -> String {
        let failed = self.count(Severity::Breaking);
        let unknown = self.count(Severity::Unknown);
        let passed = self.servers.len() - failed - unknown;
        let mut verdict = counted(self.servers.len(), "server");
        for (count, word) in [(failed, "failed"), (unknown, "could not be judged"), (passed, "ok")] {
            if count > 0 {
                verdict += &format!(", {count} {word}");
            }
        }
        if let Some(count) = self.servers.iter().find_map(|server| server.tools_not_called) {
            verdict += &format!("; {} not called", counted(count, "tool"));
        }
        let beside = self.problems.iter().filter(|problem| !problem.severity.passes()).count();
        if beside > 0 && !self.servers.is_empty() {
            verdict += &format!("; {} with the set-up", counted(beside, "problem"));
        }
        match self.lead() {
            Some(lead) => format!("{lead} {verdict}."),
            None => verdict + ".",
        }
    }

    /// The worst impact in a sentence. Beside a failure of another kind, "ordinary calls still work" may be false.
    fn lead(&self) -> Option<String> {
        let mut problems = self.servers.iter().flat_map(|server| &server.problems);
        if !self.worst_impact()?.matters() && problems.any(|problem| !problem.severity.passes()) {
            return None;
        }
        // Two servers may each have a tool of one name.
        let mut breaks = Vec::new();
        for (position, server) in self.servers.iter().enumerate() {
            let qualified =
                |finding: &Finding| Finding { tool: format!("{position}/{}", finding.tool), ..finding.clone() };
            breaks.extend(server.findings.iter().map(qualified));
        }
        impact_sentence(&breaks)
    }
}
