//! Two contracts in, findings with witnesses out.

mod finding;

pub use finding::{Finding, Severity, Witness};
