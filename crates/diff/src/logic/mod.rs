//! A logic of JSON values, and a search for a value that satisfies a formula.
//!
//! Nothing here knows of JSON Schema or of tools. Containment is the question whether `old ∧ ¬new` has a value.

mod arrays;
mod eval;
mod json;
mod numbers;
mod objects;
mod search;
mod strings;
mod terms;

pub use json::{Json, exact};
pub use search::{Answer, Doubt, DoubtReason};
pub use terms::{Logic, Node, Term};
