//! The MCP Registry's own read API, with scores under `_meta`.

use axum::Json;
use driftless_score::schema::Instant;
use driftless_store::{ListingFilter, ListingRow};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::inputs::Count;
use crate::app::App;
use crate::http::Call;
use crate::lookup::ListingScores;
use crate::problem::{Problem, Result};

const OFFICIAL_META: &str = "io.modelcontextprotocol.registry/official";

#[derive(Serialize, JsonSchema)]
pub struct ServerResponse {
    /// The server.json, as the registry sent it.
    server: Value,
    #[serde(rename = "_meta")]
    meta: ServerMeta,
}

#[derive(Serialize, JsonSchema)]
struct ServerMeta {
    #[serde(flatten)]
    theirs: Map<String, Value>,
    /// The listing's scores today, whichever of its versions this is.
    #[serde(rename = "dev.driftless/stability")]
    stability: ListingScores,
}

#[derive(Serialize, JsonSchema)]
pub struct ServerList {
    servers: Vec<ServerResponse>,
    metadata: ListMetadata,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListMetadata {
    count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

async fn with_scores(app: &App, rows: Vec<ListingRow>, next_cursor: Option<String>) -> Result<ServerList> {
    let mut names: Vec<&str> = rows.iter().map(|row| &*row.name).collect();
    names.dedup();
    let members = app.store.members(&names).await?;
    let server = |row: ListingRow| {
        let mut theirs = row.json["_meta"].as_object().cloned().unwrap_or_default();
        // Ours is the only score here, also when the registry that we follow is a service like this one.
        theirs.remove("dev.driftless/stability");
        if let Some(official) = theirs.get_mut(OFFICIAL_META).and_then(Value::as_object_mut) {
            official.insert("status".into(), row.status.as_str().into());
            official.insert("isLatest".into(), row.is_latest.into());
        }
        let stability = app.listing_scores(&row.name, members.get(&row.name).map_or(&[], Vec::as_slice));
        ServerResponse { server: row.json["server"].clone(), meta: ServerMeta { theirs, stability } }
    };
    Ok(ServerList {
        metadata: ListMetadata { count: rows.len(), next_cursor },
        servers: rows.into_iter().map(server).collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
    #[serde(default)]
    limit: Count<30, 100>,
    /// A part of the name.
    search: Option<String>,
    /// Only rows that changed after this time, deleted ones too. A change of score does not count.
    #[schemars(with = "Option<Instant>")]
    updated_since: Option<Timestamp>,
    /// An exact version, or `latest`.
    version: Option<String>,
    #[serde(default)]
    include_deleted: bool,
}

pub async fn list(Call { app, .. }: Call, query: Listing) -> Result<Json<ServerList>> {
    let cursor = query.cursor.unwrap_or_default();
    let limit = query.limit.0 as usize;
    let filter = ListingFilter {
        after: cursor.split_once(':').unwrap_or((&cursor, "")),
        name_contains: query.search.as_deref().unwrap_or_default(),
        updated_since: query.updated_since,
        version: query.version.as_deref(),
        includes_deleted: query.include_deleted || query.updated_since.is_some(),
        limit: query.limit.0 + 1,
    };
    let mut rows = app.store.listing_rows(&filter).await?;
    let has_more = rows.len() > limit;
    rows.truncate(limit);
    let next_cursor = rows.last().filter(|_| has_more).map(|last| format!("{}:{}", last.name, last.version));
    with_scores(&app, rows, next_cursor).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
pub struct OfListing {
    /// With its slash written as %2F.
    #[serde(rename = "serverName")]
    name: String,
    #[serde(default)]
    include_deleted: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct OfVersion {
    /// With its slash written as %2F.
    #[serde(rename = "serverName")]
    name: String,
    /// An exact version, or `latest`.
    version: String,
    #[serde(default)]
    include_deleted: bool,
}

pub async fn versions(Call { app, .. }: Call, query: OfListing) -> Result<Json<ServerList>> {
    let rows = app.store.listing_versions(&query.name, None, query.include_deleted).await?;
    if rows.is_empty() {
        return Err(Problem::not_found("No listing has that name."));
    }
    with_scores(&app, rows, None).await.map(Json)
}

pub async fn version(Call { app, .. }: Call, query: OfVersion) -> Result<Json<ServerResponse>> {
    let rows = app.store.listing_versions(&query.name, Some(&query.version), query.include_deleted).await?;
    let newest = with_scores(&app, rows, None).await?.servers.into_iter().next();
    newest.map(Json).ok_or_else(|| Problem::not_found("No listing has that name and version."))
}
