//! Tools that a model API refuses. One such tool fails every request, so clients drop it without a word.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::text::shortened;
use driftless_contract::{Contract, Tool};
use driftless_report::check::{Level, Problem};
use serde::Deserialize;
use serde_json::Value;

use crate::{Client, ServerSettings};

const RULE: &str = "provider-rejects";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Provider {
    Anthropic,
    OpenAi,
    OpenAiStrict,
    Gemini,
    /// Gemini's `parameters` field, which takes a subset of OpenAPI.
    GeminiOpenApi,
}

const ALL: [Provider; 5] =
    [Provider::Anthropic, Provider::OpenAi, Provider::OpenAiStrict, Provider::Gemini, Provider::GeminiOpenApi];
const USUAL: [Provider; 3] = [Provider::Anthropic, Provider::OpenAi, Provider::Gemini];

impl TryFrom<String> for Provider {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let known = ALL.into_iter().find(|provider| provider.id().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| format!("a provider is one of {}", ALL.map(Self::id).join(", ")))
    }
}

impl Provider {
    fn id(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::OpenAiStrict => "openai-strict",
            Self::Gemini => "gemini",
            Self::GeminiOpenApi => "gemini-openapi",
        }
    }

    fn serves(self, client: Option<Client>) -> bool {
        match client {
            Some(Client::ClaudeCode | Client::ClaudeDesktop) => self == Self::Anthropic,
            Some(Client::Codex) => self == Self::OpenAi,
            Some(Client::Gemini) => self == Self::Gemini,
            _ => true,
        }
    }

    fn is_gemini(self) -> bool {
        matches!(self, Self::Gemini | Self::GeminiOpenApi)
    }

    fn name_fault(self, name: &str) -> Option<String> {
        let marks = if self.is_gemini() { "_.:-" } else { "_-" };
        let longest = if matches!(self, Self::OpenAi | Self::OpenAiStrict) { 64 } else { 128 };
        if !is_made_of(name, marks, longest) {
            return Some(format!("a name is 1 to {longest} letters, digits or `{marks}`"));
        }
        let starts_badly = self.is_gemini() && !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        starts_badly.then(|| "a name starts with a letter or `_`".into())
    }

    fn schema_fault(self, tool: Tool) -> Option<String> {
        let Some(root) = tool.input_schema().filter(|root| root["type"] == "object") else {
            return Some(r#"the input schema must have "type": "object""#.into());
        };
        let banned: &[&str] = match self {
            Self::Anthropic => &["oneOf", "anyOf", "allOf"],
            Self::OpenAi | Self::OpenAiStrict => &["oneOf", "anyOf", "allOf", "enum", "const", "not"],
            Self::Gemini | Self::GeminiOpenApi => &[],
        };
        if let Some(keyword) = banned.iter().find(|keyword| root.get(keyword).is_some()) {
            return Some(format!("the root of the schema has `{keyword}`"));
        }
        let mut parts = Vec::new();
        collect(root, String::new(), 1, &mut parts);
        let in_a_part = parts.iter().find_map(|part| {
            let fault = self.part_fault(part)?;
            Some(if part.path.is_empty() { fault } else { format!("{fault}, at {}", shortened(&part.path, 200)) })
        });
        in_a_part.or_else(|| self.whole_fault(root, &parts))
    }

    fn part_fault(self, Part { schema, depth, .. }: &Part) -> Option<String> {
        let has = |keywords: &[&'static str]| keywords.iter().copied().find(|keyword| schema.get(keyword).is_some());
        let is = |kind: &str| schema["type"] == kind || items(&schema["type"]).any(|one| one == kind);
        let mut required = BTreeSet::new();
        let repeated = items(&schema["required"]).filter_map(Value::as_str).find(|name| !required.insert(*name));
        if let Some(name) = repeated.filter(|_| !self.is_gemini()) {
            return Some(format!("`required` repeats `{}`", shortened(name, 80)));
        }
        match self {
            Self::OpenAi | Self::OpenAiStrict if is("array") && has(&["items"]).is_none() => {
                Some("an array has no `items`".into())
            }
            Self::OpenAiStrict if is("object") && schema["additionalProperties"] != false => {
                Some("an object lacks `additionalProperties: false`".into())
            }
            Self::OpenAiStrict if keys(schema).any(|name| !required.contains(name)) => {
                Some("a property is not in `required`".into())
            }
            Self::OpenAiStrict if is("object") && *depth > 10 => Some("objects nest more than 10 deep".into()),
            Self::OpenAiStrict => has(&["allOf", "not", "if"]).map(|keyword| format!("it has `{keyword}`")),
            Self::GeminiOpenApi if schema["type"].is_array() => Some("`type` is a list".into()),
            Self::GeminiOpenApi if items(&schema["enum"]).any(|value| !value.is_string()) => {
                Some("an `enum` holds more than strings".into())
            }
            Self::GeminiOpenApi => has(&["const", "$ref", "$schema", "oneOf", "additionalProperties"])
                .map(|keyword| format!("it has `{keyword}`")),
            _ => None,
        }
    }

    fn whole_fault(self, root: &Value, parts: &[Part]) -> Option<String> {
        let total = |count: fn(&Value) -> usize| parts.iter().map(|part| count(part.schema)).sum::<usize>();
        match self {
            Self::Anthropic => match keys(root).find(|name| !is_made_of(name, "_.-", 64)) {
                Some(name) => {
                    Some(format!("the parameter `{}` is not 1 to 64 letters, digits or `_.-`", shortened(name, 80)))
                }
                None => jsonschema::draft202012::meta::validate(root).err().map(|error| {
                    format!(
                        "it is not valid JSON Schema 2020-12, at {}",
                        shortened(error.instance_path().as_str(), 200)
                    )
                }),
            },
            Self::OpenAiStrict if total(|schema| keys(schema).count()) > 5000 => Some("over 5,000 properties".into()),
            Self::OpenAiStrict if total(|schema| items(&schema["enum"]).count()) > 1000 => {
                Some("over 1,000 enum values".into())
            }
            _ => None,
        }
    }
}

fn is_made_of(name: &str, marks: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn keys(schema: &Value) -> impl Iterator<Item = &str> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str())
}

