//! `capture`: every revision and transport, what real servers get up to, and every way to fail.

use serde_json::{Value, json};

use crate::support::{
    Background, Behaviour, Endpoints, Machine, Npm, Registry, each, each_at_once, fixture_path, tool, tools,
};

fn with_tools(mut fixture: Value) -> Value {
    fixture["tools"] = tools("a b c");
    fixture
}

fn capture_own(fixture: Value, options: &[&str]) -> Value {
    let machine = Machine::new();
    machine.json(&[&["capture", &machine.own_server("server", &fixture)], options].concat())
}

fn capture_package(package: Npm, options: &[&str]) -> Value {
    let machine = Machine::new();
    machine.index.publish("2026-01-01", package);
    machine.json(&[&["capture", "npm:notes"], options].concat())
}

fn notes(fixture: Value) -> Npm {
    Npm::server("notes", "1.0.0", with_tools(fixture))
}

#[track_caller]
fn assert_whole(captured: &Value) {
    assert_eq!(captured["outcome"], "captured", "{captured:#}");
    assert_eq!((each(&captured["tools"], "name"), &captured["could_not_tell"]), ("a b c".into(), &json!([])));
}

#[test]
fn every_revision_is_captured_over_every_transport() {
    let machine = Machine::new();
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
        let mut captures = vec![capture_own(with_tools(json!({"revision": revision})), &[])];
        for legacy in [false, true] {
            let fixture = with_tools(json!({"revision": revision, "http": {"path": "/x", "legacy": legacy}}));
            let mut node = machine.command_of("node", &[]);
            node.arg(fixture_path("server.js")).env("FIXTURE", machine.write("fixture.json", fixture.to_string()));
            let (_server, url) = Background::listening(&mut node);
            captures.push(machine.json(&["capture", &url]));
        }
        for captured in &captures {
            assert_whole(captured);
            assert_eq!((&captured["protocol_version"], &captured["hash"]), (&json!(revision), &captures[0]["hash"]));
        }
    }
}

#[test]
fn quirks_do_not_change_the_list() {
    let quirks = [
        json!({"banner": "Welcome!\n{\"level\":\"info\"}\nready "}),
        json!({"pageSize": 1}),
        json!({"capabilities": {}}),
        json!({"asksClient": "roots/list"}),
        json!({"asksClient": "ping"}),
        json!({"exitsOn": "server/discover"}),
        json!({"revision": "2026-07-28", "exitsOn": "initialize"}),
        json!({"startMs": 8500}),
    ];
    each_at_once(quirks, |quirk| assert_whole(&capture_own(with_tools(quirk), &[])));
}

#[test]
fn late_tools_are_waited_for() {
    assert_whole(&capture_own(
        json!({"tools": tools("a"), "lateTools": tools("b c"), "lateMs": 1500}),
        &["--settle", "3"],
    ));
}

#[test]
fn tools_are_kept_as_sent() {
    let sent = json!([tool("a", &[]), tool("a", &["x"]), {"name": "b", "inputSchema": 7, "x-vendor": [1]}, null]);
    let captured = capture_own(json!({"tools": sent}), &[]);
    assert_eq!((&captured["tools"], &captured["could_not_tell"]), (&sent, &json!(["a"])));
}

#[test]
fn a_partial_listing_is_never_a_shorter_list() {
    for fault in [json!({"pageSize": 1, "repeatsCursor": true}), json!({"pageSize": 1, "failsAfterFirstPage": true})] {
        let captured = capture_own(with_tools(fault), &[]);
        assert_eq!(
            (&captured["reason"], &captured["phase"], &captured["tools"]),
            (&json!("protocol_error"), &json!("list"), &Value::Null)
        );
    }
}

#[test]
fn each_failure_of_an_endpoint_has_its_reason() {
    let (machine, mut endpoints) = (Machine::new(), Endpoints::start());
    let reason = |url: &str| machine.run(&["capture", url]).exits(3).json()["reason"].clone();
    for (behaviour, expected) in [
        (Behaviour::Status(401), "auth_required"),
        (Behaviour::Status(410), "not_found"),
        (Behaviour::Status(502), "unreachable"),
        (Behaviour::Page("<h1>Hello</h1>"), "protocol_error"),
    ] {
        assert_eq!(reason(&endpoints.set("/mcp", behaviour)), expected);
    }
    let url = endpoints.set("/mcp", Behaviour::Lists(tools("a")));
    endpoints.set_delay(std::time::Duration::from_secs(20));
    assert_eq!(machine.json(&["capture", &url, "--timeout", "0.5"])["reason"], "timeout");
    endpoints.set_up(false);
    assert_eq!(reason(&url), "unreachable");
}

