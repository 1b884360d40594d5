//! The vocabulary that every other crate shares: targets, tools, contracts and their hashes.

mod canonical;
mod contract;
mod failure;
mod sidelights;
mod target;
pub mod text;

pub use canonical::{Hash, canonical_json};
pub use contract::{Contract, Tool};
pub use failure::{Failure, Phase, Reason};
pub use sidelights::{Dependencies, Drift, MovedDependency, Replay, ReplayResult};
pub use target::{Ecosystem, Package, Target, TargetError};
