//! Finds an array: first a formula for each item, then the items.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::search::Literal;
use super::{Answer, DoubtReason, Json, Logic, Node, Term};
use crate::limits;
use crate::path::Step;
use crate::schema::Kind;
use crate::search_tree::SearchTree;

/// At least, or fewer than, `count` items from index `from` on satisfy `item`.
#[derive(Clone)]
struct CountBound {
    from: usize,
    item: Term,
    count: usize,
    at_least: bool,
}

#[derive(Clone)]
struct Constraints {
    min_length: usize,
    max_length: usize,
    /// What holds of the item at an index, if there is one.
    at: Vec<(usize, Term)>,
    /// What holds of every item from an index on.
    from: Vec<(usize, Term)>,
    count_bounds: Vec<CountBound>,
    has_duplicates: Option<bool>,
}

/// An array that the search for a plan has reached.
struct Prefix {
    length: usize,
    /// For each count bound, how many of the items count towards it.
    counts: Vec<usize>,
    /// Its node in the search tree.
    last_item: Option<usize>,
}

impl Logic {
    pub(super) fn find_array(&mut self, literals: &[Literal]) -> Answer {
        let constraints = Constraints::new(literals);
        let found = match constraints.has_duplicates {
            Some(true) => return self.find_with_duplicates(&constraints),
            Some(false) => self.plan(&constraints).and_then(|plan| self.fill_distinct(&constraints, &plan)),
            None => self.plan(&constraints).and_then(|plan| self.fill(&plan)),
        };
        array_answer(found)
    }

    /// All that is asked of the item at an index, apart from the count bounds.
    fn item_formula(&mut self, constraints: &Constraints, index: usize) -> Term {
        self.spend(constraints.at.len() + constraints.from.len());
        let at_index = constraints.at.iter().filter(|(at, _)| *at == index);
        let from_earlier = constraints.from.iter().filter(|(from, _)| *from <= index);
        self.all(at_index.chain(from_earlier).map(|(_, term)| *term))
    }

    /// The formulas of the items of a shortest array, by a breadth-first walk over how far each bound is used.
    fn plan(&mut self, constraints: &Constraints) -> Result<Vec<Term>, Answer> {
        let needed =
            constraints.count_bounds.iter().filter(|bound| bound.at_least).map(|bound| bound.from + bound.count);
        let min_length = needed.fold(constraints.min_length, usize::max);
        if min_length > constraints.max_length {
            return Err(Answer::Empty);
        }
        // Past this length, one more item changes nothing but the counts.
        let horizon = constraints.uniform_from().max(min_length);
        let mut tree = SearchTree::new();
        let empty = Prefix { length: 0, counts: vec![0; constraints.count_bounds.len()], last_item: None };
        let mut queue = VecDeque::from([empty]);
        let mut seen = HashSet::default();
        let mut failure = Answer::Empty;
        while let Some(Prefix { length, counts, last_item }) = queue.pop_front() {
            if length >= min_length && constraints.are_lower_bounds_met(&counts) {
                return Ok(tree.path_to(last_item));
            }
            if length > limits::WITNESS_BYTES / 4 || !self.spend(8) {
                return Err(DoubtReason::TooLarge.into());
            }
            if length == constraints.max_length {
                continue;
            }
            for (item, counts) in self.next_items(constraints, length, counts) {
                let state = ((length + 1).min(horizon), counts.clone());
                if seen.contains(&state) {
                    continue;
                }
                if let Err(other) = self.solve(item).needed_at(|| Step::Index(length)) {
                    failure.merge_alternative(other);
                    continue;
                }
                seen.insert(state);
                queue.push_back(Prefix { length: length + 1, counts, last_item: Some(tree.add(last_item, item)) });
            }
        }
        Err(failure)
    }

