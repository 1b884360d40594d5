//! The parameters that several routes take.

use schemars::JsonSchema;
use serde::Deserialize;

/// KIND:NAME (npm, pypi, cargo, nuget, mcpb or oci), an http(s) URL, or registry:NAME for the lowest score of a listing.
#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct TargetName(
    #[schemars(pattern(r"^(npm|pypi|cargo|nuget|mcpb|oci|registry|https?):"), example = "npm:@playwright/mcp")]
    pub  String,
);

#[derive(Deserialize, JsonSchema)]
pub struct Named {
    pub target: TargetName,
}

#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

/// A count from 1 to `MAX`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
pub struct Count<const DEFAULT: u32, const MAX: u32>(pub u32);

impl<const DEFAULT: u32, const MAX: u32> Default for Count<DEFAULT, MAX> {
    fn default() -> Self {
        Self(DEFAULT)
    }
}

impl<const DEFAULT: u32, const MAX: u32> TryFrom<u32> for Count<DEFAULT, MAX> {
    type Error = String;

    fn try_from(count: u32) -> Result<Self, String> {
        if (1..=MAX).contains(&count) { Ok(Self(count)) } else { Err(format!("expected 1 to {MAX}")) }
    }
}

impl<const DEFAULT: u32, const MAX: u32> JsonSchema for Count<DEFAULT, MAX> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("CountTo{MAX}").into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let description = format!("From 1 to {MAX}; {DEFAULT} unless given.");
        schemars::json_schema!({
            "type": "integer", "minimum": 1, "maximum": MAX, "default": DEFAULT, "description": description
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Source {
    Npm,
    Pypi,
    Oci,
    Mcpb,
    Cargo,
    Nuget,
    Hosted,
}

impl Source {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pypi => "pypi",
            Self::Oci => "oci",
            Self::Mcpb => "mcpb",
            Self::Cargo => "cargo",
            Self::Nuget => "nuget",
            Self::Hosted => "hosted",
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct StepName {
    pub target: TargetName,
    /// The version in use.
    pub from: String,
    /// The version to move to.
    pub to: String,
}
