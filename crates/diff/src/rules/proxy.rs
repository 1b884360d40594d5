//! Rules about recorded calls and adapters.

use crate::rule::{Rule, Severity};

pub static NO_USAGE: Rule = Rule {
    id: "no-usage",
    severity: Severity::Unknown,
    summary: "`--usage` was given, but no call of this server is recorded.",
    advice: "Use the server through `driftless proxy NAME --record`, or read a log with `driftless usage import`.",
    example: None,
};

pub static ADAPTED: Rule = Rule {
    id: "adapted",
    severity: Severity::Info,
    summary: "An approved adapter turns the locked calls of a changed tool into ones that the server takes. It is a \
        warning when the entry does not run the proxy.",
    advice: "Keep the proxy in front of the server, or move your agents on and run `driftless lock --update`.",
    example: None,
};

pub static ADAPTER_UNUSED: Rule = Rule {
    id: "adapter-unused",
    severity: Severity::Warning,
    summary: "`driftless.toml` has an adapter for a broken tool, but it is not approved or does not fit the server.",
    advice: "`driftless adapt NAME` shows it, with the call that it fails on or a way to approve it.",
    example: None,
};
