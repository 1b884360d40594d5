//! How a release starts is compared too, and shown beside the score.

use serde_json::{Value, json};

use crate::support::{Machine, Npm, Python, each, each_at_once, tools};

fn release(version: &str, mut fixture: Value) -> Npm {
    fixture["tools"] = tools("find");
    Npm::server("notes", version, fixture)
}

fn needing(variable: &str) -> Value {
    json!({"needsVariables": {variable: format!("{variable} is required")}})
}

#[test]
fn a_diff_warns_of_each_change_in_how_a_release_starts() {
    let (old, new) = (|| release("1.0.0", json!({})), || release("1.1.0", json!({})));
    let documented = || old().file("README.md", "Pass `--read-only` to forbid writes.");
    let needs_option = json!({"needsArguments": {"--vault": "error: required option '--vault <dir>' not specified"}});
    let named = |release: Npm, bins: Value| release.set("bin", bins).file("setup.js", "#!/usr/bin/env node\n");
    let cases = [
        (old(), release("1.1.0", needing("NOTES_TOKEN")), "variable-needed", "NOTES_TOKEN"),
        (
            release("1.0.0", needing("NOTES_TOKEN")),
            release("1.1.0", needing("NOTES_KEY")),
            "variable-needed",
            "NOTES_KEY",
        ),
        // The old name is still read.
        (
            release("1.0.0", needing("NOTES_TOKEN")),
            release("1.1.0", json!({"needsAnyVariable": ["NOTES_KEY", "NOTES_TOKEN"]})),
            "",
            "",
        ),
        (release("1.0.0", needing("NOTES_TOKEN")), release("1.1.0", needing("NOTES_TOKEN")), "", ""),
        (old(), release("1.1.0", needs_option), "argument-needed", "--vault"),
        (documented(), release("1.1.0", json!({"refusesArguments": ["--read-only"]})), "option-removed", "--read-only"),
        (
            release("1.0.0", json!({"wantsValueAfter": "--vault"})).file("README.md", "Pass `--vault DIR`."),
            release("1.1.0", json!({"refusesArguments": ["--vault"]})),
            "option-removed",
            "--vault",
        ),
        // It is no longer documented, and still taken.
        (documented(), new(), "", ""),
        (
            named(old(), json!({"notes-mcp": "server.js"})),
            named(new(), json!({"notes-server": "server.js"})),
            "executable-removed",
            "notes-mcp",
        ),
        (
            named(old(), json!({"notes-mcp": "server.js"})),
            named(new(), json!({"notes-mcp": "server.js", "setup": "setup.js"})),
            "executable-ambiguous",
            "notes-mcp",
        ),
        (old(), named(new(), json!({"notes": "server.js", "setup": "setup.js"})), "", ""),
        (
            old().set("engines", json!({"node": ">=18"})),
            new().set("engines", json!({"node": ">=18.17"})),
            "runtime-raised",
            "Node",
        ),
        (old().set("engines", json!({"node": ">=14"})), new().set("engines", json!({"node": ">=18"})), "", ""),
    ];
    for batch in cases.chunks(3) {
        each_at_once(batch.to_vec(), |(old, new, rule, name)| {
            let machine = Machine::new();
            machine.index.publish("2026-01-01", old);
            machine.index.publish("2026-02-01", new);
            let json = machine.run(&["diff", "npm:notes@1.0.0", "npm:notes@1.1.0", "--format", "json"]).exits(0).json();
            assert_eq!((&*each(&json["surface"], "rule"), &*each(&json["surface"], "name")), (rule, name));
        });
    }
}

#[test]
fn a_scan_names_the_release_that_first_needed_a_variable_and_scores_nothing_for_it() {
    let machine = Machine::new();
    let days = [("05-01", "1.0.0"), ("06-05", "1.0.1"), ("06-10", "1.1.0"), ("06-15", "1.1.1"), ("06-20", "1.1.2")];
    for (day, version) in days {
        let fixture = if version < "1.1" { json!({}) } else { needing("NOTES_TOKEN") };
        machine.index.publish(&format!("2026-{day}"), release(version, fixture));
    }
    let run = |command: &str, format: &str| {
        machine.run(&[command, "npm:notes", "--now", "2026-06-30T12:00Z", "--format", format]).exits(0)
    };
    let score = run("scan", "json").json();
    assert_eq!((&score["score"], each(&score["surface_changes"], "to")), (&json!(100), "1.1.0".into()));
    run("scan", "text").says("1.0.1 → 1.1.0").says("it now needs the variable `NOTES_TOKEN`");
    run("fix", "text").says("variable-needed").says("NOTES_TOKEN");

    machine
        .index
        .publish("2026-06-20", release("1.1.2", needing("NOTES_TOKEN")).set("deprecated", json!("Use\njotter.")));
    run("scan", "text").says("Deprecated: Use jotter.");
    run("capture", "text").says("Deprecated: Use jotter.");
}

#[test]
fn a_python_release_is_held_to_its_oldest_python_and_says_when_it_is_yanked() {
    let machine = Machine::new();
    let release =
        |version, range| Python::server("notes", version, tools("find")).metadata(&format!("Requires-Python: {range}"));
    machine.index.publish_wheel("2026-01-01", &release("1.0.0", ">=3.9"));
    machine.index.publish_wheel("2026-02-01", &release("1.1.0", ">=3.10"));
    machine
        .run(&["diff", "pypi:notes@1.0.0", "pypi:notes@1.1.0"])
        .exits(0)
        .says("asks for `Python 3.10`, and allowed `Python 3.9`");
    machine.index.yank_wheel(&release("1.0.0", ">=3.9"));
    assert_eq!(machine.json(&["capture", "pypi:notes@1.0.0"])["deprecation"], "the release is yanked");
}
