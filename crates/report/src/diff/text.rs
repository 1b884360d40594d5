//! Findings for a terminal.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use driftless_contract::text::{counted, printable, shortened};
use driftless_diff::{Event, Finding, Severity, Witness, events};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const TOOLS_SHOWN: usize = 8;

fn style(severity: Severity) -> Style {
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
        let mut line = |label: &str, body: &str| {
            let label = if label.is_empty() { String::new() } else { format!("{DIM}{label}{DIM:#} ") };
            let _ = writeln!(text, "{margin}          {label}{body}");
        };
        line("", &bounded(&event.message, 600));
        if event.tools().len() > 1 {
            line("tools:", &tool_names(&event));
        }
        if let Some(witness) = first_witness(&event) {
            line("failing call:", &call(witness));
        }
    }
    text
}

pub(super) fn bounded(text: &str, limit: usize) -> String {
    printable(&shortened(text, limit))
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

pub(super) fn tool_names(event: &Event) -> String {
    let tools = event.tools();
    let names: Vec<String> = tools.iter().take(TOOLS_SHOWN).map(|tool| bounded(tool, 80)).collect();
    match tools.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

pub(super) fn first_witness(event: &Event) -> Option<&Witness> {
    event.findings.iter().find_map(|finding| finding.witness.as_ref())
}

pub(super) fn call(witness: &Witness) -> String {
    format!("{} {}", bounded(&witness.tool, 80), bounded(&witness.arguments.to_string(), 400))
}
