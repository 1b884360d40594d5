//! Takes the look-aheads off the front of a pattern, where they are only further patterns for the same string.

/// Splits `^(?!A)(?=B)C` into `^A` (must not match), `^B` and `^C`. Any other pattern comes back whole.
pub fn split_lookaheads(pattern: &str) -> Vec<(String, bool)> {
    split(pattern).unwrap_or_else(|| vec![(pattern.to_owned(), true)])
}

fn split(pattern: &str) -> Option<Vec<(String, bool)>> {
    let mut rest = pattern.strip_prefix('^')?;
    let mut parts = Vec::new();
    while rest.starts_with("(?=") || rest.starts_with("(?!") {
        let (close, _) = top_level(&rest[3..]).find(|(_, c)| *c == ')')?;
        parts.push((format!("^(?:{})", &rest[3..3 + close]), rest.starts_with("(?=")));
        rest = &rest[4 + close..];
    }
    // A back-reference would lose its group, and an alternative its anchor.
    let refers_back = pattern.split('\\').skip(1).any(|after| after.starts_with(|c| matches!(c, '1'..='9' | 'k')));
    if parts.is_empty()
        || refers_back
        || rest.starts_with(['*', '+', '?', '{'])
        || top_level(rest).any(|(_, c)| c == '|')
    {
        return None;
    }
    parts.push((format!("^{rest}"), true));
    Some(parts)
}

/// The unescaped characters outside every group and class.
fn top_level(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0;
    let mut in_class = false;
    let mut escaped = false;
    pattern.char_indices().filter(move |&(_, c)| {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            _ if in_class => in_class = c != ']',
            '[' => in_class = true,
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ => return depth == 0,
        }
        false
    })
}
