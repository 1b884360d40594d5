//! One line for each server and then the details, for a terminal and for a pull request.

use anstyle::{AnsiColor, Style};
use driftless_contract::text::{counted, printable, safe_excerpt};

use super::{CheckReport, Level, Problem, ServerReport};
use crate::diff::findings_text;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

impl Level {
    fn look(self) -> (&'static str, Style) {
        match self {
            Self::Failure => ("failure", AnsiColor::Red.on_default().bold()),
            Self::Unknown => ("unknown", AnsiColor::Magenta.on_default().bold()),
            Self::Warning => ("warning", AnsiColor::Yellow.on_default().bold()),
            Self::Note => ("note", DIM),
        }
    }
}

impl Problem {
    fn text(&self, indent: usize) -> String {
        let ((word, style), Self { rule, tool, message, .. }) = (self.level.look(), self);
        let tool = if tool.is_empty() { String::new() } else { format!("{BOLD}{tool}{BOLD:#}  ") };
        format!("{0:indent$}{style}{word:<8}{style:#}  {tool}{DIM}{rule}{DIM:#}\n{0:indent$}          {message}\n", "")
    }
}

impl ServerReport {
    pub(super) fn shown_name(&self) -> String {
        safe_excerpt(&self.name, 60)
    }

    /// The name is padded to `width`.
    pub fn line(&self, width: usize) -> String {
        let (mark, style) = match self.level() {
            Level::Failure => ("FAIL", Level::Failure.look().1),
            Level::Unknown => ("?", Level::Unknown.look().1),
            _ => ("ok", AnsiColor::Green.on_default().bold()),
        };
        let facts = [
            Some(self.action.clone()).filter(|action| !action.is_empty()),
            Some(self.outcome().to_owned()).filter(|outcome| outcome != "ok"),
            self.tools.map(|tools| counted(tools, "tool")),
            self.tokens.map(|tokens| format!("about {}", counted(tokens, "token"))),
            self.latency_ms.map(|latency| format!("{latency} ms")),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().collect();
        format!("{style}{mark:<4}{style:#}  {BOLD}{:width$}{BOLD:#}  {}\n", self.shown_name(), facts.join(", "))
    }

    /// Every line is indented, and ends in a newline.
    pub fn details(&self, indent: usize) -> String {
        let (grave, slight): (Vec<_>, Vec<_>) = self.problems.iter().partition(|one| one.level >= Level::Unknown);
        let mut text: String = grave.iter().map(|problem| problem.text(indent)).collect();
        let margin = " ".repeat(indent + 10);
        text.extend(self.stderr.lines().map(|line| format!("{margin}{DIM}│ {}{DIM:#}\n", printable(line))));
        text += &findings_text(&self.findings, indent);
        text.extend(slight.iter().map(|problem| problem.text(indent)));
        if !self.ignored.is_empty() {
            let (count, mut tools) = (self.ignored.len(), Vec::from_iter(self.ignored.iter().map(|one| &*one.tool)));
            tools.sort_unstable();
            tools.dedup();
            let message = format!("{}, accepted or not depended on, in {}", counted(count, "change"), tools.join(", "));
            text += &Problem::new(Level::Note, "ignored", message).text(indent);
        }
        text
    }
}

/// A server's own escapes were spelt out already, so each one left is a style of ours.
pub(super) fn unstyled(text: &str) -> String {
    let mut parts = text.split('\x1b');
    let first = parts.next().unwrap_or_default();
    [first].into_iter().chain(parts.map(|part| part.split_once('m').map_or(part, |(_, rest)| rest))).collect()
}

impl CheckReport {
    fn body(&self) -> String {
        let width = self.servers.iter().map(|server| server.shown_name().chars().count()).max().unwrap_or(0);
        let mut parts = vec![self.servers.iter().map(|server| server.line(width)).collect::<String>()];
        for server in &self.servers {
            let details = server.details(2);
            parts.extend((!details.is_empty()).then(|| format!("{BOLD}{}{BOLD:#}\n{details}", server.shown_name())));
        }
        parts.push(self.problems.iter().map(|problem| problem.text(0)).collect());
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    pub fn text(&self) -> String {
        format!("{}\n{BOLD}{}{BOLD:#}\n", self.body(), self.verdict())
    }

    /// All that a server or a configuration wrote stays inside code, where no link or mention comes alive.
    pub fn markdown(&self) -> String {
        let body = unstyled(&self.body());
        let fence = "`".repeat(body.split(|c| c != '`').map(str::len).fold(2, usize::max) + 1);
        format!("## MCP servers\n\n{}\n\n{fence}text\n{body}{fence}\n", self.verdict())
    }
}
