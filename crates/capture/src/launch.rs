//! The user's own arguments, variables and headers, and the profile that they make.

use std::collections::BTreeMap;

use driftless_contract::Target;
use driftless_contract::text::{counted, safe_excerpt};
use driftless_net::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};

/// Any value here may be a secret, so this has no `Debug`.
#[derive(Clone, Default)]
pub struct Launch {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub headers: HeaderMap,
}

/// No variant holds a value.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("--env takes NAME=VALUE, or the NAME of a variable that is set")]
    Variable,
    #[error("a header is written 'Name: value', on one line")]
    Header,
}

/// Only captures of one profile are compared.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Profile {
    /// Empty for the public profile; otherwise a keyed hash.
    pub id: String,
    /// Names without values.
    pub text: String,
}

impl Launch {
    pub fn parse(args: &[String], variables: &[String], headers: &[String]) -> Result<Self, LaunchError> {
        let mut launch = Self { args: args.to_vec(), ..Self::default() };
        for variable in variables {
            let (name, value) = parse_variable(variable).ok_or(LaunchError::Variable)?;
            launch.env.insert(name.into(), value);
        }
        for header in headers {
            let (name, value) = header.split_once(':').ok_or(LaunchError::Header)?;
            launch.add_header(name, value)?;
        }
        Ok(launch)
    }

    pub fn add_header(&mut self, name: &str, value: &str) -> Result<(), LaunchError> {
        let name = HeaderName::try_from(name.trim()).map_err(|_| LaunchError::Header)?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| LaunchError::Header)?;
        value.set_sensitive(true);
        self.headers.append(name, value);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.args.is_empty() && self.env.is_empty() && self.headers.is_empty()
    }

    /// A label stands in for the values, so that a profile outlives a token.
    pub fn private_profile(&self, target: &Target, label: Option<&str>, key: &[u8; 32]) -> Profile {
        let identity = match label {
            Some(label) => json!(label),
            None => self.identity(target),
        };
        let id = blake3::keyed_hash(key, identity.to_string().as_bytes()).to_hex()[..32].to_owned();
        Profile { id, text: self.describe(label) }
    }

    fn identity(&self, target: &Target) -> Value {
        let mut headers: Vec<_> = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
        headers.sort();
        // The same command line is another server in another folder.
        let folder = match target {
            Target::Command(_) | Target::Wasm(_) => {
                Some(std::env::current_dir().unwrap_or_default().display().to_string())
            }
            _ => None,
        };
        json!([target.unversioned().to_string(), folder, self.args, self.env, headers])
    }

    fn describe(&self, label: Option<&str>) -> String {
        let mut parts: Vec<String> = Vec::new();
        if let Some(label) = label {
            parts.push(label.to_owned());
        }
        if !self.args.is_empty() {
            parts.push(counted(self.args.len(), "argument"));
        }
        parts.extend(self.env.keys().map(|name| format!("{name}=…")));
        parts.extend(self.headers.keys().map(|name| format!("{name}: …")));
        safe_excerpt(&parts.join(", "), 300)
    }
}

/// Takes `NAME=VALUE`, or the name of a variable of this process.
fn parse_variable(variable: &str) -> Option<(&str, String)> {
    let (name, value) = match variable.split_once('=') {
        Some((name, value)) => (name, value.to_owned()),
        None => (variable, std::env::var(variable).ok()?),
    };
    (!name.is_empty()).then_some((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_follows_its_values_unless_it_has_a_label() {
        let target: Target = "npm:x".parse().unwrap();
        let profile = |token: &str, label, key| {
            Launch::parse(&[], &[format!("TOKEN={token}")], &[]).unwrap().private_profile(&target, label, &[key; 32])
        };
        assert_eq!(profile("a", None, 1), profile("a", None, 1));
        assert_ne!(profile("a", None, 1).id, profile("b", None, 1).id);
        assert_ne!(profile("a", None, 1).id, profile("a", None, 2).id);
        assert_eq!(profile("a", Some("work"), 1), profile("b", Some("work"), 1));
        assert_eq!(profile("a", Some("work"), 1).text, "work, TOKEN=…");
    }
}
