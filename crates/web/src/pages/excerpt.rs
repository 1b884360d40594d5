//! The part of a tool that a finding is about, before and after.

use driftless_contract::text::shortened;
use driftless_contract::{Contract, Tool};
use driftless_diff::Finding;
use serde_json::{Map, Value, json};
use similar::{ChangeTag, TextDiff};

const MAX_LINES: usize = 24;
const MAX_COMPARED_LINES: usize = 2000;
const LONGEST_LINE: usize = 160;
const CONTEXT_LINES: usize = 4;

pub struct Line {
    pub text: String,
    pub is_changed: bool,
}

#[derive(Default)]
pub struct Excerpt {
    pub before: Vec<Line>,
    /// Empty when the tool is gone.
    pub after: Vec<Line>,
}

impl Excerpt {
    pub fn of(finding: &Finding, old: &Contract, new: &Contract) -> Option<Self> {
        fn named<'a>(contract: &'a Contract, name: &str) -> Option<Tool<'a>> {
            contract.tools().find(|tool| tool.name() == name)
        }
        let before = named(old, &finding.tool)?;
        let Some(after) = named(new, &finding.tool) else {
            let renamed = finding.renamed_to.as_ref().and_then(|name| named(new, name));
            return Some(Self::between(&signature(before), &renamed.map(signature).unwrap_or_default()));
        };
        let whole = [before, after].map(|tool| tool.input_schema().map(without_prose).unwrap_or_default());
        let parameter = finding.path.split('/').nth(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let names: Vec<&String> = parameter.iter().chain(&finding.renamed_to).collect();
        let narrow = whole.each_ref().map(|schema| only(schema, &names));
        // Behind a `$ref`, the parameter itself reads the same on both sides.
        let [before, after] = if narrow[0] == narrow[1] { whole } else { narrow }.map(|schema| indented(&schema, 0));
        Some(Self::between(&before, &after))
    }

    fn between(before: &str, after: &str) -> Self {
        let [before, after] = [before, after].map(|text| text.lines().take(MAX_COMPARED_LINES).collect::<Vec<_>>());
        // A comma that came or went with a neighbour is no change.
        let [old, new] =
            [&before, &after].map(|lines| lines.iter().map(|line| line.trim_end_matches(',')).collect::<Vec<_>>());
        let (diff, mut excerpt) = (TextDiff::from_slices(&old, &new), Self::default());
        let line = |text: &str, is_changed| Line { text: shortened(text, LONGEST_LINE), is_changed };
        let context = if before.len().max(after.len()) <= MAX_LINES { MAX_LINES } else { CONTEXT_LINES };
        for (place, group) in diff.grouped_ops(context).iter().enumerate() {
            if place > 0 {
                excerpt.before.push(line("…", false));
                excerpt.after.push(line("…", false));
            }
            for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
                let is_changed = change.tag() != ChangeTag::Equal;
                excerpt.before.extend(change.old_index().map(|at| line(before[at], is_changed)));
                excerpt.after.extend(change.new_index().map(|at| line(after[at], is_changed)));
            }
        }
        for side in [&mut excerpt.before, &mut excerpt.after].into_iter().filter(|side| side.len() > MAX_LINES) {
            side.splice(MAX_LINES.., [line("…", false)]);
        }
        excerpt
    }
}

/// Indented JSON, but a short value that holds no other stays on one line.
fn indented(value: &Value, depth: usize) -> String {
    const SHORT: usize = 32;
    let (parts, [open, close]): (Vec<String>, _) = match value {
        Value::Array(items) => (items.iter().map(|item| indented(item, depth + 1)).collect(), ['[', ']']),
        Value::Object(members) => (
            members.iter().map(|(key, value)| format!("{}: {}", json!(key), indented(value, depth + 1))).collect(),
            ['{', '}'],
        ),
        other => return other.to_string(),
    };
    let (line, margin) = (parts.join(", "), "  ".repeat(depth));
    match line.len() <= SHORT && !line.contains(['{', '[']) {
        true => format!("{open}{line}{close}"),
        false => format!("{open}\n{margin}  {}\n{margin}{close}", parts.join(&format!(",\n{margin}  "))),
    }
}

/// `find(text, limit?)`
fn signature(tool: Tool) -> String {
    let schema = tool.input_schema().unwrap_or(&Value::Null);
    let names = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let names: Vec<String> =
        names.map(|name| format!("{name}{}", if is_required(schema, name) { "" } else { "?" })).collect();
    format!("{}({})", tool.name(), names.join(", "))
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name))
}

fn only(schema: &Value, names: &[&String]) -> Value {
    let properties: Map<String, Value> =
        names.iter().filter_map(|name| Some(((*name).clone(), schema["properties"].get(name)?.clone()))).collect();
    let required: Vec<_> = names.iter().filter(|name| is_required(schema, name)).collect();
    let mut narrow = json!({"properties": properties});
    if !required.is_empty() {
        narrow["required"] = json!(required);
    }
    narrow
}

/// Also sorts the keys, so that their order is no change. A parameter named `title` is an object, and stays.
fn without_prose(schema: &Value) -> Value {
    match schema {
        Value::Object(members) => {
            let is_prose =
                |key: &str, value: &Value| value.is_string() && ["description", "title", "$schema"].contains(&key);
            let mut kept: Vec<_> = members.iter().filter(|(key, value)| !is_prose(key, value)).collect();
            kept.sort_by_key(|(key, _)| (*key != "type", *key));
            kept.into_iter().map(|(key, value)| (key.clone(), without_prose(value))).collect()
        }
        Value::Array(items) => items.iter().map(without_prose).collect(),
        other => other.clone(),
    }
}
