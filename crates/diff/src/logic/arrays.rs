//! Finds an array: first a formula for each item, then the items.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::search::Literal;
use super::{Answer, Json, Logic, Node, Term, Why};
use crate::limits;
use crate::path::Step;
use crate::schema::Kind;

/// At least, or fewer than, `count` items from index `from` on satisfy `item`.
#[derive(Clone)]
struct Quota {
    from: usize,
    item: Term,
    count: usize,
    at_least: bool,
}

#[derive(Clone)]
struct Wanted {
    shortest: usize,
    longest: usize,
    /// What holds of the item at an index, if there is one.
    at: Vec<(usize, Term)>,
    /// What holds of every item from an index on.
    from: Vec<(usize, Term)>,
    quotas: Vec<Quota>,
    repeats: Option<bool>,
}

impl Logic {
    pub(super) fn find_array(&mut self, literals: &[Literal]) -> Answer {
        let wanted = Wanted::new(literals);
        let found = match wanted.repeats {
            Some(true) => return self.find_repeating(&wanted),
            Some(false) => self.plan(&wanted).and_then(|plan| self.fill_distinct(&wanted, &plan)),
            None => self.plan(&wanted).and_then(|plan| self.fill(&plan)),
        };
        found.map_or_else(|failure| failure, |items| Answer::Found(Json::Array(items.into())))
    }

    fn slot(&mut self, wanted: &Wanted, index: usize) -> Term {
        self.spend(wanted.at.len() + wanted.from.len());
        let at = wanted.at.iter().filter(|(at, _)| *at == index);
        self.all(at.chain(wanted.from.iter().filter(|(from, _)| *from <= index)).map(|(_, term)| *term))
    }

    /// The formulas of the items of a shortest array, by a breadth-first walk over how far each quota is used.
    fn plan(&mut self, wanted: &Wanted) -> Result<Vec<Term>, Answer> {
        let needed = wanted.quotas.iter().filter(|quota| quota.at_least).map(|quota| quota.from + quota.count);
        let shortest = needed.fold(wanted.shortest, usize::max);
        if shortest > wanted.longest {
            return Err(Answer::Empty);
        }
        // Past this length, one more item changes nothing but the tallies.
        let horizon = wanted.uniform_from().max(shortest);
        let mut trail: Vec<(Option<usize>, Term)> = Vec::new();
        let mut queue = VecDeque::from([(0, vec![0; wanted.quotas.len()], None)]);
        let (mut seen, mut failure) = (HashSet::default(), Answer::Empty);
        while let Some((length, tallies, last)) = queue.pop_front() {
            let met = wanted.quotas.iter().zip(&tallies).all(|(quota, tally)| !quota.at_least || *tally == quota.count);
            if met && length >= shortest {
                let steps = std::iter::successors(last, |&step: &usize| trail[step].0);
                let mut plan: Vec<Term> = steps.map(|step| trail[step].1).collect();
                plan.reverse();
                return Ok(plan);
            }
            if length > limits::WITNESS_BYTES / 4 || !self.spend(8) {
                return Err(Why::TooLarge.into());
            }
            if length == wanted.longest {
                continue;
            }
            for (item, tallies) in self.next_items(wanted, length, tallies) {
                let state = ((length + 1).min(horizon), tallies.clone());
                if seen.contains(&state) {
                    continue;
                }
                match self.solve(item).at(|| Step::Index(length)) {
                    Ok(_) => {
                        seen.insert(state);
                        trail.push((last, item));
                        queue.push_back((length + 1, tallies, Some(trail.len() - 1)));
                    }
                    Err(other) => _ = failure.or(other),
                }
            }
        }
        Err(failure)
    }

    /// The ways in which the item at `index` can serve the quotas, each with the tallies after it.
    fn next_items(&mut self, wanted: &Wanted, index: usize, tallies: Vec<usize>) -> Vec<(Term, Vec<usize>)> {
        let mut ways = vec![(self.slot(wanted, index), tallies)];
        for (place, quota) in wanted.quotas.iter().enumerate().filter(|(_, quota)| quota.from <= index) {
            for (item, tallies) in std::mem::take(&mut ways) {
                let mut raised = tallies.clone();
                raised[place] += 1;
                let (counted, passed_over) =
                    if quota.at_least { (quota.item, Term::TRUE) } else { (Term::TRUE, !quota.item) };
                if raised[place] < quota.count + usize::from(quota.at_least) {
                    ways.push((self.all([item, counted]), raised));
                }
                ways.push((self.all([item, passed_over]), tallies));
            }
            self.spend(ways.len() * wanted.quotas.len());
            ways.retain(|(item, _)| *item != Term::FALSE);
        }
        ways
    }

    fn fill(&mut self, plan: &[Term]) -> Result<Vec<Json>, Answer> {
        plan.iter().enumerate().map(|(index, item)| self.solve(*item).at(|| Step::Index(index))).collect()
    }