#[test]
fn headers_do_not_follow_a_redirect_to_another_origin() {
    let (machine, here, elsewhere) = (Machine::new(), Endpoints::start(), Endpoints::start());
    let guarded = Behaviour::ListsFor("Bearer key", tools("a b c"));
    let capture = |to: String| {
        machine.json(&[
            "capture",
            &here.set("/old", Behaviour::RedirectsTo(to)),
            "--header",
            "Authorization: Bearer key",
        ])
    };
    assert_whole(&capture(here.set("/new", guarded.clone())));
    assert_eq!(capture(elsewhere.set("/new", guarded))["reason"], "auth_required");
}

mod sandboxed {
    use super::*;

    #[test]
    fn a_slow_starter_that_dies_of_the_other_handshake_is_given_ours_alone() {
        assert_whole(&capture_package(notes(json!({"startMs": 8500, "exitsOn": "server/discover"})), &[]));
    }

    #[test]
    fn a_package_is_given_what_it_asks_for() {
        let asks = json!({
            "needsVariables": {"NOTES_TOKEN": "Error: NOTES_TOKEN is required", "NOTES_URL": "Please set NOTES_URL"},
            "needsArguments": {"serve": "Usage: notes <command>\nCommands:\n  serve  Run it", "--root": "error: required option '--root <dir>' not specified"},
        });
        let captured = capture_package(notes(asks), &[]);
        assert_whole(&captured);
        assert_eq!(captured["recipe"]["args"], json!(["serve", "--root", "/tmp/work"]));
        assert_eq!(captured["recipe"]["env"]["NOTES_URL"], "https://example.com");
    }

    #[test]
    fn what_the_authors_wrote_down_is_used() {
        let silent = || notes(json!({"needsArguments": {"--odd": ""}, "needsVariables": {"ODD": ""}}));
        let readme =
            r#"{"mcpServers": {"notes": {"command": "npx", "args": ["-y", "notes", "--odd"], "env": {"ODD": "1"}}}}"#;
        assert_whole(&capture_package(silent().file("README.md", readme), &[]));

        let listing = json!({"packages": [{
            "registryType": "npm", "identifier": "notes", "registryBaseUrl": "http://127.0.0.1:1", "runtimeHint": "sh",
            "packageArguments": [{"type": "positional", "value": "--odd"}],
            "environmentVariables": [{"name": "ODD", "isRequired": true}, {"name": "NODE_OPTIONS", "value": "--bad"}],
        }]});
        assert_whole(&capture_package(silent().file("server.json", &listing.to_string()), &[]));
        let registry = Registry::start();
        registry.publish("2026-01-01", "notes", listing);
        assert_whole(&capture_package(
            silent().set("mcpName", json!("io.example/notes")),
            &["--registry", &registry.url()],
        ));

        let machine = Machine::new();
        machine.index.publish("2026-01-01", silent());
        assert_whole(&machine.json(&["capture", "registry:io.example/notes", "--registry", &registry.url()]));
        let score = machine.json(&["scan", "registry:io.example/notes", "--registry", &registry.url()]);
        assert_eq!((&score["score"], &score["lowest"]), (&json!(100), &json!("npm:notes")));
    }

    #[test]
    fn the_server_is_found_among_the_executables() {
        let package = notes(json!({})).file("cli.js", "console.log('Nothing to do')");
        for bin in
            [json!({"notes": "cli.js", "daemon": "server.js"}), json!({"setup": "cli.js", "notes-mcp": "server.js"})]
        {
            assert_whole(&capture_package(package.clone().set("bin", bin), &[]));
        }
    }

    #[test]
    fn a_package_that_listens_on_http_is_captured_inside_the_sandbox() {
        for http in [json!({"path": "/mcp", "port": 3000}), json!({"path": "/sse", "legacy": true})] {
            assert_whole(&capture_package(notes(json!({"http": http})), &[]));
        }
    }

    #[test]
    fn each_failure_of_a_package_has_its_reason() {
        let crashes = |words: &str| notes(json!({"crashes": words}));
        for (package, reason, phase) in [
            (notes(json!({})).set("dependencies", json!({"absent": "1"})), "install_failed", "fetch"),
            (Npm::library("notes", "1.0.0"), "start_failed", "start"),
            (crashes("\u{1b}[31mTypeError: boom\u{1b}[0m"), "start_failed", "start"),
            (crashes("NOTES_LICENCE must be a licence that we issued"), "needs_config", "start"),
            (crashes("Sign-in failed: 401 Unauthorized"), "auth_required", "start"),
            (crashes("getaddrinfo EAI_AGAIN api.example.com"), "unreachable", "start"),
            (notes(json!({"pageSize": 1, "repeatsCursor": true})), "protocol_error", "list"),
            (Npm::library("other", "1.0.0"), "not_found", "resolve"),
        ] {
            let captured = capture_package(package, &[]);
            assert_eq!(
                [&captured["outcome"], &captured["reason"], &captured["phase"]],
                [reason, reason, phase],
                "{captured:#}"
            );
            assert!(captured["advice"].is_string() && !captured["stderr"].as_str().unwrap().contains("[31m"));
        }
        assert_eq!(capture_package(crashes("TypeError: boom"), &[])["stderr"], "TypeError: boom");
    }
}
