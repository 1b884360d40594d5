//! `outdated`: how far a locked package can move.

use driftless_contract::Contract;
use driftless_gate::{Lock, Locked};
use serde_json::{Value, json};

use crate::support::{Npm, Ran, Team, tool};

fn list(find: &[&str], others: &str) -> Value {
    [tool("find", find)].into_iter().chain(others.split_whitespace().map(|name| tool(name, &[]))).collect()
}

/// 1.2.0 drops `ping`, and 2.0.0 gives `find` a required parameter.
fn team() -> Team {
    let team = Team::new();
    let releases = [
        ("01-01", "1.0.0", list(&["text"], "ping")),
        ("01-15", "1.1.0-rc.1", list(&["text"], "ping")),
        ("02-01", "1.1.0", list(&["text"], "ping count")),
        ("03-01", "1.2.0", list(&["text"], "count")),
        ("04-01", "2.0.0", list(&["text", "scope"], "count")),
    ];
    for (day, version, tools) in releases {
        team.machine.index.publish(&format!("2026-{day}"), Npm::server("notes", version, json!({"tools": tools})));
    }
    team
}

fn outdated(team: &Team, source: &str, tools: Value, options: &str) -> Ran {
    let contract = Contract::new(tools.as_array().unwrap().clone());
    let locked = |name: &str, source: &str| Locked {
        name: name.into(),
        client: "claude-code".into(),
        source: source.into(),
        contract: contract.clone(),
        ..Locked::default()
    };
    let lock = Lock { servers: vec![locked("notes", source), locked("own", "cmd:node")] };
    team.write("driftless.lock", lock.text().unwrap());
    team.run(&format!("outdated --now 2026-06-30T12:00:00Z {options}"))
}

#[test]
fn it_names_the_newest_safe_release_and_the_call_that_blocks_the_next() {
    let team = team();
    let run = |options| outdated(&team, "npm:notes@1.0.0", list(&["text"], "ping"), options);
    let ran = run("").exits(1).says("notes  npm:notes  stable 100/100").says("1.0.0 → 1.1.0 keeps your tools working");
    assert!(!ran.says("1.2.0 breaks your tools").says("ping  tool-removed").stdout.contains("own"));

    team.write("driftless.toml", "[servers.notes]\ntools = ['find']");
    run("").exits(1).says("1.0.0 → 1.2.0").says("2.0.0 breaks your tools").says("failing call: find {");
    assert_eq!(run("--format json").json()["servers"][0]["upgrade"]["newest_safe"], "1.2.0");

    team.write("driftless.toml", "[servers.notes]\ntools = ['find']\nignore = ['required-added']");
    run("").exits(0).says("1.0.0 → 2.0.0 keeps your tools working; it is the latest.");
}

#[test]
fn it_finds_where_an_entry_stands_or_says_that_it_cannot_tell() {
    let team = team();
    outdated(&team, "npm:notes", list(&["text", "scope"], "count"), "").exits(0).says("2.0.0 is the latest.");
    outdated(&team, "npm:notes", list(&[], ""), "").exits(3).says("it is not pinned");
    outdated(&team, "npm:notes@1.1.0-rc.1", list(&["text"], "ping"), "").exits(1).says("1.1.0-rc.1 → 1.1.0");
    outdated(&team, "npm:notes@2.0.0", list(&["text", "scope"], "count admin"), "")
        .exits(3)
        .says("listed only with your entry's settings: admin");
    outdated(&team, "npm:gone@1.0.0", list(&[], ""), "").exits(3).says("Could not tell");
}

#[test]
fn with_usage_only_the_calls_that_were_made_hold_an_upgrade_back() {
    let team = team();
    team.configure(json!({"notes": {"command": "npx", "args": ["-y", "notes@1.0.0"]}}));
    let run = |options| outdated(&team, "npm:notes@1.0.0", list(&["text"], "ping"), options);
    run("--usage").exits(3).says("none of its calls is recorded");
    team.write("calls.jsonl", r#"{"tool": "find", "arguments": {"text": "milk"}}"#);
    team.run("usage import calls.jsonl --server notes").exits(0);
    for has_an_entry in [true, false] {
        let ran = run("--usage")
            .exits(1)
            .says("1.0.0 → 1.2.0")
            .says("1.2.0 breaks 1 tool, and none of your 1 recorded call.");
        let ran = ran.says("2.0.0 breaks 2 tools, and 1 of your 1 recorded call, all `find` with `scope`.");
        assert_eq!(ran.stdout.contains("No entry here runs it"), !has_an_entry);
        team.configure(json!({}));
    }
}
