//! `unevaluatedProperties` and `unevaluatedItems`, whose scope depends on which branches a value passes.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Encoder;
use crate::logic::{Node, Term};
use crate::schema::{Id, Keyword, Kind};

/// Conditional patterns and `contains` keywords are tried in every combination, so their number is capped.
const MAX_CONDITIONS: usize = 10;

/// What the other keywords evaluate, each with the conditions under which they do.
#[derive(Default)]
struct Evaluated<'g> {
    everything: Vec<Term>,
    names: BTreeMap<&'g str, Vec<Term>>,
    indices: BTreeMap<usize, Vec<Term>>,
    /// By condition: the keys that a pattern matches, or the items that a `contains` does.
    classes: BTreeMap<Term, Vec<Term>>,
}

impl<'g> Encoder<'g> {
    pub(super) fn unevaluated(&mut self, id: Id, kind: Kind, rest: Id) -> Term {
        let mut evaluated = self.evaluated(id, kind);
        let rest = self.valid(rest);
        let always = evaluated.classes.remove(&Term::TRUE).unwrap_or_default();
        if evaluated.classes.len() > MAX_CONDITIONS {
            self.logic.give_up();
            return Term::FALSE;
        }
        let mut alternatives = evaluated.everything.clone();
        for subset in 0..1_usize << evaluated.classes.len() {
            let chosen = || evaluated.classes.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
            let covered = self.logic.any(chosen().flat_map(|(_, (_, classes))| classes).chain(&always).copied());
            let mut parts = match kind {
                Kind::Object => self.other_members(&evaluated, covered, rest),
                _ => self.other_items(&evaluated, covered, rest),
            };
            parts.extend(chosen().map(|(_, (condition, _))| *condition));
            alternatives.push(self.logic.all(parts));
        }
        self.logic.any(alternatives)
    }

    fn other_members(&mut self, evaluated: &Evaluated, covered: Term, rest: Term) -> Vec<Term> {
        let named = self.named(evaluated.names.keys().copied());
        let unnamed = self.logic.all([!named, !covered]);
        let mut parts = vec![self.logic.each_member(unnamed, rest)];
        for (name, conditions) in evaluated.names.iter().filter(|(_, conditions)| !conditions.contains(&Term::TRUE)) {
            let key = self.named([*name]);
            let key = self.logic.all([key, !covered]);
            let passes = self.logic.each_member(key, rest);
            parts.push(self.logic.any(conditions.iter().copied().chain([passes])));
        }
        parts
    }

    fn other_items(&mut self, evaluated: &Evaluated, covered: Term, rest: Term) -> Vec<Term> {
        let item = self.logic.any([covered, rest]);
        let mut parts = vec![self.logic.each_item(evaluated.indices.len(), item)];
        for (&index, conditions) in &evaluated.indices {
            let passes = !self.logic.atom(Node::Item(index, !item));
            parts.push(self.logic.any(conditions.iter().copied().chain([passes])));
        }
        parts
    }

    fn evaluated(&mut self, root: Id, kind: Kind) -> Evaluated<'g> {
        let mut evaluated = Evaluated::default();
        let mut seen = HashSet::default();
        let mut queue = vec![(root, Term::TRUE)];
        while let Some((id, condition)) = queue.pop() {
            let keywords = &self.graph[id].keywords;
            if !self.logic.spend(20 + keywords.len()) || !seen.insert((id, condition)) {
                continue;
            }
            for keyword in keywords {
                match (keyword, kind) {
                    (Keyword::Additional(_), Kind::Object) | (Keyword::ItemsFrom(..), Kind::Array) => {
                        evaluated.everything.push(condition);
                    }
                    (Keyword::UnevaluatedProperties(_), Kind::Object) | (Keyword::UnevaluatedItems(_), Kind::Array) => {
                        if id != root {
                            evaluated.everything.push(condition);
                        }
                    }
                    (Keyword::Property(name, _), Kind::Object) => {
                        evaluated.names.entry(name).or_default().push(condition)
                    }
                    (Keyword::Item(index, _), Kind::Array) => {
                        evaluated.indices.entry(*index).or_default().push(condition)
                    }
                    (Keyword::PatternProperty(pattern, _), Kind::Object) => {
                        evaluated.classes.entry(condition).or_default().push(self.matches(pattern));
                    }
                    (Keyword::Contains { schema, .. }, Kind::Array) => {
                        evaluated.classes.entry(condition).or_default().push(self.valid(*schema));
                    }
                    _ => {
                        for (branch, own) in self.conditional_branches(keyword) {
                            queue.push((branch, self.logic.all([condition, own])));
                        }
                    }
                }
            }
        }
        evaluated
    }

    /// The subschemas whose evaluations a keyword passes on, each with the condition under which it does.
    fn conditional_branches(&mut self, keyword: &Keyword) -> Vec<(Id, Term)> {
        match *keyword {
            Keyword::Also(id) => vec![(id, Term::TRUE)],
            Keyword::AnyOf(ref ids) | Keyword::OneOf(ref ids) => ids.iter().map(|&id| (id, self.valid(id))).collect(),
            Keyword::DependentSchema(name, id) => vec![(id, self.has(name))],
            Keyword::If { test, then, otherwise } => {
                let passes = self.valid(test);
                let branches = [(Some(test), passes), (then, passes), (otherwise, !passes)];
                branches.into_iter().filter_map(|(id, condition)| Some((id?, condition))).collect()
            }
            _ => Vec::new(),
        }
    }
}
