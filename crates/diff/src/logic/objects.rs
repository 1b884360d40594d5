//! Finds an object: the keys that it must have, then one for each thing that some member must do.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::search::Literal;
use super::{Answer, Json, Logic, Node, Term, Why};
use crate::limits::{self, recurse};
use crate::path::Step;
use crate::schema::Kind;

/// Formulas for a key and for its value.
type Entry = (Term, Term);
/// The keys chosen so far, with the formulas of their values.
type Chosen = BTreeMap<Rc<str>, Term>;

#[derive(Default)]
struct Wanted {
    fewest: usize,
    most: usize,
    required: Vec<Rc<str>>,
    /// What holds of a key's value, if the key is there.
    named: Vec<(Rc<str>, Term)>,
    /// What holds of the value of every key of a kind.
    each: Vec<Entry>,
    /// What some member satisfies.
    some: Vec<Entry>,
}

impl Logic {
    pub(super) fn find_object(&mut self, literals: &[Literal]) -> Answer {
        let wanted = Wanted::new(literals);
        let mut answer = Answer::Found(Json::Null);
        let mut chosen = Chosen::new();
        for name in &wanted.required {
            let value = self.value_of(&wanted, name);
            chosen.insert(name.clone(), value);
            if let Err(failure) = self.solve(value).at(|| Step::Key(name.clone())) {
                answer.and(failure);
            }
            if answer == Answer::Empty {
                return answer;
            }
        }
        match self.choose(&wanted, &wanted.some, chosen) {
            found @ Answer::Found(_) => return found,
            failure => answer.and(failure),
        }
        answer
    }

    /// All that is asked of a key's value, if the key is there.
    fn value_of(&mut self, wanted: &Wanted, name: &Rc<str>) -> Term {
        let start = wanted.named.partition_point(|(named, _)| named < name);
        let named = wanted.named[start..].iter().take_while(|(named, _)| named == name);
        let mut parts: Vec<Term> = named.map(|(_, value)| *value).collect();
        for &(key, value) in &wanted.each {
            let applies = self.applies(key, name);
            parts.push(self.implies(applies, value));
        }
        self.all(parts)
    }

    fn applies(&mut self, key: Term, name: &Rc<str>) -> Term {
        match self.eval(key, &Json::String(name.clone())) {
            Some(truth) => Term::TRUE.when(truth),
            None => self.atom(Node::Opaque(format!("whether {name:?} matches pattern {key:?}").into())),
        }
    }

    /// Gives each of the `pending` demands to a key: one that is chosen, one that is named, or a fresh one.
    fn choose(&mut self, wanted: &Wanted, pending: &[Entry], chosen: Chosen) -> Answer {
        if chosen.len().max(wanted.fewest) > wanted.most || !self.spend(chosen.len() + 1) {
            return Answer::Empty;
        }
        let Some((&demand, pending)) = pending.split_first() else { return self.pad(wanted, chosen) };
        let mut answer = Answer::Empty;
        let go_on = |logic: &mut Self, name: Rc<str>, value: Term| {
            let mut outcome =
                logic.solve(value).at(|| Step::Key(name.clone())).map_or_else(|failure| failure, Answer::Found);
            if outcome != Answer::Empty {
                let mut chosen = chosen.clone();
                chosen.insert(name, value);
                match recurse(|| logic.choose(wanted, pending, chosen)) {
                    found @ Answer::Found(_) => outcome = found,
                    failure => outcome.and(failure),
                }
            }
            outcome
        };
        let known = wanted.known_names(&chosen);
        for name in &known {
            let applies = self.applies(demand.0, name);
            if applies != Term::FALSE {
                let so_far = chosen.get(name).copied().unwrap_or_else(|| self.value_of(wanted, name));
                let value = self.all([applies, so_far, demand.1]);
                if answer.or(go_on(self, name.clone(), value)) {
                    return answer;
                }
            }
        }
        for (name, value) in self.fresh_members(wanted, &known, demand, pending, &mut answer) {
            if answer.or(go_on(self, name, value)) {
                break;
            }
        }
        answer
    }

