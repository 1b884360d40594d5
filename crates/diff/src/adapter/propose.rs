//! Guesses the rules for a broken tool. It never proposes to drop an argument, and its guess still has to be verified.

use driftless_contract::{Contract, Tool};
use serde_json::{Map, Value, json};

use super::pointer::Pointer;
use super::{Adapter, Rewrite};
use crate::path::{Path, Step};
use crate::replacements::has_parameters_for_the_job;
use crate::schema::{Graph, Outline};
use crate::similarity::{folded, words};
use crate::tools::sole_tool;
use crate::{Budget, Finding, input, rules};

/// Each mends what the one before has uncovered, such as a renamed member of a renamed object.
const MAX_ROUNDS: usize = 6;
const MAX_MOVE_DEPTH: usize = 3;
const MAX_PLACES: usize = 2000;
/// Any other shortening may be another value, as `read` is beside `readwrite`.
const ABBREVIATIONS: [[&str; 2]; 2] = [["asc", "ascending"], ["desc", "descending"]];

/// `findings` are those of the diff of the two lists. None when nothing suggests a rule.
pub fn propose(tool: &str, findings: &[Finding], locked: &Contract, listed: &Contract) -> Option<Adapter> {
    let old = sole_tool(locked, tool)?;
    let mut faults: Vec<Finding> = findings.iter().filter(|finding| finding.tool == tool).cloned().collect();
    let mut adapter = match faults.iter().find(|finding| finding.is_about_a_lost_tool()) {
        Some(loss) => to_successor(old, loss, listed)?,
        None => Adapter { tool: tool.to_owned(), ..Adapter::default() },
    };
    let new = sole_tool(listed, adapter.target())?;
    for round in 0..MAX_ROUNDS {
        let Ok(rewritten) = adapter.rewritten_tool(old) else { break };
        let rewritten = Tool::new(&rewritten)?;
        // The diff of the whole lists also knows the renames that other tools made.
        if round > 0 || adapter.to.is_some() {
            faults = input::findings(rewritten, new, Budget::OF_ONE_TOOL);
        }
        let graph = Graph::new(rewritten.input_schema()?, new.input_schema()?).ok()?;
        let mut mends = mends_for(&graph, &faults);
        mends.retain(|mend| !adapter.rules.contains(mend));
        if mends.is_empty() {
            break;
        }
        adapter.rules.extend(mends);
    }
    (adapter.to.is_some() || !adapter.rules.is_empty()).then_some(adapter)
}

fn to_successor(old: Tool, loss: &Finding, listed: &Contract) -> Option<Adapter> {
    let successor = loss.replacement.as_ref().map(|call| &call.tool).or(loss.renamed_to.as_ref())?;
    let mut adapter = Adapter { tool: old.name().to_owned(), to: Some(successor.clone()), ..Adapter::default() };
    if let Some((selector, call)) = loss.selector.as_ref().zip(loss.replacement.as_ref()) {
        let job = call.arguments[selector].as_str()?;
        if !has_parameters_for_the_job(old, sole_tool(listed, successor)?, selector, job) {
            return None;
        }
        adapter.rules.push(Rewrite::Set { at: Pointer(vec![selector.clone()]), value: json!(job) });
    }
    Some(adapter)
}

/// Moves come first, since a parameter that seems new may be one that moved.
fn mends_for(graph: &Graph, faults: &[Finding]) -> Vec<Rewrite> {
    let breaks = faults.iter().filter(|fault| fault.is_breaking());
    let placed = breaks.filter_map(|fault| Some((fault, Pointer::of_path(&Path::parse(&fault.path))?)));
    let mut mends: Vec<Rewrite> = placed.clone().flat_map(|(fault, at)| moves_for(graph, fault, &at)).collect();
    if mends.is_empty() {
        mends =
            placed.filter_map(|(fault, at)| constant_for(graph, fault, &at).or_else(|| map_for(graph, &at))).collect();
    }
    mends.dedup();
    mends
}

