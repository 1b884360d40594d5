//! How a secret is recognised by its name, and what is shown in its place.

pub const REDACTED: &str = "REDACTED";

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "pass", "auth", "credential", "cookie", "session"].iter().any(|word| name.contains(word))
}