    /// One key that is not `known` from each class of keys that the formulas can tell apart.
    fn fresh_members(
        &mut self,
        wanted: &Wanted,
        known: &[Rc<str>],
        demand: Entry,
        pending: &[Entry],
        failure: &mut Answer,
    ) -> Vec<(Rc<str>, Term)> {
        let (taken, string) = (self.among(known.iter().cloned().map(Json::String)), self.is(Kind::String));
        let mut classes = vec![(self.all([string, !taken, demand.0]), demand.1)];
        for (splitter, asked) in wanted.each.iter().copied().chain(pending.iter().map(|(key, _)| (*key, Term::TRUE))) {
            for (key, value) in std::mem::take(&mut classes) {
                let inside = (self.all([key, splitter]), self.all([value, asked]));
                for class in [(self.all([key, !splitter]), value), inside] {
                    if class.1 != Term::FALSE && self.spend(4) && self.solve(class.0) != Answer::Empty {
                        classes.push(class);
                    }
                }
            }
        }
        let mut members = Vec::new();
        for (key, value) in classes {
            match self.solve(key) {
                Answer::Found(Json::String(name)) => members.push((name, value)),
                doubt if self.solve(value) != Answer::Empty => _ = failure.or(doubt),
                _ => {}
            }
        }
        members
    }

    /// Adds keys until there are enough, then finds the values.
    fn pad(&mut self, wanted: &Wanted, mut chosen: Chosen) -> Answer {
        let mut failure = Answer::Empty;
        while chosen.len() < wanted.fewest {
            if wanted.fewest > limits::WITNESS_BYTES / 8 || self.is_exhausted() {
                return Why::TooLarge.into();
            }
            let known = wanted.known_names(&chosen);
            let mut options: Vec<(Rc<str>, Term)> = Vec::new();
            for name in known.iter().filter(|name| !chosen.contains_key(*name)) {
                options.push((name.clone(), self.value_of(wanted, name)));
            }
            options.extend(self.fresh_members(wanted, &known, (Term::TRUE, Term::TRUE), &[], &mut failure));
            let usable = |(name, value): &(Rc<str>, Term)| {
                self.solve(*value).at(|| Step::Key(name.clone())).map_err(|other| failure.or(other)).is_ok()
            };
            let Some((name, value)) = options.into_iter().find(usable) else { return failure };
            chosen.insert(name, value);
        }
        let member = |(name, value): (Rc<str>, Term)| Ok((name.clone(), self.solve(value).at(|| Step::Key(name))?));
        let members: Result<BTreeMap<_, _>, Answer> = chosen.into_iter().map(member).collect();
        members.map_or_else(|failure| failure, |members| Answer::Found(Json::Object(members.into())))
    }
}

impl Wanted {
    fn new(literals: &[Literal]) -> Self {
        let mut wanted = Self { most: usize::MAX, ..Self::default() };
        for &(ref node, asserted) in literals {
            match *node {
                Node::Member(ref name, value) => {
                    wanted.named.push((name.clone(), value.when(asserted)));
                    wanted.required.extend(asserted.then(|| name.clone()));
                }
                Node::SomeMember { key, value } if asserted => wanted.some.push((key, value)),
                Node::SomeMember { key, value } => wanted.each.push((key, !value)),
                Node::Members(count) if asserted => wanted.fewest = wanted.fewest.max(count),
                Node::Members(count) => wanted.most = wanted.most.min(count - 1),
                _ => {}
            }
        }
        wanted.named.sort_unstable();
        wanted
    }

    /// The chosen keys, then the other named ones.
    fn known_names(&self, chosen: &Chosen) -> Vec<Rc<str>> {
        let others = self.named.iter().map(|(name, _)| name).filter(|name| !chosen.contains_key(*name));
        let mut names: Vec<Rc<str>> = chosen.keys().chain(others).cloned().collect();
        names.dedup();
        names
    }
}
