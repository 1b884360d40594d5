//! Reads the files that people edit. An error names the file and the line, and never quotes a value.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use driftless_contract::{MAX_FILE_BYTES, read_json, read_text};
use regex::Regex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("cannot {verb} {}: {problem}", path.display())]
pub struct FileError {
    verb: &'static str,
    path: PathBuf,
    problem: String,
}

impl FileError {
    pub fn new(path: &Path, problem: impl ToString) -> Self {
        Self { verb: "use", path: path.to_owned(), problem: problem.to_string() }
    }

    pub fn unwritten(path: &Path, problem: impl ToString) -> Self {
        Self { verb: "write", ..Self::new(path, problem) }
    }
}

/// What a reader takes beyond plain JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Syntax {
    Strict,
    Comments,
    CommentsAndTrailingCommas,
}

pub struct TextFile {
    pub path: PathBuf,
    pub text: String,
}

/// A file's text with its own line ends, to be saved in its own encoding.
pub struct EditedText<'a> {
    original: &'a [u8],
    pub text: String,
}

impl<'a> EditedText<'a> {
    pub fn of(path: &Path, original: &'a [u8]) -> Result<Self, FileError> {
        let text = read_text(original).map_err(|error| FileError::new(path, error))?;
        Ok(Self { original, text: text.into_owned() })
    }

    pub fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let marked = format!("\u{feff}{}", self.text);
        match self.original {
            [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            [0xef, 0xbb, 0xbf, ..] => marked.into(),
            _ => self.text.clone().into(),
        }
    }
}

impl TextFile {
    /// None when there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>, FileError> {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            read => read.map_err(|error| FileError::new(path, error))?,
        };
        Self::of_bytes(path, &bytes).map(Some)
    }

    pub(crate) fn of_bytes(path: &Path, bytes: &[u8]) -> Result<Self, FileError> {
        let text = read_text(bytes).map_err(|error| FileError::new(path, error))?;
        // DOS programs end a file with a control-Z.
        let text = text.trim_end_matches('\x1a').replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { path: path.to_owned(), text })
    }

    pub fn require(path: &Path) -> Result<Self, FileError> {
        Self::read(path)?.ok_or_else(|| FileError::new(path, "there is no such file"))
    }

    pub fn error(&self, problem: impl ToString) -> FileError {
        FileError::new(&self.path, problem)
    }

    pub fn json(&self) -> Result<Value, FileError> {
        // The reader passes over log lines, which would hide these and a lost opening brace.
        if let Some(at) = self.text.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(self.error(format!("line {}: it has an unresolved merge conflict", at + 1)));
        }
        if let Some(line) = self.line_of_misplaced_start() {
            return Err(self.error(format!("line {line}: expected a JSON object, which starts with {{")));
        }
        match read_json(self.text.as_bytes()) {
            Ok(value) if value.is_object() => Ok(value),
            Ok(_) | Err(driftless_contract::ReadError::NoJson) => Err(self.error("line 1: expected a JSON object")),
            Err(error) => Err(self.error(error)),
        }
    }

    /// The least that a reader of this JSON has to allow.
    pub(crate) fn syntax(&self) -> Syntax {
        static STRING_OR_COMMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/"#).expect("a valid pattern"));
        let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
        if is_json(&self.text) {
            Syntax::Strict
        } else if is_json(&STRING_OR_COMMENT.replace_all(&self.text, "$1")) {
            Syntax::Comments
        } else {
            Syntax::CommentsAndTrailingCommas
        }
    }

    /// The first line that starts with a string or an array, unless an object has opened by then.
    fn line_of_misplaced_start(&self) -> Option<usize> {
        let mut before_any_object = self.text.lines().take_while(|line| !line.contains('{'));
        let position = before_any_object.position(|line| line.trim_start().starts_with(['[', '"']))?;
        Some(position + 1)
    }

    pub fn toml<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"string ".*""#).expect("a valid pattern"));
        toml::from_str(&self.text).map_err(|error| {
            let line = self.line_at(error.span().map_or(0, |span| span.start));
            self.error(format!("line {line}: {}", QUOTED.replace(error.message(), "a string")))
        })
    }

    fn line_at(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }

    /// The line of the last of these keys, each looked for after the one before.
    pub fn line_of(&self, keys: &[&str]) -> usize {
        let mut offset = 0;
        for key in keys {
            let rest = &self.text[offset..];
            let quoted = Value::from(*key).to_string();
            offset += rest.find(&quoted).or_else(|| rest.find(key)).unwrap_or(0);
        }
        self.line_at(offset)
    }
}
