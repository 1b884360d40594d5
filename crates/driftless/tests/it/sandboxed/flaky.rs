//! Servers whose lists vary between runs are never blamed for it.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::{Machine, Npm, Ran, each, each_at_once, fixture_text, tool};

const SERVERS: u64 = 200;
const MACHINES: u64 = 4;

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

/// Each release is a date, a version and what the steady tool requires.
fn release_and_scan(machine: &Machine, seeds: &[u64], releases: &[(&str, &str, &[&str])], as_of: &str) -> Vec<Value> {
    // A shell script starts fastest, and this test starts thousands.
    let script = fixture_text("flaky.sh");
    for seed in seeds {
        for (date, version, required) in releases {
            let number: u64 = version.replace('.', "").parse().unwrap();
            let mut random = fastrand::Rng::with_seed(1000 * seed + number);
            let steady = tool("steady", required);
            let lists: String = (0..RUNS).map(|_| format!(" '{}'", list_of_one_run(&steady, &mut random))).collect();
            let package = Npm::library(&format!("flaky-{seed}"), version).set("bin", json!("flaky.sh"));
            machine.index.publish(date, package.file("flaky.sh", &script).file("lists.sh", &format!("set --{lists}")));
        }
    }
    let mut command = machine.command(&["scan", "--as-of", as_of, "--format", "json"]);
    let ran = Ran::of(command.args(seeds.iter().map(|seed| format!("npm:flaky-{seed}"))));
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The scores after a release that changes nothing, and after one more that breaks the steady tool.
fn scan_twice(seeds: &[u64]) -> (Vec<Value>, Vec<Value>) {
    let machine = Machine::new();
    let unchanged = [("2026-01-01", "1.0.0", &["a"][..]), ("2026-02-10", "1.1.0", &["a"])];
    let before = release_and_scan(&machine, seeds, &unchanged, "2026-02-20");
    (before, release_and_scan(&machine, seeds, &[("2026-04-10", "1.2.0", &["a", "b"])], "2026-04-20"))
}

#[test]
fn at_most_one_of_200_flaky_servers_is_blamed_until_all_break_a_steady_tool() {
    let scores = Mutex::new((Vec::new(), Vec::new()));
    each_at_once(0..MACHINES, |machine| {
        let seeds: Vec<u64> = (0..SERVERS).filter(|seed| seed % MACHINES == machine).collect();
        let (before, after) = scan_twice(&seeds);
        let mut scores = scores.lock().unwrap();
        scores.0.extend(before);
        scores.1.extend(after);
    });
    let (unchanged, broken) = scores.into_inner().unwrap();
    assert_eq!([unchanged.len(), broken.len()], [SERVERS as usize; 2]);

    assert!(unchanged.iter().filter(|score| score["status"] != "stable").count() <= 1);
    assert!(unchanged.iter().filter(|score| score["could_not_tell"] != json!([])).count() > unchanged.len() / 2);

    let blamed: Vec<String> = broken.iter().map(|score| each(&score["changes"][0]["findings"], "tool")).collect();
    assert!(blamed.iter().all(|tools| tools.contains("steady")), "{blamed:?}");
    assert!(blamed.iter().filter(|tools| *tools != "steady").count() <= 1, "{blamed:?}");
}
