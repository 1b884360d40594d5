//! Which tools of an observation can be relied on, and when one is broken.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::{Contract, Hash, Tool};
use driftless_diff::{Budget, Impact, UnnamedEntries, is_broken_by_absence};

/// One capture cannot show that a list is steady.
pub const MIN_CAPTURES: usize = 2;

/// How many more captures a break needs before it is recorded.
pub const CONFIRMING_CAPTURES: usize = 3;

/// Pairs are compared, so a list that repeats one name without end must not cost its square.
const MAX_VARIANTS: usize = 16;

/// The tools that some captures lack, or that differ between captures in a breaking way.
pub fn unsteady_tools(captures: &[Contract]) -> Vec<String> {
    Steadiness::of(captures).unsteady().map(str::to_owned).collect()
}

pub(crate) struct Steadiness<'a> {
    captures: Vec<&'a Contract>,
    /// Every distinct definition that any capture gave under each name.
    variants: BTreeMap<&'a str, Vec<Tool<'a>>>,
    unnamed: UnnamedEntries<'a>,
    pub steady: BTreeSet<&'a str>,
    /// Against each newer list, by its hash.
    budgets: RefCell<BTreeMap<Option<Hash>, Budget>>,
}

impl<'a> Steadiness<'a> {
    pub fn of(captures: impl IntoIterator<Item = &'a Contract>) -> Self {
        let captures: Vec<&Contract> = captures.into_iter().collect();
        let mut variants: BTreeMap<&str, Vec<Tool>> = BTreeMap::new();
        let mut listed_by: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
        for (index, capture) in captures.iter().enumerate() {
            for tool in capture.tools() {
                listed_by.entry(tool.name()).or_default().insert(index);
                let known = variants.entry(tool.name()).or_default();
                if known.len() <= MAX_VARIANTS && !known.iter().any(|other| has_same_input(*other, tool)) {
                    known.push(tool);
                }
            }
        }
        let budget = Budget::shared_by(variants.values().flat_map(|known| pairs_of(known)));
        let mut steady = BTreeSet::new();
        for (&name, known) in &variants {
            let is_in_every_capture = listed_by[name].len() == captures.len();
            if is_in_every_capture && are_compatible(known, budget) {
                steady.insert(name);
            }
        }
        let unnamed = UnnamedEntries::of(captures.iter().copied());
        Self { captures, variants, unnamed, steady, budgets: RefCell::default() }
    }

    pub fn capture_count(&self) -> usize {
        self.captures.len()
    }

    pub fn first_capture(&self) -> Option<&'a Contract> {
        self.captures.first().copied()
    }

    pub fn is_usable(&self) -> bool {
        self.capture_count() >= MIN_CAPTURES && !self.steady.is_empty()
    }

    pub fn unsteady(&self) -> impl Iterator<Item = &'a str> {
        self.variants.keys().copied().filter(|name| !self.steady.contains(name))
    }

    /// Whether a steady tool is broken from every capture here to every capture of `newer`.
    pub fn is_broken_in(&self, name: &str, newer: &Steadiness) -> bool {
        if !self.steady.contains(name) {
            return false;
        }
        self.variants[name].iter().all(|&old| match newer.variants.get(name) {
            Some(successors) => successors
                .iter()
                .all(|&new| !has_same_input(old, new) && self.budget_against(newer).is_broken(old, new)),
            None => is_broken_by_absence(old, &newer.unnamed),
        })
    }

    /// The worst impact on a steady tool, if it is broken in `newer`.
    pub fn impact_in(&self, name: &str, newer: &Steadiness) -> Option<Impact> {
        if !self.is_broken_in(name, newer) {
            return None;
        }
        let Some(successors) = newer.variants.get(name) else { return Some(Impact::EveryCall) };
        self.budget_against(newer).worst_impact(self.variants[name][0], successors[0])
    }

    /// The one that the diff of their representatives has.
    fn budget_against(&self, newer: &Steadiness) -> Budget {
        let pairs = self.variants.iter().filter_map(|(name, known)| Some((known[0], newer.variants.get(name)?[0])));
        let hash = newer.first_capture().map(|capture| capture.hash().clone());
        *self.budgets.borrow_mut().entry(hash).or_insert_with(|| Budget::shared_by(pairs))
    }

    /// One definition of each tool, from which the findings are described.
    pub fn representative(&self) -> Contract {
        let named = self.variants.values().map(|known| known[0].json());
        Contract::new(named.chain(self.unnamed.entries()).cloned().collect())
    }

    /// The same, in any order.
    pub fn unordered_representative(&self) -> Contract {
        let is_only_list = |first: &&Contract| self.captures.iter().all(|capture| capture == first);
        let has_one_of_each = |list: &&Contract| list.entries().len() == self.variants.len();
        let list = self.first_capture().filter(is_only_list).filter(has_one_of_each);
        list.cloned().unwrap_or_else(|| self.representative())
    }
}

/// Equal captures share their memory, which spares a long history most of its comparisons.
fn shares_memory(one: Tool, other: Tool) -> bool {
    std::ptr::eq(one.json(), other.json())
}

fn has_same_input(one: Tool, other: Tool) -> bool {
    shares_memory(one, other) || one.input_schema() == other.input_schema()
}

/// Each variant with each other. Empty where there are too many.
fn pairs_of<'a>(variants: &[Tool<'a>]) -> impl Iterator<Item = (Tool<'a>, Tool<'a>)> {
    let variants = if variants.len() > MAX_VARIANTS { &[] } else { variants };
    let pairs = variants.iter().flat_map(move |&old| variants.iter().map(move |&new| (old, new)));
    pairs.filter(|(old, new)| !shares_memory(*old, *new))
}

/// Whether no variant breaks the calls of another.
fn are_compatible(variants: &[Tool], budget: Budget) -> bool {
    variants.len() <= MAX_VARIANTS && pairs_of(variants).all(|(old, new)| !budget.is_broken(old, new))
}
