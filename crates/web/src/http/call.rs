//! Who is asking, at which address, and for what.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts, Query};
use axum::http::{HeaderMap, Uri, header, request::Parts};
use serde::de::DeserializeOwned;
use url::form_urlencoded::Serializer;

use crate::app::App;
use crate::problem::{Problem, Result};

#[derive(Clone)]
pub struct Call {
    pub app: App,
    headers: HeaderMap,
    peer: IpAddr,
}

impl FromRequestParts<App> for Call {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let peer =
            parts.extensions.get::<ConnectInfo<SocketAddr>>().ok_or_else(|| Problem::internal("no peer address"))?;
        Ok(Self { app: app.clone(), headers: parts.headers.clone(), peer: peer.ip().to_canonical() })
    }
}

impl Call {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn is_trusted(&self, address: IpAddr) -> bool {
        self.app.settings.trusted_proxies.iter().any(|network| network.contains(&address))
    }

    /// Each trusted proxy names the hop before it. What lies further left, the client may have made up.
    pub fn client(&self) -> IpAddr {
        let lines = self.headers.get_all("x-forwarded-for").iter().rev();
        let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
        let mut hops = hops.map_while(parse_hop);
        let mut client = self.peer;
        while self.is_trusted(client)
            && let Some(hop) = hops.next()
        {
            client = hop.to_canonical();
        }
        client
    }

    pub fn is_operator(&self) -> bool {
        let Some(token) = &self.app.settings.operator_token else { return false };
        let Some((scheme, given)) = self.header(header::AUTHORIZATION.as_str()).split_once(' ') else { return false };
        // BLAKE3 hashes compare in constant time.
        scheme.eq_ignore_ascii_case("bearer") && blake3::hash(given.trim().as_bytes()) == blake3::hash(token.as_bytes())
    }

    /// The service's own address, without a slash at the end.
    pub fn origin(&self) -> String {
        if let Some(url) = &self.app.settings.public_url {
            return url.origin().ascii_serialization();
        }
        let is_secure = self.is_trusted(self.peer) && self.header("x-forwarded-proto") == "https";
        let scheme = if is_secure { "https" } else { "http" };
        let host = self.header("host");
        let host = if is_plain_host(host) { host } else { "localhost" };
        format!("{scheme}://{host}")
    }
}

/// One entry of `X-Forwarded-For`, with or without a port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse::<IpAddr>().or_else(|_| hop.parse::<SocketAddr>().map(|address| address.ip())).ok()
}

fn is_plain_host(host: &str) -> bool {
    !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c))
}

/// Reads named parameters into their type. Postgres cannot take a NUL, and no stored name holds one.
pub fn parameters<T: DeserializeOwned>(pairs: impl Iterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Result<T> {
    let pairs = pairs.map(|(name, value)| (name, value.as_ref().replace('\0', "\u{fffd}")));
    let uri = Uri::try_from(Serializer::for_suffix("/?".to_owned(), 2).extend_pairs(pairs).finish());
    let uri = uri.map_err(|_| Problem::bad_request("The parameters are too long."))?;
    Query::try_from_uri(&uri).map(|Query(value)| value).map_err(|rejection| {
        let cause = rejection.source().map_or_else(|| rejection.body_text(), ToString::to_string);
        Problem::bad_request(format!("Bad parameter: {cause}."))
    })
}
