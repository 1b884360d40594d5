//! Reads text and JSON as people save them: with a byte-order mark, with comments, or among log lines.

mod documents;
mod error;
mod jsonc;

use std::borrow::Cow;

use serde_json::Value;

pub(crate) use documents::{Document, only_document};
pub use error::{MAX_FILE_BYTES, MAX_JSON_DEPTH, ReadError};

/// The text of a file: UTF-8, or the encoding that its byte-order mark names.
pub fn read_text(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(ReadError::Encoding { line: valid.split('\n').count(), encoding: encoding.name() });
    }
    Ok(text)
}

/// The one JSON document in a file.
pub fn read_json(bytes: &[u8]) -> Result<Value, ReadError> {
    let mut documents = read_documents(bytes)?;
    if documents.len() > 1 {
        documents.retain(|document| !is_log_record(&document.value));
    }
    only_document(documents)
}

/// Never empty.
pub(crate) fn read_documents(bytes: &[u8]) -> Result<Vec<Document>, ReadError> {
    let text = read_text(bytes)?;
    if text.trim().is_empty() {
        return Err(ReadError::Empty);
    }
    match jsonc::parse(&text) {
        Some(value) => Ok(vec![Document { line: 1, value }]),
        None => documents::among_log_lines(&text).map_err(|error| blame_the_encoding(&text).unwrap_or(error)),
    }
}

/// UTF-16 that has lost its byte-order mark reads as text with a NUL beside each letter.
fn blame_the_encoding(text: &str) -> Option<ReadError> {
    let starts_with_a_nul = text.chars().take(2).any(|letter| letter == '\0');
    starts_with_a_nul.then_some(ReadError::Encoding { line: 1, encoding: "UTF-8" })
}

fn is_log_record(value: &Value) -> bool {
    ["level", "msg", "severity"].iter().any(|key| value.get(key).is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CLEAN: &str = r#"{"a": [1, "é // ,] \" #"]}"#;

    #[test]
    fn every_encoding_reads_the_same() {
        let units = || CLEAN.encode_utf16();
        let files: [Vec<u8>; 3] = [
            format!("\u{feff}{CLEAN}").into_bytes(),
            [0xfeff].into_iter().chain(units()).flat_map(u16::to_le_bytes).collect(),
            [0xfeff].into_iter().chain(units()).flat_map(u16::to_be_bytes).collect(),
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
            format!("/* was:\n{{}}\n*/ {CLEAN} # saved"),
            format!("ready\n/* was:\n{{}}\n*/\n{CLEAN}"),
            format!("/* saved */ {CLEAN}\ndone"),
            format!("\"quoted log\n{}\nsee /tmp/log\n", CLEAN.replace("[1,", "[1, # one\n")),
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
        assert_eq!(error(b"{ /* one\ntwo */\n\"a\": oops}"), "line 3, column 6: expected value");
        assert_eq!(error(b"{\"a\": /2}"), "line 1, column 7: expected value");
        assert_eq!(error(b"/*\n{\"a\": 1}\n*/"), "it holds no JSON object or array");
        assert_eq!(error(b"/* one */ {\n\"a\": oops}"), "line 2, column 6: expected value");
        assert_eq!(error(b"{\0}\0"), "line 1: not valid UTF-8; save the file as UTF-8");
        assert_eq!(error(b" \n"), "it is empty");
        assert_eq!(error(b"Not Found"), "it holds no JSON object or array");
    }

    #[test]
    fn limits_are_exact() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth)).into_bytes();
        assert!(read_json(&nested(MAX_JSON_DEPTH)).is_ok());
        assert_eq!(read_json(&nested(MAX_JSON_DEPTH + 1)), Err(ReadError::TooDeep { line: 1 }));
        assert_eq!(read_json(&vec![b' '; MAX_FILE_BYTES + 1]), Err(ReadError::TooLarge));
        let commented_logs = "{\"msg\": 1,}\n".repeat(100) + CLEAN;
        assert!(matches!(read_json(commented_logs.as_bytes()), Err(ReadError::SeveralDocuments { .. })));
    }

    #[test]
    fn no_prefix_of_a_file_panics() {
        let file = "\u{feff}[x] log\ndata: {\"a\": [1, /* é */ \"\\\\\\\"\",], // c\n}".as_bytes();
        assert!((0..file.len()).all(|end| read_json(&file[..end]).is_err()));
        assert!(read_json(file).is_ok());
    }
}
