//! Holds one real call to a tool's input schema, as a witness is held to it.

use foldhash::HashSet;
use serde_json::Value;

use crate::check::{Checker, Unchecked};
use crate::path::{Path, Step};

/// Each costs a walk of the schema. A call with more holds a map or free-form data.
const MAX_PATHS: usize = 1000;

pub struct CallCheck(Checker);

impl CallCheck {
    pub fn new(input_schema: &Value) -> Self {
        Self(Checker::new(input_schema))
    }

    /// Whether an agent could make the call: the schema accepts it, and declares all that it sends.
    pub fn allows(&self, arguments: &Value) -> Result<bool, Unchecked> {
        Ok(self.0.accepts(arguments)? && self.undeclared(arguments).is_empty())
    }

    /// Whether the schema accepts the call, and declares all of it that the `earlier` one did.
    pub fn still_takes(&self, arguments: &Value, earlier: &Self) -> Result<bool, Unchecked> {
        let was_never_declared = |path: &Path| earlier.0.leaves_undeclared(arguments, path);
        Ok(self.0.accepts(arguments)? && self.undeclared(arguments).iter().all(was_never_declared))
    }

    fn undeclared(&self, arguments: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        collect_paths(arguments, &Path::default(), &mut paths);
        paths.retain(|path| self.0.leaves_undeclared(arguments, path));
        paths
    }
}

fn collect_paths(value: &Value, at: &Path, paths: &mut Vec<Path>) {
    let room = MAX_PATHS.saturating_sub(paths.len());
    if room == 0 {
        return;
    }
    let members = value.as_object().into_iter().flatten().take(room);
    paths.extend(members.clone().map(|(key, _)| at.key(key)));
    for (key, inner) in members {
        collect_paths(inner, &at.key(key), paths);
    }
    // A long list repeats a few layouts, and the first item of each speaks for the others.
    let mut layouts = HashSet::default();
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        if layouts.insert(layout(item)) {
            collect_paths(item, &at.join(Step::Index(index)), paths);
        }
    }
}

/// The keys of a value at every depth, without the values.
fn layout(value: &Value) -> String {
    match value {
        Value::Object(members) => members.iter().map(|(key, inner)| format!("{key:?}({})", layout(inner))).collect(),
        Value::Array(items) => items.iter().map(layout).collect(),
        _ => String::new(),
    }
}
