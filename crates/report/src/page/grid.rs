//! Tools by version: when each came, changed and went.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::{Tool, canonical_json};
use driftless_score::{Change, Observation};
use serde::{Deserialize, Serialize};

const MAX_VERSIONS: usize = 10;
const MAX_TOOLS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cell {
    Broke,
    Removed,
    Added,
    Changed,
    Unknown,
    Same,
    Absent,
}

impl Cell {
    pub const SHOWN: [Self; 6] = [Self::Same, Self::Added, Self::Changed, Self::Broke, Self::Removed, Self::Unknown];

    /// Its CSS class, its mark and its meaning.
    pub fn appearance(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Broke => ("broke", "!", "broke"),
            Self::Removed => ("removed", "×", "removed"),
            Self::Added => ("added", "+", "added"),
            Self::Changed => ("changed", "~", "changed"),
            Self::Unknown => ("unknown", "?", "could not tell"),
            Self::Same => ("same", "•", "present"),
            Self::Absent => ("absent", "", "absent"),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Grid {
    pub versions: Vec<String>,
    /// The tools with the most serious changes come first.
    pub rows: Vec<(String, Vec<Cell>)>,
    pub left_off: usize,
    pub versions_left_off: usize,
    /// For each version by its label, such as `2 added, 1 removed`.
    pub tallies: BTreeMap<String, String>,
}

type Tools<'a> = BTreeMap<&'a str, Tool<'a>>;
/// One version's cells, by the name of the tool.
type Column<'a> = BTreeMap<&'a str, Cell>;

impl Grid {
    pub fn of(versions: &[&Observation], changes: &[&Change]) -> Self {
        let contracts: Vec<_> = versions.iter().map(|version| version.unordered_contract()).collect();
        // A version that is not usable has no column.
        let mut columns: Vec<Option<Column>> = Vec::new();
        let mut before: Option<Tools> = None;
        let mut tallies = BTreeMap::new();
        for (version, contract) in versions.iter().zip(&contracts) {
            if !version.is_usable() {
                columns.push(None);
                continue;
            }
            let tools: Tools = contract.tools().map(|tool| (tool.name(), tool)).collect();
            let column = column(version, before.as_ref(), &tools, changes);
            tallies.insert(version.label(), tally(&column));
            columns.push(Some(column));
            before = Some(tools);
        }
        let first_shown = versions.len().saturating_sub(MAX_VERSIONS);
        let mut rows = rows(&columns[first_shown..]);
        let left_off = rows.len().saturating_sub(MAX_TOOLS);
        rows.truncate(MAX_TOOLS);
        let versions = versions[first_shown..].iter().map(|version| version.label()).collect();
        Self { versions, left_off, versions_left_off: first_shown, rows, tallies }
    }
}

fn tally(column: &Column) -> String {
    let mut parts = Vec::new();
    for kind in [Cell::Added, Cell::Changed, Cell::Broke, Cell::Removed] {
        let count = column.values().filter(|cell| **cell == kind).count();
        if count > 0 {
            let (_, _, meaning) = kind.appearance();
            parts.push(format!("{count} {meaning}"));
        }
    }
    parts.join(", ")
}

fn rows(columns: &[Option<Column>]) -> Vec<(String, Vec<Cell>)> {
    let names: BTreeSet<&str> = columns.iter().flatten().flat_map(BTreeMap::keys).copied().collect();
    let mut rows: Vec<(String, Vec<Cell>)> = Vec::new();
    for name in names {
        let cells = columns.iter().map(|column| match column {
            Some(cells) => cells.get(name).copied().unwrap_or(Cell::Absent),
            None => Cell::Unknown,
        });
        rows.push((name.to_owned(), cells.collect()));
    }
    rows.sort_by_key(|(_, cells)| cells.iter().copied().min());
    rows
}

/// Only a break that the score names is marked as one.
fn column<'a>(version: &Observation, before: Option<&Tools<'a>>, tools: &Tools<'a>, changes: &[&Change]) -> Column<'a> {
    let label = version.label();
    let unsteady = BTreeSet::from_iter(version.unsteady_tools());
    let broken: BTreeSet<&str> =
        changes.iter().filter(|change| change.to == label).flat_map(|change| change.tools()).collect();
    let mut column = Column::new();
    for (&name, &tool) in tools {
        let cell = match before.map(|before| before.get(name)) {
            _ if broken.contains(name) => Cell::Broke,
            _ if unsteady.contains(name) => Cell::Unknown,
            Some(None) => Cell::Added,
            Some(Some(old)) if differs(*old, tool) => Cell::Changed,
            _ => Cell::Same,
        };
        column.insert(name, cell);
    }
    for &name in before.into_iter().flat_map(BTreeMap::keys) {
        if !tools.contains_key(name) {
            column.insert(name, if broken.contains(name) { Cell::Removed } else { Cell::Unknown });
        }
    }
    column
}

/// The plain comparisons are cheap, and settle most.
fn differs(old: Tool, new: Tool) -> bool {
    !std::ptr::eq(old.json(), new.json())
        && old.json() != new.json()
        && canonical_json(old.json()) != canonical_json(new.json())
}
