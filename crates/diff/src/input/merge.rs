//! Folds the findings that one edit causes into one.

use foldhash::HashSet;

use crate::path::{Path, Step};
use crate::schema::{Graph, Outline};
use crate::wording::{folded, listed, quoted, similarity};
use crate::{Finding, limits, rules};

/// The rename_score from which a new parameter is taken for a removed one.
const RENAME_THRESHOLD: f64 = 1.0;

pub fn merged(graph: &Graph, mut breaks: Vec<Finding>) -> Vec<Finding> {
    let retyped: HashSet<String> =
        breaks.iter().filter(|one| one.is(&rules::TYPE_CHANGED)).map(|one| one.path.clone()).collect();
    let mut seen = HashSet::default();
    breaks.retain(|one| {
        let is_echo = retyped.contains(&one.path) && !one.is(&rules::TYPE_CHANGED) && !one.is(&rules::REQUIRED_ADDED);
        !is_echo && seen.insert((one.rule.clone(), one.path.clone(), one.message.clone()))
    });
    fold_emptied(graph, &mut breaks);
    fold_renames(graph, &mut breaks);
    breaks
}

fn fold_emptied(graph: &Graph, breaks: &mut Vec<Finding>) {
    let Some(first) = breaks.iter().position(|one| one.is(&rules::PARAMETER_REMOVED)) else { return };
    let [old, new] = [graph.old, graph.new].map(|root| Outline::new(graph, [root]).properties());
    // Losing its only parameter is an ordinary removal for a tool.
    if new.is_empty() && old.len() > 1 {
        breaks[first].rule = rules::PARAMETERS_EMPTIED.id.to_owned();
        breaks[first].message =
            format!("every parameter is gone: {}", listed(old.iter().map(|(name, _)| quoted(name)), "and"));
        breaks.retain(|one| !one.is(&rules::PARAMETER_REMOVED));
    }
}

fn fold_renames(graph: &Graph, breaks: &mut Vec<Finding>) {
    let mut guesses = Vec::new();
    for (place, finding) in breaks.iter().enumerate().filter(|(_, one)| one.is(&rules::PARAMETER_REMOVED)) {
        let path = Path::parse(&finding.path);
        let Some((parent, name)) = path.split_key() else { continue };
        let [old, new] = [graph.old, graph.new].map(|root| Outline::at(graph, root, parent));
        let (left, arrived) = (only_in(&old, &new), only_in(&new, &old));
        let is_swap = left.len() == 1 && arrived.len() == 1;
        let required = [(&old, &left), (&new, &arrived)].map(|(object, names)| {
            names.iter().copied().take(limits::BREAKS).filter(|name| object.requires(name)).collect::<Vec<_>>()
        });
        for successor in arrived.iter().take(limits::BREAKS) {
            let score = rename_score((&old, name), (&new, successor), is_swap, required == [[name], [*successor]]);
            let target = Path(parent.to_vec()).key(successor).to_string();
            guesses.extend((score >= RENAME_THRESHOLD).then(|| (score, place, name.to_owned(), *successor, target)));
        }
    }
    guesses.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut taken = HashSet::default();
    for (_, place, name, successor, target) in guesses {
        let finding = &mut breaks[place];
        if finding.renamed_to.is_none() && taken.insert(target) {
            finding.rule = rules::PARAMETER_RENAMED.id.to_owned();
            finding.message = format!("probably renamed: {} → {}", quoted(&name), quoted(successor));
            finding.renamed_to = Some(successor.to_owned());
        }
    }
    breaks.retain(|one| !(one.is(&rules::REQUIRED_ADDED) && taken.contains(&one.path)));
}

fn only_in<'g>(own: &Outline<'g>, other: &Outline) -> Vec<&'g str> {
    let others: HashSet<&str> = other.properties().into_iter().map(|(name, _)| name).collect();
    own.properties().into_iter().map(|(name, _)| name).filter(|name| !others.contains(name)).collect()
}

/// Each side is an object's outline and a name in it.
fn rename_score(old: (&Outline, &str), new: (&Outline, &str), is_swap: bool, is_required_swap: bool) -> f64 {
    let [before, after] = [old, new].map(|(object, name)| object.enter(&Step::Key(name.into())));
    let (from, to) = (folded(old.1), folded(new.1));
    let names = match () {
        () if from == to => 2.0,
        () if from.len().min(to.len()) > 2 && (from.contains(&to) || to.contains(&from)) => 0.7,
        () => similarity(old.1, new.1),
    };
    let descriptions = before.description().zip(after.description()).map_or(0.0, |(old, new)| similarity(old, new));
    let is_same_type = before.type_names() == after.type_names();
    let clues = [(is_same_type, 0.3), (is_swap, 0.2), (is_required_swap, 0.75)];
    names + descriptions.powi(2) + clues.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum::<f64>()
}
