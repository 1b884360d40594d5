//! Keeps the validator, which has no limits of its own, within ours.

use foldhash::HashMap;
use serde_json::Value;

use super::Unchecked;
use crate::limits::{self, recurse};
use crate::schema::{Graph, Id, Keyword};

/// The validator recurses once for each subschema along a chain of references.
const STACK_PER_SUBSCHEMA: usize = 48 << 10;

/// Runs a validation, unless it could visit too many pairs of a subschema and a value.
pub fn within_limits<T>(schema: &Value, value: &Value, run: impl FnOnce() -> T) -> Result<T, Unchecked> {
    let graph = Graph::of(schema).map_err(|_| Unchecked::TooMuchWork)?;
    let mut counter = VisitCounter { graph: &graph, known: HashMap::default() };
    let compiling = counter.compile_cost();
    let validating = counter.visits(graph.old, value);
    if compiling.saturating_add(validating) > limits::STEPS {
        return Err(Unchecked::TooMuchWork);
    }
    Ok(with_large_stack(schema, run))
}

pub fn with_large_stack<T>(schema: &Value, run: impl FnOnce() -> T) -> T {
    let size = (256 << 10) + objects_in(schema).min(limits::SUBSCHEMAS) * STACK_PER_SUBSCHEMA;
    stacker::maybe_grow(size, size, run)
}

fn objects_in(json: &Value) -> usize {
    match json {
        Value::Object(members) => 1 + members.values().map(objects_in).sum::<usize>(),
        Value::Array(items) => items.iter().map(objects_in).sum(),
        _ => 0,
    }
}

struct VisitCounter<'g> {
    graph: &'g Graph<'g>,
    known: HashMap<(Id, *const Value), usize>,
}

impl VisitCounter<'_> {
    /// The validator unfolds every branch around an `unevaluated` keyword when it compiles it.
    fn compile_cost(&mut self) -> usize {
        let is_unevaluated =
            |keyword: &Keyword| matches!(keyword, Keyword::UnevaluatedItems(_) | Keyword::UnevaluatedProperties(_));
        let mut cost: usize = 0;
        for id in 0..self.graph.len() {
            if self.graph[id].keywords.iter().any(is_unevaluated) {
                let visits = self.visits(id, &Value::Null);
                cost = cost.saturating_add(visits.saturating_mul(100));
            }
        }
        cost
    }

    /// An upper bound on the visits of a validator that remembers nothing.
    fn visits(&mut self, id: Id, value: &Value) -> usize {
        if let Some(&visits) = self.known.get(&(id, std::ptr::from_ref(value))) {
            return visits;
        }
        let mut visits: usize = 1;
        for keyword in &self.graph[id].keywords {
            let members = value.as_object().into_iter().flatten();
            let items = value.as_array().into_iter().flatten();
            let inner: Vec<(Id, &Value)> = match *keyword {
                Keyword::Property(name, id) => value.get(name).map(|inner| (id, inner)).into_iter().collect(),
                Keyword::Item(index, id) => value.get(index).map(|inner| (id, inner)).into_iter().collect(),
                Keyword::PatternProperty(_, id) | Keyword::Additional(id) | Keyword::UnevaluatedProperties(id) => {
                    members.map(|(_, inner)| (id, inner)).collect()
                }
                Keyword::PropertyNames(id) => members.map(|_| (id, &Value::Null)).collect(),
                Keyword::ItemsFrom(_, id) | Keyword::Contains { schema: id, .. } | Keyword::UnevaluatedItems(id) => {
                    items.map(|inner| (id, inner)).collect()
                }
                _ => keyword.in_place().map(|id| (id, value)).collect(),
            };
            for (id, inner) in inner {
                if visits <= limits::STEPS {
                    visits = visits.saturating_add(recurse(|| self.visits(id, inner)));
                }
            }
        }
        self.known.insert((id, value), visits);
        visits
    }
}
