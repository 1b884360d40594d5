//! A word diff of two descriptions.

use driftless_contract::text::{safe_excerpt, shortened};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

/// Unchanged words shown on each side of a change.
const CONTEXT_WORDS: usize = 4;
/// Longer stretches of change are shown as replaced whole, since aligning them takes quadratic time.
const MAX_WORDS_ALIGNED: usize = 2000;
const MAX_CHANGE_CHARS: usize = 400;
const MAX_MESSAGE_CHARS: usize = 2000;

/// `None` when only white space differs.
pub fn diff(old: &str, new: &str) -> Option<String> {
    let [old, new] = [old, new].map(|text| text.split_whitespace().collect::<Vec<_>>());
    if old == new {
        return None;
    }
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count().saturating_sub(CONTEXT_WORDS + 1);
    let (old, new) = (&old[start..], &new[start..]);
    let shared_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let end = shared_end.saturating_sub(CONTEXT_WORDS + 1);
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    let operations = if old.len().max(new.len()) <= MAX_WORDS_ALIGNED {
        capture_diff_slices(Algorithm::Myers, old, new)
    } else {
        vec![DiffOp::Replace { old_index: 0, old_len: old.len(), new_index: 0, new_len: new.len() }]
    };
    let mut parts = Vec::new();
    for (position, operation) in operations.iter().enumerate() {
        let (tag, before, after) = operation.as_tag_tuple();
        let (before, after) = (&old[before], &new[after]);
        if tag == DiffTag::Equal {
            let [head, tail] =
                [position > 0, position + 1 < operations.len()].map(|shown| if shown { CONTEXT_WORDS } else { 0 });
            let cut = || [&before[..head], &["…"], &before[before.len() - tail..]].concat().join(" ");
            parts.push(if before.len() > head + tail { cut() } else { before.join(" ") });
            continue;
        }
        for (words, open, close) in [(before, "[-", "-]"), (after, "{+", "+}")] {
            parts.extend(
                (!words.is_empty()).then(|| format!("{open}{}{close}", shortened(&words.join(" "), MAX_CHANGE_CHARS))),
            );
        }
    }
    Some(safe_excerpt(&parts.join(" "), MAX_MESSAGE_CHARS))
}

#[cfg(test)]
mod tests {
    use super::diff;

    #[test]
    fn changes_are_marked_and_long_unchanged_stretches_are_cut() {
        let text = |word| format!("a b c d e f g {word} h i j k l m");
        assert_eq!(diff(&text("old"), &text("new")).unwrap(), "… d e f g [-old-] {+new+} h i j k …");
        assert_eq!(diff("", "Send\u{202e} keys").unwrap(), r"{+Send\u202e keys+}");
        assert_eq!(diff("a\n b", "a b"), None);
    }
}
