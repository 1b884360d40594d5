//! Searches the product of several automata for a shortest string that each accepts or rejects as asked.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use regex_automata::hybrid::LazyStateID;

use super::Matchers;
use super::automaton::{Automaton, CharSet};
use crate::limits;
use crate::search_tree::SearchTree;

/// The steps that one search may take.
const MAX_STEPS: usize = 3_000_000;
/// Several strings are offered, because the caller may have demands that no automaton expresses.
const MAX_STRINGS: usize = 12;
/// The steps that a search goes on for, once it has a string to offer.
const MAX_STEPS_AFTER_FIRST: usize = 2000;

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
        // The product takes the automata out of the cache while it runs.
        let mut automata = Vec::new();
        let mut borrowed_patterns = Vec::new();
        for (pattern, must_match) in &language.patterns {
            if self.with_automaton(pattern, |_| Some(())).is_some() {
                if let Some(Some(automaton)) = self.automata.remove(pattern) {
                    automata.push((automaton, *must_match));
                }
                borrowed_patterns.push(pattern.clone());
            }
        }
        if !language.excluded.is_empty() {
            let words = Automaton::of_words(language.excluded.iter().map(|word| &**word), &mut self.steps);
            if let Some(automaton) = words {
                automata.push((automaton, false));
            }
        }
        let mut product = Product { automata, steps: 0 };
        let search = if self.steps > limits::STEPS { Search::GaveUp } else { product.search(language) };
        self.steps += product.steps;
        for (automaton, _) in &mut product.automata {
            self.steps += automaton.take_steps();
        }
        for (pattern, (automaton, _)) in borrowed_patterns.into_iter().zip(product.automata) {
            self.automata.insert(pattern, Some(automaton));
        }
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
        let mut letters: Vec<char> = natural.chain('!'..='~').chain("é日\n\t\0".chars()).collect();
        // A class can begin only at the start of a range, or just past the end of one.
        for &(first, last) in sets.iter().copied().flatten() {
            letters.push(first);
            if let Some(past_the_end) = (last..=char::MAX).nth(1) {
                letters.push(past_the_end);
            }
        }
        self.steps += letters.len() * sets.len() / 4;
        let mut classes = HashSet::default();
        if self.steps <= MAX_STEPS {
            letters.retain(|&c| classes.insert(sets.iter().map(|set| contains(set, c)).collect::<Vec<_>>()));
        }
        letters
    }

    /// Breadth first over states and lengths. `None` if it gave up before it found anything.
    fn walk(&mut self, alphabet: &[char], min_length: usize, max_length: usize) -> Option<Vec<String>> {
        let mut states = States::default();
        let start = self.automata.iter_mut().map(|(automaton, _)| automaton.start()).collect::<Option<_>>()?;
        let mut queue = VecDeque::from([(self.intern(start, &mut states)?, 0, None)]);
        let mut tree: SearchTree<char> = SearchTree::new();
        let mut seen = HashSet::default();
        let mut found: Vec<String> = Vec::new();
        let mut step_limit = MAX_STEPS;
        while let Some((state, length, last_letter)) = queue.pop_front() {
            if states.all[state].is_accepting && length >= min_length {
                found.push(tree.path_to(last_letter).into_iter().collect());
                step_limit = step_limit.min(self.steps + MAX_STEPS_AFTER_FIRST);
            }
            let edges = if self.steps > step_limit { None } else { self.edges(state, alphabet, &mut states) };
            let edges = match edges {
                Some(edges) if found.len() < MAX_STRINGS => edges,
                _ if found.is_empty() => return None,
                _ => break,
            };
            self.steps += 1 + edges.len();
            if length >= max_length {
                continue;
            }
            for &(letter, next) in edges.iter() {
                // Past the minimum, lengths need not be told apart.
                if seen.insert((next, (length + 1).min(min_length))) {
                    queue.push_back((next, length + 1, Some(tree.add(last_letter, letter))));
                }
            }
        }
        Some(found)
    }

    /// The number of a state, which is added if it is new.
    fn intern(&mut self, components: Vec<LazyStateID>, states: &mut States) -> Option<usize> {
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
        if let Some(edges) = &states.all[state].edges {
            return Some(edges.clone());
        }
        self.steps += alphabet.len() * (2 + self.automata.len());
        let mut edges = Vec::new();
        let mut targets = HashSet::default();
        for &letter in alphabet {
            let components = self.read(&states.all[state].components, letter)?;
            if self.is_dead(&components) {
                continue;
            }
            let next = self.intern(components, states)?;
            if targets.insert(next) {
                edges.push((letter, next));
            }
        }
        states.all[state].edges = Some(edges.into());
        states.all[state].edges.clone()
    }

    fn read(&mut self, components: &[LazyStateID], letter: char) -> Option<Vec<LazyStateID>> {
        let mut buffer = [0; 4];
        let text: &str = letter.encode_utf8(&mut buffer);
        let pairs = self.automata.iter_mut().zip(components);
        pairs.map(|((automaton, _), component)| automaton.read(*component, text)).collect()
    }

    /// Whether an automaton that must match no longer can.
    fn is_dead(&self, components: &[LazyStateID]) -> bool {
        self.automata.iter().zip(components).any(|((_, must_match), component)| *must_match && component.is_dead())
    }
}

fn contains(set: &[(char, char)], letter: char) -> bool {
    let index = set.partition_point(|&(_, last)| last < letter);
    set.get(index).is_some_and(|&(first, _)| first <= letter)
}
