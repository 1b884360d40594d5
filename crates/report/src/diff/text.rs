//! Findings for a terminal.

use std::fmt::Write;

use driftless_contract::text::{counted, safe_excerpt};
use driftless_diff::{Event, Finding, Witness, events};

use super::DiffReport;
use crate::style::{BOLD, DIM, severity_style};

const MAX_TOOLS_SHOWN: usize = 8;

/// Grouped findings with their failing calls. Every line is indented, and ends in a newline.
pub fn findings_text(findings: &[Finding], indent: usize) -> String {
    let mut text = String::new();
    let margin = " ".repeat(indent);
    for event in events(findings) {
        let style = severity_style(event.severity);
        let severity = event.severity.as_str();
        let subject = subject(&event);
        let rule = safe_excerpt(&event.rule, 40);
        let _ = writeln!(text, "{margin}{style}{severity:<8}{style:#}  {BOLD}{subject}{BOLD:#}  {DIM}{rule}{DIM:#}");
        for (label, body) in details(&event) {
            let _ = writeln!(text, "{margin}          {DIM}{label}{DIM:#}{body}");
        }
    }
    text
}

impl DiffReport {
    pub fn text(&self) -> String {
        let gap = if self.findings.is_empty() { "" } else { "\n" };
        format!("{}{gap}{BOLD}{}{BOLD:#}\n", findings_text(&self.findings, 0), self.verdict())
    }
}

/// The lines under an event's heading, each with its label.
fn details(event: &Event) -> Vec<(&'static str, String)> {
    let mut lines = vec![("", safe_excerpt(&event.message, 2000))];
    if event.tools().len() > 1 {
        lines.push(("tools: ", tool_names(event)));
    }
    if let Some(witness) = event.findings.iter().find_map(|finding| finding.witness.as_ref()) {
        lines.push(("failing call: ", call(witness)));
    }
    lines
}

pub(super) fn plain_details(event: &Event) -> String {
    details(event).into_iter().map(|(label, body)| format!("{label}{body}")).collect::<Vec<_>>().join("\n")
}

/// `get_weather /units`, or `8 tools /ref`.
pub(super) fn subject(event: &Event) -> String {
    let tools = match event.tools().as_slice() {
        [""] => "the tool list".to_owned(),
        [tool] => safe_excerpt(tool, 80),
        tools => counted(tools.len(), "tool"),
    };
    if event.path.is_empty() { tools } else { format!("{tools} {}", safe_excerpt(&event.path, 160)) }
}

fn tool_names(event: &Event) -> String {
    let tools = event.tools();
    let names: Vec<String> = tools.iter().take(MAX_TOOLS_SHOWN).map(|tool| safe_excerpt(tool, 80)).collect();
    match tools.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

pub(super) fn call(witness: &Witness) -> String {
    format!("{} {}", safe_excerpt(&witness.tool, 80), safe_excerpt(&witness.arguments.to_string(), 400))
}
