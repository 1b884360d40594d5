//! The calls that probe one tool, made from its schema. The validator confirms that each good call is good and each
//! bad one bad.

use driftless_diff::{accepts, example_call};
use serde::Serialize;
use serde_json::{Value, json};

const MAX_PARAMETERS: usize = 12;
/// The length of a string where the schema sets no limit, and the longest that is ever sent.
const OVERSIZED_LENGTH: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Only what is required.
    Minimal,
    /// The optional parameters too.
    Good,
    WrongType,
    MissingRequired,
    Oversized,
    /// Part of a test of idempotence.
    PairedRead,
    RepeatedWrite,
}

#[derive(Debug, Clone, Serialize)]
pub struct Probe {
    pub tool: String,
    pub purpose: Purpose,
    pub arguments: Value,
    /// Whether the tool's own schema allows it.
    pub is_valid: bool,
}

impl Probe {
    pub fn shown(&self) -> String {
        let brief = |value: &Value| match value.as_str().filter(|text| text.len() > 100) {
            Some(text) => format!("<{} characters>", text.chars().count()).into(),
            None => value.clone(),
        };
        let members = self.arguments.as_object().into_iter().flatten();
        format!("{} {}", self.tool, members.map(|(name, value)| (name.clone(), brief(value))).collect::<Value>())
    }
}

/// `good` is a valid call, which every other probe is one edit away from.
pub(crate) fn probes(tool: &str, schema: &Value, good: &Value) -> Vec<Probe> {
    let probe = |purpose, arguments: Value| {
        Some(Probe { tool: tool.to_owned(), purpose, is_valid: accepts(schema, &arguments).ok()?, arguments })
    };
    let edited = |name: &str, value: Option<Value>| {
        let mut members = good.as_object().cloned().unwrap_or_default();
        match value {
            Some(value) => members.insert(name.to_owned(), value),
            None => members.shift_remove(name),
        };
        Value::from(members)
    };
    let is_bad = |probe: &Probe| !probe.is_valid;
    let properties = schema["properties"].as_object().cloned().unwrap_or_default();
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|one| one == name));
    let members = || good.as_object().into_iter().flatten();
    let minimal: Value =
        members().filter(|(name, _)| is_required(name)).map(|(name, value)| (name.clone(), value.clone())).collect();
    let mut all_required = schema.clone();
    all_required["required"] = properties.keys().cloned().collect();
    let mut full = example_call(&all_required).unwrap_or(good.clone());
    for (name, value) in members() {
        full[name] = value.clone();
    }

    let minimal_probe = probe(Purpose::Minimal, minimal)
        .filter(|probe| probe.is_valid)
        .or_else(|| probe(Purpose::Minimal, good.clone()));
    let full_probe = probe(Purpose::Good, full.clone())
        .filter(|probe| probe.is_valid && minimal_probe.as_ref().is_none_or(|minimal| minimal.arguments != full));
    let mut probes: Vec<Probe> = minimal_probe.into_iter().chain(full_probe).collect();
    for (name, property) in properties.iter().take(MAX_PARAMETERS) {
        let is_text = full[name].is_string() || property["type"] == "string";
        // Neither can be coerced into the right type, as `"1"` can into a number.
        let wrong = if is_text { json!({"wrong": "type"}) } else { json!("wrong type") };
        probes.extend(probe(Purpose::WrongType, edited(name, Some(wrong))).filter(is_bad));
        // A server that fills in a default has done nothing wrong.
        if is_required(name) && property.get("default").is_none() {
            probes.extend(probe(Purpose::MissingRequired, edited(name, None)).filter(is_bad));
        }
        if is_text {
            let length = property["maxLength"]
                .as_u64()
                .map_or(OVERSIZED_LENGTH, |max| (max as usize).saturating_add(1).min(OVERSIZED_LENGTH));
            probes.extend(probe(Purpose::Oversized, edited(name, Some("x".repeat(length).into()))));
        }
    }
    probes
}
