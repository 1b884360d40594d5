//! `login`, against an authorization server on loopback that holds the client to the specification.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::support::{Background, Loopback, StdioClient, Team, fixture_text, tools};

#[derive(Default)]
struct Authority {
    challenge: String,
    /// Each grant ends the tokens of the one before.
    grants: usize,
    is_access_revoked: bool,
    is_refresh_revoked: bool,
    /// It becomes a file during a renewal, so that nothing can be saved in it.
    folder_to_spoil: Option<std::path::PathBuf>,
    quirk: Quirk,
}

/// Ways in which real servers differ from the plainest one.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Quirk {
    #[default]
    None,
    TokensComeWith201,
    NamesEndInSlashes,
    NamesNoResource,
    /// Its first address for metadata fails, and the second leads to another origin.
    MetadataIsElsewhere,
    /// As before 2025-06-18, with its metadata only at OpenID's address.
    IsItsOwnIssuer,
    IsItsOwnIssuerAtEveryAddress,
}

fn metadata(base: &str, issuer: &str) -> Value {
    json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{base}/authorize"),
        "token_endpoint": format!("{base}/token"),
        "registration_endpoint": format!("{base}/register"),
        "code_challenge_methods_supported": ["S256"],
    })
}

type Shared = Arc<Mutex<Authority>>;

async fn answer(State(shared): State<Shared>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let mut authority = shared.lock().unwrap();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let base = format!("http://{}", header(header::HOST).replace("localhost", "127.0.0.1"));
    let quirk = authority.quirk;
    let slash = if quirk == Quirk::NamesEndInSlashes { "/" } else { "" };
    let resource = format!("{base}/mcp{slash}");
    let is_its_own_issuer = matches!(quirk, Quirk::IsItsOwnIssuer | Quirk::IsItsOwnIssuerAtEveryAddress);
    let is_signed_in = header(header::AUTHORIZATION) == format!("Bearer planted-access-{}", authority.grants);
    let json = match uri.path() {
        "/mcp" if body.is_empty() => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        "/mcp" if is_signed_in && !authority.is_access_revoked => {
            json!({"jsonrpc": "2.0", "id": serde_json::from_str::<Value>(&body).unwrap()["id"], "result": {"tools": tools("a")}})
        }
        "/mcp" => {
            let challenge = format!(r#"Bearer resource_metadata="{base}/about", scope="notes""#);
            return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response();
        }
        "/about" if !is_its_own_issuer => json!({
            "resource": (quirk != Quirk::NamesNoResource).then_some(&resource),
            "authorization_servers": [format!("{base}/tenant{slash}")],
        }),
        "/.well-known/oauth-authorization-server/tenant" if quirk == Quirk::MetadataIsElsewhere => {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        "/.well-known/openid-configuration/tenant" => {
            return Redirect::temporary(&format!("{}/moved", base.replace("127.0.0.1", "localhost"))).into_response();
        }
        "/.well-known/oauth-authorization-server/tenant" | "/moved" => metadata(&base, &format!("{base}/tenant")),
        "/.well-known/openid-configuration" if is_its_own_issuer => metadata(&base, &base),
        "/.well-known/oauth-authorization-server/mcp" if quirk == Quirk::IsItsOwnIssuerAtEveryAddress => {
            metadata(&base, &base)
        }
        "/register" => json!({"client_id": "registered"}),
        "/token" => {
            let form: HashMap<_, _> = url::form_urlencoded::parse(body.as_bytes()).into_owned().collect();
            let is_valid = match &*form["grant_type"] {
                "authorization_code" => {
                    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"])) == authority.challenge
                }
                "refresh_token" => {
                    if let Some(folder) = &authority.folder_to_spoil {
                        std::fs::remove_dir_all(folder).unwrap();
                        std::fs::write(folder, "").unwrap();
                    }
                    !authority.is_refresh_revoked
                        && form["refresh_token"] == format!("planted-refresh-{}", authority.grants)
                }
                _ => {
                    header(header::AUTHORIZATION) == format!("Basic {}", BASE64_STANDARD.encode("robot:planted-secret"))
                }
            };
            if !is_valid
                || form["resource"] != resource
                || form.contains_key("client_id") == headers.contains_key("authorization")
            {
                return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))).into_response();
            }
            (authority.grants, authority.is_access_revoked) = (authority.grants + 1, false);
            let token = |kind: &str| format!("planted-{kind}-{}", authority.grants);
            // The first token is about to expire.
            json!({"access_token": token("access"), "refresh_token": token("refresh"), "expires_in": if authority.grants == 1 { 5 } else { 3600 }})
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let is_created = quirk == Quirk::TokensComeWith201 && uri.path() == "/token";
    (if is_created { StatusCode::CREATED } else { StatusCode::OK }, Json(json)).into_response()
}

fn protected() -> (Team, Shared, Loopback) {
    let (team, shared) = (Team::new(), Shared::default());
    let server = Loopback::serve(Router::new().fallback(answer).with_state(shared.clone()));
    team.configure(json!({"notes": {"type": "http", "url": server.url("/mcp")}}));
    (team, shared, server)
}

/// Plays the user: returns the waiting command, and the address to which the authorization server sends the browser.
fn authorize(team: &Team, shared: &Shared) -> (Background, Url) {
    let mut command = team.command("login notes --no-browser --config .mcp.json");
    let mut login = Background::start(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()));
    let mut lines = BufReader::new(login.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    let page = lines.find_map(|line| Url::parse(&line).ok().filter(Url::has_host)).expect("a page");
    let query: HashMap<_, _> = page.query_pairs().into_owned().collect();
    assert_eq!((&*query["client_id"], &*query["scope"]), ("registered", "notes"));
    shared.lock().unwrap().challenge = query["code_challenge"].clone();
    (login, Url::parse_with_params(&query["redirect_uri"], [("code", "c"), ("state", &query["state"])]).unwrap())
}

#[test]
fn a_sign_in_is_kept_private_and_renewed_until_it_is_revoked() {
    let (team, shared, _server) = protected();
    team.trusting("lock").exits(3).says("driftless login notes");
    let (mut login, answer) = authorize(&team, &shared);
    for (query, status) in [("code=c&state=forged", "404"), (answer.query().unwrap(), "200")] {
        let mut browser = std::net::TcpStream::connect(("127.0.0.1", answer.port().unwrap())).unwrap();
        write!(browser, "GET /callback?{query} HTTP/1.1\r\n\r\n").unwrap();
        let mut page = String::new();
        browser.read_to_string(&mut page).unwrap();
        assert!(page.starts_with(&format!("HTTP/1.1 {status}")), "{page}");
    }
    assert!(login.0.wait().unwrap().success());
    let folder = team.machine.path("data/driftless/tokens");
    let file = folder.read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!([folder, file].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o700, 0o600]);

    let mut said = vec![team.trusting("lock").exits(0), team.trusting("check").exits(0)];
    assert_eq!(shared.lock().unwrap().grants, 2);
    shared.lock().unwrap().is_access_revoked = true;
    said.push(team.trusting("check").exits(0));
    let mut client = StdioClient::start(&mut team.command("proxy notes --config .mcp.json"));
    client.tools();
    shared.lock().unwrap().is_access_revoked = true;
    assert_eq!(client.tools(), tools("a"));
    let mut authority = shared.lock().unwrap();
    (authority.is_access_revoked, authority.is_refresh_revoked) = (true, true);
    drop(authority);
    assert!(client.ask("tools/list", json!({}))["error"].to_string().contains("driftless login notes"));
    said.push(client.close().exits(0));
    said.push(team.trusting("check").exits(1).says("sign-in-expired"));
    assert!(!format!("{said:?}{}", team.read("driftless.lock")).contains("planted"));
}

