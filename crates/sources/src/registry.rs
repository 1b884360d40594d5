//! The MCP Registry's read API.

use driftless_net::Client;
use serde_json::Value;
use url::Url;

use crate::SourceError;
use crate::fetch::{Fetcher, folder_url};
use crate::listing::Listing;

const OFFICIAL: &str = "https://registry.modelcontextprotocol.io";

pub struct Registry {
    base: Url,
    fetcher: Fetcher,
}

impl Registry {
    /// `official` names the MCP Registry.
    pub fn at(address: &str) -> Result<Self, SourceError> {
        let failed = |cause: String| SourceError::Configuration { tool: "registry", cause };
        let base = folder_url(if address == "official" { OFFICIAL } else { address });
        let mut base = base.ok_or_else(|| failed("--registry takes an http(s) address or `official`".into()))?;
        let client = Client::open().map_err(|error| failed(error.to_string()))?;
        let mut fetcher = Fetcher { client, credentials: Vec::new(), setting: "--registry" };
        fetcher.take_credentials(&mut base);
        Ok(Self { base, fetcher })
    }

    pub async fn latest(&self, name: &str) -> Result<Listing, SourceError> {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["v0.1", "servers", name, "versions", "latest"]);
        }
        let (row, _): (Value, _) = self.fetcher.document(&format!("registry:{name}"), &url, "application/json").await?;
        Ok(Listing::from_json(&row))
    }
}
