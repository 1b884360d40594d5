//! One row of the registry's list, in any of the forms that the registry has used.

use driftless_contract::Target;
use driftless_contract::text::safe_excerpt;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::lenient_json::{field, text};

const OFFICIAL_META: &str = "io.modelcontextprotocol.registry/official";
const MAX_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub name: String,
    pub version: String,
    /// `active`, `deprecated` or `deleted`.
    pub status: &'static str,
    pub is_latest: bool,
    pub published_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    /// Always `{"server": …, "_meta": …}`.
    pub json: Value,
}

impl Row {
    /// None for a row that is too large, is not JSON that can be read, or has no valid name.
    pub fn parse(raw: &str) -> Option<Self> {
        if raw.len() > MAX_BYTES {
            return None;
        }
        let row: Value = serde_json::from_str(raw).ok()?;
        let server = row.get("server").unwrap_or(&row);
        let Ok(Target::Listing(name)) = format!("registry:{}", text(server, "name")?).parse() else { return None };
        // Older rows keep these facts in the server itself, or in its `version_detail`.
        let places = [&row["_meta"][OFFICIAL_META], field(server, "versionDetail"), server];
        let fact = |key: &str| places.iter().find_map(|place| text(place, key));
        let time = |key: &str| fact(key).and_then(|time| time.parse().ok());
        let status = match fact("status").as_deref() {
            Some("deprecated") => "deprecated",
            Some("deleted") => "deleted",
            _ => "active",
        };
        let meta = row["_meta"].as_object().cloned().unwrap_or_default();
        Some(Self {
            name,
            version: safe_excerpt(&fact("version").unwrap_or_default(), 255),
            status,
            is_latest: fact("isLatest").is_some_and(|flag| flag == "true"),
            published_at: time("publishedAt").or_else(|| time("releaseDate")),
            updated_at: time("updatedAt"),
            json: json!({"server": server, "_meta": meta}),
        })
    }
}
