//! Requests for scans. Only the first test has workers, and its targets are on loopback.

use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::site::{Reply, Site, TOKEN};
use crate::support::{Behaviour, Service, eventually, tools};

on_both_databases!(a_requested_scan_ends_in_a_score_or_a_reason);

fn ask(site: &Site, target: &str, headers: &[(&str, &str)]) -> Reply {
    site.post("scans", headers, json!({"target": target}))
}

fn a_requested_scan_ends_in_a_score_or_a_reason(service: Service) {
    let url = service.endpoints.set("/mcp", Behaviour::Lists(tools("a")));
    let site = Site::with_workers(&service, &[]);
    let end = |target: &str| {
        let mut scan = ask(&site, target, &[]).is(202).json();
        eventually("the scan has ended", || {
            scan = site.api(&format!("scans?target={target}"));
            scan["state"] == "done" || scan["state"] == "failed"
        });
        scan
    };
    assert_eq!(end(&url)["score"]["headline"], "day 1 of 30");
    let missing = end("npm:missing");
    assert_eq!((&missing["state"], &missing["score"]), (&json!("failed"), &Value::Null));
    site.get("/scan?target=npm:missing").is(200).says("The scan did not finish");
    let state = service.with_store(async |store| {
        store.scan_state(&store.public_subject("npm:missing").await.unwrap().unwrap()).await.unwrap().unwrap()
    });
    assert_eq!(state.due_at, None);

    // Asking again and again during an outage does not take the score away.
    service.endpoints.set("/mcp", Behaviour::Status(503));
    let scans = [end(&url), end(&url), end(&url)];
    assert_eq!((&scans[2]["score"]["status"], service.observations(&[url])), (&json!("building"), vec![2]));
}

#[test]
fn only_public_kinds_of_target_are_taken() {
    let service = Service::on_sqlite();
    let site = Site::in_process(&service);
    for (target, status) in [
        ("cmd:node server.js", 400),
        ("wasm:server.wasm", 400),
        ("./tools.json", 400),
        ("file:///tools.json", 400),
        ("npm:notes --flag", 404),
        ("npm:../notes", 404),
        ("registry:io.example/unknown", 404),
        ("https://me:planted-secret@notes.example/mcp", 403),
        ("https://notes.example/mcp?key=planted-secret", 403),
    ] {
        assert!(!ask(&site, target, &[]).is(status).text.contains("planted-secret"));
    }
    for setting in ["args", "env", "headers"] {
        site.post("scans", &[], json!({"target": "npm:notes", setting: ["x"]})).is(400).says("unknown field");
    }
    assert!(!service.machine.has_stored("planted-secret"));
    assert_eq!(service.with_store(async |store| store.open_requests().await.unwrap()), 0);
}

#[test]
fn requests_are_merged_and_limited_for_each_client() {
    let site_of = |service, more: &[&str]| Site::start(service, &[&["--scans-per-hour", "2"], more].concat());
    let (direct, proxied) = (Service::on_sqlite(), Service::on_sqlite());
    let from = |hops| [("x-forwarded-for", hops)];

    let site = site_of(&direct, &[]);
    for target in ["pypi:a-b", "pypi:A_B", "pypi:a-b@2", "npm:b"] {
        assert_eq!(ask(&site, target, &[]).is(202).json()["state"], "queued");
    }
    let refused = ask(&site, "npm:c", &from("192.0.2.1")).is(429);
    assert!((1700..=1800).contains(&refused.header("retry-after").parse().unwrap()));
    ask(&site, "npm:c", &[("authorization", &format!("Bearer {TOKEN}"))]).is(202);

    let site = site_of(&proxied, &["--trusted-proxy", "127.0.0.0/8,10.0.0.0/8"]);
    for (number, (hops, status)) in [
        ("192.0.2.1", 202),
        ("192.0.2.1:4711, 10.0.0.1", 202),
        ("192.0.2.99, 192.0.2.1", 429),
        ("::ffff:192.0.2.1", 429),
        ("192.0.2.2", 202),
        ("2001:db8::1", 202),
        ("2001:db8::2", 202),
        ("2001:db8::3", 429),
    ]
    .into_iter()
    .enumerate()
    {
        ask(&site, &format!("npm:p{number}"), &from(hops)).is(status);
    }
}

#[test]
fn requests_are_limited_in_total() {
    let service = Service::on_sqlite();
    let site = Site::start(&service, &["--max-open-scans", "2"]);
    assert_eq!(["npm:a", "npm:b", "npm:c", "npm:a"].map(|target| ask(&site, target, &[]).status), [202, 202, 429, 202]);
    site.get("/api/v1/scans?target=npm:c").is(404);
}
