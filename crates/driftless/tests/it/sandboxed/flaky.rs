//! Servers whose lists vary between runs are never blamed for it.

use serde_json::{Value, json};

use crate::support::{Machine, Npm, each, fixture_text, tool};

const SCANS: usize = 200;

/// More than a scan makes of one release, and prime, so that the ids of its runs pick different lists.
const RUNS: usize = 23;

/// The tools shuffled and re-worded, with each of three dropped one run in five.
fn list_of_one_run(steady_tool: &Value, random: &mut fastrand::Rng) -> Value {
    let mut tools = vec![tool("x", &[]), tool("y", &["a"]), tool("z", &[])];
    tools.retain(|_| random.usize(..5) > 0);
    tools.extend([steady_tool.clone(), tool("calm", &[])]);
    random.shuffle(&mut tools);
    for tool in &mut tools {
        tool["description"] = format!("Wording {}", random.u64(..)).into();
    }
    tools.into()
}

/// Each package has two releases. They are shell scripts, since these tests start thousands.
fn scan_all(newer_steady_tool: &Value) -> Vec<Value> {
    let (machine, script) = (Machine::new(), fixture_text("flaky.sh"));
    let mut random = fastrand::Rng::with_seed(1);
    let names: Vec<String> = (0..SCANS).map(|number| format!("npm:flaky-{number}")).collect();
    for name in &names {
        for (date, version, steady) in
            [("2026-01-01", "1.0.0", &tool("steady", &["a"])), ("2026-02-10", "1.1.0", newer_steady_tool)]
        {
            let lists: String = (0..RUNS).map(|_| format!(" '{}'", list_of_one_run(steady, &mut random))).collect();
            let package = Npm::library(&name["npm:".len()..], version).set("bin", json!("flaky.sh"));
            machine.index.publish(date, package.file("flaky.sh", &script).file("lists.sh", &format!("set --{lists}")));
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
