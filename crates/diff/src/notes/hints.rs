//! Tool annotations that became less safe.

use driftless_contract::Tool;

use crate::{Finding, rules};

/// A hint, its safe value, and what it means to lose that. MCP makes the other value each hint's default.
const HINTS: [(&str, bool, &str); 4] = [
    ("readOnlyHint", true, "no longer read-only"),
    ("destructiveHint", false, "may now be destructive"),
    ("idempotentHint", true, "no longer idempotent"),
    ("openWorldHint", false, "may now reach the outside world"),
];

pub fn findings(old: Tool, new: Tool) -> Vec<Finding> {
    let is_safe = |tool: Tool, hint: &str, safe: bool| tool.json()["annotations"][hint] == safe;
    let [was_read_only, is_read_only] = [old, new].map(|tool| is_safe(tool, "readOnlyHint", true));
    let lost = HINTS.iter().filter(|&&(hint, safe, _)| {
        // A tool that only reads destroys nothing, and may be repeated.
        let is_implied = matches!(hint, "destructiveHint" | "idempotentHint");
        let was_safe = is_safe(old, hint, safe) || (hint == "destructiveHint" && was_read_only);
        was_safe && !is_safe(new, hint, safe) && !(is_implied && is_read_only)
    });
    let changes: Vec<String> = lost.map(|(hint, _, loss)| format!("{loss} (`{hint}`)")).collect();
    if changes.is_empty() {
        return Vec::new();
    }
    vec![Finding::new(&rules::ANNOTATION_LESS_SAFE, old.name(), "", changes.join("; "))]
}
