//! The removals that a server announces ahead, each with its date.

use driftless_contract::{Contract, Tool};
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Finding;
use crate::path::{Path, Step};
use crate::schema::{Graph, Outline};
use crate::wording::quoted;

/// Where a tool or a parameter has the date. Some SDKs let a tool have no key of its own but in `_meta`.
const DATE_POINTERS: [&str; 2] = ["/x-sunset", "/_meta/x-sunset"];
const MAX_DEPTH: usize = 3;
const MAX_PLACES: usize = 2000;

/// A tool or parameter that its maintainer says will go.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Removal {
    pub tool: String,
    /// A JSON Pointer to the parameter; empty for the tool as a whole.
    pub path: String,
    /// The day that the maintainer names.
    #[schemars(with = "String", extend("format" = "date"))]
    pub on: Date,
}

impl Removal {
    pub fn all_in(contract: &Contract) -> Vec<Self> {
        contract.tools().flat_map(Self::of_tool).collect()
    }

    pub fn of_tool(tool: Tool) -> Vec<Self> {
        let removal = |path: &Path, on: Date| Self { tool: tool.name().to_owned(), path: path.to_string(), on };
        let root = Path::default();
        let mut removals = Vec::from_iter(own_date(tool.json(), tool.name()).map(|on| removal(&root, on)));
        let schema = tool.input_schema().unwrap_or(&Value::Null);
        for words in sentences(tool.json()).iter().filter(|words| has(words, "deprecated")) {
            let dated = date_of_removal(words).zip(parameters_named(schema, words));
            removals
                .extend(dated.iter().flat_map(|(on, names)| names.iter().map(|name| removal(&root.key(name), *on))));
        }
        if may_hold_a_date(schema)
            && let Ok(graph) = Graph::of(schema)
        {
            let mut places = vec![(root, Outline::new(&graph, [graph.old]))];
            for _ in 0..MAX_DEPTH {
                places = places.iter().flat_map(parameters_in).take(MAX_PLACES).collect();
                for (path, outline) in &places {
                    let date = outline.ids.iter().find_map(|&id| own_date(graph[id].json, ""));
                    removals.extend(date.map(|on| removal(path, on)));
                }
            }
        }
        removals.sort_by(|one, other| one.path.cmp(&other.path));
        removals.dedup_by(|later, earlier| later.path == earlier.path);
        removals
    }

    /// Whether the finding is about what was said to go, or about a part of it.
    pub fn covers(&self, finding: &Finding) -> bool {
        let is_inside =
            || finding.path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        finding.tool == self.tool && if self.path.is_empty() { finding.is_about_a_lost_tool() } else { is_inside() }
    }

    /// It follows the name of the tool.
    pub fn in_words(&self) -> String {
        let what =
            self.path.strip_prefix('/').map_or("it".to_owned(), |name| format!("its parameter {}", quoted(name)));
        format!("the maintainer has announced that {what} is to be removed on {}", self.on)
    }
}

fn parameters_in<'g>((path, object): &(Path, Outline<'g>)) -> Vec<(Path, Outline<'g>)> {
    object.properties().into_iter().map(|(name, _)| (path.key(name), object.enter(&Step::Key(name.into())))).collect()
}

/// Spares most schemas from being read as a graph.
fn may_hold_a_date(json: &Value) -> bool {
    match json {
        Value::Object(members) => own_date(json, "").is_some() || members.values().any(may_hold_a_date),
        Value::Array(items) => items.iter().any(may_hold_a_date),
        _ => false,
    }
}

/// The day on which a tool or a parameter says that it will go itself. A date of something else is not that.
fn own_date(json: &Value, name: &str) -> Option<Date> {
    let marked = DATE_POINTERS.iter().find_map(|pointer| json.pointer(pointer)?.as_str()?.get(..10)?.parse().ok());
    marked.or_else(|| {
        let own = Vec::from_iter(sentences(json).into_iter().filter(|words| is_about_itself(words, name)));
        let is_deprecated = json["deprecated"] == true || own.iter().any(|words| calls_itself_deprecated(words));
        own.iter().find_map(|words| date_of_removal(words)).filter(|_| is_deprecated)
    })
}

