//! The official MCP conformance suite, on our client and on `/mcp`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::site::Site;
use crate::support::{Background, Ran, Service, Team, fixture_path, node_tool};

const SUITE: &str = "@modelcontextprotocol/conformance@0.2.0-alpha.12";
const NODE: &str = "nodejs=22";
const REVISIONS: [&str; 2] = ["2025-11-25", "2026-07-28"];
/// It needs a person who fills in a form.
const NOT_FOR_US: &str = "elicitation-sep1034-client-defaults";
const OUTSIDE_THE_REVISIONS: [&str; 3] = [
    "auth/2025-03-26-oauth-metadata-backcompat",
    "auth/2025-03-26-oauth-endpoint-fallback",
    "auth/client-credentials-basic",
];

fn suite() -> Command {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| node_tool("conformance", NODE, SUITE));
    let mut suite = Command::new(FOLDER.join("node/bin/node"));
    suite.arg(FOLDER.join("node_modules/.bin/conformance")).env("DRIFTLESS", env!("CARGO_BIN_EXE_driftless"));
    suite.env("NO_PROXY", "127.0.0.1,localhost").env("no_proxy", "127.0.0.1,localhost");
    suite
}

/// Each scenario of the client with the revisions that it is for.
fn client_scenarios() -> Vec<(String, String)> {
    let list = Ran::of(suite().arg("list")).exits(0).stdout;
    let of_clients = list.lines().skip_while(|line| !line.starts_with("Client")).skip(1);
    let scenarios = of_clients.map_while(|line| line.strip_prefix("  - ")?.split_once(' '));
    scenarios.map(|(name, revisions)| (name.to_owned(), revisions.to_owned())).collect()
}

fn passes_as_a_client(scenario: &str, options: &[&str]) {
    let client = format!("node {}", fixture_path("conformance/client.cjs").display());
    let mut run = suite();
    run.args(["client", "--command", &client, "--timeout=120000", "--scenario", scenario]).args(options);
    Ran::of(&mut run).exits(0).says("OVERALL: PASSED");
}

#[test]
fn the_downloaded_suite_passes_our_client() {
    let scenarios = client_scenarios();
    assert!(scenarios.len() > 40, "{scenarios:?}");
    for (name, revisions) in scenarios.iter().filter(|(name, _)| name != NOT_FOR_US) {
        if let Some(newest) = REVISIONS.iter().rfind(|revision| revisions.contains(*revision)) {
            passes_as_a_client(name, &["--spec-version", newest]);
        }
    }
    OUTSIDE_THE_REVISIONS.iter().for_each(|scenario| passes_as_a_client(scenario, &[]));
}

fn checks_of_a_server(url: &str, scenario: &str, revision: &str) -> Vec<Value> {
    let results = tempfile::tempdir().unwrap();
    let mut run = suite();
    run.args(["server", "--url", url, "--scenario", scenario]);
    Ran::of(run.args(["--spec-version", revision, "--output-dir"]).arg(results.path()));
    let folder = results.path().read_dir().unwrap().next().unwrap().unwrap().path();
    serde_json::from_slice(&std::fs::read(folder.join("checks.json")).unwrap()).unwrap()
}

#[test]
fn the_downloaded_suite_gets_the_same_through_the_proxy_as_without() {
    let (team, program) = (Team::new(), env!("CARGO_BIN_EXE_driftless"));
    team.configure(json!({"s": {"command": program, "args": ["mcp"]}}));
    team.trusting("lock").exits(0);
    let bridge = fixture_path("conformance/bridge.cjs").display().to_string();
    let bridges = ["mcp", "proxy s --config .mcp.json --enforce"]
        .map(|line| Background::listening(team.command_of("node", &[&bridge, program]).args(line.split(' '))));
    let [older, newer] = REVISIONS;
    for (scenario, revision) in
        [("server-initialize", older), ("ping", older), ("tools-list", older), ("tools-list", newer)]
    {
        let [direct, proxied] = bridges.each_ref().map(|(_, url)| {
            Vec::from_iter(
                checks_of_a_server(url, scenario, revision)
                    .iter()
                    .map(|check| format!("{} {}", check["id"], check["status"])),
            )
        });
        assert!(proxied == direct && direct.concat().contains("SUCCESS"), "{scenario}: {direct:?} {proxied:?}");
    }
}

/// The other scenarios call the suite's own test tools, or need a capability that `/mcp` does not declare.
#[test]
fn the_downloaded_suite_passes_our_server() {
    let service = Service::on_sqlite();
    let site = Site::start(&service, &[]);
    let [older, newer] = REVISIONS;
    let scenarios = [
        ("server-initialize", older),
        ("ping", older),
        ("tools-list", older),
        ("tools-list", newer),
        ("server-stateless", newer),
        ("http-header-validation", newer),
        ("server-sse-multiple-streams", newer),
    ];
    for (scenario, revision) in scenarios {
        let checks = checks_of_a_server(&format!("{}/mcp", site.url()), scenario, revision);
        let is_testable = |check: &&Value| !check["errorMessage"].to_string().contains("Not testable");
        let failed: Vec<&Value> =
            checks.iter().filter(|check| check["status"] == "FAILURE").filter(is_testable).collect();
        assert!(failed.is_empty() && checks.iter().any(|check| check["status"] == "SUCCESS"), "{scenario}: {failed:?}");
    }
}
