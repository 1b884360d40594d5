//! Searches the product of several automata for a shortest string that each accepts or rejects as asked.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use regex_automata::hybrid::LazyStateID;

use super::Matchers;
use super::automaton::{Automaton, CharSet};
use crate::limits;

/// The steps that one search may take.
const MAX_STEPS: usize = 3_000_000;
/// Several strings are offered, because the caller may have demands that no automaton expresses.
const MAX_STRINGS: usize = 12;

pub struct Language<'a> {
    /// Each pattern, and whether it must match or must not.
    pub patterns: Vec<(Rc<str>, bool)>,
    pub excluded: &'a [Rc<str>],
    pub min_length: usize,
    pub max_length: usize,
}

pub enum Search {
    Empty,
    /// The most natural first. They may ignore the patterns that have no automaton.
    Found(Vec<String>),
    GaveUp,
}

impl Matchers {
    pub fn search(&mut self, language: &Language) -> Search {
        let (mut automata, mut borrowed_patterns) = (Vec::new(), Vec::new());
        for (pattern, must_match) in &language.patterns {
            if self.with_automaton(pattern, |_| Some(())).is_some() {
                automata.extend(self.automata.remove(pattern).flatten().map(|automaton| (automaton, *must_match)));
                borrowed_patterns.push(pattern.clone());
            }
        }
        if !language.excluded.is_empty() {
            let words = Automaton::of_words(language.excluded.iter().map(|word| &**word), &mut self.steps);
            automata.extend(words.map(|automaton| (automaton, false)));
        }
        let mut product = Product { automata, steps: 0 };
        let search = if self.steps > limits::STEPS { Search::GaveUp } else { product.search(language) };
        self.steps += product.steps + product.automata.iter_mut().map(|(each, _)| each.take_steps()).sum::<usize>();
        self.automata.extend(
            borrowed_patterns.into_iter().zip(product.automata.into_iter().map(|(automaton, _)| Some(automaton))),
        );
        search
    }
}

struct Product {
    automata: Vec<(Automaton, bool)>,
    steps: usize,
}

/// A state of every automaton at once.
struct State {
    components: Vec<LazyStateID>,
    is_accepting: bool,
    /// The first letter that leads to each other state, once they are known.
    edges: Option<Rc<[(char, usize)]>>,
}

#[derive(Default)]
struct States {
    all: Vec<State>,
    numbers: HashMap<Vec<LazyStateID>, usize>,
}

impl Product {
    fn search(&mut self, language: &Language) -> Search {
        let alphabet = self.alphabet();
        // A length that no witness could have is left out, which can only make the language larger.
        let min_length = if language.min_length < limits::WITNESS_BYTES { language.min_length } else { 0 };
        let Some(found) = self.walk(&alphabet, min_length, language.max_length) else { return Search::GaveUp };
        let is_plain = |c: char| c == ' ' || c.is_ascii_graphic();
        match found.first() {
            None => Search::Empty,
            Some(first) if !first.is_empty() && first.chars().all(is_plain) => Search::Found(found),
            // Engines disagree on line ends and on letters beyond ASCII, so plain text is better evidence.
            Some(_) => {
                let plain: Vec<char> = alphabet.into_iter().filter(|c| is_plain(*c)).collect();
                let better = self.walk(&plain, min_length.max(1), language.max_length).unwrap_or_default();
                Search::Found([better, found].concat())
            }
        }
    }

    /// One character from each class of those that no automaton tells apart, the most natural first.
    fn alphabet(&mut self) -> Vec<char> {
        let sets: Vec<&CharSet> = self.automata.iter().flat_map(|(automaton, _)| &automaton.sets).collect();
        let natural = ('a'..='z').chain('1'..='9').chain(['0']).chain('A'..='Z').chain("-_. /".chars());
        let edges =
            sets.iter().flat_map(|set| set.iter()).flat_map(|&(first, last)| [Some(first), (last..=char::MAX).nth(1)]);
        let mut letters: Vec<char> =
            natural.chain('!'..='~').chain("é日\n\t\0".chars()).chain(edges.flatten()).collect();
        self.steps += letters.len() * sets.len() / 4;
        let holds = |set: &CharSet, c: char| {
            set.get(set.partition_point(|range| range.1 < c)).is_some_and(|range| range.0 <= c)
        };
        let mut classes = HashSet::default();
        if self.steps <= MAX_STEPS {
            letters.retain(|&c| classes.insert(sets.iter().map(|set| holds(set, c)).collect::<Vec<_>>()));
        }
        letters
    }

    /// Breadth first over states and lengths. `None` if it gave up before it found anything.
    fn walk(&mut self, alphabet: &[char], min_length: usize, max_length: usize) -> Option<Vec<String>> {
        let mut states = States::default();
        let start = self.automata.iter_mut().map(|(automaton, _)| automaton.start()).collect::<Option<_>>()?;
        let mut queue = VecDeque::from([(self.number(start, &mut states)?, 0, None)]);
        let mut trail: Vec<(Option<usize>, char)> = Vec::new();
        let (mut seen, mut found) = (HashSet::default(), Vec::new());
        let mut step_limit = MAX_STEPS;
        while let Some((state, length, last)) = queue.pop_front() {
            if states.all[state].is_accepting && length >= min_length {
                let letters: Vec<char> =
                    std::iter::successors(last, |&at: &usize| trail[at].0).map(|at| trail[at].1).collect();
                found.push(letters.into_iter().rev().collect());
                step_limit = step_limit.min(self.steps + 2000);
            }
            let edges = if self.steps > step_limit { None } else { self.edges(state, alphabet, &mut states) };
            let Some(edges) = edges.filter(|_| found.len() < MAX_STRINGS) else {
                return Some(found).filter(|found| !found.is_empty());
            };
            self.steps += 1 + edges.len();
            for &(letter, next) in edges.iter().filter(|_| length < max_length) {
                if seen.insert((next, (length + 1).min(min_length))) {
                    trail.push((last, letter));
                    queue.push_back((next, length + 1, Some(trail.len() - 1)));
                }
            }
        }
        Some(found)
    }

    fn number(&mut self, components: Vec<LazyStateID>, states: &mut States) -> Option<usize> {
        if let Some(&number) = states.numbers.get(&components) {
            return Some(number);
        }
        let mut is_accepting = true;
        for ((automaton, must_match), component) in self.automata.iter_mut().zip(&components) {
            is_accepting &= automaton.accepts(*component)? == *must_match;
        }
        states.numbers.insert(components.clone(), states.all.len());
        states.all.push(State { components, is_accepting, edges: None });
        Some(states.all.len() - 1)
    }

    fn edges(&mut self, state: usize, alphabet: &[char], states: &mut States) -> Option<Rc<[(char, usize)]>> {
        if states.all[state].edges.is_none() {
            self.steps += alphabet.len() * (2 + self.automata.len());
            let (mut edges, mut targets) = (Vec::new(), HashSet::default());
            for &letter in alphabet {
                let pairs = self.automata.iter_mut().zip(&states.all[state].components);
                let components = pairs
                    .map(|((automaton, _), component)| automaton.read(*component, letter.encode_utf8(&mut [0; 4])));
                let components: Vec<LazyStateID> = components.collect::<Option<_>>()?;
                if !components
                    .iter()
                    .zip(&self.automata)
                    .any(|(component, (_, must_match))| *must_match && component.is_dead())
                {
                    let next = self.number(components, states)?;
                    edges.extend(targets.insert(next).then_some((letter, next)));
                }
            }
            states.all[state].edges = Some(edges.into());
        }
        states.all[state].edges.clone()
    }
}
