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
    let (old, new) = without_shared_ends(&old, &new);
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
            let head = if position > 0 { CONTEXT_WORDS } else { 0 };
            let tail = if position + 1 < operations.len() { CONTEXT_WORDS } else { 0 };
            parts.push(elided(before, head, tail));
            continue;
        }
        for (words, open, close) in [(before, "[-", "-]"), (after, "{+", "+}")] {
            if !words.is_empty() {
                let text = shortened(&words.join(" "), MAX_CHANGE_CHARS);
                parts.push(format!("{open}{text}{close}"));
            }
        }
    }
    Some(safe_excerpt(&parts.join(" "), MAX_MESSAGE_CHARS))
}

/// Leaves one shared word more than the context at each end, so that an ellipsis shows the cut.
fn without_shared_ends<'w>(old: &'w [&'w str], new: &'w [&'w str]) -> (&'w [&'w str], &'w [&'w str]) {
    let shared_start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let start = shared_start.saturating_sub(CONTEXT_WORDS + 1);
    let (old, new) = (&old[start..], &new[start..]);
    let shared_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let end = shared_end.saturating_sub(CONTEXT_WORDS + 1);
    (&old[..old.len() - end], &new[..new.len() - end])
}

/// The first `head` and the last `tail` words, with an ellipsis for any between them.
fn elided(words: &[&str], head: usize, tail: usize) -> String {
    if words.len() <= head + tail {
        return words.join(" ");
    }
    [&words[..head], &["…"], &words[words.len() - tail..]].concat().join(" ")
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
