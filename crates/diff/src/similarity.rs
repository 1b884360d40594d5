//! Compares names and descriptions, to guess at renames.

use driftless_contract::text::shortened;

/// The characters between the words of a tool's name.
pub const SEPARATORS: [char; 5] = ['_', '-', '.', '/', ':'];

/// A name without its case and separators, so that `userId` and `user_id` are equal.
pub fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// From 0 for unlike texts to 1 for equal ones.
pub fn similarity(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| folded(&shortened(text, 300)));
    if a.is_empty() || b.is_empty() { 0.0 } else { strsim::sorensen_dice(&a, &b) }
}
