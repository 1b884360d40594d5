//! Keeps the user's own values out of all that is shown or stored, even when a server repeats them.

use std::path::Path;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use driftless_contract::secrets::{REDACTED, is_secret_name};
use driftless_contract::{Contract, Surface, Target};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use serde_json::Value;
use url::Url;

use crate::Launch;

/// Anything shorter is in ordinary text by chance.
const MIN_LENGTH: usize = 4;
const MIN_LENGTH_IN_TOOLS: usize = 8;
const MIN_KEY_LENGTH: usize = 16;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Longest first, so that no value is cut up by the removal of one that it contains.
    values: Vec<Secret>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Secret {
    text: String,
    reach: Reach,
}

/// What a value is taken out of. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Output,
    /// The address of a resource may hold even a short password.
    Surface,
    Tools,
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}

/// Some services put the key into the path, so a long segment is shown only if it reads as words and small numbers.
pub(crate) fn may_be_key(segment: &str) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([a-z]{0,20}([A-Z][a-z]{2,20}){0,5}|[A-Z]{2,4}|[a-z]?[0-9]{1,4})$").expect("a valid pattern")
    });
    segment.len() >= MIN_KEY_LENGTH && !segment.split(['-', '_', '.', '@']).all(|part| WORD.is_match(part))
}

/// The narrower test, for what is taken out of tool lists. A change to it would make stored tools look changed.
fn looks_random(segment: &str) -> bool {
    let has = |kind: fn(&char) -> bool| segment.chars().any(|c| kind(&c));
    let longest_run = segment.split(['-', '_', '.']).map(str::len).max().unwrap_or_default();
    segment.len() >= 20 && longest_run >= 12 && has(char::is_ascii_digit) && has(char::is_ascii_alphabetic)
}

/// The value as it is, and as a server may repeat it: in JSON, in a URL, in a form, and in Base64.
fn encodings(value: &str) -> [String; 5] {
    let quoted = Value::from(value).to_string();
    [
        value.to_owned(),
        quoted[1..quoted.len() - 1].to_owned(),
        utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        BASE64_STANDARD.encode(value),
    ]
}

fn redact<'a>(text: &str, secrets: impl Iterator<Item = &'a Secret>) -> String {
    let mut text = text.to_owned();
    for secret in secrets {
        text = text.replace(secret.text.as_str(), REDACTED);
    }
    text
}

/// For what is compared later: a short value such as `test` is left inside a longer word, and as a URL's scheme.
fn redact_whole<'a>(text: &str, secrets: impl Iterator<Item = &'a Secret>) -> String {
    let mut text = text.to_owned();
    for secret in secrets {
        let starts: Vec<usize> = text.rmatch_indices(&secret.text).map(|(start, _)| start).collect();
        for start in starts {
            let end = start + secret.text.len();
            let is_in_a_word =
                text[..start].ends_with(char::is_alphabetic) || text[end..].starts_with(char::is_alphabetic);
            let is_by_chance =
                (is_in_a_word && secret.text.len() < MIN_LENGTH_IN_TOOLS) || text[end..].starts_with("://");
            if !is_by_chance {
                text.replace_range(start..end, REDACTED);
            }
        }
    }
    text
}

