//! Decides what a watcher says after a check: each incident once, its end, and harmless news.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::text::{counted, printable, safe_excerpt};
use driftless_contract::{Contract, Hash, Tool};
use driftless_diff::{Finding, Severity, diff, rules};
use driftless_notify::{Alert, Level as AlertLevel};
use driftless_report::check::{Level, Problem, ServerReport};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Gate, Live, Locked, ServerSettings};

/// Every way of giving no list is one fault, so that a timeout which becomes a refusal is no new incident.
const DOWN: &str = "down";
const MAX_LINES: usize = 20;

/// What is kept of one server from check to check.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The locked contract that all this was measured against.
    locked: Option<Hash>,
    seen: Option<(Timestamp, Contract)>,
    /// Tools that were listed once and are not now.
    lost: BTreeSet<String>,
    /// The faults of the open incident.
    faults: BTreeSet<String>,
    since: Option<Timestamp>,
    /// The news that has been told.
    told: BTreeSet<String>,
}

pub struct Changes {
    /// When the list before this one was seen.
    pub since: Option<Timestamp>,
    pub by_tool: BTreeMap<String, Vec<Finding>>,
}

fn names(contract: &Contract) -> BTreeSet<&str> {
    contract.tools().map(Tool::name).collect()
}

fn of_problem(problem: &Problem) -> (String, String) {
    let key = format!("{} {}", problem.rule, problem.tool).trim_end().to_owned();
    (key.clone(), format!("{key}: {}", problem.message))
}

fn of_finding(finding: &Finding) -> (String, String) {
    let key = format!("{} {}{}", finding.rule, finding.tool, finding.path);
    let call =
        finding.witness.as_ref().map(|witness| format!("; failing call: {} {}", witness.tool, witness.arguments));
    (key.clone(), safe_excerpt(&format!("{key}: {}{}", finding.message, call.unwrap_or_default()), 500))
}

impl Memory {
    /// Takes in a list, adds to the report if the list has shrunk, and returns what changed since the last one.
    pub fn see(
        &mut self,
        locked: &Locked,
        settings: &ServerSettings,
        now: &Contract,
        report: &mut ServerReport,
        at: Timestamp,
    ) -> Changes {
        let (since, before) =
            self.seen.replace((at, now.clone())).map_or((None, locked.contract.clone()), |(at, seen)| (Some(at), seen));
        let listed = names(now);
        if self.locked.replace(locked.contract.hash().clone()).is_some_and(|hash| hash != *locked.contract.hash()) {
            // The team has accepted what happened.
            (self.lost, self.told) = Default::default();
        } else {
            self.lost.extend(names(&before).into_iter().map(str::to_owned));
        }
        let varies = |tool: &String| {
            let mut findings = report.findings.iter().chain(&report.ignored);
            locked.unsteady.contains(tool)
                || findings.any(|one| one.tool == *tool && one.rule == rules::TOOL_AMBIGUOUS.id)
        };
        self.lost.retain(|tool| {
            !listed.contains(&**tool) && !varies(tool) && !settings.ignores(rules::TOOL_REMOVED.id, tool)
        });
        let unreported = self.lost.iter().filter(|tool| report.findings.iter().all(|finding| finding.tool != **tool));
        let shrinkage = unreported.map(|tool| Problem::failure("list-shrank", "it is no longer listed").of_tool(tool));
        let shrinkage: Vec<Problem> = shrinkage.filter(|problem| !settings.accepts(problem)).collect();
        report.problems.extend(shrinkage);

        let mut by_tool: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
        if before != *now {
            let old: BTreeSet<Hash> = before.entries().iter().map(Hash::of_json).collect();
            let edited = now.tools().filter(|tool| !old.contains(&Hash::of_json(tool.json())));
            by_tool.extend(edited.map(|tool| (printable(tool.name()), Vec::new())));
            for finding in diff(&before, now) {
                by_tool.entry(printable(&finding.tool)).or_default().push(finding);
            }
        }
        Changes { since, by_tool }
    }

