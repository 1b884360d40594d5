//! Output schemas, where the direction is reversed: each new result must be one that the old schema promised.

use driftless_contract::Tool;

use crate::blame::{Blame, Fault};
use crate::encoding::Encoder;
use crate::logic::{Answer, Json, Term};
use crate::path::Path;
use crate::schema::{Graph, Keyword};
use crate::wording::{literal, quoted};
use crate::{Finding, limits, rules};

pub fn findings(old: Tool, new: Tool) -> Vec<Finding> {
    let [before, after] = [old, new].map(|tool| {
        ["outputSchema", "output_schema"]
            .iter()
            .find_map(|key| tool.json().get(key))
            .filter(|schema| schema.is_object())
    });
    let messages = match (before, after) {
        (Some(_), None) => vec!["the output schema is gone".to_owned()],
        (Some(old), Some(new)) if old != new => {
            Graph::new(new, old).map(|graph| weakenings(&graph)).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    messages.into_iter().map(|message| Finding::new(&rules::OUTPUT_WEAKENED, old.name(), "", message)).collect()
}

/// The graph's `old` is the new output schema, and its `new` the promise.
fn weakenings(graph: &Graph) -> Vec<String> {
    let mut encoder = Encoder::new(graph);
    // A reader is not hurt by a field that it does not know.
    let sites = (graph.new..graph.len()).flat_map(|id| (0..graph[id].keywords.len()).map(move |place| (id, place)));
    let closed = sites.filter(|&(id, place)| match graph[id].keywords[place] {
        Keyword::Additional(rest) | Keyword::UnevaluatedProperties(rest) => graph[rest].json == false,
        _ => false,
    });
    encoder.waive(closed, Term::TRUE, &[]);
    let mut messages: Vec<String> = Vec::new();
    for _ in 0..limits::BREAKS {
        let goal = [encoder.values(), !encoder.valid(graph.new)];
        let Answer::Found(result) = encoder.logic.solve_all(goal) else { break };
        let Some(blame) = encoder.blame_rejection(&result) else { break };
        let message = wording(graph, &blame, &result);
        if !messages.contains(&message) {
            messages.push(message);
        }
        encoder.suppress(&blame);
    }
    messages
}

fn wording(graph: &Graph, blame: &Blame, result: &Json) -> String {
    let subject = |path: &[_]| match path {
        [] => "the result".to_owned(),
        _ => format!("the result's {}", quoted(&Path(path.to_vec()).to_string())),
    };
    if let Some(variant) = &blame.variant {
        return format!("{} may now take a new shape", subject(&blame.path.0[..variant.depth]));
    }
    if let Fault::Keyword((id, place)) = blame.fault
        && let Keyword::Required(name) = graph[id].keywords[place]
    {
        return format!("{} may now be missing", subject(&blame.path.key(name).0));
    }
    let value = result.get(&blame.path.0).unwrap_or(result);
    format!("{} may now be a value such as {}", subject(&blame.path.0), literal(&value.into()))
}
