//! Moves the pinned version of one entry, and leaves every other byte of its file as it is.

use serde_json::Value;

use crate::{EditedText, Entry, FileError};

/// The file's new bytes. Each place where the old version is written is tried, until one changes this entry alone.
pub fn with_pin_moved(entry: &Entry, bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>, FileError> {
    let mut file = EditedText::of(&entry.file, bytes)?;
    let text = &file.text;
    let (_, rest_before) = entry.split_from(text)?;
    let mut edits =
        text.match_indices(old).map(|(start, _)| [&text[..start], new, &text[start + old.len()..]].concat());
    let pins_the_new = |written: Value| {
        let pinned = entry.written_as(written).command_line().and_then(|line| line.runner?.version);
        pinned.as_deref() == Some(new)
    };
    let is_right = |edited: &String| {
        entry.split_from(edited).is_ok_and(|(written, rest)| rest == rest_before && pins_the_new(written))
    };
    let problem = || format!("the version of `{}` is not written out in its entry; change it by hand", entry.name);
    file.text = edits.find(is_right).ok_or_else(|| FileError::new(&entry.file, problem()))?;
    Ok(file.bytes())
}
