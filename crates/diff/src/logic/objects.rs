//! Finds an object: the keys that it must have, then one for each thing that some member must do.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::search::Literal;
use super::{Answer, DoubtReason, Json, Logic, Node, Term};
use crate::limits::{self, recurse};
use crate::path::Step;
use crate::schema::Kind;

/// Formulas for a key and for its value.
#[derive(Clone, Copy)]
struct MemberFormula {
    key: Term,
    value: Term,
}

impl MemberFormula {
    const ANY: Self = Self { key: Term::TRUE, value: Term::TRUE };
}

/// The keys chosen so far, with the formulas of their values.
type ChosenKeys = BTreeMap<Rc<str>, Term>;

#[derive(Default)]
struct Constraints {
    min_members: usize,
    max_members: usize,
    required: Vec<Rc<str>>,
    /// What holds of a key's value, if the key is there.
    named: Vec<(Rc<str>, Term)>,
    /// What holds of the value of every key of a kind.
    each: Vec<MemberFormula>,
    /// What some member satisfies.
    some: Vec<MemberFormula>,
}

impl Logic {
    pub(super) fn find_object(&mut self, literals: &[Literal]) -> Answer {
        let constraints = Constraints::new(literals);
        // Stands for "no requirement has failed"; the null is never returned.
        let mut answer = Answer::Found(Json::Null);
        let mut chosen = ChosenKeys::new();
        for name in &constraints.required {
            let value = self.value_of(&constraints, name);
            chosen.insert(name.clone(), value);
            if let Err(failure) = self.solve(value).needed_at(|| Step::Key(name.clone())) {
                answer.merge_requirement(failure);
            }
            if answer == Answer::Empty {
                return answer;
            }
        }
        match self.choose(&constraints, &constraints.some, chosen) {
            found @ Answer::Found(_) => return found,
            failure => answer.merge_requirement(failure),
        }
        answer
    }

    /// All that is asked of a key's value, if the key is there.
    fn value_of(&mut self, constraints: &Constraints, name: &Rc<str>) -> Term {
        let start = constraints.named.partition_point(|(named, _)| named < name);
        let named = constraints.named[start..].iter().take_while(|(named, _)| named == name);
        let mut parts: Vec<Term> = named.map(|(_, value)| *value).collect();
        for &MemberFormula { key, value } in &constraints.each {
            let applies = self.applies(key, name);
            parts.push(self.implies(applies, value));
        }
        self.all(parts)
    }

    fn applies(&mut self, key: Term, name: &Rc<str>) -> Term {
        match self.eval(key, &Json::String(name.clone())) {
            Some(truth) => Term::TRUE.negated_unless(truth),
            None => self.atom(Node::Opaque(format!("whether {name:?} matches pattern {key:?}").into())),
        }
    }

    /// Gives each of the `pending` demands to a key: one that is chosen, one that is named, or a fresh one.
    fn choose(&mut self, constraints: &Constraints, pending: &[MemberFormula], chosen: ChosenKeys) -> Answer {
        if chosen.len().max(constraints.min_members) > constraints.max_members || !self.spend(chosen.len() + 1) {
            return Answer::Empty;
        }
        let Some((&demand, pending)) = pending.split_first() else { return self.pad(constraints, chosen) };
        let mut answer = Answer::Empty;
        let known = constraints.known_names(&chosen);
        for name in &known {
            let applies = self.applies(demand.key, name);
            if applies == Term::FALSE {
                continue;
            }
            let so_far = chosen.get(name).copied().unwrap_or_else(|| self.value_of(constraints, name));
            let value = self.all([applies, so_far, demand.value]);
            if answer.merge_alternative(self.try_member(constraints, pending, &chosen, name.clone(), value)) {
                return answer;
            }
        }
        for (name, value) in self.fresh_members(constraints, &known, demand, pending, &mut answer) {
            if answer.merge_alternative(self.try_member(constraints, pending, &chosen, name, value)) {
                break;
            }
        }
        answer
    }

    /// Adds one member to the chosen ones, and goes on to the `pending` demands.
    fn try_member(
        &mut self,
        constraints: &Constraints,
        pending: &[MemberFormula],
        chosen: &ChosenKeys,
        name: Rc<str>,
        value: Term,
    ) -> Answer {
        let mut answer = Answer::from_result(self.solve(value).needed_at(|| Step::Key(name.clone())));
        if answer == Answer::Empty {
            return answer;
        }
        let mut chosen = chosen.clone();
        chosen.insert(name, value);
        match recurse(|| self.choose(constraints, pending, chosen)) {
            found @ Answer::Found(_) => return found,
            failure => answer.merge_requirement(failure),
        }
        answer
    }

