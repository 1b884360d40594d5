//! Compares the input schemas of one tool.

mod comparison;
mod describe;
mod every_call;
mod forms;
mod merge;
mod quoted_values;

use driftless_contract::Tool;
use serde_json::Value;

use crate::encoding::Encoder;
use crate::logic::Answer;
use crate::schema::{Graph, GraphError, Outline};
use crate::{Budget, Finding, limits, rules};
use comparison::{Comparison, Extent};

pub fn is_broken(old: Tool, new: Tool, budget: Budget) -> bool {
    let Some(Ok(graph)) = read_changed(old, new) else { return false };
    !Comparison::run(&graph, old, budget, Extent::First).breaks.is_empty()
}

pub fn findings(old: Tool, new: Tool, budget: Budget) -> Vec<Finding> {
    let graph = match read_changed(old, new) {
        Some(Ok(graph)) => graph,
        Some(Err(error)) => return vec![unreadable(old.name(), error)],
        None => return Vec::new(),
    };
    // The verdict comes first and has steps of its own, so that the work on impacts can never change it.
    let mut outcome = Comparison::run(&graph, old, budget, Extent::First);
    if !outcome.breaks.is_empty() {
        outcome = Comparison::run(&graph, old, budget, Extent::Graded);
        if outcome.is_exhausted || outcome.breaks.is_empty() {
            outcome = Comparison::run(&graph, old, budget, Extent::Ungraded);
        }
    }
    let breaks = merge::merge_findings(&graph, outcome.breaks);
    breaks.into_iter().chain(outcome.doubts.into_iter().take(1)).collect()
}

fn read_changed<'a>(old: Tool<'a>, new: Tool<'a>) -> Option<Result<Graph<'a>, GraphError>> {
    let (before, after) = old.input_schema().zip(new.input_schema())?;
    (before != after).then(|| Graph::new(before, after))
}

/// Whether it is proved that the old schema allows a call, and that each such call breaks.
pub fn breaks_every_call(old: &Value, new: &Value) -> bool {
    let Ok(graph) = Graph::new(old, new) else { return false };
    let mut encoder = Encoder::new(&graph);
    let calls = encoder.calls();
    let is_accepted = encoder.valid(graph.new);
    let loses_a_parameter = encoder.loses_a_parameter();
    encoder.logic.solve_all([calls, is_accepted, !loses_a_parameter]) == Answer::Empty
        && matches!(encoder.logic.solve(calls), Answer::Found(_))
}

/// Whether it is proved that the schema allows no call.
pub fn allows_no_call(schema: &Value) -> bool {
    let Ok(graph) = Graph::of(schema) else { return false };
    let mut encoder = Encoder::new(&graph);
    let calls = encoder.calls();
    encoder.logic.solve(calls) == Answer::Empty
}

pub fn declares_parameters(tool: Tool) -> bool {
    let graph = tool.input_schema().and_then(|schema| Graph::of(schema).ok());
    graph.is_some_and(|graph| !Outline::new(&graph, [graph.old]).properties().is_empty())
}

fn unreadable(tool: &str, error: GraphError) -> Finding {
    let (rule, message) = match error {
        GraphError::TooLarge => (&rules::LIMIT_EXCEEDED, format!("more than {} subschemas", limits::SUBSCHEMAS)),
        GraphError::TooDeep => {
            let depth = limits::COMBINATOR_DEPTH;
            (&rules::LIMIT_EXCEEDED, format!("references and combinators are nested more than {depth} deep"))
        }
        GraphError::Circular => (&rules::UNDECIDED, "a reference leads straight back to itself".to_owned()),
    };
    Finding::new(rule, tool, "", message)
}
