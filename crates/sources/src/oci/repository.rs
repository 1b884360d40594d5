//! One repository of a registry, read anonymously.

use std::sync::Arc;

use driftless_contract::Package;
use driftless_net::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue, LINK, WWW_AUTHENTICATE};
use driftless_net::{Client, Method, NetError, Response, StatusCode, capped_stream, read_capped};
use futures::TryStreamExt;
use oci_spec::distribution::Reference;
use oci_spec::image::Descriptor;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;
use url::{Host, Url};

use crate::SourceError;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
/// The size of manifest that the specification asks every registry to take.
pub(super) const MAX_DOCUMENT_BYTES: usize = 4 << 20;
const MAX_TAG_PAGES: usize = 50;

/// Cloning is cheap, and shares the token.
#[derive(Debug, Clone)]
pub struct Repository {
    pub(super) package: Package,
    client: Client,
    /// Ends in `/v2/NAME/`.
    base: Url,
    token: Arc<Mutex<Option<HeaderValue>>>,
}

fn digest_of(hasher: Sha256) -> String {
    format!("sha256:{:x}", hasher.finalize())
}

fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Only a registry on this machine is spoken to without TLS.
fn base_url(package: &Package) -> Option<Url> {
    let (host, path) = package.name().split_once('/')?;
    let reference = Reference::with_tag(host.into(), path.into(), String::new());
    let url = |scheme: &str| Url::parse(&format!("{scheme}://{}/v2/{path}/", reference.resolve_registry())).ok();
    let is_local = match url("https")?.host()? {
        Host::Ipv4(address) => address.is_loopback(),
        host => host == Host::Domain("localhost"),
    };
    url(if is_local { "http" } else { "https" })
}

impl Repository {
    pub fn new(package: &Package, client: Client) -> Result<Self, SourceError> {
        let absent = || SourceError::NotFound { name: package.to_string(), host: "any valid address".into() };
        Ok(Self {
            package: package.clone(),
            client,
            base: base_url(package).ok_or_else(absent)?,
            token: Arc::default(),
        })
    }

