//! Finds a number within bounds and steps, in exact arithmetic.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive};

use super::json::to_json_number;
use super::search::Literal;
use super::{Answer, DoubtReason, Json, Logic, Node};
use crate::schema::Kind;

/// Each refinement divides the step by 2 or by 5, so this many reach below the smallest float.
const MAX_REFINEMENTS: usize = 660;

/// A limit, and whether it is itself allowed.
type Bound<'a> = Option<(&'a BigRational, bool)>;

#[derive(Default)]
struct Constraints<'a> {
    lower: Bound<'a>,
    upper: Bound<'a>,
    steps: Vec<&'a BigRational>,
    excluded_steps: Vec<&'a BigRational>,
    excluded: Vec<&'a [Json]>,
}

impl Logic {
    pub(super) fn find_number(&mut self, literals: &[Literal]) -> Answer {
        let constraints = Constraints::new(literals);
        if let (Some((low, low_allowed)), Some((high, high_allowed))) = (constraints.lower, constraints.upper) {
            match low.cmp(high) {
                Ordering::Less => {}
                Ordering::Equal if low_allowed && high_allowed && constraints.allows(low) => {
                    return Answer::Found(Json::Number(low.clone().into()));
                }
                _ => return Answer::Empty,
            }
        }
        if let Some(step) = constraints.steps.iter().map(|step| (*step).clone()).reduce(least_common_multiple) {
            return self.find_multiple(&constraints, &step);
        }
        // Any interval holds some decimal that is no multiple of the excluded steps: try ever finer ones.
        let mut step = BigRational::one();
        for divisor in [2, 5].into_iter().cycle().take(MAX_REFINEMENTS) {
            if let found @ Answer::Found(_) = self.find_multiple(&constraints, &step) {
                return found;
            }
            if self.is_exhausted() {
                break;
            }
            step /= BigInt::from(divisor);
        }
        DoubtReason::Undecidable(Kind::Number).into()
    }

    /// Walks outward from the multiple nearest to 1.
    fn find_multiple(&mut self, constraints: &Constraints, step: &BigRational) -> Answer {
        const MIN_TRIES: usize = 64;
        if !self.spend(cost(step)) || constraints.excluded_steps.iter().any(|excluded| divides(excluded, step)) {
            return Answer::Empty;
        }
        self.spend(constraints.lower.iter().chain(&constraints.upper).map(|(limit, _)| cost(limit)).sum());
        // The candidates are `n * step`, for `n` from `first` to `last`.
        let first = constraints.lower.map(|(limit, allowed)| first_multiple(&(limit / step), allowed));
        let last = constraints.upper.map(|(limit, allowed)| -first_multiple(&-(limit / step), allowed));
        let is_in_range =
            |n: &BigInt| first.as_ref().is_none_or(|first| n >= first) && last.as_ref().is_none_or(|last| n <= last);
        let mut start = step.recip().ceil().to_integer();
        if let Some(first) = &first {
            start = start.max(first.clone());
        }
        if let Some(last) = &last {
            start = start.min(last.clone());
        }
        let tries = MIN_TRIES + constraints.excluded.iter().map(|values| values.len()).sum::<usize>();
        let cost_of_steps =
            constraints.steps.iter().chain(&constraints.excluded_steps).map(|step| cost(step)).sum::<usize>();
        let cost_of_a_try = cost(step) + cost(&start.clone().into()) + cost_of_steps;
        let mut answer = Answer::Empty;
        'walk: for distance in 0..tries {
            let near = [&start + distance, &start - distance - 1];
            if !near.iter().any(is_in_range) {
                return answer;
            }
            for n in near.into_iter().filter(is_in_range) {
                let number = step * n;
                if !constraints.allows(&number) {
                    continue;
                }
                let Some(float) = to_json_number(&number).and_then(|number| number.as_f64()) else {
                    break 'walk;
                };
                let found = Answer::Found(Json::Number(number.into()));
                if constraints.floats_agree(float) {
                    return found;
                }
                answer.merge_alternative(found);
            }
            if !self.spend(cost_of_a_try) {
                break;
            }
        }
        // Far from zero, the neighbours of a bound round to the bound itself.
        let digits = start.magnitude().to_string().len();
        for n in [&start * 2, start.signum() * num_traits::pow(BigInt::from(10), digits)] {
            let far = step * &n;
            if is_in_range(&n) && constraints.allows(&far) && to_json_number(&far).is_some() {
                answer.merge_alternative(Answer::Found(Json::Number(far.into())));
            }
        }
        answer.merge_alternative(DoubtReason::Undecidable(Kind::Number).into());
        answer
    }
}

impl<'a> Constraints<'a> {
    fn new(literals: &'a [Literal]) -> Self {
        let mut constraints = Self::default();
        for literal in literals {
            match literal {
                (Node::Above { limit, or_equal }, true) => {
                    let bounds = constraints.lower.into_iter().chain([(&**limit, *or_equal)]);
                    constraints.lower = bounds.max_by_key(|&(limit, allowed)| (limit, !allowed));
                }
                (Node::Above { limit, or_equal }, false) => {
                    constraints.upper = constraints.upper.into_iter().chain([(&**limit, !or_equal)]).min();
                }
                (Node::MultipleOf(step), true) => constraints.steps.push(step),
                (Node::MultipleOf(step), false) => constraints.excluded_steps.push(step),
                (Node::Among(values), _) => constraints.excluded.push(values),
                _ => {}
            }
        }
        constraints
    }

    /// Everything but the bounds.
    fn allows(&self, number: &BigRational) -> bool {
        let value = Json::Number(number.clone().into());
        self.steps.iter().all(|step| divides(step, number))
            && !self.excluded_steps.iter().any(|step| divides(step, number))
            && self.excluded.iter().all(|values| values.binary_search(&value).is_err())
    }

    /// Many validators divide in floating point, where 0.3 is no multiple of 0.1. A good witness convinces them too.
    fn floats_agree(&self, number: f64) -> bool {
        let divides = |step: &&BigRational| step.to_f64().is_some_and(|step| (number / step).fract() == 0.0);
        self.steps.iter().all(divides) && !self.excluded_steps.iter().any(divides)
    }
}

/// The steps that arithmetic on a number counts for. Reducing a fraction takes time quadratic in its digits.
pub(super) fn cost(number: &BigRational) -> usize {
    let bits = (number.numer().bits() + number.denom().bits()) as usize;
    20 + bits * 8 + bits * bits / 16
}

fn divides(step: &BigRational, number: &BigRational) -> bool {
    (number / step).is_integer()
}

fn first_multiple(limit: &BigRational, allowed: bool) -> BigInt {
    if allowed { limit.ceil().to_integer() } else { limit.floor().to_integer() + 1 }
}

fn least_common_multiple(a: BigRational, b: BigRational) -> BigRational {
    BigRational::new(a.numer().lcm(b.numer()).abs(), a.denom().gcd(b.denom()))
}
