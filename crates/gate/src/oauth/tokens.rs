//! Keeps each server's tokens in a file that only the user can read, and renews them.

use std::fs::File;
use std::path::{Path, PathBuf};

use driftless_capture::Launch;
use driftless_clients::Places;
use driftless_contract::Hash;
use driftless_net::Client;
use driftless_net::header::AUTHORIZATION;
use jiff::Timestamp;
use serde_json::json;
use url::Url;

use super::error::OAuthError;
use super::grant::Grant;
use crate::files::write_private;

/// A token is renewed when it has less time left than this.
const MIN_LIFETIME_SECONDS: i64 = 60;

/// A token goes only to the exact address that it was made for.
fn path(places: &Places, server: &Url) -> PathBuf {
    places.data.join("tokens").join(format!("{}.json", Hash::of_bytes(server.as_str().as_bytes())))
}

fn read(path: &Path) -> Option<Grant> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

pub(super) fn save(places: &Places, server: &Url, grant: &Grant) -> Result<(), OAuthError> {
    Ok(write_private(&path(places, server), &json!(grant).to_string())?)
}

/// Adds the token from `login`, if there is one, and returns it. `refused` is one that the server has turned down.
pub(crate) async fn add_token(
    places: &Places,
    client: &Client,
    server: &Url,
    refused: Option<&str>,
    launch: &mut Launch,
) -> Option<String> {
    let mut grant = read(&path(places, server))?;
    let expires_soon = grant.expires_at.is_some_and(|end| end < Timestamp::now().as_second() + MIN_LIFETIME_SECONDS);
    if expires_soon || refused == Some(&grant.access_token) {
        grant = renew(places, client, server, &grant).await?;
    }
    launch.add_header(AUTHORIZATION.as_str(), &format!("Bearer {}", grant.access_token)).ok()?;
    Some(grant.access_token)
}

/// A refresh token may work only once, so of two processes the second takes what the first was given.
/// After a failure the stale grant is returned, so that the server's refusal is what gets reported.
async fn renew(places: &Places, client: &Client, server: &Url, stale: &Grant) -> Option<Grant> {
    let path = path(places, server);
    let lock = File::create(path.with_extension("lock")).ok()?;
    let _held = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await;
    let stored = read(&path)?;
    if stored.access_token != stale.access_token {
        return Some(stored);
    }
    let Ok(renewed) = stored.renewed(client, server).await else { return Some(stored) };
    // Unsaved, the new token still serves this run.
    let _ = save(places, server, &renewed);
    Some(renewed)
}

/// Adds the token from `login`, unless the user gave a header of their own.
pub async fn add_token_unless_given(places: &Places, client: &Client, server: &Url, launch: &mut Launch) {
    if !launch.headers.contains_key(AUTHORIZATION) {
        add_token(places, client, server, None, launch).await;
    }
}

/// False when there was nothing to forget.
pub fn forget(places: &Places, server: &Url) -> bool {
    std::fs::remove_file(path(places, server)).is_ok()
}
