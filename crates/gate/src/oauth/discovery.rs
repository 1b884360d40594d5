//! Finds the authorization server of an MCP endpoint (RFC 9728, RFC 8414).

use driftless_net::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use driftless_net::{Client, Method, NetError};
use serde_json::{Value, json};
use url::{Host, Url};

use super::{OAuthError, PATIENCE, exchange, refused};

pub(super) struct Authority {
    /// What the tokens are for.
    pub resource: String,
    pub scope: Option<String>,
    pub metadata: Value,
    server: Url,
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// A server names these addresses. Only one on this machine may name this machine, or plain HTTP.
fn safe_url(text: &str, server: &Url) -> Result<Url, OAuthError> {
    let is_safe = |url: &Url| match is_loopback(url) {
        true => is_loopback(server) && matches!(url.scheme(), "http" | "https"),
        false => url.scheme() == "https",
    };
    Url::parse(text).ok().filter(is_safe).ok_or_else(|| refused("the server names a sign-in address that is not HTTPS"))
}

/// A parameter of a `WWW-Authenticate` header.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let rest = challenge.split_once(&format!("{name}="))?.1;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([',', ' ']).next(),
    }
}

async fn challenge(client: &Client, server: &Url) -> Result<String, NetError> {
    let headers = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (ACCEPT, HeaderValue::from_static("application/json, text/event-stream")),
    ]);
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string();
    let sent = client.send(Method::POST, server.clone(), headers, Some(body.into()));
    let response = tokio::time::timeout(PATIENCE, sent).await.map_err(|_| NetError::TimedOut)??;
    let values = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    Ok(values.collect::<Vec<_>>().join(", "))
}

async fn first_document(
    client: &Client,
    urls: &[String],
    server: &Url,
    key: &str,
) -> Result<Option<Value>, OAuthError> {
    for url in urls {
        let document = exchange(client, &safe_url(url, server)?, HeaderMap::new(), None).await;
        if let Some(document) = document.ok().filter(|document| document.get(key).is_some()) {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

fn origin_and_path(url: &Url) -> (String, &str) {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

impl Authority {
    pub async fn of(client: &Client, server: &Url) -> Result<Self, OAuthError> {
        let (challenge, (origin, path)) = (challenge(client, server).await?, origin_and_path(server));
        let usual = [path, ""].map(|path| format!("{origin}/.well-known/oauth-protected-resource{path}"));
        let urls: Vec<String> =
            parameter(&challenge, "resource_metadata").map(str::to_owned).into_iter().chain(usual).collect();
        // Before 2025-06-18 a server was its own authorization server.
        let about = first_document(client, &urls, server, "authorization_servers").await?.unwrap_or_default();
        let resource = about["resource"].as_str().map_or(format!("{origin}{path}"), str::to_owned);
        let covers = |named: Url| {
            let (its_origin, its_path) = origin_and_path(&named);
            its_origin == origin && format!("{path}/").starts_with(&format!("{its_path}/"))
        };
        if !Url::parse(&resource).is_ok_and(covers) {
            return Err(refused("the server asks for a token that is meant for another server"));
        }
        let issuer = safe_url(about["authorization_servers"][0].as_str().unwrap_or(&origin), server)?;
        let (host, tenant) = origin_and_path(&issuer);
        let urls = [
            format!("{host}/.well-known/oauth-authorization-server{tenant}"),
            format!("{host}/.well-known/openid-configuration{tenant}"),
            format!("{host}{tenant}/.well-known/openid-configuration"),
        ];
        let metadata = first_document(client, &urls, server, "token_endpoint").await?;
        let metadata =
            metadata.ok_or_else(|| refused("the server publishes no OAuth metadata; give it a header instead"))?;
        if metadata["issuer"].as_str().map(|named| named.trim_end_matches('/')) != Some(&format!("{host}{tenant}")) {
            return Err(refused("the authorization server's metadata names another issuer"));
        }
        let supported = about["scopes_supported"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let scope = parameter(&challenge, "scope").map_or(supported.collect::<Vec<_>>().join(" "), str::to_owned);
        Ok(Self { resource, scope: Some(scope).filter(|scope| !scope.is_empty()), metadata, server: server.clone() })
    }

    pub fn endpoint(&self, key: &str) -> Result<Url, OAuthError> {
        let named =
            self.metadata[key].as_str().ok_or_else(|| refused(format!("the authorization server has no {key}")))?;
        safe_url(named, &self.server)
    }

    pub fn lists(&self, key: &str, value: &str) -> bool {
        self.metadata[key].as_array().is_some_and(|values| values.iter().any(|one| one == value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_server_cannot_name_plain_http_or_this_machine() {
        let remote = Url::parse("https://h.example/mcp").unwrap();
        for named in ["http://h.example/token", "https://localhost/token", "http://127.0.0.1/", "file:///etc/passwd"] {
            assert!(safe_url(named, &remote).is_err(), "{named}");
        }
        assert!(safe_url("https://auth.example/token", &remote).is_ok());
    }
}
