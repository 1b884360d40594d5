//! Merges the findings that one edit causes into one.

use foldhash::HashSet;

use crate::path::{Path, Step};
use crate::schema::{Graph, Outline};
use crate::similarity::{folded, similarity};
use crate::wording::{listed, quoted};
use crate::{Finding, limits, rules};

/// The score from which a new parameter is taken for a removed one.
const RENAME_THRESHOLD: f64 = 1.0;

pub fn merge_findings(graph: &Graph, mut breaks: Vec<Finding>) -> Vec<Finding> {
    let retyped: HashSet<String> =
        breaks.iter().filter(|finding| finding.is(&rules::TYPE_CHANGED)).map(|finding| finding.path.clone()).collect();
    let mut seen = HashSet::default();
    breaks.retain(|finding| {
        let follows_from_type =
            retyped.contains(&finding.path) && !finding.is(&rules::TYPE_CHANGED) && !finding.is(&rules::REQUIRED_ADDED);
        !follows_from_type && seen.insert((finding.rule.clone(), finding.path.clone(), finding.message.clone()))
    });
    merge_emptied(graph, &mut breaks);
    merge_renames(graph, &mut breaks);
    breaks
}

fn merge_emptied(graph: &Graph, breaks: &mut Vec<Finding>) {
    let Some(first) = breaks.iter().position(|finding| finding.is(&rules::PARAMETER_REMOVED)) else { return };
    let [old, new] = [graph.old, graph.new].map(|root| Outline::new(graph, [root]).properties());
    // Losing its only parameter is an ordinary removal for a tool.
    if new.is_empty() && old.len() > 1 {
        breaks[first].rule = rules::PARAMETERS_EMPTIED.id.to_owned();
        breaks[first].message =
            format!("every parameter is gone: {}", listed(old.iter().map(|(name, _)| quoted(name)), "and"));
        breaks.retain(|finding| !finding.is(&rules::PARAMETER_REMOVED));
    }
}

/// A guess that a removed parameter became a new one.
struct RenameGuess<'g> {
    score: f64,
    /// The position of the removal among the findings.
    position: usize,
    old_name: String,
    new_name: &'g str,
    new_path: String,
}

fn merge_renames(graph: &Graph, breaks: &mut Vec<Finding>) {
    let mut guesses = Vec::new();
    for (position, finding) in breaks.iter().enumerate() {
        if finding.is(&rules::PARAMETER_REMOVED) {
            guesses.extend(rename_guesses(graph, position, &Path::parse(&finding.path)));
        }
    }
    guesses.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut taken = HashSet::default();
    for guess in guesses {
        let finding = &mut breaks[guess.position];
        if finding.renamed_to.is_none() && taken.insert(guess.new_path) {
            finding.rule = rules::PARAMETER_RENAMED.id.to_owned();
            finding.message = format!("probably renamed: {} → {}", quoted(&guess.old_name), quoted(guess.new_name));
            finding.renamed_to = Some(guess.new_name.to_owned());
        }
    }
    breaks.retain(|finding| !(finding.is(&rules::REQUIRED_ADDED) && taken.contains(&finding.path)));
}

/// The new parameters that the one removed at `path` may have become.
fn rename_guesses<'g>(graph: &'g Graph<'g>, position: usize, path: &Path) -> Vec<RenameGuess<'g>> {
    let Some((parent, old_name)) = path.split_key() else { return Vec::new() };
    let old = Outline::at(graph, graph.old, parent);
    let new = Outline::at(graph, graph.new, parent);
    let removed = only_in(&old, &new);
    let added = only_in(&new, &old);
    let is_swap = removed.len() == 1 && added.len() == 1;
    let removed_required = required_among(&old, &removed);
    let added_required = required_among(&new, &added);

    let mut guesses = Vec::new();
    for new_name in added.into_iter().take(limits::BREAKS) {
        let is_required_swap = removed_required == [old_name] && added_required == [new_name];
        let score = rename_score((&old, old_name), (&new, new_name), is_swap, is_required_swap);
        if score >= RENAME_THRESHOLD {
            let new_path = Path(parent.to_vec()).key(new_name).to_string();
            guesses.push(RenameGuess { score, position, old_name: old_name.to_owned(), new_name, new_path });
        }
    }
    guesses
}

fn required_among<'n>(object: &Outline, names: &[&'n str]) -> Vec<&'n str> {
    names.iter().copied().take(limits::BREAKS).filter(|name| object.requires(name)).collect()
}

fn only_in<'g>(own: &Outline<'g>, other: &Outline) -> Vec<&'g str> {
    let others: HashSet<&str> = other.properties().into_iter().map(|(name, _)| name).collect();
    own.properties().into_iter().map(|(name, _)| name).filter(|name| !others.contains(name)).collect()
}

/// Each side is an object's outline and a name in it.
fn rename_score(old: (&Outline, &str), new: (&Outline, &str), is_swap: bool, is_required_swap: bool) -> f64 {
    let [before, after] = [old, new].map(|(object, name)| object.enter(&Step::Key(name.into())));
    let names = name_score(old.1, new.1);
    let descriptions = before.description().zip(after.description()).map_or(0.0, |(old, new)| similarity(old, new));
    let is_same_type = before.type_names() == after.type_names();
    let clues = [(is_same_type, 0.3), (is_swap, 0.2), (is_required_swap, 0.75)];
    names + descriptions.powi(2) + clues.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum::<f64>()
}

fn name_score(old: &str, new: &str) -> f64 {
    let (from, to) = (folded(old), folded(new));
    if from == to {
        2.0
    } else if from.len().min(to.len()) > 2 && (from.contains(&to) || to.contains(&from)) {
        0.7
    } else {
        similarity(old, new)
    }
}
