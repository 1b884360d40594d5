//! Findings for a terminal.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use driftless_contract::text::{counted, safe_excerpt};
use driftless_diff::{Event, Finding, Severity, Witness, events};

use super::DiffReport;

pub(super) const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const TOOLS_SHOWN: usize = 8;

pub(super) fn style(severity: Severity) -> Style {
    match severity {
        Severity::Breaking => AnsiColor::Red.on_default().bold(),
        Severity::Unknown => AnsiColor::Magenta.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Info => DIM,
    }
}

/// Grouped findings with their failing calls. Every line is indented, and ends in a newline.
pub fn findings_text(findings: &[Finding], indent: usize) -> String {
    let mut text = String::new();
    let margin = " ".repeat(indent);
    for event in events(findings) {
        let (style, severity) = (style(event.severity), event.severity.as_str());
        let (subject, rule) = (subject(&event), bounded(&event.rule, 40));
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
    let mut lines = vec![("", bounded(&event.message, 2000))];
    lines.extend((event.tools().len() > 1).then(|| ("tools: ", tool_names(event))));
    let witness = event.findings.iter().find_map(|finding| finding.witness.as_ref());
    lines.extend(witness.map(|witness| ("failing call: ", call(witness))));
    lines
}

pub(super) fn plain_details(event: &Event) -> String {
    details(event).into_iter().map(|(label, body)| format!("{label}{body}")).collect::<Vec<_>>().join("\n")
}

pub(super) fn bounded(text: &str, limit: usize) -> String {
    safe_excerpt(text, limit)
}

/// `get_weather /units`, or `8 tools /ref`.
pub(super) fn subject(event: &Event) -> String {
    let tools = match event.tools().as_slice() {
        [""] => "the tool list".to_owned(),
        [tool] => bounded(tool, 80),
        tools => counted(tools.len(), "tool"),
    };
    if event.path.is_empty() { tools } else { format!("{tools} {}", bounded(&event.path, 160)) }
}

fn tool_names(event: &Event) -> String {
    let tools = event.tools();
    let names: Vec<String> = tools.iter().take(TOOLS_SHOWN).map(|tool| bounded(tool, 80)).collect();
    match tools.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

pub(super) fn call(witness: &Witness) -> String {
    format!("{} {}", bounded(&witness.tool, 80), bounded(&witness.arguments.to_string(), 400))
}
