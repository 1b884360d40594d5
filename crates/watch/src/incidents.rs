//! Decides what a watcher says after a check: each incident once, its end, and harmless news.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::text::{counted, printable, safe_excerpt};
use driftless_contract::{Contract, Hash, Tool};
use driftless_diff::{Finding, Severity, SurfaceFinding, diff, rules};
use driftless_gate::{Locked, ServerSettings};
use driftless_notify::{Alert, Level};
use driftless_report::check::ServerReport;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Every way of giving no list is one fault, so that a timeout which becomes a refusal is no new incident.
const DOWN: &str = "down";
const MAX_LINES: usize = 20;

/// What is kept of one server from check to check.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ServerState {
    /// The locked contract that all this was measured against.
    locked: Option<Hash>,
    seen: Option<(Timestamp, Contract)>,
    /// The surface changes that the history holds, as long as they last.
    recorded: BTreeSet<String>,
    /// Tools that were listed once and are not now.
    lost: BTreeSet<String>,
    /// The faults of the open incident.
    faults: BTreeSet<String>,
    since: Option<Timestamp>,
    /// The news that has been told.
    told: BTreeSet<String>,
}

pub(crate) struct Changes {
    /// When the list before this one was seen.
    pub since: Option<Timestamp>,
    pub by_tool: BTreeMap<String, Vec<Finding>>,
}

fn names(contract: &Contract) -> BTreeSet<&str> {
    contract.tools().map(Tool::name).collect()
}

/// One thing to tell. It is told once for each key.
struct Line {
    key: String,
    text: String,
}

impl Line {
    fn of_problem(problem: &Finding) -> Self {
        let key = format!("{} {}", problem.rule, problem.tool).trim_end().to_owned();
        Self { text: format!("{key}: {}", problem.message), key }
    }

    fn of_change(finding: &Finding) -> Self {
        let key = format!("{} {}{}", finding.rule, finding.tool, finding.path);
        let mut text = format!("{key}: {}", finding.message);
        if let Some(witness) = &finding.witness {
            text += &format!("; failing call: {} {}", witness.tool, witness.arguments);
        }
        Self { key, text: safe_excerpt(&text, 500) }
    }
}

impl ServerState {
    /// News is told anew once the team has accepted what happened.
    pub fn follow(&mut self, locked: &Locked) {
        if self.locked.replace(locked.contract.hash().clone()).as_ref() != Some(locked.contract.hash()) {
            self.told.clear();
        }
    }

    /// Whether the last list had a tool that this one lacks.
    pub fn has_seen_more_than(&self, listed: &Contract) -> bool {
        self.seen.as_ref().is_some_and(|(_, before)| !names(before).is_subset(&names(listed)))
    }

    /// Whether the report shows downtime that no alert has told of.
    pub fn would_alert_of_downtime(&self, report: &ServerReport) -> bool {
        let has_new_fault =
            || faults_by_key(report, report.tools.is_none()).keys().any(|key| !self.faults.contains(key));
        !is_up(report) && !report.was_not_tried() && has_new_fault()
    }

    /// Takes in a list, adds to the report if the list has shrunk, and returns what changed since the last one.
    pub fn update(
        &mut self,
        locked: &Locked,
        settings: &ServerSettings,
        listed: &Contract,
        report: &mut ServerReport,
        at: Timestamp,
    ) -> Changes {
        let (since, before) = match self.seen.replace((at, listed.clone())) {
            Some((at, seen)) => (Some(at), seen),
            None => (None, locked.contract.clone()),
        };
        let earlier_lock = self.locked.replace(locked.contract.hash().clone());
        if earlier_lock.is_some_and(|hash| hash != *locked.contract.hash()) {
            // The team has accepted what happened.
            self.lost.clear();
            self.told.clear();
        } else {
            self.lost.extend(names(&before).into_iter().map(str::to_owned));
        }
        let still_listed = names(listed);
        self.lost.retain(|tool| {
            let is_accepted = settings.ignores(rules::TOOL_REMOVED.id, tool);
            !still_listed.contains(tool.as_str()) && !is_unsteady(tool, locked, report) && !is_accepted
        });
        for tool in &self.lost {
            let is_reported = report.findings.iter().chain(&report.adapted).any(|finding| finding.tool == *tool);
            let problem = Finding::about_tool(&rules::LIST_SHRANK, tool, "it is no longer listed");
            if !is_reported && !settings.accepts(&problem) {
                report.problems.push(problem);
            }
        }
        let mut by_tool = changes_by_tool(&before, listed);
        for finding in self.new_surface_changes(report) {
            by_tool.entry(printable(&finding.tool)).or_default().push(finding);
        }
        Changes { since, by_tool }
    }

    fn new_surface_changes(&mut self, report: &ServerReport) -> Vec<Finding> {
        let mut findings: Vec<Finding> = report.surface.iter().map(SurfaceFinding::as_finding).collect();
        let mut recorded: BTreeSet<String> = findings.iter().map(|finding| finding.message.clone()).collect();
        findings.retain(|finding| !self.recorded.contains(&finding.message));
        if report.problems.iter().any(|problem| problem.is(&rules::LIST_FAILED)) {
            recorded.append(&mut self.recorded);
        }
        self.recorded = recorded;
        findings
    }

    pub fn alerts(&mut self, report: &ServerReport, at: Timestamp) -> Vec<Alert> {
        let incident = self.incident_alert(report, at);
        let news = self.news_alert(report, at);
        incident.into_iter().chain(news).collect()
    }

