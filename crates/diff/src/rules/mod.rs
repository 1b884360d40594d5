//! The one catalogue of rules, behind `explain`, the rules page, the rule reference and SARIF.

mod audit;
mod calls;
mod checks;
mod configuration;
mod connection;
mod doubts;
mod notes;
mod parameters;
mod proxy;
mod start;
mod surface;
mod tools;
mod values;

pub use audit::*;
pub use calls::*;
pub use checks::*;
pub use configuration::*;
pub use connection::*;
pub use doubts::*;
pub use notes::*;
pub use parameters::*;
pub use proxy::*;
pub use start::*;
pub use surface::*;
pub use tools::*;
pub use values::*;

pub use crate::rule::{Example, Rule, Scope};

/// The rules of a comparison of two tool lists. Each has an example.
pub static DIFF: &[&Rule] = &[
    &TOOL_REMOVED,
    &TOOL_RENAMED,
    &TOOL_ADDED,
    &PARAMETER_REMOVED,
    &PARAMETER_RENAMED,
    &PARAMETERS_EMPTIED,
    &REQUIRED_ADDED,
    &DEPENDENCY_ADDED,
    &OBJECT_CLOSED,
    &PARAMETER_ADDED,
    &TYPE_CHANGED,
    &NULL_REFUSED,
    &ENUM_NARROWED,
    &RANGE_NARROWED,
    &STEP_CHANGED,
    &LENGTH_NARROWED,
    &PATTERN_NARROWED,
    &FORMAT_NARROWED,
    &SIZE_NARROWED,
    &ITEMS_RESTRICTED,
    &VARIANT_REMOVED,
    &VARIANTS_OVERLAP,
    &VALUE_EXCLUDED,
    &UNDECIDED,
    &LIMIT_EXCEEDED,
    &TOOL_MALFORMED,
    &TOOL_AMBIGUOUS,
    &OUTPUT_WEAKENED,
    &ANNOTATION_LESS_SAFE,
    &ANNOTATION_CHANGED,
    &DESCRIPTION_CHANGED,
    &TITLE_CHANGED,
    &DEFAULT_CHANGED,
];

/// Rules that one part of the product reports.
pub struct Family {
    pub title: &'static str,
    /// Where a user meets them.
    pub summary: &'static str,
    pub rules: &'static [&'static Rule],
}

/// The rules of a comparison that are not about tools. None of them is ever scored.
pub static SURFACE_FAMILIES: [Family; 2] = [
    Family {
        title: "Beyond tools",
        summary: "What changed in prompts, resources, instructions and capabilities. It is never scored.",
        rules: &[
            &PROMPT_REMOVED,
            &PROMPT_ARGUMENT_REMOVED,
            &PROMPT_ARGUMENT_REQUIRED,
            &TEMPLATE_REMOVED,
            &CAPABILITY_REMOVED,
            &SURFACE_VARIES,
            &RESOURCE_REMOVED,
            &INSTRUCTIONS_CHANGED,
            &SURFACE_REWORDED,
            &SURFACE_ADDED,
        ],
    },
    Family {
        title: "Starting",
        summary: "What changed in how a release of a package starts. It is never scored.",
        rules: &[
            &VARIABLE_NEEDED,
            &ARGUMENT_NEEDED,
            &OPTION_REMOVED,
            &EXECUTABLE_REMOVED,
            &EXECUTABLE_AMBIGUOUS,
            &RUNTIME_RAISED,
        ],
    },
];

