//! The words of a query or of a server's texts.

const MAX_WORD_CHARS: usize = 40;
const MAX_QUERY_WORDS: usize = 6;
/// They say nothing about which server is meant.
const GENERIC: [&str; 34] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "context", "for", "from", "in", "is", "it", "its", "mcp",
    "model", "of", "on", "or", "protocol", "server", "servers", "that", "the", "this", "to", "tool", "tools", "via",
    "with", "you", "your",
];

pub fn is_generic(word: &str) -> bool {
    GENERIC.iter().any(|generic| generic.eq_ignore_ascii_case(word))
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|run| !run.is_empty())
}

fn normal(word: &str) -> String {
    word.to_lowercase().chars().take(MAX_WORD_CHARS).collect()
}

pub(super) fn of_prose(text: &str) -> impl Iterator<Item = String> {
    runs(text).map(normal).filter(|word| !is_generic(word))
}

/// `getFileInfo` has three.
pub(super) fn of_identifier(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in text.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    runs(&spaced).map(normal).collect()
}

/// Also joins neighbours, since people write `AzureDevOps` for `azure-devops`.
pub(super) fn joined(words: &[String]) -> impl Iterator<Item = String> {
    (2..=3).flat_map(|count| words.windows(count)).map(|neighbours| normal(&neighbours.concat()))
}

/// Generic words count only in a query that has no others.
pub(super) fn of_query(text: &str) -> Vec<String> {
    let telling = Vec::from_iter(of_prose(text).take(MAX_QUERY_WORDS));
    if telling.is_empty() { runs(text).map(normal).take(MAX_QUERY_WORDS).collect() } else { telling }
}