    /// When an incident begins, gets worse, or ends.
    fn incident_alert(&mut self, report: &ServerReport, at: Timestamp) -> Option<Alert> {
        let answers = report.tools.is_some();
        let is_down = !answers && !report.was_not_tried();
        let faults = faults_by_key(report, is_down);
        let answers_again = answers && self.faults.remove(DOWN);
        if faults.is_empty() && self.may_have_an_unseen_fault(report) {
            return None;
        }
        if faults.is_empty() {
            self.faults.clear();
            let since = self.since.take()?;
            // An undecided change may last for good, so it cannot hold an incident open.
            let is_undecided = report.severity() == Severity::Unknown;
            let state = if is_undecided { "nothing fails now, but a change is undecided" } else { "it passes again" };
            let summary = format!("{state}; the incident began at {}", since.strftime("%F %T UTC"));
            return Some(alert(report, at, "server.recovered", Level::Recovery, summary, Vec::new()));
        }
        let has_new_fault = faults.keys().any(|key| !self.faults.contains(key));
        self.faults.extend(faults.keys().cloned());
        let lines = faults.into_values().collect();
        if has_new_fault {
            self.since.get_or_insert(at);
            let kind = match report.tools {
                Some(_) => "server.broken",
                None if is_down => "server.down",
                None => "server.unchecked",
            };
            return Some(alert(report, at, kind, Level::Alert, report.outcome().to_owned(), lines));
        }
        let summary = "it answers again, but still fails".to_owned();
        answers_again.then(|| alert(report, at, "server.answering", Level::Info, summary, lines))
    }

    /// Whether the open incident is about a list that was not given this time.
    fn may_have_an_unseen_fault(&self, report: &ServerReport) -> bool {
        let of_lists = [
            &rules::PROMPT_REMOVED,
            &rules::PROMPT_ARGUMENT_REMOVED,
            &rules::PROMPT_ARGUMENT_REQUIRED,
            &rules::TEMPLATE_REMOVED,
        ];
        let is_of_a_list = |key: &String| of_lists.iter().any(|rule| key.starts_with(rule.id));
        report.problems.iter().any(|problem| problem.is(&rules::LIST_FAILED)) && self.faults.iter().any(is_of_a_list)
    }

    /// Of the changes that break nothing, and a skewed clock.
    fn news_alert(&mut self, report: &ServerReport, at: Timestamp) -> Option<Alert> {
        let changes =
            report.changes().filter(|finding| !finding.is_breaking()).map(|finding| Line::of_change(&finding));
        let skew = report.problems.iter().filter(|problem| problem.is(&rules::CLOCK_SKEW)).map(Line::of_problem);
        let mut news = Vec::new();
        for Line { key, text } in changes.chain(skew) {
            if self.told.insert(key) {
                news.push(text);
            }
        }
        let summary = counted(news.len(), "change");
        (!news.is_empty()).then(|| alert(report, at, "server.changed", Level::Info, summary, news))
    }
}

fn alert(
    report: &ServerReport,
    at: Timestamp,
    kind: &str,
    level: Level,
    summary: String,
    mut lines: Vec<String>,
) -> Alert {
    lines.truncate(MAX_LINES);
    Alert {
        kind: kind.to_owned(),
        level,
        at,
        subject: report.name.clone(),
        summary,
        lines,
        details: report.json(),
        sender: None,
    }
}

fn faults_by_key(report: &ServerReport, is_down: bool) -> BTreeMap<String, String> {
    let problems = report.problems.iter().filter(|problem| !problem.severity.passes()).map(Line::of_problem);
    let breaks = report.changes().filter(Finding::is_breaking).map(|finding| Line::of_change(&finding));
    let mut faults = BTreeMap::new();
    for Line { key, text } in problems.chain(breaks) {
        faults.insert(if is_down { DOWN.to_owned() } else { key }, text);
    }
    faults
}

fn is_unsteady(tool: &String, locked: &Locked, report: &ServerReport) -> bool {
    let mut findings = report.findings.iter().chain(&report.ignored);
    locked.unsteady.contains(tool)
        || findings.any(|finding| finding.tool == *tool && finding.is(&rules::TOOL_AMBIGUOUS))
}

/// A tool that was edited is there even if no rule names the edit.
fn changes_by_tool(before: &Contract, now: &Contract) -> BTreeMap<String, Vec<Finding>> {
    let mut by_tool: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
    if before == now {
        return by_tool;
    }
    let known: BTreeSet<Hash> = before.values().map(Hash::of_json).collect();
    for edited in now.tools().filter(|tool| !known.contains(&Hash::of_json(tool.json()))) {
        by_tool.insert(printable(edited.name()), Vec::new());
    }
    for finding in diff(before, now) {
        by_tool.entry(printable(&finding.tool)).or_default().push(finding);
    }
    by_tool
}

/// Whether it answered, and its calls worked. A changed contract is no downtime.
pub(crate) fn is_up(report: &ServerReport) -> bool {
    let of_the_contract =
        [&rules::STRICT, &rules::CLIENT_REJECTS, &rules::PROVIDER_REJECTS, &rules::TOOL_MISSING, &rules::LIST_SHRANK];
    let is_downtime = |problem: &Finding| problem.is_breaking() && !of_the_contract.iter().any(|rule| problem.is(rule));
    report.tools.is_some() && !report.problems.iter().any(is_downtime)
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
        let broken =
            ServerReport { problems: vec![Finding::about_server(&rules::CALL_FAILED, "no")], ..answering.clone() };
        for (report, start) in [(undecided, "nothing fails now, but"), (answering, "it passes again")] {
            let mut state = ServerState::default();
            state.alerts(&broken, Timestamp::UNIX_EPOCH);
            let end = state.alerts(&report, Timestamp::UNIX_EPOCH).remove(0);
            assert_eq!((&*end.kind, end.summary.starts_with(start)), ("server.recovered", true), "{}", end.summary);
        }
    }
}
