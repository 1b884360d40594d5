//! Keeps the user's own values out of all that is shown or stored, even when a server repeats them.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use driftless_contract::{Contract, Target};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use crate::Launch;

pub const REDACTED: &str = "REDACTED";

/// Anything shorter is in ordinary text by chance.
const SHORTEST: usize = 4;
const SHORTEST_IN_TOOLS: usize = 8;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Longest first, each with whether it is also taken out of tool lists.
    values: Vec<(String, bool)>,
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "pass", "auth", "credential", "cookie", "session"].iter().any(|word| name.contains(word))
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}

/// Some services put the key into the path.
fn looks_random(segment: &str) -> bool {
    let has = |kind: fn(&char) -> bool| segment.chars().any(|c| kind(&c));
    let longest_run = segment.split(['-', '_', '.']).map(str::len).max().unwrap_or_default();
    segment.len() >= 20 && longest_run >= 12 && has(char::is_ascii_digit) && has(char::is_ascii_alphabetic)
}

impl Secrets {
    pub fn of(target: &Target, launch: &Launch) -> Self {
        let mut secrets = Self::default();
        secrets.add_arguments(&launch.args);
        launch.env.iter().for_each(|(name, value)| secrets.add(name, value));
        for (name, value) in &launch.headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            secrets.add(name.as_str(), &value);
            let parts = value.split([' ', ';']).skip(1).chain(value.split([' ', ';', '=']).skip(1));
            parts.for_each(|part| secrets.add(name.as_str(), part));
        }
        match target {
            Target::Hosted(url) => secrets.add_url(url),
            Target::Command(words) => secrets.add_arguments(&words[1..]),
            _ => {}
        }
        secrets
    }

    fn add_arguments(&mut self, arguments: &[String]) {
        let mut previous = "";
        for argument in arguments {
            match argument.split_once(['=', ' ']) {
                Some((name, value)) if !name.contains('/') => {
                    self.add(name, value);
                    value.rsplit([' ', '=']).take(1).for_each(|last| self.add(name, last));
                }
                _ if is_option(argument) => {}
                _ => self.add(previous, argument),
            }
            previous = argument;
        }
    }

    fn add_url(&mut self, url: &Url) {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        self.add("password", &decoded(url.password().unwrap_or(url.username())));
        url.query_pairs().for_each(|(name, value)| self.add(&name, &value));
        url.path().split('/').filter(|segment| looks_random(segment)).for_each(|segment| self.add("key", segment));
    }

    /// A file that exists is no secret, and neither is a tool's own word, such as `search`, given as a setting.
    pub fn add(&mut self, name: &str, value: &str) {
        let is_named = is_secret_name(name);
        if value.len() < SHORTEST || (!is_named && Path::new(value).exists()) {
            return;
        }
        let is_word = value.len() < 20 && value.chars().all(|c| c.is_ascii_lowercase() || "_,".contains(c));
        let in_tools = value.len() >= SHORTEST_IN_TOOLS && (is_named || !is_word);
        let quoted = Value::from(value).to_string();
        let spellings = [
            value.to_owned(),
            quoted[1..quoted.len() - 1].to_owned(),
            utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
            url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
            BASE64_STANDARD.encode(value),
        ];
        self.values.extend(spellings.map(|spelling| (spelling, in_tools)));
        self.values.sort_by(|one, other| (other.0.len(), other).cmp(&(one.0.len(), one)));
        self.values.dedup();
        if let Some(url) = Url::parse(value).ok().filter(Url::has_host) {
            self.add_url(&url);
        }
    }

    pub fn scrub(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, (value, _)| text.replace(value, REDACTED))
    }

    pub fn scrub_contract(&self, contract: Contract) -> Contract {
        // A setting such as `ENABLED=get-issue` names a tool.
        let names_a_tool = |value: &str| {
            value.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c))
                && contract.tools().any(|tool| tool.name() == value)
        };
        let mut secrets = self.clone();
        secrets.values.retain(|(value, in_tools)| *in_tools && !names_a_tool(value));
        match secrets.values.is_empty() {
            false => Contract::new(contract.entries().iter().map(|entry| secrets.scrub_json(entry)).collect()),
            true => contract,
        }
    }

    pub fn scrub_json(&self, json: &Value) -> Value {
        let strong = self.values.iter().filter(|(_, in_tools)| *in_tools);
        let scrub = |text: &String| strong.clone().fold(text.clone(), |text, (value, _)| text.replace(value, REDACTED));
        match json {
            Value::String(text) => scrub(text).into(),
            Value::Array(items) => items.iter().map(|item| self.scrub_json(item)).collect(),
            Value::Object(members) => members.iter().map(|(key, value)| (scrub(key), self.scrub_json(value))).collect(),
            other => other.clone(),
        }
    }
}

