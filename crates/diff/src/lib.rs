//! Two contracts in, findings with witnesses out.
#![allow(dead_code)]

mod events;
mod finding;
mod input;
pub mod limits;
mod notes;
mod notice;
mod path;
mod renames;
pub mod rules;
mod schema;
mod tools;
mod wording;

pub use events::{Event, events};
pub use finding::{Finding, Severity, Witness};
pub use notice::{Bump, Label, Notice, label};
pub use rules::Rule;
pub use tools::{diff, diff_steady, is_broken};
