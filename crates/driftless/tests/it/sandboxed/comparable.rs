//! A difference that comes from how two releases were run is never called a break.

use serde_json::{Value, json};

use crate::support::{Machine, Npm, each, tools};

fn release(version: &str, names: &str, mut fixture: Value) -> Npm {
    fixture["tools"] = tools(names);
    Npm::server("notes", version, fixture)
}

/// Scans twice, since the second scan tries again what the first gave up.
#[track_caller]
fn assert_no_break(old: Npm, new: Npm, status: &str, options: &[&str]) -> Value {
    let machine = Machine::new();
    machine.index.publish("2026-01-01", old);
    machine.index.publish("2026-02-01", new);
    let scan = || machine.json(&[&["scan", "npm:notes", "--as-of=2026-02-20", "--refresh"], options].concat());
    let [first, second] = [scan(), scan()];
    for score in [first, second.clone()] {
        assert_eq!((&score["status"], &score["changes"]), (&json!(status), &json!([])), "{score:#}");
    }
    second
}

#[test]
fn a_release_that_needs_a_new_setting_is_compared_like_with_like() {
    let machine = Machine::new();
    let more_with_token = "module.exports = process.env.NOTES_TOKEN ? [] : [{name: 'sign_in', inputSchema: {}}]";
    let release = |version, fixture| Npm::server("notes", version, fixture).file("more.js", more_with_token);
    machine.index.publish("2026-01-01", release("1.0.0", json!({"tools": tools("a"), "requires": "./more.js"})));
    machine.json(&["scan", "npm:notes", "--as-of", "2026-01-31"]);
    machine.index.publish(
        "2026-02-01",
        release("1.1.0", json!({"tools": tools("a"), "needsVariables": {"NOTES_TOKEN": "NOTES_TOKEN is required"}})),
    );
    let score = machine.json(&["scan", "npm:notes", "--as-of", "2026-02-10"]);
    assert_eq!((&score["status"], &score["could_not_tell"]), (&json!("stable"), &json!(["sign_in"])), "{score:#}");
}

#[test]
fn releases_that_no_one_command_line_starts_are_not_compared() {
    let needs = |word: &str| json!({"mostArguments": 1, "needsArguments": {word: format!("Usage: notes <command>\nCommands:\n  {word}  Run it")}});
    let score = assert_no_break(
        release("1.0.0", "a b", needs("start")),
        release("1.1.0", "a", needs("serve")),
        "building",
        &[],
    );
    assert_eq!(each(&score["releases"], "outcome"), "captured needs_config");
}

#[test]
fn a_new_executable_is_not_taken_for_the_old_one() {
    let other = "process.env.FIXTURE = __dirname + '/other.json'; require('./server.js')";
    let new = release("1.1.0", "a b", json!({}))
        .file("other.js", other)
        .file("other.json", &json!({"tools": tools("a")}).to_string());
    let new = new.set("bin", json!({"notes": "server.js", "notes-mcp": "other.js"}));
    assert_no_break(release("1.0.0", "a b", json!({})), new, "stable", &[]);
}

#[test]
fn tools_may_be_missing_because_an_install_script_had_no_network() {
    let new = release("1.1.0", "a", json!({})).set("scripts", json!({"postinstall": "exit 1"}));
    assert_no_break(release("1.0.0", "a b", json!({})), new, "building", &[]);
}

#[test]
fn a_server_that_dies_before_its_late_tools_has_not_removed_them() {
    let late =
        |version, life: Value| release(version, "a", json!({"lateTools": tools("b"), "lateMs": 1500, "lifeMs": life}));
    assert_no_break(late("1.0.0", Value::Null), late("1.1.0", json!(1000)), "inconclusive", &["--settle=3"]);
}
