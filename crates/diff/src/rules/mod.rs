//! Every rule, with its meaning and an example. `explain`, the rule reference and the rule tests all read this.

mod doubts;
mod notes;
mod parameters;
mod tools;
mod values;

pub use doubts::*;
pub use notes::*;
pub use parameters::*;
pub use tools::*;
pub use values::*;

use crate::Severity;

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// Stable: ignore files and stored findings refer to it.
    pub id: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
    pub advice: &'static str,
    pub example: Example,
}

/// Three pieces of JSON: the rule fires from `old` to `fires`, and not from `old` to `passes`.
#[derive(Debug, PartialEq, Eq)]
pub struct Example {
    pub scope: Scope,
    pub old: &'static str,
    pub fires: &'static str,
    pub passes: &'static str,
}

/// What the JSON of an example stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// A whole tool list.
    Tools,
    /// One tool's input schema.
    Input,
    /// One parameter's schema.
    Parameter,
}

pub static ALL: &[&Rule] = &[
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
    &DESCRIPTION_CHANGED,
    &TITLE_CHANGED,
    &DEFAULT_CHANGED,
];

pub fn find(id: &str) -> Option<&'static Rule> {
    ALL.iter().copied().find(|rule| rule.id == id)
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no rule {typed}; {advice}")]
pub struct UnknownRule {
    typed: String,
    advice: String,
}

/// The rule whose id a person typed.
pub fn named(typed: &str) -> Result<&'static Rule, UnknownRule> {
    let id = typed.trim().to_lowercase().replace('_', "-");
    find(&id).ok_or_else(|| {
        let scored = ALL.iter().map(|rule| (strsim::sorensen_dice(rule.id, &id), *rule));
        let advice = match scored.filter(|(likeness, _)| *likeness > 0.35).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, nearest)) => format!("did you mean `{}`?", nearest.id),
            None => "`driftless explain` lists the rules".to_owned(),
        };
        UnknownRule { typed: crate::wording::quoted(typed.trim()), advice }
    })
}
