//! A JSON Pointer into a call's arguments, in which `*` stands for every item of a list.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::path::{Path, Step};

pub(super) const EACH_ITEM: &str = "*";
const MAX_STEPS: usize = 32;

/// Never empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pointer(pub(super) Vec<String>);

/// A move, seen from the innermost object that holds both of its ends.
pub(super) struct Route<'a> {
    pub holder: &'a [String],
    pub from: &'a [String],
    pub to: &'a [String],
}

impl Pointer {
    pub(super) fn of_path(path: &Path) -> Option<Self> {
        let steps = path.0.iter().map(|step| step.as_key().unwrap_or(EACH_ITEM).to_owned());
        (!path.0.is_empty()).then(|| Self(steps.collect()))
    }

    /// With the first item for every item.
    pub(super) fn path(&self) -> Path {
        let step = |key: &String| if key == EACH_ITEM { Step::Index(0) } else { Step::Key(key.as_str().into()) };
        Path(self.0.iter().map(step).collect())
    }

    pub(super) fn parent(&self) -> &[String] {
        &self.0[..self.0.len() - 1]
    }

    pub(super) fn name(&self) -> &str {
        &self.0[self.0.len() - 1]
    }

    pub(super) fn with_name(&self, name: &str) -> Self {
        Self([self.parent(), &[name.to_owned()]].concat())
    }

    /// None when the move would enter or leave a list.
    pub(super) fn route_to<'a>(&'a self, other: &'a Self) -> Option<Route<'a>> {
        let shared = self.parent().iter().zip(other.parent()).take_while(|(one, other)| one == other).count();
        let route = Route { holder: &self.0[..shared], from: &self.0[shared..], to: &other.0[shared..] };
        route.from.iter().chain(route.to).all(|step| step != EACH_ITEM).then_some(route)
    }
}

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let steps = text.strip_prefix('/').ok_or("a path starts with /")?.split('/');
        let steps: Vec<String> = steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        if steps.len() > MAX_STEPS { Err(format!("a path has at most {MAX_STEPS} steps")) } else { Ok(Self(steps)) }
    }
}

impl From<Pointer> for String {
    fn from(pointer: Pointer) -> Self {
        pointer.to_string()
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Path(self.0.iter().map(|key| Step::Key(key.as_str().into())).collect()).fmt(formatter)
    }
}
