//! A logic of JSON values, and a search for a value that satisfies a formula.
//!
//! Nothing here knows of JSON Schema or of tools. Containment is the question whether `old ∧ ¬new` has a value.

mod answer;
mod arrays;
mod eval;
mod json;
mod numbers;
mod objects;
mod search;
mod strings;
mod terms;

pub use answer::{Answer, Doubt, DoubtReason};
pub use json::{Json, exact};
pub use terms::{Logic, Node, Term};
