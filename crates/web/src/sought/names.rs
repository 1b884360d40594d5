//! The target that one word names.

use std::sync::LazyLock;

use driftless_contract::Target;
use regex::Regex;

pub(super) fn target(text: &str) -> Option<Target> {
    let is_public = |target: &Target| !matches!(target, Target::Command(_) | Target::Wasm(_));
    text.parse::<Target>().ok().filter(is_public).map(|target| target.unversioned())
}

/// Without a version, a range, extras or a query.
pub(super) fn bare_name(spec: &str) -> &str {
    let is_after_the_name = |(at, letter): &(usize, char)| *at > 0 && "@=<>~![?".contains(*letter);
    spec.char_indices().find(is_after_the_name).map_or(spec, |(at, _)| &spec[..at])
}

pub(super) fn package(kind: &str, spec: &str) -> Option<Target> {
    target(&format!("{kind}:{}", bare_name(spec)))
}

/// As in `name@1.2.3` and `name==1.2.3`.
pub fn pinned_version(text: &str) -> Option<&str> {
    static PIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\w(?:@|==)(\d+\.\d[\w.+-]{0,60})").expect("a valid pattern"));
    Some(PIN.captures(text)?.get(1)?.as_str())
}