    /// One key that is not `known` from each class of keys that the formulas can tell apart.
    fn fresh_members(
        &mut self,
        constraints: &Constraints,
        known: &[Rc<str>],
        demand: MemberFormula,
        pending: &[MemberFormula],
        failure: &mut Answer,
    ) -> Vec<(Rc<str>, Term)> {
        let taken = self.among(known.iter().cloned().map(Json::String));
        let string = self.is(Kind::String);
        let fresh_key = self.all([string, !taken, demand.key]);
        let mut classes = vec![MemberFormula { key: fresh_key, value: demand.value }];
        for &each in &constraints.each {
            classes = self.split_classes(classes, each);
        }
        for later in pending {
            classes = self.split_classes(classes, MemberFormula { key: later.key, value: Term::TRUE });
        }
        let mut members = Vec::new();
        for MemberFormula { key, value } in classes {
            match self.solve(key) {
                Answer::Found(Json::String(name)) => members.push((name, value)),
                doubt if self.solve(value) != Answer::Empty => {
                    failure.merge_alternative(doubt);
                }
                _ => {}
            }
        }
        members
    }

    /// Splits each class into the keys outside `by.key` and those inside it, whose values must satisfy `by.value`.
    fn split_classes(&mut self, classes: Vec<MemberFormula>, by: MemberFormula) -> Vec<MemberFormula> {
        let mut possible = Vec::new();
        for MemberFormula { key, value } in classes {
            let inside = MemberFormula { key: self.all([key, by.key]), value: self.all([value, by.value]) };
            let outside = MemberFormula { key: self.all([key, !by.key]), value };
            for class in [outside, inside] {
                if class.value != Term::FALSE && self.spend(4) && self.solve(class.key) != Answer::Empty {
                    possible.push(class);
                }
            }
        }
        possible
    }

    /// Adds keys until there are enough, then finds the values.
    fn pad(&mut self, constraints: &Constraints, mut chosen: ChosenKeys) -> Answer {
        let mut failure = Answer::Empty;
        while chosen.len() < constraints.min_members {
            if constraints.min_members > limits::WITNESS_BYTES / 8 || self.is_exhausted() {
                return DoubtReason::TooLarge.into();
            }
            let known = constraints.known_names(&chosen);
            let mut options: Vec<(Rc<str>, Term)> = Vec::new();
            for name in known.iter().filter(|name| !chosen.contains_key(*name)) {
                options.push((name.clone(), self.value_of(constraints, name)));
            }
            options.extend(self.fresh_members(constraints, &known, MemberFormula::ANY, &[], &mut failure));
            let Some((name, value)) = self.first_solvable(options, &mut failure) else { return failure };
            chosen.insert(name, value);
        }
        Answer::from_result(self.solve_members(chosen))
    }

    /// The first member whose value can be found. Why the earlier ones have none is merged into `failure`.
    fn first_solvable(&mut self, options: Vec<(Rc<str>, Term)>, failure: &mut Answer) -> Option<(Rc<str>, Term)> {
        for (name, value) in options {
            let Err(other) = self.solve(value).needed_at(|| Step::Key(name.clone())) else {
                return Some((name, value));
            };
            failure.merge_alternative(other);
        }
        None
    }

    fn solve_members(&mut self, chosen: ChosenKeys) -> Result<Json, Answer> {
        let mut members = BTreeMap::new();
        for (name, formula) in chosen {
            let value = self.solve(formula).needed_at(|| Step::Key(name.clone()))?;
            members.insert(name, value);
        }
        Ok(Json::Object(members.into()))
    }
}

impl Constraints {
    fn new(literals: &[Literal]) -> Self {
        let mut constraints = Self { max_members: usize::MAX, ..Self::default() };
        for &(ref node, asserted) in literals {
            match *node {
                Node::Member(ref name, value) => {
                    constraints.named.push((name.clone(), value.negated_unless(asserted)));
                    if asserted {
                        constraints.required.push(name.clone());
                    }
                }
                Node::SomeMember { key, value } if asserted => constraints.some.push(MemberFormula { key, value }),
                Node::SomeMember { key, value } => constraints.each.push(MemberFormula { key, value: !value }),
                Node::MinMembers(count) if asserted => constraints.min_members = constraints.min_members.max(count),
                Node::MinMembers(count) => constraints.max_members = constraints.max_members.min(count - 1),
                _ => {}
            }
        }
        constraints.named.sort_unstable();
        constraints
    }

    /// The chosen keys, then the other named ones.
    fn known_names(&self, chosen: &ChosenKeys) -> Vec<Rc<str>> {
        let others = self.named.iter().map(|(name, _)| name).filter(|name| !chosen.contains_key(*name));
        let mut names: Vec<Rc<str>> = chosen.keys().chain(others).cloned().collect();
        names.dedup();
        names
    }
}