    pub async fn tags(&self) -> Result<Vec<String>, SourceError> {
        let (mut tags, mut url) = (Vec::new(), self.url("tags/list?n=1000")?);
        for _ in 0..MAX_TAG_PAGES {
            let response = self.send(Method::GET, &url).await?;
            let link = response.headers().get(LINK).and_then(|link| link.to_str().ok());
            let next = link.and_then(|link| url.join(link.split_once('<')?.1.split_once('>')?.0).ok());
            let page = self.json(response).await?;
            tags.extend(page["tags"].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned));
            match next.filter(|next| next.origin() == url.origin()) {
                Some(next) => url = next,
                None => return Ok(tags),
            }
        }
        Err(self.unusable("its list of tags is too long"))
    }

    /// What a tag points at now. Registries do not count this request as a pull.
    pub async fn digest(&self, reference: &str) -> Result<String, SourceError> {
        let response = self.send(Method::HEAD, &self.url(&format!("manifests/{reference}"))?).await?;
        match response.headers().get("docker-content-digest").and_then(|digest| digest.to_str().ok()) {
            Some(digest) if is_digest(digest) => Ok(digest.into()),
            _ => Ok(self.manifest(reference).await?.0),
        }
    }

    /// A manifest or an index, with its digest.
    pub(super) async fn manifest(&self, reference: &str) -> Result<(String, Vec<u8>), SourceError> {
        let response = self.send(Method::GET, &self.url(&format!("manifests/{reference}"))?).await?;
        let body = read_capped(response, MAX_DOCUMENT_BYTES).await.map_err(|error| self.failed(error))?;
        let digest = digest_of(Sha256::new_with_prefix(&body));
        if reference.contains(':') && reference != digest {
            return Err(self.unusable("a manifest does not match its digest"));
        }
        Ok((digest, body))
    }

    /// What was written is good only if this succeeds. The outer error is that of `sink`.
    pub async fn copy_blob(
        &self,
        blob: &Descriptor,
        sink: &mut (impl AsyncWrite + Unpin),
    ) -> std::io::Result<Result<(), SourceError>> {
        let response = async { self.send(Method::GET, &self.url(&format!("blobs/{}", blob.digest()))?).await };
        let mut chunks = match response.await {
            Ok(response) => Box::pin(capped_stream(response, blob.size().try_into().unwrap_or(usize::MAX))),
            Err(error) => return Ok(Err(error)),
        };
        let mut hasher = Sha256::new();
        loop {
            match chunks.try_next().await {
                Ok(Some(chunk)) => {
                    hasher.update(&chunk);
                    sink.write_all(&chunk).await?;
                }
                Ok(None) => break,
                Err(error) => return Ok(Err(self.failed(error))),
            }
        }
        sink.flush().await?;
        let is_intact = digest_of(hasher) == blob.digest().to_string();
        Ok(if is_intact { Ok(()) } else { Err(self.unusable("a blob does not match its digest")) })
    }

    /// A private repository cannot be told from one that does not exist.
    async fn send(&self, method: Method, url: &Url) -> Result<Response, SourceError> {
        let mut response = self.send_once(&method, url).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some(service) = self.token_service(&response)
        {
            let granted = self.client.get(service, HeaderMap::new()).await.map_err(|error| self.failed(error))?;
            let granted = self.json(self.successful(granted)?).await?;
            let token = granted["token"].as_str().or(granted["access_token"].as_str()).unwrap_or_default();
            let mut token = HeaderValue::from_str(&format!("Bearer {token}")).ok();
            token.iter_mut().for_each(|token| token.set_sensitive(true));
            *self.token.lock().await = token;
            response = self.send_once(&method, url).await?;
        }
        self.successful(response)
    }

    async fn send_once(&self, method: &Method, url: &Url) -> Result<Response, SourceError> {
        let accept = if url.path().ends_with("/tags/list") { "application/json" } else { MANIFEST_TYPES };
        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accept))]);
        headers.extend(self.token.lock().await.clone().map(|token| (AUTHORIZATION, token)));
        self.client.send(method.clone(), url.clone(), headers, None).await.map_err(|error| self.failed(error))
    }

    fn successful(&self, response: Response) -> Result<Response, SourceError> {
        match response.status().as_u16() {
            200..=299 => Ok(response),
            401 | 403 | 404 | 410 | 451 => {
                Err(SourceError::NotFound { name: self.package.to_string(), host: self.base.authority().into() })
            }
            408 | 429 | 500.. => Err(self.failed(NetError::Failed(format!("HTTP {}", response.status())))),
            _ => Err(self.unusable(format!("HTTP {}", response.status()))),
        }
    }

    fn token_service(&self, refusal: &Response) -> Option<Url> {
        let challenges = http_auth::parse_challenges(refusal.headers().get(WWW_AUTHENTICATE)?.to_str().ok()?).ok()?;
        let bearer = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            bearer
                .params
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
                .map(|(_, value)| value.to_unescaped())
        };
        let mut url = Url::parse(&parameter("realm")?).ok()?;
        url.query_pairs_mut()
            .extend_pairs(parameter("service").map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:pull", self.package.name().split_once('/')?.1));
        ["https", self.base.scheme()].contains(&url.scheme()).then_some(url)
    }

    async fn json(&self, response: Response) -> Result<Value, SourceError> {
        let body = read_capped(response, MAX_DOCUMENT_BYTES).await.map_err(|error| self.failed(error))?;
        serde_json::from_slice(&body).map_err(|error| self.unusable(error))
    }

    fn url(&self, path: &str) -> Result<Url, SourceError> {
        self.base.join(path).map_err(|error| self.unusable(error))
    }

    pub(super) fn unusable(&self, cause: impl ToString) -> SourceError {
        let cause = driftless_contract::text::shortened(&cause.to_string(), 200);
        SourceError::Unusable { name: self.package.to_string(), host: self.base.authority().into(), cause }
    }

    fn failed(&self, error: NetError) -> SourceError {
        let host = self.base.authority().into();
        match error {
            NetError::Refused(_) | NetError::Blocked => SourceError::Forbidden(error),
            NetError::TooLarge(_) | NetError::Redirect(_) => self.unusable(error),
            _ => SourceError::Unreachable { host, cause: error.to_string(), setting: "the image's name" },
        }
    }
}

#[cfg(test)]
mod tests {
    use driftless_contract::Ecosystem;

    use super::*;

    #[test]
    fn only_a_local_registry_goes_without_tls() {
        let base = |name| base_url(&Package::new(Ecosystem::Oci, name).unwrap()).unwrap().to_string();
        assert_eq!(base("127.0.0.1:5000/a/b"), "http://127.0.0.1:5000/v2/a/b/");
        assert_eq!(base("localhost.example/a"), "https://localhost.example/v2/a/");
        assert!(base("notes").ends_with("/v2/library/notes/"));
    }
}
