//! Whether a given value satisfies a formula.

use foldhash::{HashMap, HashSet};

use super::numbers::cost;
use super::{Json, Logic, Node, Term};
use crate::limits::recurse;

const VISITS_BEFORE_MEMOISING: usize = 200;

/// Results for formulas that are shared many times over. Small evaluations are faster without it.
#[derive(Default)]
struct Memo {
    visits: usize,
    results: HashMap<(Term, *const Json), Option<bool>>,
}

impl Logic {
    /// `None` when it cannot be told.
    pub fn eval(&mut self, term: Term, value: &Json) -> Option<bool> {
        self.eval_in(term, value, &mut Memo::default())
    }

    pub fn holds(&mut self, term: Term, value: &Json) -> bool {
        self.eval(term, value) == Some(true)
    }

    fn eval_in(&mut self, term: Term, value: &Json, memo: &mut Memo) -> Option<bool> {
        if !self.spend(1) {
            return None;
        }
        let truth = match (self.node(term), value) {
            (Node::All(parts), _) => {
                let parts = parts.clone();
                self.eval_conjunction(term.positive(), &parts, value, memo)?
            }
            (&Node::Forward(slot), _) => recurse(|| self.eval_in(self.definition(slot), value, memo))?,
            (Node::Opaque(_), _) => return None,
            (Node::Is(kind), _) => *kind == value.kind(),
            (Node::Among(values), _) => values.binary_search(value).is_ok(),
            (Node::Above { limit, or_equal }, Json::Number(number)) => number > limit || (*or_equal && number == limit),
            (Node::MultipleOf(step), Json::Number(number)) => {
                let is_multiple = (&**number / &**step).is_integer();
                let steps = cost(number) + cost(step);
                self.spend(steps);
                is_multiple
            }
            (&Node::MinLength(count), Json::String(text)) => {
                self.spend(text.len() / 256);
                text.chars().count() >= count
            }
            (Node::Matches(pattern), Json::String(text)) => {
                let pattern = pattern.clone();
                self.matchers.matches(&pattern, text)?
            }
            (&Node::Formatted(format), Json::String(text)) => {
                self.spend(text.len() / 8);
                format.accepts(text)
            }
            (&Node::Item(index, item), Json::Array(items)) => {
                items.get(index).map_or(Some(false), |value| self.eval_in(item, value, memo))?
            }
            (&Node::Items { from, item, count }, Json::Array(items)) => {
                at_least(count, items.iter().skip(from).map(|value| self.eval_in(item, value, memo)))?
            }
            (Node::HasDuplicates, Json::Array(items)) => {
                self.spend(items.len());
                items.iter().collect::<HashSet<_>>().len() < items.len()
            }
            (&Node::Member(ref name, inner), Json::Object(members)) => {
                members.get(name).map_or(Some(false), |value| self.eval_in(inner, value, memo))?
            }
            (&Node::SomeMember { key, value }, Json::Object(members)) => {
                let fits = members.iter().map(|(name, inner)| match self.eval(key, &Json::String(name.clone())) {
                    Some(false) => Some(false),
                    named => at_least(2, [named, self.eval_in(value, inner, memo)].into_iter()),
                });
                at_least(1, fits)?
            }
            (Node::MinMembers(count), Json::Object(members)) => members.len() >= *count,
            _ => false,
        };
        Some(truth == term.is_positive())
    }

    fn eval_conjunction(&mut self, term: Term, parts: &[Term], value: &Json, memo: &mut Memo) -> Option<bool> {
        let key = (term, std::ptr::from_ref(value));
        memo.visits += 1;
        let truth = match memo.results.get(&key).copied() {
            Some(known) => known,
            None => {
                let any_fails = recurse(|| at_least(1, parts.iter().map(|part| self.eval_in(!*part, value, memo))));
                any_fails.map(|fails| !fails)
            }
        };
        if memo.visits > VISITS_BEFORE_MEMOISING {
            memo.results.insert(key, truth);
        }
        truth
    }
}

/// Whether `count` of the truths hold, when some may be unknown. It stops as soon as they do.
fn at_least(count: usize, truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut sure = 0;
    let mut unsure = 0;
    for truth in truths {
        sure += usize::from(truth == Some(true));
        unsure += usize::from(truth.is_none());
        if sure >= count {
            return Some(true);
        }
    }
    (sure + unsure < count).then_some(false)
}
