//! Guesses which new tool a removed one became. A guess changes a finding's wording, never its severity.

use driftless_contract::{Tool, canonical_json};
use foldhash::HashMap;
use serde_json::Value;

use crate::similarity::{SEPARATORS, folded, similarity};

/// Above this many pairs, only exact evidence is used, so that time stays linear in the number of tools.
const MAX_PAIRS_COMPARED: usize = 400;
/// The score from which an added tool is taken for a removed one.
const RENAME_THRESHOLD: f64 = 1.4;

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
        let new_names = unique(key(&added), &added);
        for (shared_key, old_name) in unique(key(&removed), &removed) {
            if let Some(old_name) = old_name
                && let Some(&Some(new_name)) = new_names.get(&shared_key)
            {
                pairs.insert(old_name, new_name);
            }
        }
        let taken: foldhash::HashSet<&str> = pairs.values().copied().collect();
        removed.retain(|tool| !pairs.contains_key(tool.name()));
        added.retain(|tool| !taken.contains(tool.name()));
    }
    if removed.len() * added.len() <= MAX_PAIRS_COMPARED {
        for old in removed {
            if let Some(best) = best_successor(old, &added) {
                pairs.insert(old.name(), added.remove(best).name());
            }
        }
    }
    pairs
}

/// The position of the added tool that is most like the removed one, if any is enough like it.
fn best_successor(old: Tool, added: &[Tool]) -> Option<usize> {
    let scores = added.iter().map(|new| rename_score(old, *new)).enumerate();
    let (position, _) =
        scores.filter(|(_, score)| *score >= RENAME_THRESHOLD).max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    Some(position)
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
    let descriptions = similarity(description(old), description(new));
    let same_parameters = if parameters(old) == parameters(new) { 0.4 } else { 0.0 };
    name + descriptions + same_parameters
}
