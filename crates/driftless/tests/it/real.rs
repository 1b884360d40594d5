//! Real packages from the indexes that this computer is configured with, and servers built on the official SDKs.

use std::sync::Arc;

use rmcp::transport::streamable_http_server::{StreamableHttpService, session::local::LocalSessionManager};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde_json::{Value, json};

use crate::support::{Loopback, Machine, Npm, Python, each, fixture_text};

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

#[track_caller]
fn assert_greets(machine: &Machine, arguments: &[&str]) {
    assert_eq!(each(&machine.run(&[&["capture"], arguments].concat()).exits(0).json()["tools"], "name"), "greet");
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

#[derive(Clone)]
struct Greeter;

#[tool_router]
impl Greeter {
    #[tool(description = "Says hello")]
    fn greet(&self) -> String {
        "Hello".into()
    }
}

#[tool_handler]
impl ServerHandler for Greeter {}

#[test]
fn rmcp_is_captured_over_both_of_its_transports() {
    let (machine, runtime) = (Machine::new(), tokio::runtime::Runtime::new().unwrap());
    let service =
        StreamableHttpService::new(|| Ok(Greeter), Arc::new(LocalSessionManager::default()), Default::default());
    assert_greets(&machine, &[&Loopback::serve(axum::Router::new().nest_service("/mcp", service)).url("/mcp")]);

    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let relay = format!(
        "process.stdin.pipe(net.connect({}, '127.0.0.1')).pipe(process.stdout)",
        listener.local_addr().unwrap().port()
    );
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(async { Greeter.serve(stream).await.unwrap().waiting().await });
        }
    });
    assert_greets(&machine, &[&format!("cmd:node -e \"{relay}\"")]);
}
