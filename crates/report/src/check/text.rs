//! One line for each server and then the details, for a terminal and for a pull request.

use std::collections::BTreeSet;

use anstyle::AnsiColor;
use driftless_contract::text::{counted, printable, safe_excerpt};
use driftless_diff::{Finding, Severity, rules};

use super::{CheckReport, ServerReport};
use crate::Detail;
use crate::diff::{findings_text, overview_text};
use crate::style::{BOLD, DIM, level_name, severity_style, unstyled};
use crate::usage::usage_sentence;

fn problem_text(problem: &Finding, indent: usize) -> String {
    let Finding { rule, tool, message, severity, .. } = problem;
    let margin = " ".repeat(indent);
    let style = severity_style(*severity);
    let level = level_name(*severity);
    let tool = if tool.is_empty() { String::new() } else { format!("{BOLD}{tool}{BOLD:#}  ") };
    format!("{margin}{style}{level:<8}{style:#}  {tool}{DIM}{rule}{DIM:#}\n{margin}          {message}\n")
}

impl ServerReport {
    pub(super) fn shown_name(&self) -> String {
        safe_excerpt(&self.name, 60)
    }

    /// The name is padded to `width`.
    pub fn line(&self, width: usize) -> String {
        let (mark, style) = match self.severity() {
            Severity::Breaking => ("FAIL", severity_style(Severity::Breaking)),
            Severity::Unknown => ("?", severity_style(Severity::Unknown)),
            Severity::Warning | Severity::Info => ("ok", AnsiColor::Green.on_default().bold()),
        };
        let facts = [
            Some(self.action.clone()).filter(|action| !action.is_empty()),
            Some(self.outcome().to_owned()).filter(|outcome| outcome != "ok"),
            self.worst_impact().map(|impact| impact.in_words().to_owned()),
            self.tools.map(|tools| counted(tools, "tool")),
            Some(self.problems.iter().filter(|problem| problem.is(&rules::ADAPTED)).count())
                .filter(|count| *count > 0)
                .map(|count| format!("{count} adapted")),
            self.tools_not_called.map(|count| format!("{count} not called")),
            self.tokens.map(|tokens| format!("about {}", counted(tokens, "token"))),
            self.latency_ms.map(|latency| format!("{latency} ms")),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().collect();
        format!("{style}{mark:<4}{style:#}  {BOLD}{:width$}{BOLD:#}  {}\n", self.shown_name(), facts.join(", "))
    }

    /// Every line is indented, and ends in a newline.
    pub fn details(&self, indent: usize, detail: Detail) -> String {
        let (passing, failing): (Vec<_>, Vec<_>) = self.problems.iter().partition(|one| one.severity.passes());
        let mut text: String = failing.iter().map(|problem| problem_text(problem, indent)).collect();
        let margin = " ".repeat(indent + 10);
        text.extend(self.stderr.lines().map(|line| format!("{margin}{DIM}│ {}{DIM:#}\n", printable(line))));
        if let Some(verdict) = &self.usage {
            text += &format!("{:indent$}{}\n", "", usage_sentence("The server as it is now", verdict));
        }
        text += &overview_text(&self.findings, indent);
        text += &findings_text(&Vec::from_iter(self.changes()), indent, detail);
        text += &findings_text(&self.milder, indent, detail);
        if !self.unmet.is_empty() && detail == Detail::All {
            text += &format!("{:indent$}No recorded call meets these:\n", "");
            text += &findings_text(&self.unmet, indent, detail);
        }
        text.extend(passing.iter().map(|problem| problem_text(problem, indent)));
        if !self.ignored.is_empty() {
            text += &problem_text(&self.note_of_ignored(detail), indent);
        }
        text
    }

    fn note_of_ignored(&self, detail: Detail) -> Finding {
        let tools: BTreeSet<&str> = self.ignored.iter().map(|finding| finding.tool.as_str()).collect();
        let tools = detail.tool_names(&Vec::from_iter(tools));
        let changes = counted(self.ignored.len(), "change");
        let why = match self.milder.len() {
            0 => "accepted or not depended on",
            count if count == self.ignored.len() => "too mild to fail",
            _ => "too mild to fail, accepted or not depended on",
        };
        Finding::new(&rules::IGNORED, "", "", format!("{changes}, {why}, in {tools}"))
    }
}

impl CheckReport {
    fn body(&self, detail: Detail) -> String {
        let width = self.servers.iter().map(|server| server.shown_name().chars().count()).max().unwrap_or(0);
        let mut parts = vec![self.servers.iter().map(|server| server.line(width)).collect::<String>()];
        for server in &self.servers {
            let details = server.details(2, detail);
            if !details.is_empty() {
                parts.push(format!("{BOLD}{}{BOLD:#}\n{details}", server.shown_name()));
            }
        }
        parts.push(self.problems.iter().map(|problem| problem_text(problem, 0)).collect());
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    pub fn text(&self, detail: Detail) -> String {
        format!("{}\n{BOLD}{}{BOLD:#}\n", self.body(detail), self.verdict())
    }

    /// All that a server or a configuration wrote stays inside code, where no link or mention comes alive.
    pub fn markdown(&self) -> String {
        let body = unstyled(&self.body(Detail::All));
        let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest_run.max(2) + 1);
        format!("## MCP servers\n\n{}\n\n{fence}text\n{body}{fence}\n", self.verdict())
    }
}