    pub fn alerts(&mut self, report: &ServerReport, at: Timestamp) -> Vec<Alert> {
        let alert = |kind: &str, level, summary: String, lines: Vec<String>| Alert {
            kind: kind.to_owned(),
            level,
            at,
            subject: report.name.clone(),
            summary,
            lines: lines.into_iter().take(MAX_LINES).collect(),
            details: report.json(),
        };
        let is_down = report.tools.is_none() && !report.was_not_tried();
        let grave = report.problems.iter().filter(|problem| problem.level >= Level::Unknown).map(of_problem);
        let grave = grave.chain(report.findings.iter().filter(|finding| finding.is_breaking()).map(of_finding));
        let faults: BTreeMap<String, String> =
            grave.map(|(key, line)| (if is_down { DOWN.to_owned() } else { key }, line)).collect();
        let was_down = report.tools.is_some() && self.faults.remove(DOWN);
        let mut alerts = Vec::new();
        if faults.is_empty() {
            self.faults.clear();
            if let Some(since) = self.since.take() {
                // An undecided change may last for good, so it cannot hold an incident open.
                let state = match report.level() {
                    Level::Unknown => "nothing fails now, but a change is undecided",
                    _ => "it passes again",
                };
                let summary = format!("{state}; the incident began at {}", since.strftime("%F %T UTC"));
                alerts.push(alert("server.recovered", AlertLevel::Recovery, summary, Vec::new()));
            }
        } else if faults.keys().any(|key| !self.faults.contains(key)) {
            self.since.get_or_insert(at);
            self.faults.extend(faults.keys().cloned());
            let kind = match report.tools {
                Some(_) => "server.broken",
                None if is_down => "server.down",
                None => "server.unchecked",
            };
            alerts.push(alert(kind, AlertLevel::Alert, report.outcome().to_owned(), faults.into_values().collect()));
        } else if was_down {
            let summary = "it answers again, but still fails".to_owned();
            alerts.push(alert("server.answering", AlertLevel::Info, summary, faults.into_values().collect()));
        }
        let skew = report.problems.iter().filter(|problem| problem.rule == "clock-skew").map(of_problem);
        let news =
            report.findings.iter().filter(|finding| finding.severity > Severity::Breaking).map(of_finding).chain(skew);
        let news: Vec<String> = news.filter_map(|(key, line)| self.told.insert(key).then_some(line)).collect();
        if !news.is_empty() {
            alerts.push(alert("server.changed", AlertLevel::Info, counted(news.len(), "change"), news));
        }
        alerts
    }
}

impl<'e> Gate<'e> {
    /// As `check`. A list that matches the lock is not waited on, so a tool that came later than the lock gets its time here.
    pub async fn check_remembering(
        &self,
        label: &str,
        locked: &Locked,
        memory: &Memory,
    ) -> (ServerReport, Option<Live<'e>>) {
        let (report, mut live) = self.check(label, locked).await;
        if let (Some(live), Some((_, before))) = (&mut live, &memory.seen)
            && !names(before).is_subset(&names(&live.contract))
            && live.contract == locked.contract
        {
            live.settle(self.engine.settings.settle).await;
        }
        (report, live)
    }
}

/// Whether it answered, and its calls worked. A changed contract is no downtime.
pub fn is_up(report: &ServerReport) -> bool {
    let is_of_contract =
        |problem: &Problem| ["strict", "provider-rejects", "tool-missing", "list-shrank"].contains(&problem.rule);
    report.tools.is_some()
        && report.problems.iter().all(|problem| problem.level < Level::Failure || is_of_contract(problem))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_undecided_check_ends_an_incident_without_claiming_a_pass() {
        let contract = |schema| Contract::new(vec![json!({"name": "find", "inputSchema": schema})]);
        let (old, new) = (contract(json!({"type": "object"})), contract(json!({"$ref": "elsewhere.json"})));
        let answering = ServerReport { tools: Some(1), ..ServerReport::named("notes") };
        let undecided = ServerReport { findings: diff(&old, &new), ..answering.clone() };
        let broken = ServerReport { problems: vec![Problem::failure("call-failed", "no")], ..answering.clone() };
        for (report, start) in [(undecided, "nothing fails now, but"), (answering, "it passes again")] {
            let mut memory = Memory::default();
            memory.alerts(&broken, Timestamp::UNIX_EPOCH);
            let end = memory.alerts(&report, Timestamp::UNIX_EPOCH).remove(0);
            assert_eq!((&*end.kind, end.summary.starts_with(start)), ("server.recovered", true), "{}", end.summary);
        }
    }
}