    /// The ways in which the item at `index` can serve the count bounds, each with the counts after it.
    fn next_items(&mut self, constraints: &Constraints, index: usize, counts: Vec<usize>) -> Vec<(Term, Vec<usize>)> {
        let mut options = vec![(self.item_formula(constraints, index), counts)];
        for (position, bound) in constraints.count_bounds.iter().enumerate().filter(|(_, bound)| bound.from <= index) {
            for (item, counts) in std::mem::take(&mut options) {
                let mut raised = counts.clone();
                raised[position] += 1;
                let (counted, passed_over) =
                    if bound.at_least { (bound.item, Term::TRUE) } else { (Term::TRUE, !bound.item) };
                if raised[position] < bound.count + usize::from(bound.at_least) {
                    options.push((self.all([item, counted]), raised));
                }
                options.push((self.all([item, passed_over]), counts));
            }
            self.spend(options.len() * constraints.count_bounds.len());
            options.retain(|(item, _)| *item != Term::FALSE);
        }
        options
    }

    fn fill(&mut self, plan: &[Term]) -> Result<Vec<Json>, Answer> {
        plan.iter().enumerate().map(|(index, item)| self.solve(*item).needed_at(|| Step::Index(index))).collect()
    }

    fn fill_distinct(&mut self, constraints: &Constraints, plan: &[Term]) -> Result<Vec<Json>, Answer> {
        let failure = match self.match_distinct(plan) {
            Ok(items) => return Ok(items),
            Err(failure) => failure,
        };
        // Another plan might succeed, unless even the items that every plan starts with cannot be distinct.
        let common: Vec<Term> = (0..plan.len()).map(|index| self.item_formula(constraints, index)).collect();
        match self.match_distinct(&common) {
            Err(Answer::Empty) => Err(Answer::Empty),
            _ if failure != Answer::Empty => Err(failure),
            _ if constraints.count_bounds.iter().any(|bound| self.lacks_distinct(constraints, bound)) => {
                Err(Answer::Empty)
            }
            _ => Err(DoubtReason::Undecidable(Kind::Array).into()),
        }
    }

    /// Whether too few distinct values exist to meet a lower bound.
    fn lacks_distinct(&mut self, constraints: &Constraints, bound: &CountBound) -> bool {
        let formulas: Vec<Term> =
            (0..=constraints.uniform_from()).map(|index| self.item_formula(constraints, index)).collect();
        let anywhere = self.any(formulas);
        let item = self.all([anywhere, bound.item]);
        bound.at_least && self.match_distinct(&vec![item; bound.count]) == Err(Answer::Empty)
    }

    /// Distinct values for the formulas, by bipartite matching. As many candidates as there are items always suffice.
    fn match_distinct(&mut self, plan: &[Term]) -> Result<Vec<Json>, Answer> {
        let mut failure = Answer::Empty;
        let mut candidates: HashMap<Term, Vec<Json>> = HashMap::default();
        for (index, &item) in plan.iter().enumerate() {
            candidates.entry(item).or_insert_with(|| self.distinct_values(item, index, plan.len(), &mut failure));
        }
        let candidates: Vec<&[Json]> = plan.iter().map(|item| &candidates[item][..]).collect();
        let mut owners = HashMap::default();
        for index in 0..plan.len() {
            if !self.augment(index, &candidates, &mut owners, &mut HashSet::default()) {
                return Err(failure);
            }
        }
        let mut items: Vec<(&Json, usize)> = owners.into_iter().collect();
        items.sort_by_key(|(_, index)| *index);
        Ok(items.into_iter().map(|(value, _)| value.clone()).collect())
    }

    /// Up to `limit` values for the item at `index`. If there are fewer, the reason is merged into `failure`.
    fn distinct_values(&mut self, item: Term, index: usize, limit: usize, failure: &mut Answer) -> Vec<Json> {
        let mut values = Vec::new();
        while values.len() < limit {
            let used = self.among(values.clone());
            match self.solve_all([item, !used]).needed_at(|| Step::Index(index)) {
                Ok(value) => values.push(value),
                Err(other) => {
                    failure.merge_alternative(other);
                    break;
                }
            }
        }
        values
    }

