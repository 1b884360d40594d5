//! Rules about what a tool answers. The first three also apply to an audit's calls.

use crate::rule::{Rule, Severity};

pub static ERROR_AS_SUCCESS: Rule = Rule {
    id: "error-as-success",
    severity: Severity::Breaking,
    summary: "An error came without `isError`, so an agent takes it for a result.",
    advice: "Set `isError` on every failed call.",
    example: None,
};

pub static MALFORMED_JSON: Rule = Rule {
    id: "malformed-json",
    severity: Severity::Breaking,
    summary: "A result starts as JSON, and does not parse.",
    advice: "Write the result with a JSON library, and never cut it short.",
    example: None,
};

pub static OUTPUT_SCHEMA_BROKEN: Rule = Rule {
    id: "output-schema-broken",
    severity: Severity::Breaking,
    summary: "A tool has an output schema, but its `structuredContent` is missing or does not fit.",
    advice: "Return what the schema promises, or correct the schema.",
    example: None,
};

pub static CALL_FAILED: Rule = Rule {
    id: "call-failed",
    severity: Severity::Breaking,
    summary: "One of your calls returned an error, or got no answer.",
    advice: "Read the server's message, and check the call's `arguments` in `driftless.toml`.",
    example: None,
};

pub static WRONG_SHAPE: Rule = Rule {
    id: "wrong-shape",
    severity: Severity::Breaking,
    summary: "The result of one of your calls does not fit its `shape`.",
    advice: "Compare the result in the message with the schema that you gave.",
    example: None,
};

pub static TOO_FEW_RESULTS: Rule = Rule {
    id: "too-few-results",
    severity: Severity::Breaking,
    summary: "One of your calls returned fewer items than its `min_results`.",
    advice: "Check the server's data and credentials. `results_at` says which list is counted.",
    example: None,
};

pub static WRONG_VALUE: Rule = Rule {
    id: "wrong-value",
    severity: Severity::Breaking,
    summary: "The result of one of your calls lacks what `equals` or `contains` asks for.",
    advice: "Compare the result in the message with the value that you gave.",
    example: None,
};

pub static WRITE_NOT_SEEN: Rule = Rule {
    id: "write-not-seen",
    severity: Severity::Breaking,
    summary: "A tool said that it had written, but the read under `then` does not show the write.",
    advice: "Check where the server stores its data.",
    example: None,
};

pub static TOO_SLOW: Rule = Rule {
    id: "too-slow",
    severity: Severity::Breaking,
    summary: "One of your calls took longer than its `within_ms`.",
    advice: "Find what is slow, or raise the budget.",
    example: None,
};