/// Of a description that may hold a date, each as its words.
fn sentences(json: &Value) -> Vec<Vec<&str>> {
    let text =
        json["description"].as_str().filter(|text| text.contains("-0") || text.contains("-1")).unwrap_or_default();
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    let sentences = text.split('\n').flat_map(|line| line.split(". "));
    sentences.map(|sentence| sentence.split(is_separator).filter(|word| !word.is_empty()).collect()).collect()
}

fn has(words: &[&str], wanted: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(wanted))
}

fn is_about_itself(words: &[&str], name: &str) -> bool {
    let opening = words[..words.len().min(2)].join(" ").to_lowercase();
    let openings =
        ["deprecated", "this tool", "this parameter", "it is", "it will", "will be", "to be", "remov", "sunset"];
    words.first() == Some(&name) || openings.iter().any(|known| opening.starts_with(known))
}

/// Not so "This tool replaces the deprecated one".
fn calls_itself_deprecated(words: &[&str]) -> bool {
    let position = words.iter().take(5).position(|word| word.eq_ignore_ascii_case("deprecated"));
    position.is_some_and(|at| at == 0 || ["is", "now", "been"].contains(&words[at - 1]))
}

fn date_of_removal(words: &[&str]) -> Option<Date> {
    let is_removal = |word: &&str| ["removed", "removal", "retired", "sunset"].contains(&word.to_lowercase().as_str());
    let (before, after) = words.split_at(words.iter().position(is_removal)?);
    let just_before = &before[before.len().saturating_sub(3)..];
    let is_denied = ["not", "never", "won"].iter().any(|word| has(just_before, word));
    let dates = after.iter().take(5).filter(|word| word.len() == "2027-03-01".len() && !is_denied);
    dates.into_iter().find_map(|word| word.parse().ok())
}

/// Those that a sentence like "The `sort` parameter is deprecated" is about.
fn parameters_named<'w>(schema: &Value, words: &[&'w str]) -> Option<Vec<&'w str>> {
    let subject = &words[..words.iter().take(7).position(|word| ["is", "are"].contains(word))?];
    let is_filler = |word: &str| {
        ["the", "and", "parameter", "argument", "option", "field"].contains(&word.to_lowercase().trim_end_matches('s'))
    };
    let names = Vec::from_iter(subject.iter().copied().filter(|word| !is_filler(word)));
    names.iter().all(|name| schema["properties"].get(name).is_some()).then_some(names)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_date_of_removal_is_an_announcement() {
        let described = |text: &str| json!({"description": text});
        let with_parameter =
            |schema: Value| json!({"inputSchema": {"properties": {"a": {"properties": {"b": schema}}}}});
        for (members, path) in [
            (json!({"_meta": {"x-sunset": "2027-03-01"}}), Some("")),
            (described("Deprecated since 2026-11-05: use b. It will be removed on 2027-03-01."), Some("")),
            (described("Finds. The `sort` parameter is deprecated and will be removed on 2027-03-01."), Some("/sort")),
            (with_parameter(json!({"deprecated": true, "x-sunset": "2027-03-01T00:00:00Z"})), Some("/a/b")),
            (with_parameter(described("[Deprecated] Removed after 2027-03-01")), Some("/a/b")),
            (described("Deprecated since 2027-03-01."), None),
            (described("Deprecated: it will not be removed before 2027-03-01."), None),
            (described("Use this instead of the deprecated old_b. It will be removed on 2027-03-01."), None),
            (with_parameter(described("Replaces the deprecated `from`, which will be removed on 2027-03-01.")), None),
            (described("Lists what was removed after 2027-03-01."), None),
            (described("Uses the new API. The deprecated API was retired on 2027-03-01."), None),
        ] {
            let mut tool = json!({"name": "find", "inputSchema": {"properties": {"sort": {}}}});
            tool.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
            let expected =
                path.map(|path| Removal { tool: "find".into(), path: path.into(), on: Date::constant(2027, 3, 1) });
            assert_eq!(Removal::of_tool(Tool::new(&tool).unwrap()), Vec::from_iter(expected), "{tool}");
        }
    }
}
