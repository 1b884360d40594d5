//! The file that CI annotations point into.

use std::collections::HashMap;

/// A tool-list file, with the line on which each name first stands.
pub struct Source {
    pub path: String,
    lines: HashMap<String, usize>,
}

impl Source {
    pub fn new(path: String, text: &str) -> Self {
        let mut lines = HashMap::new();
        for (line, number) in text.lines().zip(1..) {
            let values = line.split("\"name\"").skip(1).filter_map(|rest| rest.trim_start().strip_prefix(':'));
            for name in values.filter_map(|value| serde_json::Deserializer::from_str(value).into_iter().next()?.ok()) {
                lines.entry(name).or_insert(number);
            }
        }
        Self { path, lines }
    }

    /// The first line, for a tool that the file does not have.
    pub(super) fn line_of(&self, tool: &str) -> usize {
        self.lines.get(tool).copied().unwrap_or(1)
    }
}
