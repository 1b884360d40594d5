//! Real servers omit or misspell a few fields that rmcp insists on. Their answers are mended before it reads them.

use serde_json::{Value, json};
use url::Url;

/// rmcp compares names without their last slash. A server gets them back as it wrote them.
#[derive(Clone, Default)]
pub(super) struct Spellings {
    resource: String,
    issuer: String,
}

impl Spellings {
    pub fn resource(&self, accepted: &str) -> String {
        as_written(&self.resource, accepted)
    }

    pub fn issuer(&self, accepted: &str) -> String {
        as_written(&self.issuer, accepted)
    }
}

/// Only the name that rmcp has accepted is ever returned.
fn as_written(written: &str, accepted: &str) -> String {
    let is_the_same = written.trim_end_matches('/') == accepted.trim_end_matches('/');
    if is_the_same { written.to_owned() } else { accepted.to_owned() }
}

/// What tokens are for, when the server does not say.
pub(super) fn default_resource(server: &Url) -> String {
    format!("{}{}", server.origin().ascii_serialization(), server.path().trim_end_matches('/'))
}

pub(super) fn make_acceptable(answer: &mut Value, server: &Url, spellings: &mut Spellings) {
    if answer.get("access_token").is_some() {
        mend_tokens(answer);
    } else if answer.get("client_id").is_some() {
        answer["redirect_uris"] = json!([]);
    } else if answer.get("token_endpoint").is_some() {
        mend_authorization_server(answer, spellings);
    } else if answer.get("authorization_servers").is_some() {
        mend_resource(answer, server, spellings);
    }
}

fn mend_tokens(tokens: &mut Value) {
    let lifetime = &tokens["expires_in"];
    let seconds = lifetime.as_u64().or_else(|| lifetime.as_str()?.parse().ok());
    tokens["expires_in"] = json!(seconds);
    tokens["token_type"] = "Bearer".into();
    tokens["scope"] = json!(tokens["scope"].as_str());
}

fn mend_authorization_server(metadata: &mut Value, spellings: &mut Spellings) {
    if metadata.get("authorization_endpoint").is_none() {
        metadata["authorization_endpoint"] = "".into();
    }
    spellings.issuer = trim_slash(&mut metadata["issuer"]);
}

fn mend_resource(metadata: &mut Value, server: &Url, spellings: &mut Spellings) {
    if !metadata["resource"].is_string() {
        metadata["resource"] = default_resource(server).into();
    }
    spellings.resource = trim_slash(&mut metadata["resource"]);
    for issuer in metadata["authorization_servers"].as_array_mut().into_iter().flatten() {
        trim_slash(issuer);
    }
}

/// Returns the name as it was.
fn trim_slash(name: &mut Value) -> String {
    let Some(written) = name.as_str().map(str::to_owned) else { return String::new() };
    *name = written.trim_end_matches('/').into();
    written
}