impl Secrets {
    pub fn of(target: &Target, launch: &Launch) -> Self {
        let mut secrets = Self::default();
        secrets.add_arguments(&launch.args);
        for (name, value) in &launch.env {
            secrets.add(name, value);
        }
        for (name, value) in &launch.headers {
            secrets.add_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        match target {
            Target::Hosted(url) => secrets.add_url(url),
            Target::Command(words) => secrets.add_arguments(&words[1..]),
            _ => {}
        }
        secrets
    }

    /// Also adds the parts of the value, such as the token after `Bearer`, or each cookie.
    fn add_header(&mut self, name: &str, value: &str) {
        self.add(name, value);
        for part in value.split([' ', ';']).skip(1) {
            self.add(name, part);
        }
        for part in value.split([' ', ';', '=']).skip(1) {
            self.add(name, part);
        }
    }

    fn add_arguments(&mut self, arguments: &[String]) {
        let mut previous = "";
        for argument in arguments {
            match argument.split_once(['=', ' ']) {
                Some((name, value)) if !name.contains('/') => {
                    self.add(name, value);
                    if let Some(last) = value.rsplit([' ', '=']).next() {
                        self.add(name, last);
                    }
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
        for (name, value) in url.query_pairs() {
            self.add(&name, &value);
        }
        for segment in url.path().split('/').filter(|segment| may_be_key(segment) || looks_random(segment)) {
            self.insert(segment, if looks_random(segment) { Reach::Tools } else { Reach::Surface });
        }
    }

    /// A file that exists is no secret, and neither is a tool's own word, such as `search`, given as a setting.
    pub fn add(&mut self, name: &str, value: &str) {
        let has_secret_name = is_secret_name(name);
        if value.len() < MIN_LENGTH || (!has_secret_name && Path::new(value).exists()) {
            return;
        }
        let is_word = value.len() < 20 && value.chars().all(|c| c.is_ascii_lowercase() || "_,".contains(c));
        let reach = if value.len() >= MIN_LENGTH_IN_TOOLS && (has_secret_name || !is_word) {
            Reach::Tools
        } else if has_secret_name {
            Reach::Surface
        } else {
            Reach::Output
        };
        self.insert(value, reach);
        if let Some(url) = Url::parse(value).ok().filter(Url::has_host) {
            self.add_url(&url);
        }
    }

    fn insert(&mut self, value: &str, reach: Reach) {
        self.values.extend(encodings(value).map(|text| Secret { text, reach }));
        self.values.sort_by(|one, other| (other.text.len(), other).cmp(&(one.text.len(), one)));
        self.values.dedup();
    }

    pub fn scrub(&self, text: &str) -> String {
        redact(text, self.values.iter())
    }

    pub fn scrub_contract(&self, contract: Contract) -> Contract {
        // A setting such as `ENABLED=get-issue` names a tool.
        let names_a_tool = |value: &str| {
            value.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c))
                && contract.tools().any(|tool| tool.name() == value)
        };
        let mut secrets = self.clone();
        secrets.values.retain(|secret| secret.reach == Reach::Tools && !names_a_tool(&secret.text));
        if secrets.values.is_empty() {
            return contract;
        }
        Contract::new(contract.values().map(|entry| secrets.scrub_json(entry)).collect())
    }

    pub fn scrub_json(&self, json: &Value) -> Value {
        self.scrub_within(json, Reach::Tools)
    }

    pub fn scrub_surface(&self, surface: &Surface) -> Surface {
        let scrub = |json: &Value| self.scrub_within(json, Reach::Surface);
        let scrub_list = |list: &Option<Vec<Value>>| list.as_ref().map(|list| list.iter().map(scrub).collect());
        Surface {
            prompts: scrub_list(&surface.prompts),
            resources: scrub_list(&surface.resources),
            resource_templates: scrub_list(&surface.resource_templates),
            instructions: surface.instructions.as_ref().map(|text| redact_whole(text, self.reaching(Reach::Surface))),
            capabilities: surface.capabilities.as_ref().map(scrub),
            unsteady: surface.unsteady.clone(),
        }
    }

    fn reaching(&self, reach: Reach) -> impl Iterator<Item = &Secret> {
        self.values.iter().filter(move |secret| secret.reach >= reach)
    }

    /// A short value may be a word of the protocol, so only those that reach tools are taken out of keys.
    fn scrub_within(&self, json: &Value, reach: Reach) -> Value {
        let scrub_member = |(key, value): (&String, &Value)| {
            (redact(key, self.reaching(Reach::Tools)), self.scrub_within(value, reach))
        };
        match json {
            Value::String(text) if reach == Reach::Surface => redact_whole(text, self.reaching(reach)).into(),
            Value::String(text) => redact(text, self.reaching(reach)).into(),
            Value::Array(items) => items.iter().map(|item| self.scrub_within(item, reach)).collect(),
            Value::Object(members) => members.iter().map(scrub_member).collect(),
            other => other.clone(),
        }
    }
}

/// A target of the user's own without the parts that may be secrets.
pub fn redacted_target(target: &Target) -> String {
    match target {
        Target::Hosted(url) => redacted_url(url, |segment| may_be_key(segment) || looks_random(segment)).into(),
        Target::Command(words) => Target::Command(redacted_command(words)).to_string(),
        other => other.to_string(),
    }
}

/// The name under which databases at migration 4 keep a private endpoint.
pub fn formerly_redacted_url(url: &Url) -> String {
    redacted_url(url, looks_random).into()
}

fn redacted_url(url: &Url, is_key: fn(&str) -> bool) -> Url {
    let mut shown = url.clone();
    let _ = shown.set_username("");
    let _ = shown.set_password(None);
    let path = url.path().split('/').map(|segment| if is_key(segment) { REDACTED } else { segment });
    shown.set_path(&path.collect::<Vec<_>>().join("/"));
    if url.query().is_some() {
        let mut query = shown.query_pairs_mut();
        query.clear();
        for (name, value) in url.query_pairs() {
            // A name with no value may itself be the secret.
            let name = if value.is_empty() { REDACTED } else { &*name };
            query.append_pair(name, REDACTED);
        }
    }
    shown
}

fn redacted_command(words: &[String]) -> Vec<String> {
    let mut shown = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let is_public = index == 0 || is_option(word) || Path::new(word).exists();
        shown.push(if is_public { word.clone() } else { REDACTED.to_owned() });
    }
    shown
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
    fn a_weak_password_leaves_the_words_and_schemes_that_hold_it() {
        let launch = Launch::parse(&[], &["API_KEY=test".into(), "PASSWORD=postgres".into()], &[]).unwrap();
        let listing = |text: &str| Surface { prompts: Some(vec![json!({"name": text})]), ..Surface::default() };
        let scrubbed = Secrets::of(&"npm:x".parse().unwrap(), &launch)
            .scrub_surface(&listing("write-tests postgres://a:postgres@h?key=test"));
        assert_eq!(scrubbed, listing("write-tests postgres://a:REDACTED@h?key=REDACTED"));
    }

    #[test]
    fn a_setting_that_names_a_tool_leaves_the_name() {
        let launch = Launch::parse(&[], &["ENABLED=get-issue".into()], &[]).unwrap();
        let contract = Contract::new(vec![json!({"name": "get-issue", "inputSchema": {}})]);
        assert_eq!(Secrets::of(&"npm:x".parse().unwrap(), &launch).scrub_contract(contract.clone()), contract);
    }

    #[test]
    fn a_tool_that_is_named_in_its_address_keeps_its_name() {
        for name in ["searchDocumentation", "search_ABCDE_docs_v2"] {
            let secrets = Secrets::of(&format!("https://h.example/{name}/mcp").parse().unwrap(), &Launch::default());
            assert_eq!(secrets.scrub_json(&json!({"name": name})), json!({"name": name}));
        }
    }

    #[test]
    fn a_shown_target_has_no_secret() {
        let shown = |target: &str| redacted_target(&target.parse().unwrap());
        assert_eq!(
            shown("https://a:b@h.example/s/k3yK3yK3yK3yK3yK3yK3y/mcp?key=1"),
            "https://h.example/s/REDACTED/mcp?key=REDACTED"
        );
        assert_eq!(
            shown("https://h.example/@ann/weather-server-2025-edition/mcp"),
            "https://h.example/@ann/weather-server-2025-edition/mcp"
        );
        for key in ["q7ZkXw3Rb-N9tLmVc2_HaQ", "ZkXwRb-NtLmVc_HaQpWxYz", "0b9f6c1e-7a52-4d0e-9c3a-5f2e8d7b6a41"] {
            assert_eq!(shown(&format!("https://h.example/{key}/mcp")), "https://h.example/REDACTED/mcp");
        }
        assert_eq!(shown("cmd:node Cargo.toml --token abc"), "cmd:node Cargo.toml --token REDACTED");
    }
}