fn moves_for(graph: &Graph, fault: &Finding, at: &Pointer) -> Vec<Rewrite> {
    if let Some(name) = &fault.renamed_to {
        return vec![Rewrite::Move { from: at.clone(), to: at.with_name(name) }];
    }
    if !fault.is(&rules::PARAMETER_REMOVED) {
        return Vec::new();
    }
    let to_namesake = |from: &Pointer| Some(Rewrite::Move { from: from.clone(), to: new_namesake(graph, from)? });
    if let Some(whole) = to_namesake(at) {
        return vec![whole];
    }
    // An object may have been dissolved into its members.
    let members = Outline::at(graph, graph.old, &at.path().0).properties();
    let members = members.into_iter().map(|(name, _)| Pointer([&at.0[..], &[name.to_owned()]].concat()));
    members.map(|member| to_namesake(&member)).collect::<Option<_>>().unwrap_or_default()
}

/// The one new place that has a parameter's name, if no other lost parameter has that name too.
fn new_namesake(graph: &Graph, from: &Pointer) -> Option<Pointer> {
    let [old, new] = [graph.old, graph.new].map(|root| {
        let mut places = Vec::new();
        collect_places(&Outline::new(graph, [root]), &[], &mut places);
        places.retain(|place| folded(place.name()) == folded(from.name()));
        places
    });
    let lost = old.iter().filter(|place| !new.contains(place)).count();
    match Vec::from_iter(new.iter().filter(|place| !old.contains(place)))[..] {
        [only] if lost == 1 && from.route_to(only).is_some() => Some(only.clone()),
        _ => None,
    }
}

fn collect_places(object: &Outline, at: &[String], places: &mut Vec<Pointer>) {
    for (name, _) in object.properties() {
        if at.len() < MAX_MOVE_DEPTH && places.len() < MAX_PLACES {
            let place = [at, &[name.to_owned()]].concat();
            collect_places(&object.enter(&Step::Key(name.into())), &place, places);
            places.push(Pointer(place));
        }
    }
}

/// What the locked tool assumed, or else the only value that the new one takes, or its default.
fn constant_for(graph: &Graph, fault: &Finding, at: &Pointer) -> Option<Rewrite> {
    if !fault.is(&rules::REQUIRED_ADDED) {
        return None;
    }
    let [old, new] = [graph.old, graph.new].map(|root| Outline::at(graph, root, &at.path().0));
    let members: Vec<&Value> = new.listed_values().collect();
    let only_member = members.first().copied().filter(|_| members.len() == 1);
    let value = old.annotations("default").next().or(only_member).or(new.annotations("default").next())?;
    // TOML has no null.
    (!has_null(value)).then(|| Rewrite::Set { at: at.clone(), value: value.clone() })
}

fn has_null(value: &Value) -> bool {
    let inner = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
    value.is_null() || inner.into_iter().any(has_null)
}

/// Pairs each lost member of an enum with the one new member that is another spelling of it.
fn map_for(graph: &Graph, at: &Pointer) -> Option<Rewrite> {
    let [old, new] = [graph.old, graph.new]
        .map(|root| Vec::from_iter(Outline::at(graph, root, &at.path().0).listed_values().filter_map(Value::as_str)));
    let lost = Vec::from_iter(old.iter().copied().filter(|member| !new.contains(member)));
    let gained = Vec::from_iter(new.iter().copied().filter(|member| !old.contains(member)));
    let mut values = Map::new();
    for member in &lost {
        let successor = only_spelling(member, &gained).filter(|found| only_spelling(found, &lost) == Some(member))?;
        values.insert((*member).to_owned(), json!(successor));
    }
    (!values.is_empty()).then(|| Rewrite::Map { at: at.clone(), values })
}

/// As `inProgress` is of `IN_PROGRESS`, `issue` of `issues`, and `asc` of `ascending`.
fn only_spelling<'a>(member: &str, others: &[&'a str]) -> Option<&'a str> {
    let own = words(member);
    let is_spelling = |other: &&str| {
        let is_abbreviated = |pair: &[&str; 2]| [member, other].iter().all(|one| pair.contains(&folded(one).as_str()));
        // A sign says something, as in `-date`.
        let starts_alike = member.starts_with(char::is_alphanumeric) && other.starts_with(char::is_alphanumeric);
        starts_alike && (words(other) == own || ABBREVIATIONS.iter().any(is_abbreviated))
    };
    match Vec::from_iter(others.iter().copied().filter(is_spelling))[..] {
        [only] => Some(only),
        _ => None,
    }
}