/// A schema or one of its subschemas.
struct Part<'a> {
    schema: &'a Value,
    path: String,
    depth: usize,
}

fn collect<'a>(schema: &'a Value, path: String, depth: usize, parts: &mut Vec<Part<'a>>) {
    let Some(members) = schema.as_object() else { return };
    parts.push(Part { schema, path: path.clone(), depth });
    for (keyword, value) in members {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named
                    .iter()
                    .for_each(|(name, part)| collect(part, format!("{path}/{keyword}/{name}"), depth + 1, parts));
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(list)) => {
                list.iter()
                    .zip(0..)
                    .for_each(|(part, at)| collect(part, format!("{path}/{keyword}/{at}"), depth, parts));
            }
            ("items" | "additionalProperties", _) => collect(value, format!("{path}/{keyword}"), depth, parts),
            _ => {}
        }
    }
}

/// A refusal by one of the `chosen` fails. With none chosen, one by the client's own provider does, unless it is for
/// the tool's name, which clients rewrite. Every other refusal is a warning.
pub(crate) fn refusals(
    contract: &Contract,
    chosen: Option<&[Provider]>,
    client: Option<Client>,
    settings: &ServerSettings,
) -> Vec<Problem> {
    let (providers, mut problems, mut seen) = (chosen.unwrap_or(&USUAL), Vec::new(), BTreeSet::new());
    for tool in contract.tools() {
        let is_repeated = !seen.insert(tool.name());
        let mut faults: BTreeMap<String, (Level, Vec<&str>)> = BTreeMap::new();
        for provider in providers {
            let of_name = provider.name_fault(tool.name()).or(is_repeated.then(|| "two tools have this name".into()));
            for (fault, counts) in [(of_name, false), (provider.schema_fault(tool), provider.serves(client))] {
                let Some(fault) = fault else { continue };
                let fails = (counts || chosen.is_some()) && settings.depends_on(tool.name());
                let (level, names) = faults.entry(fault).or_insert((Level::Warning, Vec::new()));
                *level = if fails { Level::Failure } else { *level };
                names.push(provider.id());
            }
        }
        problems.extend(faults.into_iter().map(|(fault, (level, names))| {
            Problem::new(level, RULE, format!("{} would reject it: {fault}", names.join(" and "))).of_tool(tool.name())
        }));
    }
    if let Some(gemini) = providers.iter().find(|provider| provider.is_gemini()).filter(|_| seen.len() > 512) {
        let level = if chosen.is_some() || gemini.serves(client) { Level::Failure } else { Level::Warning };
        problems.push(Problem::new(level, RULE, "gemini would reject the list: it takes at most 512 tools"));
    }
    problems
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_provider_has_its_own_rules() {
        let closed = |properties: Value, required: Value| json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let text = json!({"type": "string"});
        for (schema, refusing) in [
            (closed(json!({"a": text}), json!(["a"])), "gemini-openapi"),
            (json!({"type": "object", "properties": {"required": text}}), "openai-strict"),
            (closed(json!({"a": text}), json!(["a", "a"])), "anthropic openai openai-strict gemini-openapi"),
            (json!({"type": "object", "properties": {"a": {"type": "array"}}}), "openai openai-strict"),
            (json!({"type": "object", "properties": {"a[]": text}}), "anthropic openai-strict"),
            (json!({"type": "object", "properties": {"a": {"exclusiveMinimum": true}}}), "anthropic openai-strict"),
            (json!({"type": "object", "anyOf": [{}]}), "anthropic openai openai-strict"),
        ] {
            let tool = json!({"name": "a", "inputSchema": schema});
            let found = ALL.into_iter().filter(|provider| provider.schema_fault(Tool::new(&tool).unwrap()).is_some());
            assert_eq!(found.map(Provider::id).collect::<Vec<_>>().join(" "), refusing, "{schema}");
        }
        assert_eq!(USUAL.map(|provider| provider.name_fault("a.b").is_some()), [true, true, false]);
        assert_eq!(USUAL.map(|provider| provider.name_fault("2fa").is_some()), [false, false, true]);
    }
}
