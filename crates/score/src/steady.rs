//! Which tools of an observation can be relied on, and when one is broken.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::{Contract, Tool};
use driftless_diff::{UnnamedEntries, is_broken, is_broken_by_absence};

/// One capture cannot show that a list is steady.
pub const MIN_CAPTURES: usize = 2;

/// How many more captures a break needs before it is recorded.
pub const CONFIRMING_CAPTURES: usize = 3;

/// The tools that some captures lack, or that differ between captures in a breaking way.
pub fn unsteady_tools(captures: &[Contract]) -> Vec<String> {
    Steadiness::of(captures).unsteady().map(str::to_owned).collect()
}

pub(crate) struct Steadiness<'a> {
    captures: usize,
    /// Every distinct definition that any capture gave under each name.
    variants: BTreeMap<&'a str, Vec<Tool<'a>>>,
    unnamed: UnnamedEntries<'a>,
    pub steady: BTreeSet<&'a str>,
}

impl<'a> Steadiness<'a> {
    pub fn of(captures: &'a [Contract]) -> Self {
        let mut variants: BTreeMap<&str, Vec<Tool>> = BTreeMap::new();
        let mut listed_by: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
        for (index, capture) in captures.iter().enumerate() {
            for tool in capture.tools() {
                listed_by.entry(tool.name()).or_default().insert(index);
                let known = variants.entry(tool.name()).or_default();
                if !known.iter().any(|other| is_same(*other, tool)) {
                    known.push(tool);
                }
            }
        }
        let steady = variants
            .iter()
            .filter(|(name, known)| listed_by[*name].len() == captures.len() && agree(known))
            .map(|(name, _)| *name)
            .collect();
        Self { captures: captures.len(), variants, unnamed: UnnamedEntries::of(captures), steady }
    }

    pub fn is_usable(&self) -> bool {
        self.captures >= MIN_CAPTURES && !self.steady.is_empty()
    }

    pub fn unsteady(&self) -> impl Iterator<Item = &'a str> {
        self.variants.keys().copied().filter(|name| !self.steady.contains(name))
    }

    /// Whether a steady tool is broken from every capture here to every capture of `newer`.
    pub fn is_broken_in(&self, name: &str, newer: &Steadiness) -> bool {
        let breaks = |old: &Tool| match newer.variants.get(name) {
            Some(successors) => successors.iter().all(|new| !is_shared(*old, *new) && is_broken(*old, *new)),
            None => is_broken_by_absence(*old, &newer.unnamed),
        };
        self.steady.contains(name) && self.variants[name].iter().all(breaks)
    }

    /// One definition of each tool, to word the findings from.
    pub fn representative(&self) -> Contract {
        let named = self.variants.values().map(|known| known[0].json());
        Contract::new(named.chain(self.unnamed.entries()).cloned().collect())
    }
}

/// Equal captures share their memory, which spares a long history most of its comparisons.
fn is_shared(one: Tool, other: Tool) -> bool {
    std::ptr::eq(one.json(), other.json())
}

fn is_same(one: Tool, other: Tool) -> bool {
    is_shared(one, other) || one.input_schema() == other.input_schema()
}

fn agree(variants: &[Tool]) -> bool {
    // Pairs are compared, so a list that repeats one name without end must not cost its square.
    const MAX_VARIANTS: usize = 16;
    variants.len() <= MAX_VARIANTS
        && variants.iter().all(|one| variants.iter().all(|other| is_shared(*one, *other) || !is_broken(*one, *other)))
}
