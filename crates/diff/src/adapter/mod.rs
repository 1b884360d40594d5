//! Rules that turn the calls of a locked tool into calls of a new one, and the proof that they fit.

mod image;
mod pointer;
mod propose;
mod rewrite;
mod verify;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use pointer::Pointer;
pub use propose::propose;
pub use verify::{Refusal, lost_promise};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Adapter {
    /// The locked tool.
    pub tool: String,
    /// The tool that gets its calls, if that has another name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// Whether the user accepts that the new tool may change or destroy more than the locked one could.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_destructive: bool,
    /// Applied to the arguments in this order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rewrite>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a rule is { move, to }, { map, values }, { set, value } or { drop }, with paths such as \"/a/b\"")]
pub enum Rewrite {
    /// An object that it leaves empty goes too.
    Move {
        #[serde(rename = "move")]
        from: Pointer,
        to: Pointer,
    },
    /// Other values stay as they are.
    Map {
        #[serde(rename = "map")]
        at: Pointer,
        values: Map<String, Value>,
    },
    /// Only where the call has no value.
    Set {
        #[serde(rename = "set")]
        at: Pointer,
        value: Value,
    },
    Drop {
        #[serde(rename = "drop")]
        at: Pointer,
    },
}

impl Adapter {
    /// The name of the tool that is called.
    pub fn target(&self) -> &str {
        self.to.as_deref().unwrap_or(&self.tool)
    }
}
