//! Tools by version: when each came, changed and went.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::{Tool, canonical_json};
use driftless_score::{Change, Observation, unsteady_tools};

const MAX_VERSIONS: usize = 10;
const MAX_TOOLS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
    pub fn look(self) -> (&'static str, &'static str, &'static str) {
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

pub struct Grid {
    pub versions: Vec<String>,
    /// The tools with the most to tell come first.
    pub rows: Vec<(String, Vec<Cell>)>,
    pub left_off: usize,
    /// For each version by its label, such as `2 added, 1 removed`.
    pub tallies: BTreeMap<String, String>,
}

impl Grid {
    pub fn of(versions: &[&Observation], changes: &[&Change]) -> Self {
        let mut columns: Vec<Option<BTreeMap<&str, Cell>>> = Vec::new();
        let mut before: Option<BTreeMap<&str, Tool>> = None;
        let mut tallies = BTreeMap::new();
        for version in versions {
            if !version.is_usable() {
                columns.push(None);
                continue;
            }
            let tools = version.captures.iter().rev().flat_map(|capture| capture.tools());
            let tools: BTreeMap<&str, Tool> = tools.map(|tool| (tool.name(), tool)).collect();
            let column = column(version, before.as_ref(), &tools, changes);
            let count = |cell: Cell| {
                Some((column.values().filter(|one| **one == cell).count(), cell)).filter(|(count, _)| *count > 0)
            };
            let counts = [Cell::Added, Cell::Changed, Cell::Broke, Cell::Removed].into_iter().filter_map(count);
            tallies.insert(
                version.label(),
                counts.map(|(count, cell)| format!("{count} {}", cell.look().2)).collect::<Vec<_>>().join(", "),
            );
            columns.push(Some(column));
            before = Some(tools);
        }
        let first = versions.len().saturating_sub(MAX_VERSIONS);
        let names: BTreeSet<&str> = columns[first..].iter().flatten().flat_map(BTreeMap::keys).copied().collect();
        let row = |name: &&str| {
            let cell = |column: &Option<BTreeMap<&str, Cell>>| {
                column.as_ref().map_or(Cell::Unknown, |cells| cells.get(name).copied().unwrap_or(Cell::Absent))
            };
            ((*name).to_owned(), columns[first..].iter().map(cell).collect::<Vec<_>>())
        };
        let mut rows: Vec<_> = names.iter().map(row).collect();
        rows.sort_by_key(|(_, cells)| cells.iter().copied().min());
        rows.truncate(MAX_TOOLS);
        let versions = versions[first..].iter().map(|version| version.label()).collect();
        Self { versions, left_off: names.len() - rows.len(), rows, tallies }
    }
}

/// Only a break that the score names is marked as one.
fn column<'a>(
    version: &Observation,
    before: Option<&BTreeMap<&'a str, Tool>>,
    tools: &BTreeMap<&'a str, Tool>,
    changes: &[&Change],
) -> BTreeMap<&'a str, Cell> {
    let (label, unsteady) = (version.label(), BTreeSet::from_iter(unsteady_tools(&version.captures)));
    let broken: BTreeSet<&str> =
        changes.iter().filter(|change| change.to == label).flat_map(|change| change.tools()).collect();
    let gone = before.into_iter().flat_map(BTreeMap::keys).filter(|name| !tools.contains_key(*name));
    let gone = gone.map(|name| (*name, if broken.contains(name) { Cell::Removed } else { Cell::Unknown }));
    let cell = |name: &str, tool: Tool| match before.map(|before| before.get(name)) {
        _ if broken.contains(name) => Cell::Broke,
        _ if unsteady.contains(name) => Cell::Unknown,
        Some(None) => Cell::Added,
        Some(Some(old)) if old.json() != tool.json() && canonical_json(old.json()) != canonical_json(tool.json()) => {
            Cell::Changed
        }
        _ => Cell::Same,
    };
    tools.iter().map(|(name, tool)| (*name, cell(name, *tool))).chain(gone).collect()
}