/// The rules about a team's own servers. None of them is ever scored.
pub static SERVER_FAMILIES: [Family; 6] = [
    Family {
        title: "Configuration",
        summary: "What `lock`, `check` and `watch` find in a client's files.",
        rules: &[
            &UNREADABLE_FILE,
            &INVALID_ENTRY,
            &NOT_APPROVED,
            &ABSENT,
            &DISABLED,
            &SHADOWED,
            &UNLOCKED,
            &NO_SERVERS,
            &UNPINNED,
            &PIN_MOVED,
            &DEPRECATED,
            &NOT_STRICT_JSON,
            &IGNORED_KEY,
            &UNSET_VARIABLE,
            &MISSING_COMMAND,
            &MISSING_FILE,
            &URL_WITHOUT_TYPE,
            &STRAY_WHITESPACE,
            &SECRET_IN_FILE,
            &DEPRECATED_TRANSPORT,
            &UNSUPPORTED_TRANSPORT,
            &HELPER_FAILED,
            &NOT_CONFINED,
        ],
    },
    Family {
        title: "Connection",
        summary: "What `lock`, `check`, `watch` and `audit` find when they start or contact a server.",
        rules: &[
            &SIGN_IN_REQUIRED,
            &SIGN_IN_EXPIRED,
            &FORBIDDEN,
            &RETIRED,
            &NOT_FOUND,
            &UNREACHABLE,
            &CRASHED,
            &DEPENDENCY_MOVED,
            &INSTALL_TIMEOUT,
            &TIMEOUT,
            &STDOUT_NOISE,
            &PROTOCOL_ERROR,
            &NOT_TRIED,
            &OWN_FAULT,
            &CLOCK_SKEW,
        ],
    },
    Family {
        title: "Locked tools",
        summary: "What `lock`, `check` and `watch` find in a tool list, beside its differences from the lock.",
        rules: &[
            &STRICT,
            &TOOL_MISSING,
            &LIST_SHRANK,
            &CLIENT_REJECTS,
            &PROVIDER_REJECTS,
            &NO_TOOLS,
            &LIST_FAILED,
            &UNSTEADY,
            &VERSION_UNCHANGED,
            &REMOVAL_ANNOUNCED,
            &IGNORED,
        ],
    },
    Family {
        title: "Calls",
        summary: "What is wrong with an answer to the calls in `driftless.toml`, or to those of `audit`.",
        rules: &[
            &ERROR_AS_SUCCESS,
            &MALFORMED_JSON,
            &OUTPUT_SCHEMA_BROKEN,
            &CALL_FAILED,
            &WRONG_SHAPE,
            &TOO_FEW_RESULTS,
            &WRONG_VALUE,
            &WRITE_NOT_SEEN,
            &TOO_SLOW,
        ],
    },
    Family {
        title: "Usage and adapters",
        summary: "What `check` and `proxy` say of recorded calls and of the adapters in `driftless.toml`.",
        rules: &[&NO_USAGE, &ADAPTED, &ADAPTER_UNUSED],
    },
    Family {
        title: "Audit",
        summary: "What `audit` finds when it probes a server's tools.",
        rules: &[
            &BAD_INPUT_ACCEPTED,
            &NOT_IDEMPOTENT,
            &OPTIONAL_IS_REQUIRED,
            &NO_ANSWER,
            &NO_RESULT,
            &UNFINISHED,
            &NOTHING_PROBED,
            &NOT_PROBED,
            &NO_GOOD_CALL,
        ],
    },
];

pub fn all() -> impl Iterator<Item = &'static Rule> + Clone {
    DIFF.iter().chain(families().flat_map(|family| family.rules)).copied()
}

/// Of all the rules that are not in [`DIFF`].
pub fn families() -> impl Iterator<Item = &'static Family> + Clone {
    SURFACE_FAMILIES.iter().chain(&SERVER_FAMILIES)
}

/// Whether a comparison of two captures can report it.
pub fn is_of_a_comparison(rule: &Rule) -> bool {
    DIFF.contains(&rule) || SURFACE_FAMILIES.iter().any(|family| family.rules.contains(&rule))
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no rule {typed}; {advice}")]
pub struct UnknownRule {
    typed: String,
    advice: String,
}

/// The rule whose id a person typed.
pub fn named(typed: &str) -> Result<&'static Rule, UnknownRule> {
    const MIN_LIKENESS: f64 = 0.35;
    let id = typed.trim().to_lowercase().replace('_', "-");
    if let Some(rule) = find(&id) {
        return Ok(rule);
    }
    let likenesses = all().map(|rule| (strsim::sorensen_dice(rule.id, &id), rule));
    let advice = match likenesses.max_by(|one, other| one.0.total_cmp(&other.0)) {
        Some((likeness, nearest)) if likeness > MIN_LIKENESS => format!("did you mean `{}`?", nearest.id),
        _ => "`driftless explain` lists the rules".to_owned(),
    };
    Err(UnknownRule { typed: crate::wording::quoted(typed.trim()), advice })
}
