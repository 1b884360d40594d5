//! Holds one real call to a tool's input schema, as a witness is held to it.

use foldhash::HashSet;
use serde_json::Value;

use crate::check::{Checker, Unchecked};
use crate::path::{Path, Step};

/// Each costs a walk of the schema.
const MAX_PATHS: usize = 1000;

pub struct CallCheck(Checker);

impl CallCheck {
    pub fn new(input_schema: &Value) -> Self {
        Self(Checker::new(input_schema))
    }

    /// Whether an agent could make the call: the schema accepts it, and declares all that it sends.
    pub fn allows(&self, arguments: &Value) -> Result<bool, Unchecked> {
        Ok(self.0.accepts(arguments)? && self.undeclared(arguments)?.is_empty())
    }

    /// Whether the schema accepts the call, and declares all of it that the `earlier` one did.
    pub fn still_takes(&self, arguments: &Value, earlier: &Self) -> Result<bool, Unchecked> {
        let was_never_declared = |path: &Path| earlier.0.leaves_undeclared(arguments, path);
        Ok(self.0.accepts(arguments)? && self.undeclared(arguments)?.iter().all(was_never_declared))
    }

    fn undeclared(&self, arguments: &Value) -> Result<Vec<Path>, Unchecked> {
        let mut paths = Vec::new();
        collect_paths(arguments, &Path::default(), &mut paths)?;
        paths.retain(|path| self.0.leaves_undeclared(arguments, path));
        Ok(paths)
    }
}

fn collect_paths(value: &Value, at: &Path, paths: &mut Vec<Path>) -> Result<(), Unchecked> {
    if paths.len() > MAX_PATHS {
        return Err(Unchecked::TooMuchWork);
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        paths.push(at.key(key));
        collect_paths(inner, &at.key(key), paths)?;
    }
    // A long list repeats a few layouts, and the first item of each speaks for the others.
    let mut layouts = HashSet::default();
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        if layouts.insert(layout(item)) {
            collect_paths(item, &at.join(Step::Index(index)), paths)?;
        }
    }
    Ok(())
}

/// The keys of a value at every depth, without the values.
fn layout(value: &Value) -> String {
    match value {
        Value::Object(members) => members.iter().map(|(key, inner)| format!("{key:?}({})", layout(inner))).collect(),
        Value::Array(items) => items.iter().map(layout).collect(),
        _ => String::new(),
    }
}
