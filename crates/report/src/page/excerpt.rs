//! The part of a tool that a finding is about, before and after.

use driftless_contract::text::shortened;
use driftless_contract::{Contract, Tool};
use driftless_diff::Finding;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use similar::{ChangeTag, TextDiff};

const MAX_LINES: usize = 24;
const MAX_COMPARED_LINES: usize = 2000;
const MAX_LINE_CHARS: usize = 160;
const CONTEXT_LINES: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    pub is_changed: bool,
}

impl Line {
    fn new(text: &str, is_changed: bool) -> Self {
        Self { text: shortened(text, MAX_LINE_CHARS), is_changed }
    }

    fn ellipsis() -> Self {
        Self::new("…", false)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Excerpt {
    pub before: Vec<Line>,
    /// Empty when the tool is gone.
    pub after: Vec<Line>,
}

impl Excerpt {
    pub fn of(finding: &Finding, old: &Contract, new: &Contract) -> Option<Self> {
        let before = find_tool(old, &finding.tool)?;
        let Some(after) = find_tool(new, &finding.tool) else {
            let renamed = finding.renamed_to.as_ref().and_then(|name| find_tool(new, name));
            return Some(Self::between(&signature(before), &renamed.map(signature).unwrap_or_default()));
        };
        let old_schema = before.input_schema().map(without_prose).unwrap_or_default();
        let new_schema = after.input_schema().map(without_prose).unwrap_or_default();
        let parameter = finding.path.split('/').nth(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let names: Vec<&String> = parameter.iter().chain(&finding.renamed_to).collect();
        let old_part = only_parameters(&old_schema, &names);
        let new_part = only_parameters(&new_schema, &names);
        // Behind a `$ref`, the parameter itself reads the same on both sides.
        let (before, after) = if old_part == new_part { (old_schema, new_schema) } else { (old_part, new_part) };
        Some(Self::between(&indented(&before, 0), &indented(&after, 0)))
    }

    fn between(before: &str, after: &str) -> Self {
        let before: Vec<&str> = before.lines().take(MAX_COMPARED_LINES).collect();
        let after: Vec<&str> = after.lines().take(MAX_COMPARED_LINES).collect();
        let old = without_trailing_commas(&before);
        let new = without_trailing_commas(&after);
        let diff = TextDiff::from_slices(&old, &new);
        let context = if before.len().max(after.len()) <= MAX_LINES { MAX_LINES } else { CONTEXT_LINES };
        let mut excerpt = Self::default();
        for (index, group) in diff.grouped_ops(context).iter().enumerate() {
            if index > 0 {
                excerpt.before.push(Line::ellipsis());
                excerpt.after.push(Line::ellipsis());
            }
            for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
                let is_changed = change.tag() != ChangeTag::Equal;
                if let Some(at) = change.old_index() {
                    excerpt.before.push(Line::new(before[at], is_changed));
                }
                if let Some(at) = change.new_index() {
                    excerpt.after.push(Line::new(after[at], is_changed));
                }
            }
        }
        truncate(&mut excerpt.before);
        truncate(&mut excerpt.after);
        excerpt
    }
}

fn find_tool<'a>(contract: &'a Contract, name: &str) -> Option<Tool<'a>> {
    contract.tools().find(|tool| tool.name() == name)
}

/// A comma that came or went with a neighbour is no change.
fn without_trailing_commas<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    lines.iter().map(|&line| line.trim_end_matches(',')).collect()
}

fn truncate(lines: &mut Vec<Line>) {
    if lines.len() > MAX_LINES {
        lines.truncate(MAX_LINES);
        lines.push(Line::ellipsis());
    }
}

/// Indented JSON, but a short value that holds no other stays on one line.
fn indented(value: &Value, depth: usize) -> String {
    const MAX_INLINE_BYTES: usize = 32;
    let (open, close) = if value.is_array() { ('[', ']') } else { ('{', '}') };
    let parts: Vec<String> = match value {
        Value::Array(items) => items.iter().map(|item| indented(item, depth + 1)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| format!("{}: {}", json!(key), indented(value, depth + 1))).collect()
        }
        scalar => return scalar.to_string(),
    };
    let inline = parts.join(", ");
    if inline.len() <= MAX_INLINE_BYTES && !inline.contains(['{', '[']) {
        return format!("{open}{inline}{close}");
    }
    let margin = "  ".repeat(depth);
    let lines = parts.join(&format!(",\n{margin}  "));
    format!("{open}\n{margin}  {lines}\n{margin}{close}")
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

fn only_parameters(schema: &Value, names: &[&String]) -> Value {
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
