//! Asks a source for a document, with its credentials and a few retries.

use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use driftless_net::header::{
    ACCEPT, AUTHORIZATION, ETAG, HeaderMap, HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED,
};
use driftless_net::{Client, NetError, Response, StatusCode, read_capped, retry_after};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;

use crate::SourceError;

/// The largest real package documents are about 100 MiB.
const MAX_DOCUMENT_BYTES: usize = 256 << 20;
const ATTEMPTS: u32 = 3;
/// A source that says when to come back is believed more often.
const ATTEMPTS_WHEN_ASKED: u32 = 6;
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// What lets a source answer "not modified".
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validator {
    etag: Option<String>,
    modified: Option<String>,
}

pub(crate) struct Fetcher {
    pub client: Client,
    /// An address without its scheme, such as `//host/path/`, and the authorization for all beneath it.
    pub credentials: Vec<(String, String)>,
    /// Where the user would correct the address.
    pub setting: &'static str,
}

impl Fetcher {
    /// Moves a user name and password out of an address, so that the address can be shown.
    pub fn take_credentials(&mut self, url: &mut Url) {
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let pair: Vec<u8> = percent_decode_str(&pair).collect();
            let _ = (url.set_username(""), url.set_password(None));
            self.credentials
                .push((format!("//{}/", url.authority()), format!("Basic {}", BASE64_STANDARD.encode(pair))));
        }
    }

    pub async fn document<T: DeserializeOwned + Send + 'static>(
        &self,
        name: &str,
        url: &Url,
        accept: &'static str,
    ) -> Result<(T, Url), SourceError> {
        self.parse(name, url, self.get(name, url, accept).await?).await
    }

    /// None when the document is as it was when `validator` was given. Otherwise `validator` is brought up to date.
    pub async fn changed_document<T: DeserializeOwned + Send + 'static>(
        &self,
        name: &str,
        url: &Url,
        accept: &'static str,
        validator: &mut Validator,
    ) -> Result<Option<(T, Url)>, SourceError> {
        let mut headers = self.headers(url, accept);
        for (name, value) in [(IF_NONE_MATCH, &validator.etag), (IF_MODIFIED_SINCE, &validator.modified)] {
            headers.extend(value.as_deref().and_then(|value| Some((name, HeaderValue::from_str(value).ok()?))));
        }
        let response = self.send(name, url, headers).await?;
        if response.status() == StatusCode::NOT_MODIFIED {
            return Ok(None);
        }
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        *validator = Validator { etag: header(ETAG), modified: header(LAST_MODIFIED) };
        self.parse(name, url, response).await.map(Some)
    }

    async fn parse<T: DeserializeOwned + Send + 'static>(
        &self,
        name: &str,
        url: &Url,
        response: Response,
    ) -> Result<(T, Url), SourceError> {
        let unusable = |cause: String| SourceError::Unusable { name: name.into(), host: url.authority().into(), cause };
        let base = response.url().clone();
        let body = read_capped(response, MAX_DOCUMENT_BYTES).await.map_err(|error| self.unreachable(url, &error))?;
        if body.trim_ascii_start().starts_with(b"<") {
            return Err(unusable("it is HTML, and driftless needs the JSON API".into()));
        }
        let parsed = tokio::task::spawn_blocking(move || serde_json::from_str(&String::from_utf8_lossy(&body))).await;
        let document = parsed.map_err(|error| unusable(error.to_string()))?;
        Ok((document.map_err(|error| unusable(error.to_string()))?, base))
    }

    pub async fn get(&self, name: &str, url: &Url, accept: &'static str) -> Result<Response, SourceError> {
        self.send(name, url, self.headers(url, accept)).await
    }

    async fn send(&self, name: &str, url: &Url, headers: HeaderMap) -> Result<Response, SourceError> {
        let mut attempt = 1;
        loop {
            let (cause, asked) = match self.client.get(url.clone(), headers.clone()).await {
                Ok(response) => match response.status().as_u16() {
                    200..=299 | 304 => return Ok(response),
                    404 | 410 | 451 => {
                        return Err(SourceError::NotFound { name: name.into(), host: url.authority().into() });
                    }
                    408 | 429 | 500.. => {
                        (NetError::Failed(format!("HTTP {}", response.status())), retry_after(&response))
                    }
                    _ => {
                        let cause = format!("HTTP {}; check the credentials in {}", response.status(), self.setting);
                        return Err(SourceError::Unusable { name: name.into(), host: url.authority().into(), cause });
                    }
                },
                Err(error) => (error, None),
            };
            let attempts = if asked.is_some() { ATTEMPTS_WHEN_ASKED } else { ATTEMPTS };
            if attempt >= attempts || asked.is_some_and(|asked| asked > LONGEST_WAIT) {
                return Err(self.unreachable(url, &cause));
            }
            tokio::time::sleep(asked.unwrap_or(Duration::from_millis(300) * attempt)).await;
            attempt += 1;
        }
    }

    fn unreachable(&self, url: &Url, cause: &NetError) -> SourceError {
        SourceError::Unreachable { host: url.authority().into(), cause: cause.to_string(), setting: self.setting }
    }

    fn headers(&self, url: &Url, accept: &'static str) -> HeaderMap {
        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accept))]);
        let address = format!("//{}{}", url.authority(), url.path());
        let matching = self.credentials.iter().filter(|(prefix, _)| address.starts_with(prefix));
        let closest = matching.max_by_key(|(prefix, _)| prefix.len());
        if let Some(mut value) = closest.and_then(|(_, value)| HeaderValue::from_str(value).ok()) {
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        headers
    }
}

/// An http(s) address that other paths can be joined to.
pub(crate) fn folder_url(text: &str) -> Option<Url> {
    let url = Url::parse(&format!("{}/", text.trim().trim_end_matches('/'))).ok()?;
    ["http", "https"].contains(&url.scheme()).then_some(url)
}

/// What one of the user's own tools prints.
pub(crate) async fn ask(tool: &'static str, command: &mut tokio::process::Command) -> Result<String, SourceError> {
    let failed = |cause: String| SourceError::Configuration { tool, cause };
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.map_err(|error| failed(format!("{tool} does not run ({error})")))?;
    if !output.status.success() {
        return Err(failed(format!("{tool} ended with {}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Documents are shared by the installs of one scan, and are stale soon after.
pub(crate) fn document_cache<T: Send + Sync + 'static>(
    weigh: fn(&T) -> usize,
) -> moka::future::Cache<String, std::sync::Arc<T>> {
    const MAX_ENTRIES: u64 = 60_000;
    moka::future::Cache::builder()
        .weigher(move |_, document: &std::sync::Arc<T>| u32::try_from(weigh(document) + 1).unwrap_or(u32::MAX))
        .max_capacity(MAX_ENTRIES)
        .time_to_live(Duration::from_secs(300))
        .build()
}