    fn fill_distinct(&mut self, wanted: &Wanted, plan: &[Term]) -> Result<Vec<Json>, Answer> {
        let failure = match self.match_distinct(plan) {
            Ok(items) => return Ok(items),
            Err(failure) => failure,
        };
        // Another plan might succeed, unless even the items that every plan starts with cannot be distinct.
        let common: Vec<Term> = (0..plan.len()).map(|index| self.slot(wanted, index)).collect();
        match self.match_distinct(&common) {
            Err(Answer::Empty) => Err(Answer::Empty),
            _ if failure != Answer::Empty => Err(failure),
            _ if wanted.quotas.iter().any(|quota| self.lacks_distinct(wanted, quota)) => Err(Answer::Empty),
            _ => Err(Why::Undecidable(Kind::Array).into()),
        }
    }

    fn lacks_distinct(&mut self, wanted: &Wanted, quota: &Quota) -> bool {
        let slots: Vec<Term> = (0..=wanted.uniform_from()).map(|index| self.slot(wanted, index)).collect();
        let anywhere = self.any(slots);
        let item = self.all([anywhere, quota.item]);
        quota.at_least && self.match_distinct(&vec![item; quota.count]) == Err(Answer::Empty)
    }

    /// Distinct values for the formulas, by bipartite matching. As many candidates as there are items always suffice.
    fn match_distinct(&mut self, plan: &[Term]) -> Result<Vec<Json>, Answer> {
        let mut failure = Answer::Empty;
        let mut candidates: HashMap<Term, Vec<Json>> = HashMap::default();
        for (index, &item) in plan.iter().enumerate() {
            if candidates.contains_key(&item) {
                continue;
            }
            let mut values = Vec::new();
            while values.len() < plan.len() {
                let used = self.among(values.clone());
                match self.solve_all([item, !used]).at(|| Step::Index(index)) {
                    Ok(value) => values.push(value),
                    Err(other) => {
                        failure.or(other);
                        break;
                    }
                }
            }
            candidates.insert(item, values);
        }
        let candidates: Vec<&[Json]> = plan.iter().map(|item| &candidates[item][..]).collect();
        let mut owners = HashMap::default();
        if !(0..plan.len()).all(|index| self.claim(index, &candidates, &mut owners, &mut HashSet::default())) {
            return Err(failure);
        }
        let mut items: Vec<(&Json, usize)> = owners.into_iter().collect();
        items.sort_by_key(|(_, index)| *index);
        Ok(items.into_iter().map(|(value, _)| value.clone()).collect())
    }

    /// Gives an item a free value, or one whose owner can move to another.
    fn claim<'v>(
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
        let value = values.iter().find(|value| !owners.contains_key(value)).or_else(|| {
            let can_move = |value: &&'v Json| {
                tried.insert(value) && limits::recurse(|| self.claim(owners[value], candidates, owners, tried))
            };
            values.iter().find(can_move)
        });
        value.map(|value| owners.insert(value, index)).is_some()
    }

    /// Tries each pair of places for the repeated value. Places past the tuple's end are all alike.
    fn find_repeating(&mut self, wanted: &Wanted) -> Answer {
        let mut answer = Answer::Empty;
        let places = (wanted.uniform_from() + 2).min(wanted.longest);
        for (first, second) in (1..places).flat_map(|second| (0..second).map(move |first| (first, second))) {
            let both = [self.slot(wanted, first), self.slot(wanted, second)];
            let attempt = self.solve_all(both).at(|| Step::Index(first)).and_then(|value| {
                let mut pinned = Wanted { shortest: wanted.shortest.max(second + 1), ..wanted.clone() };
                self.plan(&pinned)?;
                let equal = self.among([value]);
                pinned.at.extend([(first, equal), (second, equal)]);
                // Another value might have served the quotas better.
                let plan = self.plan(&pinned).map_err(|_| Answer::from(Why::Undecidable(Kind::Array)))?;
                self.fill(&plan)
            });
            let attempt = attempt.map_or_else(|failure| failure, |items| Answer::Found(Json::Array(items.into())));
            if answer.or(attempt) || self.is_exhausted() {
                break;
            }
        }
        answer
    }
}

impl Wanted {
    fn new(literals: &[Literal]) -> Self {
        let mut wanted =
            Self { shortest: 0, longest: usize::MAX, at: vec![], from: vec![], quotas: vec![], repeats: None };
        for &(ref node, asserted) in literals {
            match *node {
                Node::Item(index, item) => {
                    wanted.at.push((index, item.when(asserted)));
                    wanted.shortest = wanted.shortest.max(if asserted { index + 1 } else { 0 });
                }
                Node::Items { from, item: Term::TRUE, count } if asserted => {
                    wanted.shortest = wanted.shortest.max(from + count);
                }
                Node::Items { from, item: Term::TRUE, count } => wanted.longest = wanted.longest.min(from + count - 1),
                Node::Items { from, item, count: 1 } if !asserted => wanted.from.push((from, !item)),
                Node::Items { from, item, count } => {
                    wanted.quotas.push(Quota { from, item, count, at_least: asserted })
                }
                Node::Repeats => wanted.repeats = Some(asserted),
                _ => {}
            }
        }
        wanted
    }

    /// The index from which the same is asked of every item.
    fn uniform_from(&self) -> usize {
        let starts = self.from.iter().map(|(from, _)| *from).chain(self.quotas.iter().map(|quota| quota.from));
        self.at.iter().map(|(index, _)| index + 1).chain(starts).max().unwrap_or(0)
    }
}
