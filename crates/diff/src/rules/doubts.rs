//! Rules for what could not be told.

use crate::rule::{Example, Rule, Scope, Severity};

pub static UNDECIDED: Rule = Rule {
    id: "undecided",
    severity: Severity::Unknown,
    summary: "The change could be proved neither safe nor breaking.",
    advice: "Review the change yourself. Local references and patterns without back-references can be decided.",
    example: Some(Example {
        scope: Scope::Parameter,
        old: r#"{"type": "string"}"#,
        fires: r#"{"$ref": "https://example.com/name.json"}"#,
        passes: r#"{"type": ["string", "null"]}"#,
    }),
};

pub static LIMIT_EXCEEDED: Rule = Rule {
    id: "limit-exceeded",
    severity: Severity::Unknown,
    summary: "Deciding the change would take more work, or a larger call, than the limits allow. When \
        `check` starts a server, it means that the server passed a limit of memory, processes, disk or output, and \
        that fails.",
    advice: "Review the change yourself. For a server, raise the limit that the message names.",
    example: Some(Example {
        scope: Scope::Parameter,
        old: r#"{"type": "string"}"#,
        fires: r#"{"type": "string", "maxLength": 100000000}"#,
        passes: r#"{"type": "string", "minLength": 0}"#,
    }),
};

pub static TOOL_MALFORMED: Rule = Rule {
    id: "tool-malformed",
    severity: Severity::Unknown,
    summary: "An entry of the list has no name, or no usable input schema.",
    advice: "Give each tool a `name` and an `inputSchema` that describes an object.",
    example: Some(Example {
        scope: Scope::Tools,
        old: r#"[{"name": "ping", "inputSchema": {}}]"#,
        fires: r#"[{"name": "ping"}]"#,
        passes: r#"[{"name": "ping", "inputSchema": {"type": "object"}}]"#,
    }),
};

pub static TOOL_AMBIGUOUS: Rule = Rule {
    id: "tool-ambiguous",
    severity: Severity::Unknown,
    summary: "A name does not stand for one contract: two different tools share it, or the tool varied between the \
        runs of a capture.",
    advice: "Give each tool a name of its own, and list the same tools on every start.",
    example: Some(Example {
        scope: Scope::Tools,
        old: r#"[{"name": "ping", "inputSchema": {}}]"#,
        fires: r#"[{"name": "ping", "inputSchema": {}}, {"name": "ping", "inputSchema": {"properties": {"host": {}}}}]"#,
        passes: r#"[{"name": "ping", "inputSchema": {}}, {"name": "ping", "inputSchema": {}}]"#,
    }),
};
