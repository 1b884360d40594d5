//! The servers in a piece of a client's configuration.

use std::sync::LazyLock;

use driftless_clients::TextFile;
use driftless_contract::Target;
use regex::Regex;
use serde_json::Value;

use super::command::run_by;
use super::names::target;

const MAX_OPEN_BRACES: usize = 6;
const ADDRESS_KEYS: [&str; 3] = ["url", "httpUrl", "serverUrl"];
/// An address in them is a setting, and no server.
const SETTING_KEYS: [&str; 5] = ["env", "environment", "headers", "oauth", "auth"];

pub(super) fn targets_in(text: &str) -> Vec<Target> {
    let mut targets = Vec::new();
    collect(&as_json(text).or_else(|| as_toml(text)).unwrap_or_default(), &mut targets);
    targets
}

fn file(text: String) -> TextFile {
    TextFile { path: "pasted".into(), text }
}

/// A piece may lack its outer braces, or have some of them.
fn as_json(text: &str) -> Option<Value> {
    let is_at_an_end = |letter: char| letter.is_whitespace() || "{},".contains(letter);
    let inner = text.trim_start_matches(is_at_an_end).trim_end_matches(is_at_an_end);
    (1..=MAX_OPEN_BRACES).find_map(|count| file(format!("{{{inner}\n{}", "}".repeat(count))).json().ok())
}

/// A box of one line has turned its line ends into spaces.
fn as_toml(text: &str) -> Option<Value> {
    static LINE_START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\s(\[mcp_servers\b|(?:command|args|url|env|cwd|enabled|\w+_\w+)\s*=)").expect("a valid pattern")
    });
    file(text.to_owned()).toml().or_else(|_| file(LINE_START.replace_all(text, "\n$1").into()).toml()).ok()
}

fn collect(json: &Value, targets: &mut Vec<Target>) {
    let command = if json["command"].is_object() {
        [&json["command"]["path"], &json["command"]["args"]]
    } else {
        [&json["command"], &json["args"]]
    };
    let words = command.into_iter().flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
    let words = Vec::from_iter(words.filter_map(Value::as_str).map(str::to_owned));
    let address = ADDRESS_KEYS.iter().find_map(|key| json[key].as_str());
    match address {
        _ if !words.is_empty() => targets.extend(run_by(&words)),
        Some(address) => targets.extend(target(address)),
        None => {
            let members = json.as_object().into_iter().flatten();
            members
                .filter(|(key, _)| !SETTING_KEYS.contains(&key.as_str()))
                .for_each(|(_, inner)| collect(inner, targets));
        }
    }
}
