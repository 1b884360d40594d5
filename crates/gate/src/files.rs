//! Reads and writes the gate's files. An error names the file and the line, and never quotes a value.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use driftless_contract::{MAX_FILE_BYTES, read_json, read_text};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("cannot {verb} {}: {problem}", path.display())]
pub struct FileError {
    verb: &'static str,
    path: PathBuf,
    problem: String,
}

impl FileError {
    pub(crate) fn new(path: &Path, problem: impl ToString) -> Self {
        Self { verb: "use", path: path.to_owned(), problem: problem.to_string() }
    }
}

pub(crate) struct TextFile {
    pub path: PathBuf,
    pub text: String,
}

impl TextFile {
    /// None when there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>, FileError> {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            read => read.map_err(|error| FileError::new(path, error))?,
        };
        let text = read_text(&bytes).map_err(|error| FileError::new(path, error))?;
        // DOS programs end a file with a control-Z.
        let text = text.trim_end_matches('\x1a').replace("\r\n", "\n").replace('\r', "\n");
        Ok(Some(Self { path: path.to_owned(), text }))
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
        let first = self.text.lines().zip(1..).find(|(line, _)| line.trim_start().starts_with(['{', '[', '"']));
        if let Some((_, number)) = first.filter(|(line, _)| !line.trim_start().starts_with('{'))
            && !self.text.lines().take(first.map_or(0, |(_, number)| number)).any(|line| line.contains('{'))
        {
            return Err(self.error(format!("line {number}: expected a JSON object, which starts with {{")));
        }
        match read_json(self.text.as_bytes()) {
            Ok(value) if value.is_object() => Ok(value),
            Ok(_) | Err(driftless_contract::ReadError::NoJson) => Err(self.error("line 1: expected a JSON object")),
            Err(error) => Err(self.error(error)),
        }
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
        let after = |from: usize, key: &&str| {
            let rest = &self.text[from..];
            from + rest.find(&Value::from(*key).to_string()).or_else(|| rest.find(key)).unwrap_or(0)
        };
        self.line_at(keys.iter().fold(0, after))
    }
}

/// Replaces a file in one step, so that no reader and no crash sees half of it.
fn replace(path: &Path, text: &str, mode: u32) -> std::io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

fn unwritten(path: &Path) -> impl Fn(std::io::Error) -> FileError {
    |error| FileError { verb: "write", ..FileError::new(path, error) }
}

/// A symbolic link stays one.
pub(crate) fn write_shared(path: &Path, text: &str) -> Result<(), FileError> {
    replace(&path.canonicalize().unwrap_or(path.to_owned()), text, 0o666).map_err(unwritten(path))
}

/// The file, and any folder made for it, can be read by the user alone.
pub(crate) fn write_private(path: &Path, text: &str) -> Result<(), FileError> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path));
    made.and_then(|()| replace(path, text, 0o600)).map_err(unwritten(path))
}
