//! The target that one word names.

use driftless_contract::Target;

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
