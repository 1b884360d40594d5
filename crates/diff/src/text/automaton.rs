//! A pattern as a deterministic automaton, whose states are built as they are reached.

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{Compiler, WhichCaptures};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::{Class, Dot, Hir, HirKind, Repetition};

const MAX_NFA_BYTES: usize = 4 << 20;
const MAX_CACHE_BYTES: usize = 8 << 20;

/// Sorted, inclusive ranges of characters.
pub type CharSet = Vec<(char, char)>;

pub struct Automaton {
    dfa: DFA,
    cache: Cache,
    /// The sets of characters that the pattern tells apart.
    pub sets: Vec<CharSet>,
    /// The size of the cache when its growth was last counted as work.
    counted: usize,
}

impl Automaton {
    /// `None` for look-arounds, back-references and patterns that are too large or not valid.
    pub fn new(pattern: &str, steps: &mut usize) -> Option<Self> {
        *steps += pattern.len() * 20;
        let pattern = regex_syntax::parse(&with_ascii_word_boundaries(pattern)).ok()?;
        let anything = Repetition { min: 0, max: None, greedy: true, sub: Box::new(Hir::dot(Dot::AnyChar)) };
        let anything = Hir::repetition(anything);
        Self::of_whole_string(&Hir::concat(vec![anything.clone(), pattern, anything]), steps)
    }

    pub fn of_words<'w>(words: impl Iterator<Item = &'w str>, steps: &mut usize) -> Option<Self> {
        Self::of_whole_string(&Hir::alternation(words.map(|word| Hir::literal(word.as_bytes())).collect()), steps)
    }

    fn of_whole_string(pattern: &Hir, steps: &mut usize) -> Option<Self> {
        let config = regex_automata::nfa::thompson::Config::new().which_captures(WhichCaptures::None);
        let nfa = Compiler::new().configure(config.nfa_size_limit(Some(MAX_NFA_BYTES))).build_from_hir(pattern).ok();
        *steps += nfa.as_ref().map_or(MAX_NFA_BYTES, |nfa| nfa.memory_usage()) / 8;
        // Clearing a full cache would invalidate the states that a search holds, so it fails instead.
        let config = DFA::config().cache_capacity(MAX_CACHE_BYTES).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config.match_kind(MatchKind::All)).build_from_nfa(nfa?).ok()?;
        let mut sets = Vec::new();
        collect_sets(pattern, &mut sets);
        sets.sort_unstable();
        sets.dedup();
        Some(Self { cache: dfa.create_cache(), dfa, sets, counted: 0 })
    }

    /// The work of the states built since the last call.
    pub fn take_steps(&mut self) -> usize {
        let size = self.cache.memory_usage();
        let growth = size.saturating_sub(self.counted);
        self.counted = size;
        growth / 4
    }

    pub fn start(&mut self) -> Option<LazyStateID> {
        self.dfa.start_state(&mut self.cache, &start::Config::new().anchored(Anchored::Yes)).ok()
    }

    pub fn read(&mut self, state: LazyStateID, text: &str) -> Option<LazyStateID> {
        text.bytes().try_fold(state, |state, byte| self.dfa.next_state(&mut self.cache, state, byte).ok())
    }

    pub fn accepts(&mut self, state: LazyStateID) -> Option<bool> {
        Some(self.dfa.next_eoi_state(&mut self.cache, state).ok()?.is_match())
    }

    pub fn matches(&mut self, text: &str) -> Option<bool> {
        let start = self.start()?;
        let end = self.read(start, text)?;
        self.accepts(end)
    }
}

/// ECMA-262's `\b` knows only ASCII letters.
fn with_ascii_word_boundaries(pattern: &str) -> String {
    let mut rewritten = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        match escaped {
            Some(boundary @ ('b' | 'B')) => rewritten.push_str(&format!(r"(?-u:\{boundary})")),
            Some(other) => rewritten.extend([character, other]),
            None => rewritten.push(character),
        }
    }
    rewritten
}

fn collect_sets(pattern: &Hir, sets: &mut Vec<CharSet>) {
    match pattern.kind() {
        HirKind::Literal(literal) => sets.extend(String::from_utf8_lossy(&literal.0).chars().map(|c| vec![(c, c)])),
        HirKind::Class(Class::Unicode(class)) => {
            sets.push(class.iter().map(|range| (range.start(), range.end())).collect())
        }
        HirKind::Class(Class::Bytes(class)) => {
            sets.push(class.iter().map(|range| (range.start().into(), range.end().into())).collect());
        }
        HirKind::Look(_) => {
            sets.extend([vec![('\n', '\n')], vec![('\r', '\r')], vec![('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]]);
        }
        other => other.subs().iter().for_each(|inner| collect_sets(inner, sets)),
    }
}
