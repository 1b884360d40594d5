//! The vocabulary that every other crate shares: targets, tools, contracts and their hashes.

mod canonical;
mod conditions;
mod contract;
mod difference;
mod drift;
mod failure;
mod front;
mod identity;
mod json_size;
mod limitation;
mod model_api;
mod read;
mod replay;
pub mod secrets;
mod shared_lists;
mod startup;
mod surface;
mod tags;
mod target;
pub mod text;
mod tool_list;

pub use canonical::{Hash, canonical_json};
pub use conditions::{
    Conditions, DependencyDate, FileForm, InstallerName, RuntimeUsed, ScriptOutcome, Widening, difference,
};
pub use contract::{Contract, Tool};
pub use difference::Difference;
pub use drift::{Dependencies, Drift, MovedDependency};
pub use failure::{Failure, Phase, Reason};
pub use front::{Front, FrontKind};
pub use identity::ClientIdentity;
pub use json_size::JsonSize;
pub use limitation::Limitation;
pub use read::{MAX_FILE_BYTES, MAX_JSON_DEPTH, ReadError, read_json, read_text};
pub use replay::{Replay, ReplayResult};
pub use shared_lists::{SharedLists, SharedWeight};
pub use startup::{OldestRuntime, StartTrial, Startup};
pub use surface::{Surface, SurfaceItem, SurfaceKind};
pub use tags::{Tags, TagsSeen};
pub use target::{Ecosystem, Package, Target, TargetError, split_name_and_version};
pub use tool_list::{ToolListFile, read_tool_list};
