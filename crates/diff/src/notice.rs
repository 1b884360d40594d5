//! Says whether callers were warned of a break, and which version bump a change called for.

use driftless_contract::{Contract, Tool};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::path::Path;
use crate::schema::{Graph, Outline};
use crate::{Finding, Removal, Severity, rules};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    Announced,
    Silent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bump {
    None,
    Patch,
    Minor,
    Major,
}

impl Label {
    pub fn as_str(self) -> &'static str {
        if self == Self::Announced { "announced" } else { "silent" }
    }
}

impl Bump {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Patch => "patch",
            Self::Minor => "minor",
            Self::Major => "major",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// Null when nothing broke.
    pub label: Option<Label>,
    /// Why, in a clause that holds no text from the server.
    pub reason: String,
    /// The smallest bump that tells callers of this change. Below 1.0, a break calls for a minor one.
    pub called_for: Bump,
}

/// Labels the change from version `from` to version `to` that gave these findings.
pub fn label(old: &Contract, findings: &[Finding], from: Option<&str>, to: Option<&str>) -> Notice {
    let (from, to) = (from.and_then(release_numbers), to.and_then(release_numbers));
    let is_below_1_0 = from.is_some_and(|[major, ..]| major == 0);
    let breaks: Vec<&Finding> = findings.iter().filter(|finding| finding.is_breaking()).collect();
    if breaks.is_empty() {
        let called_for = bump_without_a_break(findings, is_below_1_0);
        return Notice { label: None, reason: "no break was found".to_owned(), called_for };
    }
    let tools: HashMap<&str, Tool> = old.tools().map(|tool| (tool.name(), tool)).collect();
    let deprecated = |finding: &&Finding| tools.get(&*finding.tool).is_some_and(|tool| was_deprecated(*tool, finding));
    let (label, reason) = match by_version(from, to) {
        (Label::Silent, _) if breaks.iter().all(deprecated) => (Label::Announced, "it was deprecated beforehand"),
        verdict => verdict,
    };
    Notice {
        label: Some(label),
        reason: reason.to_owned(),
        called_for: if is_below_1_0 { Bump::Minor } else { Bump::Major },
    }
}

fn bump_without_a_break(findings: &[Finding], is_below_1_0: bool) -> Bump {
    let needs_minor = |finding: &Finding| {
        finding.is(&rules::TOOL_ADDED) || finding.is(&rules::PARAMETER_ADDED) || finding.severity < Severity::Info
    };
    if findings.is_empty() {
        Bump::None
    } else if !is_below_1_0 && findings.iter().any(needs_minor) {
        Bump::Minor
    } else {
        Bump::Patch
    }
}

fn by_version(from: Option<[u64; 3]>, to: Option<[u64; 3]>) -> (Label, &'static str) {
    const FIRST_YEAR: u64 = 1990;
    let (Some(from), Some(to)) = (from, to) else {
        return (Label::Silent, "no version number or deprecation warned of it");
    };
    match (from, to) {
        _ if from == to => (Label::Silent, "the version did not change"),
        _ if from[0].max(to[0]) >= FIRST_YEAR => (Label::Silent, "a calendar version does not warn of a break"),
        _ if to < from => (Label::Silent, "the version went down"),
        _ if to[0] > from[0] => (Label::Announced, "the major version rose"),
        ([0, old, _], [0, new, _]) if new > old => (Label::Announced, "the minor version rose, below 1.0"),
        _ if to[1] > from[1] => (Label::Silent, "it came in a minor release"),
        _ => (Label::Silent, "it came in a patch release"),
    }
}

/// The first three numbers of a version, in npm's or PyPI's spelling.
fn release_numbers(version: &str) -> Option<[u64; 3]> {
    let version = version.rsplit('!').next()?.trim().trim_start_matches(['v', 'V']);
    let release = version.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let mut numbers = release.split('.').map_while(|number| number.parse().ok());
    Some([numbers.next()?, numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)])
}

fn was_deprecated(tool: Tool, finding: &Finding) -> bool {
    is_about_something_deprecated(tool, finding) || Removal::of_tool(tool).iter().any(|removal| removal.covers(finding))
}

fn is_about_something_deprecated(tool: Tool, finding: &Finding) -> bool {
    if finding.is_about_a_lost_tool() {
        return is_marked_deprecated(tool.json()) || tool.json().get("annotations").is_some_and(is_marked_deprecated);
    }
    let Some(Ok(graph)) = tool.input_schema().map(Graph::of) else {
        return false;
    };
    let path = Path::parse(&finding.path);
    if path.split_key().is_some_and(|(_, name)| description_deprecates(tool, name)) {
        return true;
    }
    // Deprecating an object deprecates all that is in it.
    (1..=path.0.len()).any(|depth| {
        let outline = Outline::at(&graph, graph.old, &path.0[..depth]);
        outline.ids.iter().any(|&id| is_marked_deprecated(graph[id].json))
    })
}

fn is_marked_deprecated(json: &Value) -> bool {
    json.get("deprecated").is_some_and(|flag| flag == true)
        || ["description", "title"].iter().filter_map(|key| json.get(key)?.as_str()).any(says_deprecated)
}

/// Whether one sentence of the tool's description both names the parameter and speaks of deprecation.
fn description_deprecates(tool: Tool, parameter: &str) -> bool {
    let description = tool.json().get("description").and_then(Value::as_str).unwrap_or_default();
    description.split(['.', '\n']).any(|sentence| {
        let mut words = sentence.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.any(|word| word == parameter) && says_deprecated(sentence)
    })
}

/// Tells "Deprecated: use b" from "Lists deprecated packages".
fn says_deprecated(text: &str) -> bool {
    const PHRASES: [&str; 14] = [
        "is deprecated",
        "are deprecated",
        "now deprecated",
        "been deprecated",
        "be deprecated",
        "deprecated in favo",
        "deprecated since",
        "deprecated:",
        "(deprecated",
        "[deprecated",
        "@deprecated",
        "removed in a future",
        "removed in the next",
        "will be removed in v",
    ];
    let lower = text.to_lowercase();
    let opens = |sentence: &str| sentence.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with("deprecated");
    text.contains("DEPRECATED")
        || lower.split(['.', '\n']).any(opens)
        || PHRASES.iter().any(|phrase| lower.contains(phrase))
}
