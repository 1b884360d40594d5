//! Opens the one stream of the HTTP+SSE transport.

use driftless_net::Client;
use driftless_net::header::{ACCEPT, HeaderMap, HeaderValue};
use futures::StreamExt;
use url::Url;

use super::events::{Events, events};
use super::headers::EVENT_STREAM;
use super::refusal::successful;
use crate::Fault;

pub(super) struct LegacyStream {
    pub events: Events,
    /// Where messages are posted, and with which of the entry's headers.
    pub url: Url,
    pub headers: HeaderMap,
}

impl LegacyStream {
    pub async fn open(client: &Client, address: &Url, own_headers: &HeaderMap, limit: usize) -> Result<Self, Fault> {
        let mut headers = own_headers.clone();
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        let response = successful(client.get(address.clone(), headers).await?, address).await?;
        let base = response.url().clone();
        let mut events = events(response, limit);
        let announced = announced_address(&mut events).await?;
        // Our headers may be secrets, so the server does not get to name another origin for them.
        let url = base.join(announced.trim()).ok().filter(|url| url.origin() == base.origin());
        let url = url.ok_or_else(|| Fault::Protocol("the endpoint event names another origin".into()))?;
        let headers = if base.origin() == address.origin() { own_headers.clone() } else { HeaderMap::new() };
        Ok(Self { events, url, headers })
    }
}

/// The address for POSTs comes in an `endpoint` event.
async fn announced_address(events: &mut Events) -> Result<String, Fault> {
    while let Some(event) = events.next().await {
        let event = event?;
        if event.event.as_deref() == Some("endpoint") {
            return Ok(event.data.unwrap_or_default());
        }
    }
    Err(Fault::Closed)
}
