//! `--record`, `usage import` and `check --usage`.

use serde_json::json;

use super::{Mirror, find};
use crate::support::{each_at_once, tool};

#[test]
fn clients_that_record_at_once_lose_no_call_and_no_text_is_kept() {
    let mirror = Mirror::locked("stdio", json!([find(&["date", "title"]), tool("unused", &[])]));
    let team = &mirror.team;
    team.trusting("check --usage").exits(3).says("no-usage");
    each_at_once(0..4, |_| {
        let mut client = mirror.client("--record");
        for number in 0..300 {
            client.call("find", json!({"text": format!("planted {number}"), "sort": "date", "planted": 1}));
        }
        client.call("find", json!({"text": "planted"}));
        client.call("planted", json!({}));
        client.close().exits(0);
    });
    let record = team.read("driftless.usage");
    assert!(
        record.contains(r#"{"calls":1200,"arguments":{"object":{"sort":{"is":"date"},"text":{"string":[9,11]}}}}"#),
        "{record}"
    );
    assert!(!record.contains("planted"), "{record}");

    mirror.lists(json!([find(&["date"])]));
    team.trusting("check").exits(1);
    team.trusting("check --usage").exits(0).says("breaks 2 tools, and none of your 1,204 recorded calls.");
    mirror.lists(json!([find(&["title"])]));
    team.trusting("check --usage").exits(1).says("and 1,200 of your 1,204 recorded calls, all `find` with `sort`.");
    let mut patterned = find(&["date", "title"]);
    patterned["inputSchema"]["properties"]["text"]["pattern"] = json!("^[a-z]");
    mirror.lists(json!([patterned]));
    team.trusting("check --usage").exits(3).says("Could not tell for 1,204 of your 1,204");
}

#[test]
fn a_log_is_imported_whole_or_not_at_all() {
    let mirror = Mirror::locked("stdio", json!([find(&["date", "title"])]));
    let team = &mirror.team;
    let lines = [
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"find","arguments":{"text":"planted"}}}"#,
        r#"{"server":"s","tool":"find","arguments":"{\"text\":\"a\",\"sort\":\"title\"}"}"#,
        r#"{"tool_name":"mcp__s__find","tool_input":{"text":"a"}}"#,
        r#"{"server":"other","tool":"find","arguments":{}}"#,
        r#"{"tool":"find","took_ms":3}"#,
        "",
    ];
    team.write("cut.jsonl", format!("{}\n{{\"planted", lines[0]));
    assert!(!team.run("usage import cut.jsonl").exits(2).says("line 2: it is not JSON").stderr.contains("planted"));
    assert_eq!(team.read("driftless.usage"), "");
    team.write("calls.jsonl", format!("\u{feff}{}", lines.join("\r\n")));
    team.run("usage import calls.jsonl")
        .exits(0)
        .says("Added 3 calls")
        .says("1 call of what is not locked, and 1 other line");
    mirror.lists(json!([find(&["date"])]));
    team.trusting("check --usage").exits(1).says("1 of your 3 recorded calls");

    let conflict = format!("<<<<<<< ours\n{}", team.read("driftless.usage"));
    team.write("driftless.usage", &conflict);
    team.trusting("check --usage").exits(2).says("merge conflict");
    let mut client = mirror.client("--record");
    client.call("find", json!({"text": "a"}));
    client.close().exits(0).says("calls are not being saved");
    assert_eq!(team.read("driftless.usage"), conflict);
}

#[test]
fn what_was_used_before_it_was_locked_counts_after() {
    let mirror = Mirror::locked("stdio", json!([tool("a", &[])]));
    mirror.lists(json!([tool("a", &["page"]), tool("b", &[])]));
    let mut client = mirror.client("--record");
    crate::support::eventually("the list is known", || {
        client.call("b", json!({}));
        mirror.team.read("driftless.usage").contains(r#""b""#)
    });
    client.call("a", json!({"page": "1"}));
    client.close().exits(0);
    mirror.team.trusting("lock --update").exits(0);
    mirror.lists(json!([tool("a", &[]), tool("b", &[])]));
    mirror.team.trusting("check --usage").exits(1).says("all `a` with `page`");
}
