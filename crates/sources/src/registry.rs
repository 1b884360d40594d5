//! The MCP Registry's read API.

use std::time::Duration;

use driftless_net::Client;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use url::Url;

use crate::fetch::{Fetcher, directory_url};
use crate::lenient_json::text;
use crate::listing::Listing;
use crate::{Row, SourceError};

const OFFICIAL_URL: &str = "https://registry.modelcontextprotocol.io";
/// The official registry allows 180 requests a minute.
const OFFICIAL_REQUEST_INTERVAL: Duration = Duration::from_millis(400);

pub struct Page {
    pub rows: Vec<Row>,
    pub unreadable: usize,
    pub next_cursor: Option<String>,
}

/// Rows are parsed one by one, so that a bad one spoils no other.
#[derive(Deserialize)]
struct Sent {
    /// May be null, but not absent: any other JSON must not pass for an empty registry.
    #[serde(deserialize_with = "Option::deserialize")]
    servers: Option<Vec<Box<RawValue>>>,
    #[serde(default)]
    metadata: Value,
}

impl Sent {
    fn into_page(self) -> Page {
        let raw_rows = self.servers.unwrap_or_default();
        let rows: Vec<Row> = raw_rows.iter().filter_map(|row| Row::parse(row.get())).collect();
        Page { unreadable: raw_rows.len() - rows.len(), rows, next_cursor: text(&self.metadata, "nextCursor") }
    }
}

pub struct Registry {
    base: Url,
    fetcher: Fetcher,
}

impl Registry {
    /// `official` names the MCP Registry.
    pub fn at(address: &str) -> Result<Self, SourceError> {
        let failed = |cause: String| SourceError::Configuration { tool: "registry", cause };
        let base = directory_url(if address == "official" { OFFICIAL_URL } else { address });
        let mut base = base.ok_or_else(|| failed("--registry takes an http(s) address or `official`".into()))?;
        let client = Client::open().map_err(|error| failed(error.to_string()))?;
        let mut fetcher = Fetcher { client, credentials: Vec::new(), setting: "--registry" };
        fetcher.take_credentials(&mut base);
        Ok(Self { base, fetcher })
    }

    /// What its own clock reads, if it answers and says so.
    pub async fn time(&self) -> Option<Timestamp> {
        let mut url = self.servers_url(&[]);
        url.set_query(Some("limit=1"));
        let response = self.fetcher.get("the registry", &url, "application/json").await.ok()?;
        driftless_net::answered_at(&response)?.try_into().ok()
    }

    /// Without credentials.
    pub fn address(&self) -> &Url {
        &self.base
    }

    fn servers_url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["v0.1", "servers"]).extend(segments);
        }
        url
    }

    pub async fn latest(&self, name: &str) -> Result<Listing, SourceError> {
        let url = self.servers_url(&[name, "versions", "latest"]);
        let (row, _): (Value, _) = self.fetcher.document(&format!("registry:{name}"), &url, "application/json").await?;
        Ok(Listing::from_json(&row))
    }

    /// Every version of one listing.
    pub async fn versions(&self, name: &str) -> Result<Vec<Row>, SourceError> {
        let url = self.servers_url(&[name, "versions"]);
        let (page, _): (Sent, _) = self.fetcher.document(&format!("registry:{name}"), &url, "application/json").await?;
        Ok(page.into_page().rows)
    }

    /// Every version of every listing, or with `since` those that have changed, deleted ones included.
    pub async fn page(&self, cursor: Option<&str>, since: Option<Timestamp>) -> Result<Page, SourceError> {
        let mut url = self.servers_url(&[]);
        url.query_pairs_mut().append_pair("limit", "100");
        if let Some(cursor) = cursor {
            url.query_pairs_mut().append_pair("cursor", cursor);
        }
        if let Some(since) = since {
            url.query_pairs_mut().append_pair("updated_since", &since.to_string());
        }
        if self.base.as_str().starts_with(OFFICIAL_URL) {
            tokio::time::sleep(OFFICIAL_REQUEST_INTERVAL).await;
        }
        let (page, _): (Sent, _) = self.fetcher.document("the list of servers", &url, "application/json").await?;
        Ok(page.into_page())
    }
}
