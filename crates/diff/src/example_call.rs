//! Makes a call look like a real one: nothing needless in it, and values from defaults, examples and enums.

use serde_json::{Value, json};

use crate::check::accepts;
use crate::encoding::Encoder;
use crate::logic::{Answer, Json};
use crate::path::{Path, Step};
use crate::schema::{Graph, Outline};

/// Edits that are tried on one call.
const MAX_ATTEMPTS: usize = 300;
/// Calls larger than this many bytes are shown as they were found.
const MAX_SIMPLIFIED_BYTES: usize = 8 << 10;

/// Values for a parameter whose name ends in a telling word.
const VALUES_BY_NAME_SUFFIX: [(&[&str], &str); 8] = [
    (&["url", "uri", "link", "endpoint"], "https://example.com"),
    (&["path", "paths", "file", "files", "filename"], "notes.txt"),
    (&["dir", "directory", "folder"], "docs"),
    (&["email"], "user@example.com"),
    (&["date"], "2026-01-15"),
    (&["timezone"], "Europe/Oslo"),
    (&["city"], "Oslo"),
    (&["text", "message", "content"], "Hello"),
];

/// A small, natural call that an input schema accepts, confirmed by the validator: only what is required, with values
/// from defaults, examples and enums. `None` if none was found.
pub fn example_call(schema: &Value) -> Option<Value> {
    let graph = Graph::of(schema).ok()?;
    let mut encoder = Encoder::new(&graph);
    let calls = encoder.calls();
    let Answer::Found(call) = encoder.logic.solve(calls) else { return None };
    let call = simplify(&graph, &call, |candidate| encoder.logic.holds(calls, candidate));
    Some(in_declared_order(&graph, &call)).filter(|call| accepts(schema, call) == Ok(true))
}

/// Simplifies a call against the old schema for as long as it still `is_acceptable`.
pub(crate) fn simplify(graph: &Graph, call: &Json, mut is_acceptable: impl FnMut(&Json) -> bool) -> Json {
    let mut call = call.clone();
    let mut attempts = if call.size().is_some_and(|size| size <= MAX_SIMPLIFIED_BYTES) { MAX_ATTEMPTS } else { 0 };
    let mut queue = vec![(Path::default(), Outline::new(graph, [graph.old]))];
    while let Some((path, outline)) = queue.pop().filter(|_| attempts > 0) {
        let Some(value) = call.get(&path.0).cloned() else { continue };
        let is_member = path.split_key().is_some();
        let suggested = suggestions(&outline, &path, &value).into_iter().map(|value| Some(Json::from(&value)));
        for edit in is_member.then_some(None).into_iter().chain(suggested).filter(|_| !path.0.is_empty()) {
            if edit.as_ref() == Some(&value) || attempts == 0 {
                break;
            }
            attempts -= 1;
            if let Some(edited) = call.with(&path.0, edit).filter(&mut is_acceptable) {
                call = edited;
                break;
            }
        }
        for (step, _) in call.get(&path.0).map(Json::children).unwrap_or_default() {
            queue.push((path.join(step.clone()), outline.enter(&step)));
        }
    }
    call
}

fn suggestions(outline: &Outline, path: &Path, found: &Json) -> Vec<Value> {
    let examples = outline.annotations("examples").filter_map(Value::as_array).flatten();
    let written = outline.annotations("default").chain(examples).chain(outline.annotations("example"));
    // A written object or list would bring in more than the call needs.
    let is_plain = |value: &&Value| {
        value.as_str().map_or(value.is_number() || value.is_boolean(), |text| (1..200).contains(&text.len()))
    };
    let mut values: Vec<Value> = written.chain(outline.listed_values()).filter(is_plain).take(8).cloned().collect();
    let name =
        path.0.iter().rev().find_map(|step| if let Step::Key(name) = step { Some(name.to_lowercase()) } else { None });
    if let (Json::String(_), Some(name)) = (found, name) {
        let fitting =
            VALUES_BY_NAME_SUFFIX.iter().filter(|(endings, _)| endings.iter().any(|ending| name.ends_with(ending)));
        values.extend(fitting.map(|(_, text)| json!(text)));
    }
    values
}

/// The call with its keys in the order in which the old schema declares them.
pub(crate) fn in_declared_order(graph: &Graph, call: &Json) -> Value {
    ordered(&Outline::new(graph, [graph.old]), call)
}

fn ordered(outline: &Outline, value: &Json) -> Value {
    let children = value.children().into_iter().map(|(step, child)| match child {
        Json::Object(_) | Json::Array(_) => (ordered(&outline.enter(&step), child), step),
        _ => (child.into(), step),
    });
    match value {
        Json::Array(_) => children.map(|(item, _)| item).collect(),
        Json::Object(members) => {
            let declared =
                outline.properties().into_iter().map(|(name, _)| name).filter(|name| members.contains_key(*name));
            let mut object: serde_json::Map<_, _> = declared.map(|name| (name.to_owned(), Value::Null)).collect();
            object.extend(members.keys().map(|name| name.to_string()).zip(children.map(|(member, _)| member)));
            object.into()
        }
        _ => value.into(),
    }
}
