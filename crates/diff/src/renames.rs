//! Guesses which new tool a removed one became. A guess changes a finding's wording, never its severity.

use driftless_contract::{Tool, canonical_json};
use foldhash::HashMap;
use serde_json::Value;

use crate::events::SEPARATORS;
use crate::wording::{folded, similarity};

/// Above this many pairs, only exact evidence is used, so that time stays linear in the number of tools.
const MAX_PAIRS_COMPARED: usize = 400;

/// A key for each tool. A removed tool and an added one that alone share a key are a pair.
type Keys = fn(&[Tool]) -> Vec<String>;

/// Old names with their likely new names.
pub fn pair<'a>(mut removed: Vec<Tool<'a>>, mut added: Vec<Tool<'a>>) -> HashMap<&'a str, &'a str> {
    let mut pairs = HashMap::default();
    let keys: [Keys; 4] = [
        |tools| tools.iter().map(|tool| folded(tool.name())).collect(),
        |tools| tools.iter().map(|tool| description(*tool).trim().to_owned()).collect(),
        without_shared_prefix,
        |tools| tools.iter().map(|tool| distinctive_schema(*tool).unwrap_or_default()).collect(),
    ];
    for key in keys {
        if removed.is_empty() || added.is_empty() {
            break;
        }
        let (old, new) = (unique(key(&removed), &removed), unique(key(&added), &added));
        pairs.extend(old.iter().filter_map(|(key, old)| Some(((*old)?, (*new.get(key)?)?))));
        let taken: foldhash::HashSet<&str> = pairs.values().copied().collect();
        removed.retain(|tool| !pairs.contains_key(tool.name()));
        added.retain(|tool| !taken.contains(tool.name()));
    }
    if removed.len() * added.len() <= MAX_PAIRS_COMPARED {
        for old in removed {
            let scored = added.iter().map(|new| rename_score(old, *new)).enumerate();
            if let Some((best, _)) = scored.filter(|(_, score)| *score >= 1.4).max_by(|a, b| a.1.total_cmp(&b.1)) {
                pairs.insert(old.name(), added.remove(best).name());
            }
        }
    }
    pairs
}

/// Each key with its tool's name, or with `None` if several tools share it.
fn unique<'a>(keys: Vec<String>, tools: &[Tool<'a>]) -> HashMap<String, Option<&'a str>> {
    let mut names = HashMap::default();
    for (key, tool) in keys.into_iter().zip(tools).filter(|(key, _)| !key.is_empty()) {
        names.entry(key).and_modify(|name| *name = None).or_insert(Some(tool.name()));
    }
    names
}

fn without_shared_prefix(tools: &[Tool]) -> Vec<String> {
    let first = tools.first().filter(|_| tools.len() > 1).map_or("", |tool| tool.name());
    let prefixes = first.match_indices(SEPARATORS).map(|(at, _)| &first[..=at]).take(8);
    let shared = prefixes.take_while(|prefix| tools.iter().all(|tool| tool.name().starts_with(prefix))).last();
    tools.iter().map(|tool| tool.name()[shared.map_or(0, str::len)..].to_owned()).collect()
}

fn description(tool: Tool<'_>) -> &str {
    tool.json().get("description").and_then(Value::as_str).unwrap_or_default()
}

fn parameters(tool: Tool<'_>) -> Option<&Value> {
    tool.input_schema()?.get("properties")
}

/// Unrelated tools often share one or two parameters.
fn distinctive_schema(tool: Tool) -> Option<String> {
    parameters(tool).filter(|all| all.as_object().is_some_and(|all| all.len() > 2)).map(canonical_json)
}

fn rename_score(old: Tool, new: Tool) -> f64 {
    let extends = new.name().contains(old.name()) || old.name().contains(new.name());
    let name = if extends { 1.0 } else { similarity(old.name(), new.name()) };
    name + similarity(description(old), description(new)) + if parameters(old) == parameters(new) { 0.4 } else { 0.0 }
}