#[test]
fn each_quirk_of_a_server_still_gives_a_token_that_renews() {
    for quirk in [
        Quirk::TokensComeWith201,
        Quirk::NamesEndInSlashes,
        Quirk::NamesNoResource,
        Quirk::MetadataIsElsewhere,
        Quirk::IsItsOwnIssuer,
        Quirk::IsItsOwnIssuerAtEveryAddress,
    ] {
        let (team, shared, _server) = protected();
        shared.lock().unwrap().quirk = quirk;
        println!("{quirk:?}");
        let (mut login, answer) = authorize(&team, &shared);
        writeln!(login.0.stdin.as_mut().unwrap(), "{answer}").unwrap();
        assert!(login.0.wait().unwrap().success());
        team.trusting("lock").exits(0);
        assert_eq!(shared.lock().unwrap().grants, 2);
    }
}

#[test]
fn a_token_that_the_first_release_stored_is_used_and_renewed() {
    let (team, shared, server) = protected();
    shared.lock().unwrap().grants = 2;
    let name = format!("data/driftless/tokens/{}.json", blake3::hash(server.url("/mcp").as_bytes()));
    team.machine.write(&name, fixture_text("format-1/token.json").replace("SERVER", &server.url("")));
    team.trusting("lock").exits(0);
    assert_eq!(shared.lock().unwrap().grants, 2);
    shared.lock().unwrap().is_access_revoked = true;
    team.trusting("check").exits(0);
    assert_eq!(shared.lock().unwrap().grants, 3);
}

#[test]
fn a_renewed_token_that_cannot_be_saved_is_an_error() {
    let (team, shared, _server) = protected();
    let (mut login, answer) = authorize(&team, &shared);
    writeln!(login.0.stdin.as_mut().unwrap(), "{answer}").unwrap();
    assert!(login.0.wait().unwrap().success());
    shared.lock().unwrap().folder_to_spoil = Some(team.machine.path("data/driftless/tokens"));
    team.trusting("lock").exits(3).says("the renewed sign-in is lost, so sign in again");
}

#[test]
fn a_sign_in_needs_no_browser_on_this_machine() {
    let (mut team, shared, _server) = protected();
    let (mut login, answer) = authorize(&team, &shared);
    writeln!(login.0.stdin.as_mut().unwrap(), "{answer}").unwrap();
    assert!(login.0.wait().unwrap().success());
    team.trusting("lock").exits(0);
    team.trusting("login notes --forget").exits(0);
    team.trusting("check").exits(1).says("sign-in-required");
    team.set("DRIFTLESS_CLIENT_SECRET", "planted-secret");
    team.trusting("login notes --client-id robot --client-credentials").exits(0);
    team.trusting("check").exits(0);
}
