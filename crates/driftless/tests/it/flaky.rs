//! Servers whose lists vary between runs are never blamed for it.

use serde_json::{Value, json};

use crate::support::{Machine, Npm, each, fixture_text, tool};

const SCANS: usize = 200;

/// Each package has two releases that shuffle, re-word, and drop each of three tools one run in five.
fn scan_all(newer_steady_tool: &Value) -> Vec<Value> {
    let (machine, script) = (Machine::new(), fixture_text("flaky.py"));
    let names: Vec<String> = (0..SCANS).map(|seed| format!("npm:flaky-{seed}")).collect();
    for name in &names {
        for (date, version, steady) in
            [("2026-01-01", "1.0.0", &tool("steady", &["a"])), ("2026-02-10", "1.1.0", newer_steady_tool)]
        {
            let tools = json!([steady, tool("calm", &[]), tool("x", &[]), tool("y", &["a"]), tool("z", &[])]);
            let fixture = json!({"tools": tools, "flaky": ["x", "y", "z"], "seed": format!("{name}@{version}")});
            // It is a Python script because that starts several times faster, and these tests start thousands.
            let package = Npm::library(&name["npm:".len()..], version).set("bin", json!("flaky.py"));
            machine.index.publish(date, package.file("flaky.py", &script).file("fixture.json", &fixture.to_string()));
        }
    }
    let mut command = machine.command(&["scan", "--as-of", "2026-02-20", "--format", "json"]);
    let lines = String::from_utf8(command.args(&names).output().unwrap().stdout).unwrap();
    let scores: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(scores.len(), SCANS);
    scores
}

#[test]
fn at_most_one_of_200_flaky_servers_is_blamed() {
    let scores = scan_all(&tool("steady", &["a"]));
    assert!(scores.iter().filter(|score| score["status"] != "stable").count() <= 1);
    assert!(scores.iter().filter(|score| score["could_not_tell"] != json!([])).count() > SCANS / 2);
}

#[test]
fn all_200_with_a_real_break_in_a_steady_tool_are_blamed() {
    let scores = scan_all(&tool("steady", &["a", "b"]));
    let blamed: Vec<String> = scores.iter().map(|score| each(&score["changes"][0]["findings"], "tool")).collect();
    assert!(blamed.iter().all(|tools| tools.contains("steady")), "{blamed:?}");
    assert!(blamed.iter().filter(|tools| *tools != "steady").count() <= 1, "{blamed:?}");
}
