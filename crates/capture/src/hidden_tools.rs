//! Reads the tools behind a front with calls that only list and describe them.
//!
//! The list must be whole. A ranked or paged one could drop a tool when another is added, which would look like a break.

use std::time::Duration;

use driftless_contract::text::lowercase_words;
use driftless_contract::{Contract, Front, Tool};
use driftless_mcp::{MAX_TOTAL_BYTES, Session};
use serde_json::{Value, json};

const MAX_TOOLS_DESCRIBED: usize = 1000;
const MAX_LISTING_TOOLS: usize = 2;
const PAGING_WORDS: [&str; 9] = ["limit", "max", "top", "count", "page", "cursor", "offset", "size", "k"];
const TOTAL_KEYS: [&str; 5] = ["total", "total_count", "totalCount", "total_tools", "totalTools"];
const MORE_KEYS: [&str; 6] = ["nextCursor", "next_cursor", "has_more", "hasMore", "truncated", "next"];

pub(crate) fn may_have_listing_tool(list: &Contract) -> bool {
    Front::of(list).is_some() && list.tools().any(is_listing_tool)
}

/// The tool whose answer holds all the hidden ones.
pub(crate) async fn find_listing_tool(session: &mut Session, front: &Contract, timeout: Duration) -> Option<String> {
    let candidates = front.tools().filter(|tool| is_listing_tool(*tool));
    for tool in candidates.take(MAX_LISTING_TOOLS) {
        if with_hidden_tools(session, front, tool.name(), timeout).await.is_some() {
            return Some(tool.name().to_owned());
        }
    }
    None
}

/// The front's tools and then the hidden ones. None unless there are some, and all could be read.
pub(crate) async fn with_hidden_tools(
    session: &mut Session,
    front: &Contract,
    listing_tool: &str,
    timeout: Duration,
) -> Option<Contract> {
    let lister = front.tools().find(|tool| tool.name() == listing_tool && is_listing_tool(*tool))?;
    let mut hidden = tokio::time::timeout(timeout, definitions(session, front, lister)).await.ok()??;
    hidden.retain(|entry| front.tools().all(|listed| entry["name"] != listed.name()));
    (!hidden.is_empty()).then(|| Contract::new(front.values().cloned().chain(hidden).collect()))
}

fn may_be_read_only(tool: Tool<'_>) -> bool {
    let annotations = &tool.json()["annotations"];
    annotations["readOnlyHint"] != false && annotations["destructiveHint"] != true
}

fn is_listing_tool(tool: Tool<'_>) -> bool {
    tool.finds_tools() && may_be_read_only(tool) && tool.required_parameters().is_empty()
}

/// It takes a tool's name, and gives its schema.
fn is_describing_tool(tool: Tool<'_>) -> bool {
    let words = lowercase_words(tool.name());
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let describes = has(&["describe"]) || (has(&["get"]) && has(&["schema", "details", "definition", "info"]));
    let is_about_tools = has(&["tool", "endpoint", "operation"]);
    describes && is_about_tools && may_be_read_only(tool) && tool.required_parameters().len() == 1
}

async fn definitions(session: &mut Session, front: &Contract, lister: Tool<'_>) -> Option<Vec<Value>> {
    let answer = json_answer(session, lister.name(), &json!({})).await?;
    let entries = whole_list(&answer, lister)?;
    if entries.iter().all(is_definition) {
        return Some(entries.to_vec());
    }
    if entries.len() > MAX_TOOLS_DESCRIBED {
        return None;
    }
    let describer = front.tools().find(|tool| is_describing_tool(*tool))?;
    let parameter = describer.required_parameters().pop()?;
    let mut definitions = Vec::new();
    let mut bytes = 0;
    for entry in entries {
        let name = entry.as_str().or(entry["name"].as_str())?;
        let definition = json_answer(session, describer.name(), &json!({&parameter: name})).await?;
        bytes += definition.to_string().len();
        if !is_definition(&definition) || definition["name"] != name || bytes > MAX_TOTAL_BYTES {
            return None;
        }
        definitions.push(definition);
    }
    Some(definitions)
}

fn is_definition(entry: &Value) -> bool {
    Tool::new(entry).and_then(Tool::input_schema).is_some_and(Value::is_object)
}

async fn json_answer(session: &mut Session, tool: &str, arguments: &Value) -> Option<Value> {
    let mut result = session.call_tool(tool, arguments).await.ok()?;
    if result["isError"] == true {
        return None;
    }
    let text = result["content"][0]["text"].as_str();
    let parsed = text.and_then(|text| serde_json::from_str(text).ok());
    let structured = result.get_mut("structuredContent").map(Value::take);
    structured.filter(|json| !json["result"].is_string() && !json.is_null()).or(parsed)
}

/// Where the tool can leave some out, only a total shows that it has not.
fn whole_list<'a>(answer: &'a Value, lister: Tool<'_>) -> Option<&'a [Value]> {
    let lists = ["tools", "endpoints", "operations", "results", "result"].map(|key| &answer[key]);
    let entries = lists.into_iter().chain([answer]).find_map(Value::as_array)?;
    let has_more = MORE_KEYS.iter().any(|key| !answer[key].is_null() && answer[key] != false);
    let parameters = lowercase_words(&lister.parameter_names().join(" "));
    let is_paged = parameters.iter().any(|word| PAGING_WORDS.contains(&word.as_str()));
    let is_plain_list = lowercase_words(lister.name()).iter().any(|word| word == "list");
    let is_whole = match TOTAL_KEYS.iter().find_map(|key| answer[key].as_u64()) {
        // A total that equals the size of a page may only count that page.
        Some(total) => total == entries.len() as u64 && !(is_paged && may_be_page_size(total, lister)),
        None => is_plain_list && !is_paged,
    };
    (is_whole && !has_more).then_some(entries)
}

fn may_be_page_size(total: u64, lister: Tool<'_>) -> bool {
    let properties = lister.input_schema().and_then(|schema| schema["properties"].as_object());
    let mut defaults = properties.into_iter().flat_map(|properties| properties.values()).map(|one| &one["default"]);
    total.is_multiple_of(5) || defaults.any(|default| *default == total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_that_must_be_whole_is_taken() {
        let limit = json!({"limit": {"default": 2}});
        for (name, properties, answer, is_whole) in [
            ("list_tools", json!({}), json!(["a", "b"]), true),
            ("list_tools", json!({}), json!({"tools": ["a"], "has_more": false}), true),
            ("list_tools", json!({}), json!({"tools": ["a"], "nextCursor": "2"}), false),
            ("list_tools", json!({}), json!({"tools": ["a"], "total": 9}), false),
            ("list_tools", limit.clone(), json!({"tools": ["a"]}), false),
            ("search_tools", json!({}), json!({"tools": ["a"]}), false),
            ("search_tools", limit.clone(), json!({"tools": ["a"], "total": 1}), true),
            ("search_tools", limit, json!({"tools": ["a", "b"], "total": 2}), false),
        ] {
            let lister = json!({"name": name, "inputSchema": {"properties": properties}});
            assert_eq!(whole_list(&answer, Tool::new(&lister).unwrap()).is_some(), is_whole, "{name} {answer}");
        }
    }
}
