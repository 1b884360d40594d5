//! SARIF and GitHub annotations, in the diff's own form, pointing at each server's place in the lock.

use std::collections::BTreeSet;

use driftless_contract::{Contract, Hash};
use driftless_diff::{Finding, Severity, label};
use serde_json::{Value, json};

use super::{CheckReport, Level, Problem, ServerReport};
use crate::diff::{DiffReport, Source};

impl CheckReport {
    /// The servers, and one more case for the problems that belong to none of them.
    pub(super) fn with_own_problems(&self) -> Vec<ServerReport> {
        let own = ServerReport { problems: self.problems.clone(), ..ServerReport::named("configuration") };
        self.servers.iter().cloned().chain((!self.problems.is_empty()).then_some(own)).collect()
    }

    fn as_diff(&self, server: &ServerReport) -> DiffReport {
        let source = self.lock.as_ref().map(|(path, text)| Source::new(path.clone(), &from_server(text, &server.name)));
        let problems = server.problems.iter().map(|problem| as_finding(&server.name, problem));
        DiffReport {
            old: server.name.clone(),
            new: server.name.clone(),
            source,
            findings: problems.chain(server.findings.clone()).collect(),
            ignored: server.ignored.clone(),
            notice: label(&Contract::default(), &[], None, None),
        }
    }

    pub fn github(&self) -> String {
        let all: String = self.with_own_problems().iter().map(|server| self.as_diff(server).github()).collect();
        let commands = all.lines().filter(|line| line.starts_with("::"));
        commands.chain([&*self.verdict()]).flat_map(|line| [line, "\n"]).collect()
    }

    pub fn sarif(&self) -> Value {
        let (servers, mut results) = (self.with_own_problems(), Vec::new());
        for server in &servers {
            for mut result in self.as_diff(server).sarif()["runs"][0]["results"].as_array().cloned().unwrap_or_default()
            {
                // Two servers can have the same finding.
                let fingerprint = Hash::of_json(&json!([server.name, result["partialFingerprints"]]));
                result["partialFingerprints"] = json!({"serverRuleToolPath/v1": fingerprint});
                result["properties"]["server"] = json!(server.name);
                results.push(result);
            }
        }
        let mut log = self.as_diff(&ServerReport::default()).sarif();
        let run = &mut log["runs"][0];
        (run["results"], run["properties"]) = (results.into(), json!({}));
        let own: BTreeSet<&str> = servers.iter().flat_map(|server| &server.problems).map(|one| one.rule).collect();
        if let Some(rules) = run["tool"]["driver"]["rules"].as_array_mut() {
            let own = own.into_iter().filter(|rule| driftless_diff::rules::find(rule).is_none());
            rules.extend(own.map(|rule| json!({"id": rule})));
        }
        log
    }
}

/// The lock with the lines before a server emptied, so that a tool's name is looked for in that server first.
fn from_server(lock: &str, name: &str) -> String {
    let heading = format!("      \"name\": {},", json!(name));
    let start = lock.lines().position(|line| line == heading).unwrap_or(0);
    lock.lines().enumerate().flat_map(|(at, line)| [if at < start { "" } else { line }, "\n"]).collect()
}

fn as_finding(server: &str, problem: &Problem) -> Finding {
    Finding {
        rule: problem.rule.to_owned(),
        severity: match problem.level {
            Level::Failure => Severity::Breaking,
            Level::Unknown => Severity::Unknown,
            Level::Warning => Severity::Warning,
            Level::Note => Severity::Info,
        },
        tool: if problem.tool.is_empty() { server } else { &problem.tool }.to_owned(),
        path: String::new(),
        message: problem.message.clone(),
        witness: None,
        renamed_to: None,
    }
}
