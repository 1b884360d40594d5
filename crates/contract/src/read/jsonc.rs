//! JSON with comments and trailing commas.

use json_strip_comments::strip_slice;
use serde_json::{Deserializer, Value};

use super::ReadError;

/// The value at the start of a text.
pub(super) struct Prefix {
    pub value: Value,
    pub length: usize,
    pub has_comments: bool,
}

pub(super) struct SyntaxError {
    /// Just past the byte at fault.
    offset: usize,
    cause: serde_json::Error,
}

/// None unless the whole text is one value.
pub(super) fn parse(text: &str) -> Option<Value> {
    let mut stripped = text.as_bytes().to_vec();
    strip_slice(&mut stripped).ok()?;
    serde_json::from_slice(&stripped).ok()
}

/// Anything may follow the value. The text must start with a bracket.
pub(super) fn parse_prefix(text: &str) -> Result<Prefix, SyntaxError> {
    let plain_error = match parse_plain_prefix(text.as_bytes()) {
        Ok(prefix) => return Ok(prefix),
        Err(error) => error,
    };
    let mut stripped = text.as_bytes().to_vec();
    // This stops at a stray slash, which does no harm in a log line after the value.
    let has_stray_slash = strip_slice(&mut stripped).is_err();
    let prefix = parse_plain_prefix(&stripped)?;
    if has_stray_slash && text.get(..prefix.length).and_then(parse).is_none() {
        return Err(plain_error);
    }
    Ok(Prefix { has_comments: true, ..prefix })
}

fn parse_plain_prefix(json: &[u8]) -> Result<Prefix, SyntaxError> {
    let mut values = Deserializer::from_slice(json).into_iter();
    match values.next().transpose() {
        Ok(value) => Ok(Prefix { value: value.unwrap_or_default(), length: values.byte_offset(), has_comments: false }),
        Err(cause) => {
            // Stripping keeps offsets but not line breaks, so the place is kept as an offset.
            let earlier_lines = json.split_inclusive(|byte| *byte == b'\n').take(cause.line().saturating_sub(1));
            let line_start: usize = earlier_lines.map(<[u8]>::len).sum();
            Err(SyntaxError { offset: line_start + cause.column(), cause })
        }
    }
}

impl SyntaxError {
    /// `text` is what was parsed, and `first_line` the line of the file on which it starts.
    pub fn located(&self, text: &str, first_line: usize) -> ReadError {
        let before = text.as_bytes().get(..self.offset).unwrap_or(text.as_bytes());
        let line = first_line + before.iter().filter(|byte| **byte == b'\n').count();
        let column = before.iter().rev().take_while(|byte| **byte != b'\n').count();
        let rest = text.get(self.offset.saturating_sub(1)..).unwrap_or_default();
        let message = self.cause.to_string();
        let problem = match message.split(" at line ").next().unwrap_or_default() {
            "recursion limit exceeded" => return ReadError::TooDeep { line },
            _ if self.cause.is_eof() => "the JSON ends early; the file may be cut short",
            _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => {
                "`NaN` and `Infinity` are not JSON; leave the keyword out"
            }
            problem => problem,
        };
        ReadError::Syntax { line, column, problem: problem.to_owned() }
    }
}
