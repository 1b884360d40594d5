//! Reads JSON as people save it: with a byte-order mark, in UTF-16, with comments, or among log lines.

use std::borrow::Cow;

use serde_json::Value;

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// The deepest nesting of arrays and objects that is read.
pub const MAX_JSON_DEPTH: usize = 127;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("line {line}: nested deeper than the limit of {MAX_JSON_DEPTH} levels")]
    TooDeep { line: usize },
    #[error("line {line}: not valid {encoding}; save the file as UTF-8")]
    Encoding { line: usize, encoding: &'static str },
    #[error("it is empty")]
    Empty,
    #[error("it holds no JSON object or array")]
    NoJson,
    #[error("line {line}, column {column}: {problem}")]
    Syntax { line: usize, column: usize, problem: String },
    #[error("it holds more than one JSON document (lines {first} and {second}); keep one")]
    SeveralDocuments { first: usize, second: usize },
    #[error("it is not a tool list: {0}")]
    NotAToolList(String),
    #[error("the list is cut short: it still has a `nextCursor`; save every page as one list")]
    CutShort,
    #[error("it is a JSON-RPC error, not a tool list: {0}")]
    RpcError(String),
    #[error("it records a capture that failed ({0}), so it has no tool list")]
    FailedCapture(String),
}

/// One JSON document of a file, and the line on which it starts.
pub(crate) struct Document {
    pub line: usize,
    pub value: Value,
}

/// The one JSON document in a file.
pub fn read_json(bytes: &[u8]) -> Result<Value, ReadError> {
    let mut documents = read_documents(bytes)?;
    if documents.len() > 1 {
        documents.retain(|document| !is_log_record(&document.value));
    }
    only(documents)
}

pub(crate) fn only(mut documents: Vec<Document>) -> Result<Value, ReadError> {
    match documents.as_slice() {
        [first, second, ..] => Err(ReadError::SeveralDocuments { first: first.line, second: second.line }),
        _ => documents.pop().map(|document| document.value).ok_or(ReadError::NoJson),
    }
}

fn is_log_record(value: &Value) -> bool {
    ["level", "msg", "severity"].iter().any(|key| value.get(key).is_some())
}

/// Every object or array that starts a line. Other lines are logs, and are passed over.
pub(crate) fn read_documents(bytes: &[u8]) -> Result<Vec<Document>, ReadError> {
    let text = read_text(bytes)?;
    if let Ok(value) = serde_json::from_str(&text) {
        return Ok(vec![Document { line: 1, value }]);
    }
    if text.trim().is_empty() {
        return Err(ReadError::Empty);
    }
    let mut text = text.into_owned().into_bytes();
    let (mut documents, mut at, mut line) = (Vec::new(), 0, 1);
    while at < text.len() {
        let start = skip_blanks(&text, at);
        line += newlines(&text[at..start]);
        // A saved event stream has its JSON after `data:`.
        let start = if text[start..].starts_with(b"data:") { skip_spaces(&text, start + 5) } else { start };
        at = if starts_document(&text, start) {
            let end = blank_extras(&mut text, start, line)?;
            documents.push(Document { line, value: parse(&text[start..end], line)? });
            line += newlines(&text[start..end]);
            // A sibling after the closing bracket means that the document's own opening was lost.
            if matches!(text.get(skip_blanks(&text, end)), Some(b',' | b']' | b'}')) {
                let problem = "JSON continues after the end of the document".to_owned();
                return Err(ReadError::Syntax { line, column: 1, problem });
            }
            end
        } else {
            end_of_line(&text, start)
        };
    }
    if documents.is_empty() { Err(ReadError::NoJson) } else { Ok(documents) }
}

/// The text of a file in UTF-8 or UTF-16, without its byte-order mark.
pub fn read_text(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let mut text = String::with_capacity(bytes.len() / 2);
        for decoded in char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)) {
            let fault = |_| ReadError::Encoding { line: newlines(text.as_bytes()) + 1, encoding: "UTF-16" };
            let character = decoded.map_err(fault)?;
            text.push(character);
        }
        Ok(Cow::Owned(text))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Ok(Cow::Borrowed(text.trim_start_matches('\u{feff}'))),
            Err(fault) => {
                Err(ReadError::Encoding { line: newlines(&bytes[..fault.valid_up_to()]) + 1, encoding: "UTF-8" })
            }
        },
    }
}

fn newlines(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}

fn end_of_line(text: &[u8], from: usize) -> usize {
    text[from..].iter().position(|byte| matches!(byte, b'\n' | b'\r')).map_or(text.len(), |offset| from + offset)
}

fn skip_spaces(text: &[u8], from: usize) -> usize {
    from + text[from..].iter().take_while(|&&byte| byte == b' ').count()
}

/// Where the comment that starts here ends.
fn comment_end(text: &[u8], at: usize) -> Option<usize> {
    match &text[at..] {
        [b'/', b'/', ..] | [b'#', ..] => Some(end_of_line(text, at)),
        [b'/', b'*', rest @ ..] => {
            Some(rest.windows(2).position(|pair| pair == b"*/").map_or(text.len(), |offset| at + offset + 4))
        }
        _ => None,
    }
}

fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    while at < text.len() {
        match comment_end(text, at) {
            Some(end) => at = end,
            None if text[at].is_ascii_whitespace() => at += 1,
            None => break,
        }
    }
    at
}

