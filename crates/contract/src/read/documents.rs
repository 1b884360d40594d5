//! Finds the JSON in a saved session, where log lines stand around it.

use serde_json::Value;

use super::{ReadError, jsonc};

/// Each costs a pass over the rest of the file.
const MAX_COMMENTED_DOCUMENTS: usize = 16;

/// One JSON document of a file, and the line on which it starts.
pub(crate) struct Document {
    pub line: usize,
    pub value: Value,
}

pub(crate) fn only_document(mut documents: Vec<Document>) -> Result<Value, ReadError> {
    if let [first, second, ..] = documents.as_slice() {
        return Err(ReadError::SeveralDocuments { first: first.line, second: second.line });
    }
    documents.pop().map(|document| document.value).ok_or(ReadError::NoJson)
}

/// Every object or array that starts a line. Other lines are passed over.
pub(super) fn among_log_lines(text: &str) -> Result<Vec<Document>, ReadError> {
    let mut cursor = Cursor { rest: text, line: 1 };
    let mut documents: Vec<Document> = Vec::new();
    let mut commented_documents = 0;
    while cursor.skip_to_document() {
        let line = cursor.line;
        let prefix = jsonc::parse_prefix(cursor.rest).map_err(|error| error.located(cursor.rest, line))?;
        commented_documents += usize::from(prefix.has_comments);
        if commented_documents > MAX_COMMENTED_DOCUMENTS {
            return Err(ReadError::SeveralDocuments { first: documents[0].line, second: line });
        }
        documents.push(Document { line, value: prefix.value });
        cursor.advance(prefix.length);
        // A sibling after the closing bracket means that the document's own opening was lost.
        if cursor.rest.trim_ascii_start().starts_with([',', ']', '}']) {
            let problem = "JSON continues after the end of the document".to_owned();
            return Err(ReadError::Syntax { line: cursor.line, column: 1, problem });
        }
    }
    if documents.is_empty() { Err(ReadError::NoJson) } else { Ok(documents) }
}

struct Cursor<'a> {
    rest: &'a str,
    line: usize,
}

impl Cursor<'_> {
    fn advance(&mut self, length: usize) {
        let (passed, rest) = self.rest.split_at(length);
        self.line += passed.matches('\n').count();
        self.rest = rest;
    }

    /// False at the end of the text.
    fn skip_to_document(&mut self) -> bool {
        while !self.rest.is_empty() {
            let trimmed = self.rest.trim_ascii_start();
            // A saved event stream has its JSON after `data:`.
            let content = trimmed.strip_prefix("data:").map_or(trimmed, |data| data.trim_start_matches(' '));
            self.advance(self.rest.len() - content.len());
            if starts_document(self.rest) {
                return true;
            }
            self.advance(block_comment(self.rest).unwrap_or_else(|| first_line(self.rest)).len());
        }
        false
    }
}

/// The one that the text starts with. What is commented out is no document.
fn block_comment(text: &str) -> Option<&str> {
    let inside = text.strip_prefix("/*")?;
    let after = inside.split_once("*/").map_or("", |(_, after)| after);
    text.strip_suffix(after)
}

fn first_line(text: &str) -> &str {
    text.split(['\n', '\r']).next().unwrap_or_default()
}

/// Tells a document from a log line such as `[INFO] ready`, `[ ok ] ready` or `[2026-01-01] ready`.
fn starts_document(text: &str) -> bool {
    let Some(inside) = text.strip_prefix('[') else { return text.starts_with('{') };
    let is_tag = inside.starts_with(|next: char| !"{[]\"/".contains(next) && !next.is_ascii_whitespace());
    let is_padded_tag = inside.trim_start_matches(' ').starts_with(|next: char| next.is_ascii_alphanumeric());
    !(is_tag || is_padded_tag) || serde_json::from_str::<Vec<Value>>(first_line(text)).is_ok()
}
