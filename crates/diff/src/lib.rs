//! Two contracts in, findings with witnesses out.

mod blame;
mod check;
mod events;
mod finding;
mod ignore;
mod input;
pub mod limits;
mod logic;
mod meaning;
mod nameless;
mod natural;
mod notes;
mod notice;
mod path;
mod renames;
pub mod rules;
mod schema;
mod text;
mod tools;
mod wording;

pub use check::{Unchecked, accepts};
pub use events::{Event, events};
pub use finding::{Finding, Severity, Witness};
pub use ignore::{Ignore, IgnoreError};
pub use nameless::Nameless;
pub use natural::example_call;
pub use notice::{Bump, Label, Notice, label};
pub use rules::Rule;
pub use tools::{diff, diff_steady, is_broken, is_broken_by_absence};
