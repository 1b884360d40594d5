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
        let mut removals = Vec::from_iter(marked_date(tool.json()).map(|on| removal(&root, on)));
        let schema = tool.input_schema().unwrap_or(&Value::Null);
        for (words, on) in sentences_with_a_date(tool.json()) {
            match parameters_named(schema, &words) {
                None if is_about_the_tool(tool, &words) => removals.push(removal(&root, on)),
                named => removals.extend(named.iter().flatten().map(|name| removal(&root.key(name), on))),
            }
        }
        if may_hold_a_date(schema)
            && let Ok(graph) = Graph::of(schema)
        {
            let mut places = vec![(root, Outline::new(&graph, [graph.old]))];
            for _ in 0..MAX_DEPTH {
                places = places.iter().flat_map(parameters_in).take(MAX_PLACES).collect();
                for (path, outline) in &places {
                    let date = outline.ids.iter().find_map(|&id| date_of_parameter(graph[id].json));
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
        format!("the maintainer says that {what} will be removed on {}", self.on)
    }
}

fn parameters_in<'g>((path, object): &(Path, Outline<'g>)) -> Vec<(Path, Outline<'g>)> {
    object.properties().into_iter().map(|(name, _)| (path.key(name), object.enter(&Step::Key(name.into())))).collect()
}

/// Spares most schemas from being read as a graph.
fn may_hold_a_date(json: &Value) -> bool {
    match json {
        Value::Object(members) => date_of_parameter(json).is_some() || members.values().any(may_hold_a_date),
        Value::Array(items) => items.iter().any(may_hold_a_date),
        _ => false,
    }
}

fn date_of_parameter(json: &Value) -> Option<Date> {
    marked_date(json).or_else(|| sentences_with_a_date(json).first().map(|(_, on)| *on))
}

fn marked_date(json: &Value) -> Option<Date> {
    DATE_POINTERS.iter().find_map(|pointer| json.pointer(pointer)?.as_str()?.get(..10)?.parse().ok())
}

/// The words and the date of each sentence like "It will be removed on 2027-03-01", in what is said to be deprecated.
fn sentences_with_a_date(json: &Value) -> Vec<(Vec<&str>, Date)> {
    let Some(text) = json["description"].as_str().filter(|text| text.contains('-')) else { return Vec::new() };
    if json["deprecated"] != true && !text.to_lowercase().contains("deprecated") {
        return Vec::new();
    }
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    let sentences = text.split('\n').flat_map(|line| line.split(". "));
    let sentences =
        sentences.map(|sentence| Vec::from_iter(sentence.split(is_separator).filter(|word| !word.is_empty())));
    sentences.filter_map(|words| date_of_removal(&words).map(|on| (words, on))).collect()
}

fn date_of_removal(words: &[&str]) -> Option<Date> {
    let is_removal = |word: &&str| ["removed", "removal", "retired", "sunset"].contains(&word.to_lowercase().as_str());
    let after = &words[words.iter().position(is_removal)? + 1..];
    after.iter().take(4).filter(|word| word.len() == "2027-03-01".len()).find_map(|word| word.parse().ok())
}

/// None for a sentence of a tool's description that is not about parameters.
fn parameters_named<'w>(schema: &Value, words: &[&'w str]) -> Option<Vec<&'w str>> {
    let before_the_verb = words.iter().copied().take_while(|word| !["is", "are", "will"].contains(word));
    let subject = Vec::from_iter(before_the_verb.take(6));
    let is_a_kind = |word: &&str| ["parameter", "argument", "option", "field"].contains(&word.trim_end_matches('s'));
    let named = Vec::from_iter(subject.iter().copied().filter(|word| schema["properties"].get(word).is_some()));
    (subject.iter().any(is_a_kind) || (subject.len() == 1 && named.len() == 1)).then_some(named)
}

/// A date of something else, such as an upstream API, is not the tool's.
fn is_about_the_tool(tool: Tool, words: &[&str]) -> bool {
    let opening = words.iter().take(2).map(|word| word.to_lowercase()).collect::<Vec<_>>().join(" ");
    let openings = ["deprecated", "this tool", "it ", "will be", "to be", "removed", "removal", "sunset", "scheduled"];
    words.first() == Some(&tool.name()) || openings.iter().any(|known| opening.starts_with(known))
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
