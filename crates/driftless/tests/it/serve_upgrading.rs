//! The verdict on one step, and Renovate's pull requests.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::site::{Site, broken_history, seen};
use crate::support::{Npm, Ran, Service, eventually, fixture_path, node_tool, tools};

const RENOVATE: &str = "renovate@44.121.2";

#[test]
fn a_step_is_safe_or_says_what_breaks() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", broken_history());
    let limited =
        |schema: Value| json!([{"name": "a", "inputSchema": {"type": "object", "properties": {"text": schema}}}]);
    let [any, filled] = [json!({"type": "string"}), json!({"type": "string", "minLength": 1})].map(limited);
    service.seed(
        "npm:strict",
        vec![seen("01-01", "1.0.0", any), seen("06-01", "1.0.1", filled), seen("06-02", "1.0.2", tools(""))],
    );
    let site = Site::in_process(&service);
    for (step, verdict, badge) in [
        ("npm:notes&from=1.0.0&to=1.0.1", "safe", "MCP tools: safe"),
        ("npm:notes&from=1.0.0&to=1.1.0", "breaks", "every call fails in 1 tool"),
        ("npm:strict&from=1.0.0&to=1.0.1", "edge_values_only", "edge values only"),
        ("npm:strict&from=1.0.0&to=1.0.2", "could_not_tell", "could not tell"),
    ] {
        assert_eq!(site.api(&format!("step?target={step}"))["verdict"], verdict);
        site.get(&format!("/api/v1/step.svg?target={step}")).is(200).says(badge);
    }
    site.get("/api/v1/step?target=npm:notes&from=1.0.0&to=^2").is(404).says("exact version");
}

#[test]
fn an_unknown_step_is_queued_once_and_within_the_limits() {
    let service = Service::on_sqlite();
    let site = Site::start(&service, &["--scans-per-hour", "1"]);
    for _ in 0..2 {
        site.get("/npm/notes/compare/1.0.0...2.0.0").is(200).says("Being scanned");
    }
    site.get("/api/v1/step?target=npm:notes&from=1.0.0&to=3.0.0").is(429);
    site.get("/api/v1/step.svg?target=npm:notes&from=1.0.0&to=3.0.0").is(200).says("not scanned");
}

#[test]
fn a_name_that_does_not_exist_costs_no_allowance() {
    let service = Service::on_sqlite();
    let site = Site::start(&service, &["--scans-per-hour", "1"]);
    let ask = |name: &str| site.post("scans", &[], json!({"target": format!("npm:{name}")}));
    ask("ntoes").is(202);
    ask("notse").is(429);
    service.crawl("06-30T19:00");
    site.get("/scan?target=npm:ntoes").says(r#"value="npm:ntoes""#);
    ask("notse").is(202);
    service.crawl("06-30T19:00");
    ask("nots").is(429);
}

#[test]
fn a_queued_step_captures_a_release_that_no_score_needs() {
    let service = Service::on_sqlite();
    for (date, version, names) in
        [("2024-01-01", "0.1.0", "a b"), ("2024-02-01", "0.2.0", "a b"), ("2025-01-01", "1.0.0", "a")]
    {
        service.machine.index.publish(date, Npm::server("notes", version, json!({"tools": tools(names)})));
    }
    let site = Site::with_workers(&service, &[]);
    let settled = |from: &str| {
        let step = || site.api(&format!("step?target=npm:notes&from={from}&to=1.0.0"));
        eventually("the step is known", || step()["verdict"] != "queued");
        step()
    };
    assert!(settled("0.0.9")["message"].as_str().unwrap().contains("no release `0.0.9`"));
    assert_eq!(settled("0.1.0")["verdict"], "breaks");
    settled("0.2.0");
    assert_eq!(site.api("upgrade?target=npm:notes&from=0.1.0")["newest_safe"], "0.2.0");
    assert_eq!(site.api("score?target=npm:notes")["score"], 100);
}

#[test]
fn the_downloaded_renovate_puts_the_badge_into_its_pull_requests() {
    let service = Service::on_sqlite();
    for (date, version) in [("2026-01-01", "1.0.0"), ("2026-02-01", "1.1.0")] {
        service.machine.index.publish(date, Npm::server("@acme/notes", version, json!({})));
    }
    let releases = json!({"info": {"name": "clock"}, "releases": {"1.0.0": [{}], "1.1.0": [{}]}});
    service.machine.index.hold("/pypi/clock/json", releases.to_string().into());
    service.seed("npm:@acme/notes", broken_history());
    service.seed("pypi:clock", vec![seen("01-01", "1.0.0", tools("now")), seen("02-01", "1.1.0", tools("now"))]);
    let site = Site::start(&service, &[]);
    let renovate = node_tool("renovate", "nodejs=24", RENOVATE);
    let mut script = Command::new(renovate.join("node/bin/node"));
    script.arg(fixture_path("../../web/tests/renovate.cjs")).arg(renovate.join("node_modules/.bin/renovate"));
    script.args([site.url(), &service.machine.index.url("/npm/"), &service.machine.index.url("/pypi/")]);
    Ran::of(script.current_dir(service.machine.folder.path())).exits(0);
}
