//! Rules about whole tools.

use crate::rule::{Example, Rule, Scope, Severity};

pub static TOOL_REMOVED: Rule = Rule {
    id: "tool-removed",
    severity: Severity::Breaking,
    summary: "A tool is gone.",
    advice: "Keep the tool, mark it deprecated and name its replacement. Remove it only after a migration window.",
    example: Some(Example {
        scope: Scope::Tools,
        old: r#"[{"name": "ping", "inputSchema": {}}, {"name": "reset", "inputSchema": {}}]"#,
        fires: r#"[{"name": "ping", "inputSchema": {}}]"#,
        passes: r#"[{"name": "reset", "inputSchema": {}}, {"name": "ping", "inputSchema": {}}]"#,
    }),
};

pub static TOOL_RENAMED: Rule = Rule {
    id: "tool-renamed",
    severity: Severity::Breaking,
    summary: "A tool is gone, and a new one looks like the same tool under another name.",
    advice: "List the tool under both names, and mark the old one deprecated.",
    example: Some(Example {
        scope: Scope::Tools,
        old: r#"[{"name": "getTides", "inputSchema": {}}]"#,
        fires: r#"[{"name": "get_tides", "inputSchema": {}}]"#,
        passes: r#"[{"name": "getTides", "inputSchema": {}}, {"name": "get_tides", "inputSchema": {}}]"#,
    }),
};

pub static TOOL_ADDED: Rule = Rule {
    id: "tool-added",
    severity: Severity::Info,
    summary: "A tool is new.",
    advice: "Nothing to do: no old call names it.",
    example: Some(Example {
        scope: Scope::Tools,
        old: r#"[{"name": "ping", "inputSchema": {}}]"#,
        fires: r#"[{"name": "ping", "inputSchema": {}}, {"name": "reset", "inputSchema": {}}]"#,
        passes: r#"[{"name": "ping", "inputSchema": {}}]"#,
    }),
};
