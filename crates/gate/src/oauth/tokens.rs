//! Keeps each server's tokens in a file that only the user can read, and renews them.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use driftless_capture::Launch;
use driftless_contract::Hash;
use driftless_net::Client;
use driftless_net::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::{Url, form_urlencoded};

use super::{OAuthError, exchange, refused};
use crate::Places;
use crate::files::write_private;

/// A token is renewed when it has fewer seconds left than this.
const MARGIN: i64 = 60;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub token_endpoint: Url,
    pub resource: String,
    pub scope: Option<String>,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Whether the secret goes in the body, and not in a header.
    pub posts_secret: bool,
    /// Whether the client signs in as itself, with no user.
    pub is_own: bool,
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub expires_at: Option<i64>,
}

/// A token goes only to the exact address that it was made for.
fn path(places: &Places, server: &Url) -> PathBuf {
    places.data.join("tokens").join(format!("{}.json", Hash::of_bytes(server.as_str().as_bytes())))
}

impl Grant {
    pub async fn redeem(&mut self, client: &Client, fields: &[(&str, &str)]) -> Result<(), OAuthError> {
        let mut fields = [fields, &[("resource", &self.resource), ("client_id", &self.client_id)]].concat();
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"))]);
        match &self.client_secret {
            Some(secret) if self.posts_secret => fields.push(("client_secret", secret)),
            Some(secret) => {
                let pair = [&self.client_id, secret]
                    .map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
                let basic = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair.join(":"))));
                headers.extend(basic.map(|basic| (AUTHORIZATION, basic)));
            }
            None => {}
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let answer = exchange(client, &self.token_endpoint, headers, Some(body)).await?;
        let token = answer["access_token"].as_str().ok_or_else(|| refused("the authorization server gave no token"))?;
        self.access_token = token.to_owned();
        self.refresh_token = answer["refresh_token"].as_str().map(str::to_owned).or(self.refresh_token.take());
        let lifetime = answer["expires_in"].as_i64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        self.expires_at = lifetime.map(|seconds| Timestamp::now().as_second().saturating_add(seconds));
        Ok(())
    }

    pub async fn renew(&mut self, client: &Client) -> Result<(), OAuthError> {
        let Self { refresh_token, scope, is_own, .. } = self.clone();
        match refresh_token {
            _ if is_own => {
                let fields = [("grant_type", "client_credentials")]
                    .into_iter()
                    .chain(scope.as_deref().map(|scope| ("scope", scope)));
                self.redeem(client, &fields.collect::<Vec<_>>()).await
            }
            Some(token) => self.redeem(client, &[("grant_type", "refresh_token"), ("refresh_token", &token)]).await,
            None => Err(refused("there is no refresh token")),
        }
    }

    pub fn save(&self, places: &Places, server: &Url) -> Result<(), OAuthError> {
        Ok(write_private(&path(places, server), &json!(self).to_string())?)
    }
}

/// Adds the token from `login`, if there is one, and returns it. `refused` is one that the server has turned down.
pub(crate) async fn authorize(
    places: &Places,
    client: &Client,
    server: &Url,
    refused: Option<&str>,
    launch: &mut Launch,
) -> Option<String> {
    let path = path(places, server);
    let read = || serde_json::from_slice::<Grant>(&std::fs::read(&path).ok()?).ok();
    let is_stale = |grant: &Grant| {
        Some(&*grant.access_token) == refused
            || grant.expires_at.is_some_and(|end| end < Timestamp::now().as_second() + MARGIN)
    };
    let mut grant = read()?;
    if is_stale(&grant) {
        // A refresh token may work only once, so of two processes the second takes what the first was given.
        let turn = std::fs::File::create(path.with_extension("lock")).ok()?;
        let _turn = tokio::task::spawn_blocking(move || turn.lock().map(|()| turn)).await;
        let stale = std::mem::replace(&mut grant, read()?);
        if stale.access_token == grant.access_token && grant.renew(client).await.is_ok() {
            // The new token still serves this run.
            let _ = grant.save(places, server);
        }
    }
    launch.add_header(AUTHORIZATION.as_str(), &format!("Bearer {}", grant.access_token)).ok()?;
    Some(grant.access_token)
}

/// Adds the token from `login`, unless the user gave a header of their own.
pub async fn sign(places: &Places, client: &Client, server: &Url, launch: &mut Launch) {
    if !launch.headers.contains_key(AUTHORIZATION) {
        authorize(places, client, server, None, launch).await;
    }
}

/// False when there was nothing to forget.
pub fn forget(places: &Places, server: &Url) -> bool {
    std::fs::remove_file(path(places, server)).is_ok()
}
