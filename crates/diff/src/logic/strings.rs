//! Finds a string of a given length, pattern and format.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::search::Literal;
use super::{Answer, DoubtReason, Json, Logic, Node, Term};
use crate::limits;
use crate::schema::Kind;
use crate::text::{Format, Language, Search};

struct Constraints {
    min_length: usize,
    max_length: usize,
    patterns: Vec<(Rc<str>, bool)>,
    formats: Vec<(Format, bool)>,
    excluded: Vec<Rc<str>>,
}

/// Most formats have no exact pattern, so a language with formats errs in one direction.
#[derive(Clone, Copy, PartialEq)]
enum Approximation {
    Superset,
    Subset,
}

impl Logic {
    /// `terms` are the same statements as `literals`.
    pub(super) fn find_string(&mut self, literals: &[Literal], terms: Vec<Term>) -> Answer {
        let constraints = Constraints::new(literals);
        if constraints.is_contradictory() {
            return Answer::Empty;
        }
        let goal = self.all(terms);
        let fits_a_witness = constraints.min_length < limits::WITNESS_BYTES;
        if fits_a_witness && let Some(found) = self.first_satisfying_text(goal, constraints.natural_guesses()) {
            return found;
        }
        // A superset of the wanted strings can prove that there are none. A subset holds only wanted ones.
        let mut near_misses = Vec::new();
        for approximation in [Approximation::Superset, Approximation::Subset] {
            match self.matchers.search(&constraints.language(approximation)) {
                Search::Empty if approximation == Approximation::Superset => return Answer::Empty,
                Search::Found(texts) => {
                    near_misses.extend(texts.first().cloned());
                    if let Some(found) = self.first_satisfying_text(goal, texts) {
                        return found;
                    }
                }
                _ => {}
            }
        }
        if !fits_a_witness {
            return DoubtReason::TooLarge.into();
        }
        self.first_satisfying_text(goal, constraints.pattern_guesses(near_misses))
            .unwrap_or_else(|| DoubtReason::Undecidable(Kind::String).into())
    }

    fn first_satisfying_text(&mut self, goal: Term, texts: impl IntoIterator<Item = String>) -> Option<Answer> {
        let mut values = texts.into_iter().map(|text| Json::text(&text));
        values.find(|value| self.holds(goal, value)).map(Answer::Found)
    }
}

impl Constraints {
    fn new(literals: &[Literal]) -> Self {
        let mut constraints =
            Self { min_length: 0, max_length: usize::MAX, patterns: vec![], formats: vec![], excluded: vec![] };
        for (node, asserted) in literals {
            match node {
                Node::MinLength(count) if *asserted => constraints.min_length = constraints.min_length.max(*count),
                Node::MinLength(count) => constraints.max_length = constraints.max_length.min(count - 1),
                Node::Matches(pattern) => constraints.patterns.push((pattern.clone(), *asserted)),
                Node::Formatted(format) => constraints.formats.push((*format, *asserted)),
                Node::Among(values) => constraints.excluded.extend(values.iter().filter_map(|value| match value {
                    Json::String(text) => Some(text.clone()),
                    _ => None,
                })),
                _ => {}
            }
        }
        constraints
    }

    fn is_contradictory(&self) -> bool {
        let is_implied = |format: Format| self.formats.iter().any(|&(own, asserted)| asserted && own.implies(format));
        let denies_an_implied_format = self.formats.iter().any(|&(format, asserted)| !asserted && is_implied(format));
        self.min_length > self.max_length || denies_an_implied_format
    }

    fn natural_guesses(&self) -> impl Iterator<Item = String> {
        const WORD: &str = "example";
        let samples = self.formats.iter().filter(|(_, has)| *has).flat_map(|(format, _)| format.samples());
        let length = WORD.len().clamp(self.min_length, self.max_length).min(limits::WITNESS_BYTES);
        let fitted = WORD.chars().cycle().take(length);
        // Counting down finds a free name at once when the excluded ones were made here.
        let numbered = (2..self.excluded.len() + 2).rev().take(8).map(|number| format!("{WORD}{number}"));
        let varied = ["Example", "an example", "example-1", "first line\nsecond line"];
        let samples = samples.map(|sample| sample.to_string());
        samples.chain([fitted.collect()]).chain(numbered).chain(varied.map(String::from))
    }

    /// The last resort, for patterns that no automaton can express: likely strings, repeated and slightly edited.
    fn pattern_guesses(&self, mut seeds: Vec<String>) -> impl Iterator<Item = String> {
        const MAX_GUESSES: usize = 400;
        seeds.extend(self.patterns.iter().filter_map(|(pattern, _)| jsonschema_regex::pattern_witness(pattern)));
        seeds.extend(["", "a", "1", "Aa1!", " "].map(String::from));
        seeds.retain(|seed| seed.len() < 1000);
        let letters: BTreeSet<char> = self.patterns.iter().flat_map(|(pattern, _)| pattern.chars()).collect();
        let repeated: Vec<String> =
            seeds.iter().flat_map(|seed| [1, 2, 4, 16].map(|times| seed.repeat(times))).collect();
        let edited = seeds.into_iter().flat_map(move |seed| {
            let stem = &seed[..seed.char_indices().last().map_or(0, |(at, _)| at)];
            let edits = |c: &char| [format!("{stem}{c}"), format!("{seed}{c}"), format!("{c}{seed}")];
            letters.iter().take(40).flat_map(edits).collect::<Vec<_>>()
        });
        repeated.into_iter().chain(edited).take(MAX_GUESSES)
    }

    fn language(&self, approximation: Approximation) -> Language<'_> {
        let mut patterns = self.patterns.clone();
        for &(format, asserted) in &self.formats {
            // Denying a format reverses the direction of the approximation.
            let pattern = match (approximation, asserted) {
                (Approximation::Superset, true) | (Approximation::Subset, false) => format.superset(),
                _ => Some(format.subset()),
            };
            if let Some(pattern) = pattern {
                patterns.push((Rc::from(pattern), asserted));
            }
        }
        Language { patterns, excluded: &self.excluded, min_length: self.min_length, max_length: self.max_length }
    }
}
