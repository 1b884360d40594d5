//! Carries rmcp's OAuth requests over our own HTTP client.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use driftless_contract::text::shortened;
use driftless_net::header::CONTENT_TYPE;
use driftless_net::{Client, NetError, StatusCode, read_capped};
use http::{Request, Response};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use serde_json::{Value, json};
use url::{Host, Url, form_urlencoded};

use super::error::{OAuthError, refused};

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 1 << 20;
pub(super) const NO_METADATA: &str = "the server publishes no OAuth metadata; give it a header instead";

/// For one sign-in to one server, or one renewal.
pub(super) struct OAuthHttp {
    client: Client,
    server: Url,
    /// The `resource` as the server spells it. rmcp would send it as a parsed URL, which may have gained a slash.
    exact_resource: Option<String>,
    seen: Mutex<Seen>,
}

/// What rmcp does not pass on.
#[derive(Default)]
struct Seen {
    /// Why the last request failed, in words that hold no secret.
    failure: Option<OAuthError>,
    /// The `token_endpoint_auth_method` of a registration.
    auth_method: Option<String>,
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// A server names these addresses. Only one on this machine may name this machine, or plain HTTP.
pub(super) fn safe_url(text: &str, server: &Url) -> Result<Url, OAuthError> {
    let is_safe = |url: &Url| {
        if is_loopback(url) {
            is_loopback(server) && matches!(url.scheme(), "http" | "https")
        } else {
            url.scheme() == "https"
        }
    };
    Url::parse(text).ok().filter(is_safe).ok_or_else(|| refused("the server names a sign-in address that is not HTTPS"))
}

impl OAuthHttp {
    pub fn new(client: Client, server: Url, exact_resource: Option<String>) -> Arc<Self> {
        Arc::new(Self { client, server, exact_resource, seen: Mutex::default() })
    }

    /// rmcp is not told the credentials or the query of the server's address, since it would send them on.
    pub async fn manager(self: &Arc<Self>) -> Result<AuthorizationManager, OAuthError> {
        let address = format!("{}{}", self.server.origin().ascii_serialization(), self.server.path());
        let manager = AuthorizationManager::new_with_oauth_http_client(address, self.clone()).await;
        manager.map_err(|error| self.explain(&error))
    }

    pub fn registered_auth_method(&self) -> Option<String> {
        self.seen().auth_method.clone()
    }

    /// rmcp's own messages quote addresses and whole answers, either of which may hold a secret.
    pub fn explain(&self, error: &AuthError) -> OAuthError {
        match error {
            AuthError::ProtectedResourceMetadataInvalid { .. } => {
                refused("the server's metadata is not valid, or asks for a token that is meant for another server")
            }
            AuthError::AuthorizationServerMismatch { .. } | AuthError::AuthorizationServerMissingIssuer { .. } => {
                refused("the authorization server names another issuer, or none")
            }
            AuthError::AuthorizationServersUnavailable { .. } | AuthError::NoAuthorizationSupport => {
                refused(NO_METADATA)
            }
            AuthError::PkceUnsupported => refused("the authorization server does not offer PKCE, which MCP requires"),
            AuthError::InvalidScope(_) => refused("the authorization server does not offer authorization codes"),
            AuthError::AuthorizationRequired => refused("there is no refresh token"),
            _ => {
                self.seen().failure.take().unwrap_or_else(|| refused("the authorization server gave no usable answer"))
            }
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A body may hold a secret, so no redirect is followed here. rmcp follows those of its discovery itself.
    async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, OAuthError> {
        let (head, body) = request.into_parts();
        let url = safe_url(&head.uri.to_string(), &self.server)?;
        let is_form = head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind == "application/x-www-form-urlencoded");
        let body = match &self.exact_resource {
            Some(resource) if is_form => with_resource(&body, resource),
            _ => body,
        };
        let body = (!body.is_empty()).then_some(body);
        let exchange = async {
            let sent = self.client.send_once(head.method, url, head.headers, body).await?;
            let mut response = Response::new(Vec::new());
            *response.status_mut() = sent.status();
            *response.headers_mut() = sent.headers().clone();
            *response.body_mut() = read_capped(sent, MAX_BODY_BYTES).await?;
            Ok::<_, NetError>(response)
        };
        let mut response = tokio::time::timeout(REQUEST_TIMEOUT, exchange).await.map_err(|_| NetError::TimedOut)??;

        let mut json: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        self.note(response.status(), &json);
        if json.is_object() {
            fill_in_omissions(&mut json);
            *response.body_mut() = json.to_string().into_bytes();
            response.headers_mut().insert(CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
        }
        Ok(response)
    }

    fn note(&self, status: StatusCode, json: &Value) {
        let mut seen = self.seen();
        seen.failure = match json["error"].as_str() {
            Some(code) => Some(refused(format!("the authorization server answered `{}`", shortened(code, 40)))),
            None if status.is_success() && json.is_object() => None,
            None => Some(refused(format!("the authorization server answered {status}, without the JSON expected"))),
        };
        if let Some(method) = json["token_endpoint_auth_method"].as_str() {
            seen.auth_method = Some(method.to_owned());
        }
    }
}

impl OAuthHttpClient for OAuthHttp {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            self.send(request.request).await.map_err(|error| {
                let message = error.to_string();
                self.seen().failure = Some(error);
                message.into()
            })
        })
    }
}

fn with_resource(form: &[u8], resource: &str) -> Vec<u8> {
    let others = form_urlencoded::parse(form).filter(|(name, _)| name != "resource");
    let mut rewritten = form_urlencoded::Serializer::new(String::new());
    rewritten.extend_pairs(others).append_pair("resource", resource);
    rewritten.finish().into_bytes()
}

/// Real authorization servers leave out or misspell a few fields that rmcp insists on, and that we do not need.
fn fill_in_omissions(json: &mut Value) {
    if json.get("access_token").is_some() {
        json["token_type"] = "Bearer".into();
        let lifetime = json["expires_in"].as_u64().or_else(|| json["expires_in"].as_str()?.parse().ok());
        json["expires_in"] = json!(lifetime);
        json["scope"] = json!(json["scope"].as_str());
    } else if json.get("client_id").is_some() {
        json["redirect_uris"] = json!([]);
    } else if json.get("token_endpoint").is_some() && json.get("authorization_endpoint").is_none() {
        json["authorization_endpoint"] = "".into();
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
