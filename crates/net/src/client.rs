//! Sends a request and follows its redirects.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{ACCEPT, CONTENT_TYPE, COOKIE, HeaderMap, HeaderValue, LOCATION, SET_COOKIE, WWW_AUTHENTICATE};
use reqwest::{Certificate, ClientBuilder, Method, Request, Response, StatusCode, redirect};
use url::{Host, Url};

use crate::{Guard, NetError, Politeness};

const PRODUCT: &str = concat!("driftless/", env!("CARGO_PKG_VERSION"));
static CONTACT: OnceLock<Url> = OnceLock::new();

const MAX_REDIRECTS: usize = 5;
const MAX_COOKIES_PER_ANSWER: usize = 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A crawl meets thousands of hosts, and must not keep a socket open to each.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone)]
pub struct Client {
    inner: reqwest::Client,
    guard: Option<Guard>,
    politeness: Option<Arc<Politeness>>,
    cookies: Option<Arc<Jar>>,
}

impl Client {
    /// For addresses that the user named or configured.
    pub fn open() -> Result<Self, NetError> {
        Self::trusting(&[])
    }

    /// Like `open`, for a caller that decides by itself how long it waits for an answer.
    pub fn without_read_timeout() -> Result<Self, NetError> {
        Self::of(builder_without_read_timeout())
    }

    /// Like `open`, and also trusts the certificates of a PEM bundle.
    pub fn trusting(pem: &[u8]) -> Result<Self, NetError> {
        let builder = builder().tls_certs_merge(Certificate::from_pem_bundle(pem)?);
        Self::of(builder)
    }

    /// For addresses that someone else chose. A proxy would resolve names out of the guard's sight, so none is used.
    pub fn guarded(guard: Guard) -> Result<Self, NetError> {
        let client = Self::of(builder().no_proxy().pool_idle_timeout(IDLE_TIMEOUT).dns_resolver(guard.clone()))?;
        Ok(Self { guard: Some(guard), ..client })
    }

    /// Sends every request to one socket, whatever its URL.
    #[cfg(unix)]
    pub fn over_socket(path: &std::path::Path) -> Result<Self, NetError> {
        Self::of(builder().no_proxy().tls_certs_only([]).unix_socket(path))
    }

    fn of(builder: ClientBuilder) -> Result<Self, NetError> {
        Ok(Self { inner: builder.build()?, guard: None, politeness: None, cookies: None })
    }

    /// The same client, for one session. A load balancer ties that to a replica with a cookie.
    #[must_use]
    pub fn with_own_cookies(&self) -> Self {
        Self { cookies: Some(Arc::default()), ..self.clone() }
    }

    /// The same client, for one visit of a crawl.
    #[must_use]
    pub fn with_politeness(&self, politeness: Arc<Politeness>) -> Self {
        Self { politeness: Some(politeness), ..self.clone() }
    }

    pub async fn get(&self, url: Url, headers: HeaderMap) -> Result<Response, NetError> {
        self.send(Method::GET, url, headers, None).await
    }

    /// A redirect to another origin is followed without the caller's own headers, which may be secrets. One that comes
    /// with a challenge leads to a sign-in page, and is not followed.
    pub async fn send(
        &self,
        mut method: Method,
        mut url: Url,
        mut headers: HeaderMap,
        mut body: Option<Vec<u8>>,
    ) -> Result<Response, NetError> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once(method.clone(), url.clone(), headers.clone(), body.clone()).await?;
            let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
            let is_followed = response.status().is_redirection() && !response.headers().contains_key(WWW_AUTHENTICATE);
            let Some(location) = location.filter(|_| is_followed) else {
                return Ok(response);
            };
            let next = url.join(location).map_err(|_| NetError::Redirect("a redirect has no valid address"))?;
            if next.scheme() != "https" && next.scheme() != url.scheme() {
                return Err(NetError::Redirect("a redirect leads to a less safe scheme"));
            }
            if next.origin() != url.origin() {
                headers = without_secrets(&headers);
            }
            if response.status() == StatusCode::SEE_OTHER {
                method = Method::GET;
                body = None;
            }
            url = next;
        }
        Err(NetError::Redirect("too many redirects"))
    }

    /// Follows no redirect, for a body that must reach this address alone.
    pub async fn send_once(
        &self,
        method: Method,
        url: Url,
        headers: HeaderMap,
        body: Option<Vec<u8>>,
    ) -> Result<Response, NetError> {
        let mut request: Request = self.inner.request(method, url).headers(headers).build()?;
        *request.body_mut() = body.map(Into::into);
        self.add_cookies(&mut request);
        let outcome = self.execute_if_allowed(request).await;
        if let (Some(jar), Ok(response)) = (&self.cookies, &outcome) {
            jar.set_cookies(
                &mut response.headers().get_all(SET_COOKIE).iter().take(MAX_COOKIES_PER_ANSWER),
                response.url(),
            );
        }
        if let Some(politeness) = &self.politeness {
            politeness.record(&outcome);
        }
        outcome
    }

    /// After any that the caller has set.
    fn add_cookies(&self, request: &mut Request) {
        let Some(kept) = self.cookies.as_ref().and_then(|jar| jar.cookies(request.url())) else { return };
        let all: Vec<&[u8]> =
            request.headers().get(COOKIE).into_iter().chain([&kept]).map(HeaderValue::as_bytes).collect();
        if let Ok(value) = HeaderValue::from_bytes(&all.join(&b"; "[..])) {
            request.headers_mut().insert(COOKIE, value);
        }
    }

    async fn execute_if_allowed(&self, request: Request) -> Result<Response, NetError> {
        self.check_ip_literal(request.url())?;
        if let Some(politeness) = &self.politeness {
            politeness.check(request.url())?;
        }
        Ok(self.inner.execute(request).await?)
    }

    /// A literal address never reaches the resolver. `Url` has already reduced its many spellings to one.
    fn check_ip_literal(&self, url: &Url) -> Result<(), NetError> {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => IpAddr::from(address),
            Some(Host::Ipv6(address)) => IpAddr::from(address),
            _ => return Ok(()),
        };
        match &self.guard {
            Some(guard) if !guard.admits(address) => Err(NetError::Refused(address)),
            _ => Ok(()),
        }
    }
}

fn without_secrets(headers: &HeaderMap) -> HeaderMap {
    headers
        .iter()
        .filter(|(name, _)| [ACCEPT, CONTENT_TYPE].contains(name) || name.as_str().starts_with("mcp-"))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Tells the hosts that this process asks how to reach its operator. It holds for the clients that are made later.
pub fn set_contact(contact: Url) {
    let _ = CONTACT.set(contact);
}

fn user_agent() -> String {
    match CONTACT.get() {
        Some(contact) => format!("{PRODUCT} (MCP tool contract monitor; +{contact})"),
        None => format!("{PRODUCT} (MCP tool contract monitor)"),
    }
}

fn builder() -> ClientBuilder {
    builder_without_read_timeout().read_timeout(READ_TIMEOUT)
}

fn builder_without_read_timeout() -> ClientBuilder {
    reqwest::Client::builder()
        .user_agent(user_agent())
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
}
