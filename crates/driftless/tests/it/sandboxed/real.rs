//! Real packages from the indexes that this computer is configured with, and servers built on the official SDKs.

use serde_json::{Value, json};

use crate::rmcp_server::assert_greets;
use crate::support::{Machine, Npm, Python, each, fixture_text};

const TRANSPORTS: [&str; 3] = ["TRANSPORT=stdio", "TRANSPORT=streamable-http", "TRANSPORT=sse"];

fn only_change(score: &Value) -> (&str, &str, String) {
    let [change] = &score["changes"].as_array().unwrap()[..] else { panic!("{score:#}") };
    (change["from"].as_str().unwrap(), change["to"].as_str().unwrap(), each(&change["findings"], "path"))
}

#[test]
fn a_real_npm_package_is_scanned() {
    let target = "npm:@modelcontextprotocol/server-filesystem";
    let score = Machine::with_real_indexes().json(&["scan", target, "--as-of", "2026-11-20"]);
    assert_eq!(only_change(&score), ("2.0.1", "2.3.0", "/head /head /tail /tail".into()));
}

#[test]
fn a_real_python_package_is_scanned() {
    let score = Machine::with_real_indexes().json(&["scan", "pypi:mcp-server-git", "--as-of", "2026-10-25"]);
    assert_eq!(only_change(&score), ("2026.8.18", "2026.10.10", "/files".into()));
}

fn machine_that_reaches(check: &str, prefix: &'static str) -> Machine {
    let checks = Machine::with_real_indexes().json(&["doctor"]);
    let address =
        checks["checks"].as_array().unwrap().iter().find(|one| one["name"] == check).unwrap()["detail"].as_str();
    let machine = Machine::new();
    machine.index.fall_back(prefix, address.unwrap());
    machine
}

#[test]
fn the_typescript_sdk_is_captured_over_every_transport() {
    let machine = machine_that_reaches("npm index", "/npm/");
    let package = Npm::library("sdk-fixture", "1.0.0")
        .set("bin", json!("server.mjs"))
        .file("server.mjs", &fixture_text("sdk_server.mjs"));
    machine.index.publish("2026-10-01", package.set("dependencies", json!({"@modelcontextprotocol/sdk": "1"})));
    TRANSPORTS.iter().for_each(|transport| assert_greets(&machine, &["npm:sdk-fixture", "--env", transport]));
}

#[test]
fn the_python_sdk_is_captured_over_every_transport() {
    let machine = machine_that_reaches("pypi index", "/pypi/");
    for major in ["1", "2"] {
        let package = Python::library("sdk-fixture", major).metadata(&format!("Requires-Dist: mcp=={major}.*"));
        let scripts = format!("sdk_fixture-{major}.dist-info/entry_points.txt");
        let package = package
            .file("fixture.py", &fixture_text("sdk_server.py"))
            .file(&scripts, "[console_scripts]\nrun = fixture:main");
        machine.index.publish_wheel("2026-10-01", &package);
        TRANSPORTS
            .iter()
            .for_each(|transport| assert_greets(&machine, &[&format!("pypi:sdk-fixture@{major}"), "--env", transport]));
    }
}
