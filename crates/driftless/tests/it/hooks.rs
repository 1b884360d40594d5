//! The GitHub Action's step and the pre-commit hook, run as their hosts run them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::Path;
use axum::routing::{get, patch};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::{Loopback, Ran, Team, fixture_path, fixture_text, notes, tools};

#[test]
fn the_action_gives_secrets_only_to_a_committed_configuration() {
    let team = Team::new();
    let spy = format!("env > seen; tr '\\0' '\\n' < /proc/$PPID/environ >> seen; exec node {}", notes("")["args"][0]);
    team.configure(json!({"spy": {"command": "sh", "args": ["-c", spy]}}));
    team.trusting("lock").exits(0);
    let step = |event: &str| {
        team.write("seen", "");
        let mut command = team.command_of(fixture_path("../../action/check.sh").to_str().unwrap(), &[]);
        command.env("INPUT_BINARY", env!("CARGO_BIN_EXE_driftless")).env("GITHUB_EVENT_NAME", event);
        command
            .env("INPUT_CONFIG", ".mcp.json")
            .env("INPUT_LOCKFILE", "driftless.lock")
            .env("INPUT_ARGUMENTS", "--strict\n");
        command.env("INPUT_SECRETS", "TOKEN=planted input\n").env("OF_THE_JOB", "planted job");
        command
            .env("NODE_EXTRA_CA_CERTS", fixture_path("unused-authority.pem"))
            .env("https_proxy", "http://127.0.0.1:9");
        command
            .env("UV_INDEX", "https://me:planted@h.example/")
            .env("PIP_INDEX_URL", "https://h.example/planted0123456789/");
        command.env("UV_INDEX_URL", "https://h.example/planted-7a52-4d0e-9c3a/acme/");
        command.env("INPUT_KEEP_ENV", "NOTES_VIEW\nUNSET_ONE\n").env("NOTES_VIEW", "wide");
        Ran::of(command.env("GITHUB_STEP_SUMMARY", "summary.md"))
    };
    step("push").exits(0);
    assert!(team.read("seen").contains("\nTOKEN=planted input") && team.read("summary.md").contains("1 server, 1 ok."));
    step("pull_request").exits(0).says("UV_INDEX may hold a secret");
    for kept in ["NODE_EXTRA_CA_CERTS=/", "https_proxy=http", "npm_config_registry=http", "NOTES_VIEW=wide"] {
        assert!(team.read("seen").contains(kept), "{kept}");
    }
    assert!(team.read("seen").contains("PATH=") && !team.read("seen").contains("planted"));
    step("pull_request_target").exits(2);
    std::fs::remove_dir_all(team.machine.path("project/.git")).unwrap();
    Ran::of(&mut team.command_of("git", &["init"])).exits(0);
    Ran::of(&mut team.command_of("git", &["config", "http.https://h.example/.extraheader", "planted"])).exits(0);
    step("pull_request").exits(2).says("persist-credentials: false");
    assert_eq!(team.read("seen"), "");
}

#[test]
fn the_hook_runs_the_gate() {
    let (team, hooks) = (Team::new(), fixture_text("../../.pre-commit-hooks.yaml"));
    let entry = hooks.lines().find_map(|line| line.strip_prefix("  entry: driftless ")).unwrap();
    team.configure(json!({"notes": notes("")}));
    team.run("lock --approve notes").exits(0);
    team.run(entry).exits(0);
    team.configure(json!({}));
    team.run(entry).exits(1);
}

#[test]
fn a_pull_request_that_changes_a_pinned_server_has_one_comment() {
    let team = Team::new();
    let pin = |names: &str| {
        let list = team.write(&format!("{names}.json"), json!({"tools": tools(names)}).to_string());
        team.configure(json!({"s": {"command": "node", "args": [fixture_path("mirror.js"), "stdio", list]}}));
        team.trusting("lock --update").exits(0);
    };
    pin("mine other");
    team.write("driftless.toml", "[servers.s]\ntools = ['mine']");
    let base = HashMap::from([".mcp.json", "driftless.lock"].map(|name| (name.to_owned(), team.read(name))));
    let strangers = json!({"id": 1, "body": "<!-- driftless verdict -->", "user": {"login": "a", "type": "User"}});
    let comments = Arc::new(Mutex::new(vec![strangers.clone()]));
    let (listed, added, edited) = (comments.clone(), comments.clone(), comments.clone());
    let add = move |Json(new): Json<Value>| async move {
        added.lock().unwrap().push(json!({"id": 2, "body": new["body"], "user": {"login": "ci[bot]", "type": "Bot"}}));
    };
    let edit = move |Json(new): Json<Value>| async move { edited.lock().unwrap()[1]["body"] = new["body"].clone() };
    let forge = Loopback::serve(
        Router::new()
            .route(
                "/repos/a/b/contents/{name}",
                get(move |Path(name): Path<String>| async move { base.get(&name).cloned().unwrap_or_default() }),
            )
            .route(
                "/repos/a/b/issues/7/comments",
                get(move || async move { Json(listed.lock().unwrap().clone()) }).post(add),
            )
            .route("/repos/a/b/issues/comments/2", patch(edit)),
    );
    let event = team.write(
        "event.json",
        json!({"pull_request": {"number": 7, "base": {"sha": "b"}, "head": {"sha": "h"}}}).to_string(),
    );
    let step = |name: &str, variable: &str, value: &str| {
        let mut command = team.command_of(fixture_path("../../action/comment.sh").to_str().unwrap(), &[name]);
        command.env("GITHUB_API_URL", forge.url("")).env("GITHUB_REPOSITORY", "a/b").env("GITHUB_OUTPUT", "output");
        command
            .env("GITHUB_EVENT_NAME", "pull_request")
            .env("GITHUB_EVENT_PATH", &event)
            .env("RUNNER_TEMP", team.folder());
        command.env("INPUT_BINARY", env!("CARGO_BIN_EXE_driftless")).env("INPUT_ARGUMENTS", "--frozen");
        Ran::of(command.env("INPUT_CONFIG", ".mcp.json").env("INPUT_LOCKFILE", "driftless.lock").env(variable, value))
            .exits(0);
    };
    let comment_after_a_push = || {
        team.write("output", "");
        step("prepare", "INPUT_TOKEN", "t");
        if let Some(lock) = team.read("output").trim().strip_prefix("lockfile=") {
            step("judge", "INPUT_LOCKFILE", lock);
        }
        step("post", "INPUT_TOKEN", "t");
        let comments = comments.lock().unwrap();
        assert!(comments[0] == strangers && comments.len() <= 2);
        comments.get(1).map_or(String::new(), |own| own["body"].as_str().unwrap().to_owned())
    };
    assert_eq!(comment_after_a_push(), "");
    for (names, words) in [("other", "tool-removed"), ("mine", "1 server, 1 ok."), ("mine other", "no longer changes")]
    {
        pin(names);
        let comment = comment_after_a_push();
        assert!(comment.contains(words), "{comment}");
        assert_eq!(comment.contains("also changes driftless.toml"), names != "mine other");
    }
}
