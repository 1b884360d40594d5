//! Rules about how tools behave under an audit's probes.

use crate::rule::{Rule, Severity};

pub static BAD_INPUT_ACCEPTED: Rule = Rule {
    id: "bad-input-accepted",
    severity: Severity::Breaking,
    summary: "A call that the tool's own schema forbids got an ordinary answer.",
    advice: "Validate each call against the input schema, and refuse a bad one with `isError`.",
    example: None,
};

pub static NOT_IDEMPOTENT: Rule = Rule {
    id: "not-idempotent",
    severity: Severity::Breaking,
    summary: "A tool claims to be idempotent, but a read shows an effect of each of two equal calls. Times and \
        revision counters do not count.",
    advice: "Make the second call change nothing, or remove `idempotentHint`.",
    example: None,
};

pub static OPTIONAL_IS_REQUIRED: Rule = Rule {
    id: "optional-is-required",
    severity: Severity::Warning,
    summary: "A tool fails without its optional parameters, and works with them.",
    advice: "Give the parameter a default, or list it under `required`.",
    example: None,
};

pub static NO_ANSWER: Rule = Rule {
    id: "no-answer",
    severity: Severity::Unknown,
    summary: "A call got no answer. The tool may be waiting for a network, which the sandbox does not have.",
    advice: "Give it longer with `--call-timeout`.",
    example: None,
};

pub static NO_RESULT: Rule = Rule {
    id: "no-result",
    severity: Severity::Unknown,
    summary: "No call gave a result, so little was tested.",
    advice: "Give a tool a real call with `--call`.",
    example: None,
};

pub static UNFINISHED: Rule = Rule {
    id: "unfinished",
    severity: Severity::Unknown,
    summary: "The server left five calls unanswered, or could not be started again, so the audit stopped.",
    advice: "Name the tools to probe with `--tool`, or give them longer with `--call-timeout`.",
    example: None,
};

pub static NOTHING_PROBED: Rule = Rule {
    id: "nothing-probed",
    severity: Severity::Unknown,
    summary: "No tool could be called, so nothing was learnt.",
    advice: "Name tools with `--tool`, or pass `--sandbox` so that all may be called.",
    example: None,
};

pub static NOT_PROBED: Rule = Rule {
    id: "not-probed",
    severity: Severity::Info,
    summary: "A tool was left out: it may change something, no valid call was found, its call did not succeed, or no \
        read shows its writes.",
    advice: "Name it with `--tool`, give it a call with `--call`, or a read with `--pair`.",
    example: None,
};

pub static NO_GOOD_CALL: Rule = Rule {
    id: "no-good-call",
    severity: Severity::Info,
    summary: "A valid call was refused, so the tool's results were not judged.",
    advice: "Give it a better call with `--call`.",
    example: None,
};
