//! Rules about a locked server's tool list that are no difference between two lists.

use crate::rule::{Rule, Severity};

pub static STRICT: Rule = Rule {
    id: "strict",
    severity: Severity::Breaking,
    summary: "With `--strict`, a description, a title, a default, an annotation or the instructions changed, or a \
        change has a warning.",
    advice: "Read the changes, then accept them with `driftless lock --update`.",
    example: None,
};

pub static TOOL_MISSING: Rule = Rule {
    id: "tool-missing",
    severity: Severity::Breaking,
    summary: "`driftless.toml` depends on a tool that neither the lock nor the server has.",
    advice: "Correct the name under `tools`.",
    example: None,
};

pub static LIST_SHRANK: Rule = Rule {
    id: "list-shrank",
    severity: Severity::Breaking,
    summary: "A tool that `watch` has seen, though the lock does not hold it, is no longer listed.",
    advice: "Ask the server's owner, or accept it with `list-shrank:TOOL` in the `ignore` list of `[servers.NAME]` in `driftless.toml`.",
    example: None,
};

pub static PROVIDER_REJECTS: Rule = Rule {
    id: "provider-rejects",
    severity: Severity::Breaking,
    summary: "A model API would reject a tool's name or schema.",
    advice: "Change it as the message says, or leave the tool out of `tools` in `driftless.toml`. A schema fails for \
        a provider that the client may use, and a name only warns. Once `--provider` or `providers` names any, every \
        refusal by those fails.",
    example: None,
};

pub static UNSTEADY: Rule = Rule {
    id: "unsteady",
    severity: Severity::Warning,
    summary: "A tool varied between two runs, or different tools share its name, so the lock does not promise it.",
    advice: "Have the server list the same tools on every start.",
    example: None,
};

pub static VERSION_UNCHANGED: Rule = Rule {
    id: "version-unchanged",
    severity: Severity::Info,
    summary: "The contract changed, but the server reports the same version.",
    advice: "If you maintain the server, raise `serverInfo.version` with each change.",
    example: None,
};

pub static REMOVAL_ANNOUNCED: Rule = Rule {
    id: "removal-announced",
    severity: Severity::Warning,
    summary: "The server has deprecated a tool or a parameter, and names the day on which it will be removed.",
    advice: "Move your agents off it before that day, or pin a release that has it.",
    example: None,
};

pub static IGNORED: Rule = Rule {
    id: "ignored",
    severity: Severity::Info,
    summary: "Some changes are accepted in `driftless.toml`, or are in tools that you do not depend on.",
    advice: "Nothing to do. `--format json` lists them under `ignored`.",
    example: None,
};

pub static CLIENT_REJECTS: Rule = Rule {
    id: "client-rejects",
    severity: Severity::Breaking,
    summary: "The client cannot read one tool, and so loads none of the server's tools. Where only that tool suffers, \
        this is a warning.",
    advice: "Change the tool as the message says, or stay on a release without it.",
    example: None,
};

pub static NO_TOOLS: Rule = Rule {
    id: "no-tools",
    severity: Severity::Warning,
    summary: "The server lists no tool, so the lock holds it to none.",
    advice: "If it is still starting or lacks a setting, mend that and run `driftless lock --update`.",
    example: None,
};

pub static LIST_FAILED: Rule = Rule {
    id: "list-failed",
    severity: Severity::Warning,
    summary: "The server did not list its prompts, resources or templates, so they were not compared or recorded.",
    advice: "Check that the server answers the request within five seconds, with at most 1,000 entries.",
    example: None,
};