    /// Gives an item a free value, or one whose owner can move to another.
    fn augment<'v>(
        &mut self,
        index: usize,
        candidates: &[&'v [Json]],
        owners: &mut HashMap<&'v Json, usize>,
        tried: &mut HashSet<&'v Json>,
    ) -> bool {
        let values = candidates[index];
        if !self.spend(values.len()) {
            return false;
        }
        if let Some(free) = values.iter().find(|value| !owners.contains_key(value)) {
            owners.insert(free, index);
            return true;
        }
        for value in values {
            let owner = owners[value];
            if tried.insert(value) && limits::recurse(|| self.augment(owner, candidates, owners, tried)) {
                owners.insert(value, index);
                return true;
            }
        }
        false
    }

    /// Tries each pair of positions for the repeated value. Positions past the tuple's end are all alike.
    fn find_with_duplicates(&mut self, constraints: &Constraints) -> Answer {
        let mut answer = Answer::Empty;
        let positions = (constraints.uniform_from() + 2).min(constraints.max_length);
        for second in 1..positions {
            for first in 0..second {
                let attempt = array_answer(self.fill_with_equal_items(constraints, first, second));
                if answer.merge_alternative(attempt) || self.is_exhausted() {
                    return answer;
                }
            }
        }
        answer
    }

    fn fill_with_equal_items(
        &mut self,
        constraints: &Constraints,
        first: usize,
        second: usize,
    ) -> Result<Vec<Json>, Answer> {
        let both = [self.item_formula(constraints, first), self.item_formula(constraints, second)];
        let value = self.solve_all(both).needed_at(|| Step::Index(first))?;
        let mut pinned = Constraints { min_length: constraints.min_length.max(second + 1), ..constraints.clone() };
        self.plan(&pinned)?;
        let equal = self.among([value]);
        pinned.at.extend([(first, equal), (second, equal)]);
        // Another value might have served the count bounds better.
        let plan = self.plan(&pinned).map_err(|_| Answer::from(DoubtReason::Undecidable(Kind::Array)))?;
        self.fill(&plan)
    }
}

fn array_answer(items: Result<Vec<Json>, Answer>) -> Answer {
    Answer::from_result(items.map(|items| Json::Array(items.into())))
}

impl Constraints {
    fn new(literals: &[Literal]) -> Self {
        let mut constraints = Self {
            min_length: 0,
            max_length: usize::MAX,
            at: vec![],
            from: vec![],
            count_bounds: vec![],
            has_duplicates: None,
        };
        for &(ref node, asserted) in literals {
            match *node {
                Node::Item(index, item) => {
                    constraints.at.push((index, item.negated_unless(asserted)));
                    if asserted {
                        constraints.min_length = constraints.min_length.max(index + 1);
                    }
                }
                Node::Items { from, item: Term::TRUE, count } if asserted => {
                    constraints.min_length = constraints.min_length.max(from + count);
                }
                Node::Items { from, item: Term::TRUE, count } => {
                    constraints.max_length = constraints.max_length.min(from + count - 1)
                }
                Node::Items { from, item, count: 1 } if !asserted => constraints.from.push((from, !item)),
                Node::Items { from, item, count } => {
                    constraints.count_bounds.push(CountBound { from, item, count, at_least: asserted })
                }
                Node::HasDuplicates => constraints.has_duplicates = Some(asserted),
                _ => {}
            }
        }
        constraints
    }

    fn are_lower_bounds_met(&self, counts: &[usize]) -> bool {
        self.count_bounds.iter().zip(counts).all(|(bound, count)| !bound.at_least || *count == bound.count)
    }

    /// The index from which the same is asked of every item.
    fn uniform_from(&self) -> usize {
        let starts = self.from.iter().map(|(from, _)| *from).chain(self.count_bounds.iter().map(|bound| bound.from));
        self.at.iter().map(|(index, _)| index + 1).chain(starts).max().unwrap_or(0)
    }
}