/// Tells a document from a log line such as `[INFO] ready` or `[2026-01-01] ready`.
fn starts_document(text: &[u8], at: usize) -> bool {
    match text.get(at) {
        Some(b'{') => true,
        Some(b'[') => {
            let is_tag = text.get(at + 1).is_some_and(|next| !b"{[]\"/".contains(next) && !next.is_ascii_whitespace());
            let line = text[at..end_of_line(text, at)].trim_ascii_end();
            let padded_tag = line.get(skip_spaces(line, 1)).is_some_and(u8::is_ascii_alphanumeric);
            !(is_tag || padded_tag) || serde_json::from_slice::<Vec<Value>>(line).is_ok()
        }
        _ => false,
    }
}

/// Overwrites the comments and trailing commas of one document with spaces, and says where it ends.
fn blank_extras(text: &mut [u8], start: usize, line: usize) -> Result<usize, ReadError> {
    let (mut at, mut depth, mut last) = (start, 0, start);
    while at < text.len() {
        if let Some(end) = comment_end(text, at) {
            text[at..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            at = end;
            continue;
        }
        match text[at] {
            b'"' => {
                at += 1;
                while at < text.len() && text[at] != b'"' {
                    at += if text[at] == b'\\' { 2 } else { 1 };
                }
            }
            b'{' | b'[' if depth == MAX_JSON_DEPTH => {
                return Err(ReadError::TooDeep { line: line + newlines(&text[start..at]) });
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => {
                if text[last] == b',' {
                    text[last] = b' ';
                }
                depth -= 1;
                if depth == 0 {
                    return Ok(at + 1);
                }
            }
            _ => {}
        }
        if text.get(at).is_some_and(|byte| !byte.is_ascii_whitespace()) {
            last = at;
        }
        at += 1;
    }
    Ok(text.len())
}

fn parse(text: &[u8], first_line: usize) -> Result<Value, ReadError> {
    serde_json::from_slice(text).map_err(|fault| {
        let problem = if fault.is_eof() {
            "the JSON ends early; the file may be cut short".to_owned()
        } else if is_at_a_python_float(text, &fault) {
            "`NaN` and `Infinity` are not JSON; leave the keyword out".to_owned()
        } else {
            fault.to_string().split(" at line ").next().unwrap_or_default().to_owned()
        };
        ReadError::Syntax { line: first_line + fault.line().saturating_sub(1), column: fault.column(), problem }
    })
}

fn is_at_a_python_float(text: &[u8], fault: &serde_json::Error) -> bool {
    let line = text.split(|&byte| byte == b'\n').nth(fault.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(fault.column().saturating_sub(1)..).unwrap_or_default();
    rest.starts_with(b"NaN") || rest.starts_with(b"Infinity")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CLEAN: &str = r#"{"a": [1, "é // ,] \" #"]}"#;

    #[test]
    fn every_encoding_reads_the_same() {
        let units = || CLEAN.encode_utf16();
        let files: [Vec<u8>; 5] = [
            format!("\u{feff}{CLEAN}").into_bytes(),
            [0xfeff].into_iter().chain(units()).flat_map(u16::to_le_bytes).collect(),
            [0xfeff].into_iter().chain(units()).flat_map(u16::to_be_bytes).collect(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
        ];
        for file in files {
            assert_eq!(read_json(&file), Ok(json!({"a": [1, "é // ,] \" #"]})));
        }
    }

    #[test]
    fn comments_commas_and_logs_are_passed_over() {
        for file in [
            "// saved\r\n{\"a\": [1, /* one\n */ \"é // ,] \\\" #\", // last\r\n],}\r\n".to_owned(),
            format!("[INFO] it's \"ready\n[2026-01-01 10:00] up\n[ ok ] {{\n{CLEAN}\ndone\n"),
            format!("{{\"level\": 30, \"msg\": \"up\"}}\n{CLEAN}"),
            format!("event: message\ndata: {CLEAN}\n\n"),
            format!("```json\n{CLEAN}\n```\n"),
        ] {
            assert_eq!(read_json(file.as_bytes()), read_json(CLEAN.as_bytes()), "{file}");
        }
    }

    #[test]
    fn errors_name_the_cause_and_the_line() {
        let error = |file: &[u8]| read_json(file).unwrap_err().to_string();
        assert_eq!(error(b"log\n{\n\"a\": oops}"), "line 3, column 6: expected value");
        assert_eq!(
            error(b"[\n{\"a\": 1},\n{\"a\""),
            "line 3, column 4: the JSON ends early; the file may be cut short"
        );
        assert_eq!(error(b"{\n\"a\": \"\xe9\"}"), "line 2: not valid UTF-8; save the file as UTF-8");
        assert_eq!(error(b"{}\n{}"), "it holds more than one JSON document (lines 1 and 2); keep one");
        assert_eq!(error(b"\"tools\":\n[]\n}"), "line 2, column 1: JSON continues after the end of the document");
        for file in ["{\"a\": NaN}", "{\"a\": -Infinity}"] {
            assert!(error(file.as_bytes()).ends_with("are not JSON; leave the keyword out"), "{file}");
        }
        assert_eq!(error(b" \n"), "it is empty");
        assert_eq!(error(b"Not Found"), "it holds no JSON object or array");
    }

    #[test]
    fn limits_are_exact() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth)).into_bytes();
        assert!(read_json(&nested(MAX_JSON_DEPTH)).is_ok());
        assert_eq!(read_json(&nested(MAX_JSON_DEPTH + 1)), Err(ReadError::TooDeep { line: 1 }));
        assert_eq!(read_json(&vec![b' '; MAX_FILE_BYTES + 1]), Err(ReadError::TooLarge));
    }

    #[test]
    fn no_prefix_of_a_file_panics() {
        let file = "\u{feff}[x] log\ndata: {\"a\": [1, /* é */ \"\\\\\\\"\",], // c\n}".as_bytes();
        assert!((0..file.len()).all(|end| read_json(&file[..end]).is_err()));
        assert!(read_json(file).is_ok());
    }
}