/// Whether the target itself is the user's own, or may hold a secret.
pub fn is_private(target: &Target) -> bool {
    matches!(target, Target::Command(_) | Target::Wasm(_)) || shown_target(target) != target.to_string()
}

/// A target of the user's own without the parts that may be secrets.
pub fn shown_target(target: &Target) -> String {
    match target {
        Target::Hosted(url) => {
            let mut shown = url.clone();
            let _ = (shown.set_username(""), shown.set_password(None));
            let path = url.path().split('/').map(|segment| if looks_random(segment) { REDACTED } else { segment });
            shown.set_path(&path.collect::<Vec<_>>().join("/"));
            if url.query().is_some() {
                let pairs = url
                    .query_pairs()
                    .map(|(name, value)| (if value.is_empty() { REDACTED.into() } else { name }, REDACTED));
                shown.query_pairs_mut().clear().extend_pairs(pairs);
            }
            shown.into()
        }
        Target::Command(words) => {
            let is_plain = |at: usize, word: &str| at == 0 || is_option(word) || Path::new(word).exists();
            let shown = words.iter().enumerate().map(|(at, word)| if is_plain(at, word) { word } else { REDACTED });
            Target::Command(shown.map(str::to_owned).collect()).to_string()
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_found_in_their_other_spellings() {
        let args = ["--db=postgres://me:p%40ssword@db/x".into(), "--verbose".into()];
        let launch =
            Launch::parse(&args, &["MODE=searching".into()], &["Authorization: Bearer a/b+c==d9".into()]).unwrap();
        let secrets = Secrets::of(&"npm:x".parse().unwrap(), &launch);
        assert_eq!(
            secrets.scrub("p@ssword a%2Fb%2Bc%3D%3Dd9 --verbose searching"),
            "REDACTED REDACTED --verbose REDACTED"
        );
        assert_eq!(secrets.scrub_json(&json!({"searching": ["p@ssword"]})), json!({"searching": ["REDACTED"]}));
    }

    #[test]
    fn a_setting_that_names_a_tool_leaves_the_name() {
        let launch = Launch::parse(&[], &["ENABLED=get-issue".into()], &[]).unwrap();
        let contract = Contract::new(vec![json!({"name": "get-issue", "inputSchema": {}})]);
        assert_eq!(Secrets::of(&"npm:x".parse().unwrap(), &launch).scrub_contract(contract.clone()), contract);
    }

    #[test]
    fn a_shown_target_has_no_secret() {
        let shown = |target: &str| shown_target(&target.parse().unwrap());
        assert_eq!(
            shown("https://a:b@h.example/s/k3yK3yK3yK3yK3yK3yK3y/mcp?key=1"),
            "https://h.example/s/REDACTED/mcp?key=REDACTED"
        );
        assert_eq!(
            shown("https://h.example/@ann/weather-server-2025-edition/mcp"),
            "https://h.example/@ann/weather-server-2025-edition/mcp"
        );
        assert_eq!(shown("cmd:node Cargo.toml --token abc"), "cmd:node Cargo.toml --token REDACTED");
    }
}
