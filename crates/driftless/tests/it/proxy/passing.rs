//! What passes through the proxy, and how a session ends.

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::{Value, json};

use super::{Mirror, TRANSPORTS, taking};
use crate::support::{StdioClient, each_at_once, eventually, tools};

#[test]
fn every_message_keeps_its_spelling_both_ways() {
    let from_server = [
        r#"{"jsonrpc":"2.0", "method":"notifications/progress","params":{"progress":1.50,"x-own":123456789012345678901234567890}}"#,
        r#"{"id":"s1","method":"sampling/createMessage","jsonrpc":"2.0","params":{"text":"\ud83d"}}"#,
        r#"{"jsonrpc":"2.0","id":1,"method":"elicitation/create","params":{}}"#,
    ];
    let from_client = [
        r#"{"jsonrpc":"2.0","id":"s1", "result":{"model":1e3}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":99}}"#,
    ];
    each_at_once(
        TRANSPORTS.iter().flat_map(|transport| [(transport, ""), (transport, "--enforce --record")]),
        |(transport, mode)| {
            let mirror = Mirror::locked(transport, tools("a b c"));
            let mut client = mirror.client(mode);
            assert_eq!(client.tools(), tools("a b c"));
            let call = format!(
                r#"{{ "id":"c", "method":"tools/call","x":0.10,"params":{{"name":"a","emit":{}}},"jsonrpc":"2.0"}}"#,
                json!(from_server)
            );
            client.send(&call);
            assert_eq!(client.reply_to(json!("c"))["result"]["got"], call);
            assert_eq!(client.passed_over, from_server);
            from_client.iter().for_each(|line| client.send(line));
            eventually("the server has them", || {
                let unasked = client.ask("test/unasked", json!({}))["result"]["unasked"].take();
                from_client.iter().all(|line| unasked.as_array().unwrap().contains(&json!(line)))
            });
            let large = client.ask("resources/read", json!({"filler": 20 << 20}));
            assert_eq!(large["result"]["filler"].as_str().unwrap().len(), 20 << 20);
            client.close().exits(0).says("ok    s  3 tools");
        },
    );
}

#[test]
fn calls_run_in_parallel_and_a_batch_stays_one() {
    each_at_once(TRANSPORTS, |transport| {
        let mirror = Mirror::locked(transport, tools("a"));
        let mut client = mirror.proxy("");
        assert_eq!(client.initialize("2025-03-26")["protocolVersion"], "2025-03-26");
        client.send(r#"{"jsonrpc":"2.0","id":"slow","method":"test/park"}"#);
        assert!(client.call("a", json!({})).get("got").is_some() && client.passed_over.is_empty());
        eventually("the slow one is answered", || {
            client.ask("test/release", json!({})).is_object() && !client.passed_over.is_empty()
        });
        client.send(r#"[{"jsonrpc":"2.0","id":"x","method":"ping"},{"jsonrpc":"2.0","id":"y","method":"ping"}]"#);
        let replies: Value = serde_json::from_str(&client.line()).unwrap();
        assert_eq!([&replies[0]["id"], &replies[1]["id"]], ["x", "y"]);
    });
}

#[test]
fn an_endpoint_gets_the_headers_of_each_revision_and_a_new_session() {
    let mirror =
        Mirror::locked("http", json!([taking("a", json!({"zone": {"type": "string", "x-mcp-header": "Zone"}}), &[])]));
    let mut client = mirror.proxy("");
    client.initialize("2025-06-18");
    client.ask("test/forget", json!({}));
    let headers = client.call("a", json!({}))["headers"].take();
    assert_eq!([&headers["mcp-session-id"], &headers["mcp-protocol-version"]], ["1", "2025-06-18"]);
    assert_eq!(client.passed_over, [""; 0]);

    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    for mode in ["", "--enforce"] {
        let mut stateless = mirror.proxy(mode);
        stateless.ask("tools/list", json!({"_meta": meta}));
        let reply = stateless.ask("tools/call", json!({"name": "a", "arguments": {"zone": "eu"}, "_meta": meta}));
        let names = ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-zone"];
        assert_eq!(names.map(|name| &reply["result"]["headers"][name]), ["2026-07-28", "tools/call", "a", "eu"]);
    }
}

#[test]
fn a_dead_server_fails_its_open_requests() {
    let mirror = Mirror::locked("stdio", tools("a"));
    let mut client = mirror.client("");
    let reply = client.ask("test/exit", json!({"emit": ["now listening"]}));
    assert_eq!(reply["error"]["message"], "driftless proxy: the server ended (exit status: 7)");
    assert_eq!(client.passed_over, [""; 0]);
    client.wait().exits(3).says("the server printed: now listening");

    let mut mirror = Mirror::locked("http", tools("a"));
    let mut client = mirror.client("");
    client.tools();
    mirror.hosted = None;
    assert_eq!(client.ask("ping", json!({}))["error"]["code"], -32603);
    client.close().exits(0);
}

#[test]
fn a_closed_client_or_a_signal_ends_the_server() {
    let mirror = Mirror::locked("stdio", tools("a"));
    let close = |client: StdioClient| drop(client.close().exits(0));
    let signal = |mut client: StdioClient| assert_eq!(client.process.stop(Signal::TERM), Some(143));
    for end in [close, signal] {
        let mut client = mirror.client("--record");
        let server = Pid::from_raw(client.call("a", json!({}))["pid"].as_i64().unwrap() as i32).unwrap();
        client.ask("ping", json!({}));
        end(client);
        assert!(test_kill_process(server).is_err());
    }
    assert!(mirror.team.read("driftless.usage").contains(r#""calls":2"#));
}

#[test]
fn it_runs_only_what_is_locked_and_approved_and_never_itself() {
    let mirror = Mirror::locked("stdio", tools("a"));
    let team = &mirror.team;
    team.run("proxy s").exits(2).says("is not approved");
    team.trusting("proxy other").exits(2).says("the lock has no server `other`");
    team.run("proxy s --approve s").exits(0);
    team.configure(
        json!({"s": {"command": env!("CARGO_BIN_EXE_driftless"), "args": ["proxy", "s", "--config", ".mcp.json"]}}),
    );
    mirror.proxy("").wait().exits(3).says("the entry starts the proxy in place of a server");
}

#[test]
fn messages_that_come_as_lines_of_one_answer_all_pass() {
    let mirror = Mirror::locked("http", tools("a"));
    let mut client = mirror.client("");
    let progress = r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1}}"#;
    assert!(client.ask("test/lines", json!({"emit": [progress]}))["result"].is_object());
    assert_eq!(client.passed_over, [progress]);
}
