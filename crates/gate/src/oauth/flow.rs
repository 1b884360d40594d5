//! Registers a client and trades an authorization code, with PKCE, for tokens.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use driftless_net::Client;
use driftless_net::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::discovery::Authority;
use super::tokens::Grant;
use super::{OAuthError, exchange, refused};
use crate::{Places, random_text};

#[derive(Default)]
pub struct LoginOptions {
    /// For an authorization server that registers no client on request.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scope: Option<String>,
}

/// A sign-in that has begun.
pub struct Login {
    client: Client,
    server: Url,
    authority: Authority,
    grant: Grant,
    redirect: String,
    state: String,
    verifier: String,
}

impl Login {
    pub async fn begin(
        client: Client,
        server: Url,
        redirect: String,
        options: LoginOptions,
    ) -> Result<Self, OAuthError> {
        let authority = Authority::of(&client, &server).await?;
        let methods = "token_endpoint_auth_methods_supported";
        let mut grant = Grant {
            token_endpoint: authority.endpoint("token_endpoint")?,
            resource: authority.resource.clone(),
            scope: options.scope.or(authority.scope.clone()),
            client_id: options.client_id.unwrap_or_default(),
            client_secret: options.client_secret,
            posts_secret: authority.lists(methods, "client_secret_post")
                && !authority.lists(methods, "client_secret_basic"),
            is_own: false,
            access_token: String::new(),
            refresh_token: None,
            expires_at: None,
        };
        if grant.client_id.is_empty() {
            register(&client, &authority, &redirect, &mut grant).await?;
        }
        Ok(Self { client, server, authority, grant, redirect, state: random_text(16), verifier: random_text(32) })
    }

    /// Where the user signs in.
    pub fn page(&self) -> Result<Url, OAuthError> {
        if !self.authority.lists("code_challenge_methods_supported", "S256") {
            return Err(refused("the authorization server does not offer PKCE, which MCP requires"));
        }
        let mut page = self.authority.endpoint("authorization_endpoint")?;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(self.verifier.as_bytes()));
        let fields = [
            ("response_type", "code"),
            ("client_id", &self.grant.client_id),
            ("redirect_uri", &self.redirect),
            ("state", &self.state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("resource", &self.grant.resource),
        ];
        page.query_pairs_mut().extend_pairs(fields).extend_pairs(self.grant.scope.iter().map(|scope| ("scope", scope)));
        Ok(page)
    }

    /// Whether a browser that was sent to this address was answering this sign-in.
    pub fn is_answered_by(&self, address: &Url) -> bool {
        address.query_pairs().any(|(name, value)| name == "state" && value == self.state)
    }

    pub async fn finish(mut self, places: &Places, address: &Url) -> Result<(), OAuthError> {
        let field = |wanted: &str| address.query_pairs().find(|(name, _)| name == wanted).map(|(_, value)| value);
        let metadata = &self.authority.metadata;
        let is_from_the_issuer = match field("iss") {
            Some(issuer) => metadata["issuer"] == *issuer,
            None => metadata["authorization_response_iss_parameter_supported"] != true,
        };
        if !self.is_answered_by(address) || !is_from_the_issuer {
            return Err(refused("that address is not the answer to this sign-in"));
        }
        let code = field("code")
            .ok_or_else(|| refused(format!("the sign-in was refused: {}", field("error").unwrap_or_default())))?;
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", &self.redirect),
            ("code_verifier", &self.verifier),
        ];
        self.grant.redeem(&self.client, &fields).await?;
        self.grant.save(places, &self.server)
    }

    /// Signs in as the client itself, with no user and no browser.
    pub async fn finish_as_client(mut self, places: &Places) -> Result<(), OAuthError> {
        self.grant.is_own = true;
        self.grant.renew(&self.client).await?;
        self.grant.save(places, &self.server)
    }
}

/// RFC 7591.
async fn register(client: &Client, authority: &Authority, redirect: &str, grant: &mut Grant) -> Result<(), OAuthError> {
    if authority.metadata.get("registration_endpoint").is_none() {
        return Err(refused("the authorization server registers no client on request; pass --client-id"));
    }
    let request = json!({
        "client_name": "driftless",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let answer =
        exchange(client, &authority.endpoint("registration_endpoint")?, headers, Some(request.to_string())).await?;
    grant.client_id =
        answer["client_id"].as_str().ok_or_else(|| refused("the registration gave no client_id"))?.to_owned();
    let method = answer["token_endpoint_auth_method"].as_str();
    grant.client_secret = answer["client_secret"].as_str().filter(|_| method != Some("none")).map(str::to_owned);
    grant.posts_secret = method.map_or(grant.posts_secret, |method| method == "client_secret_post");
    Ok(())
}
