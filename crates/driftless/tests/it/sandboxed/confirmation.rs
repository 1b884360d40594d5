//! The runs that confirm a break, and the calls that are replayed on them.

use serde_json::{Value, json};

use crate::support::{Npm, Service, breaks, fixture_text, tool, tools};

fn scan_both(old: Npm, new: Npm, options: &[&str]) -> (Service, Value) {
    let service = Service::on_sqlite();
    service.machine.index.publish("2027-01-01", old);
    service.machine.index.publish("2027-02-01", new);
    let score = service.scan_with("npm:notes", "02-20T18:00", options);
    (service, score)
}

/// Of each capture of each release.
fn tool_counts(service: &Service) -> Vec<Vec<usize>> {
    let counts = |observation: &Value| {
        let captures = observation["captures"].as_array().unwrap();
        captures.iter().map(|capture| capture.as_array().unwrap().len()).collect()
    };
    service.evidence("npm:notes")["observations"].as_array().unwrap().iter().map(counts).collect()
}

#[test]
fn a_tool_that_comes_only_in_the_long_wait_is_in_every_confirming_capture() {
    let late = json!({"tools": tools("a"), "lateTools": tools("b"), "lateMs": 4500});
    let old = Npm::server("notes", "1.0.0", json!({"tools": tools("a b")}));
    let (service, score) = scan_both(old, Npm::server("notes", "1.1.0", late), &["--settle=3"]);
    assert!(breaks(&score).is_empty(), "{score:#}");
    assert_eq!(tool_counts(&service)[1][2..], [2, 2, 2]);
}

#[test]
fn a_break_is_confirmed_while_the_captures_wait_for_late_tools() {
    let service = Service::on_sqlite();
    for (date, version, required) in [("2027-01-01", "1.0.0", &[][..]), ("2027-02-01", "1.1.0", &["scope"])] {
        service.machine.index.publish(date, Npm::server("notes", version, json!({"tools": [tool("find", required)]})));
    }
    let ran = service.machine.run(&["scan", "npm:notes", "--now=2027-02-20T18:00Z", "--settle=2"]).exits(1);
    let steps: Vec<&str> = ran.stderr.lines().collect();
    assert!(steps.last().unwrap().ends_with(": 1 tool"), "{steps:#?}");
    assert_eq!(steps.iter().filter(|step| step.contains("confirming a possible break")).count(), 1, "{steps:#?}");
    assert_eq!(tool_counts(&service), [[1; 5], [1; 5]]);
}

#[test]
fn a_resource_named_after_the_second_of_its_start_is_not_recorded() {
    let service = Service::on_sqlite();
    let resources = json!({"resources": [{"uri": "notes://index"}, {"uri": "notes://log/$SECOND"}]});
    let fixture = json!({
        "tools": tools("a"), "capabilities": {"tools": {}, "resources": {}}, "lists": {"resources/list": resources},
    });
    service.machine.index.publish("2026-01-01", Npm::server("notes", "1.0.0", fixture));
    let captured = service.machine.json(&["capture", "npm:notes", "--settle=1.5"]);
    assert_eq!(captured["resources"], json!([{"uri": "notes://index"}]));
}

#[test]
fn nothing_that_was_begun_from_a_first_list_is_kept_when_tools_come_late() {
    let late = json!({"tools": tools("a"), "lateTools": tools("b"), "lateMs": 1000});
    let old = Npm::server("notes", "1.0.0", json!({"tools": tools("a b")}));
    let (service, score) = scan_both(old, Npm::server("notes", "1.1.0", late), &["--settle=3"]);
    assert_eq!(score["status"], "stable", "{score:#}");
    assert_eq!(tool_counts(&service), [[2, 2], [2, 2]]);
}

#[test]
fn a_server_that_wants_chrome_gets_a_browser_for_its_replays() {
    let release = |version, required: &[&str]| {
        let fixture = json!({"tools": [tool("find", required)], "runsBeforeCalls": "ask-chrome.sh"});
        Npm::server("notes", version, fixture).file("ask-chrome.sh", &fixture_text("ask-chrome.sh"))
    };
    let (_service, score) = scan_both(release("1.0.0", &["text"]), release("1.1.0", &["text", "scope"]), &[]);
    let replay = &score["changes"][0]["replays"][0];
    assert_eq!(replay["result"], "confirmed", "{replay:#}");
    let answer = replay["old_answer"].as_str().unwrap();
    assert!(answer.starts_with("read-only") && answer.contains("Chrome/"), "{answer}");
}

/// The installer and the version of `helper` in each set of the newer release's captures, and its downloads.
fn confirm_with_helper(node_range: &str) -> (Vec<String>, usize) {
    let service = Service::on_sqlite();
    let index = &service.machine.index;
    index.publish("2026-12-01", Npm::library("helper", "1.0.0"));
    index.publish("2026-12-02", Npm::library("helper", "1.1.0").set("engines", json!({"node": node_range})));
    for (date, version, names) in [("2027-01-01", "1.0.0", "a b"), ("2027-02-01", "1.1.0", "a")] {
        let release = Npm::server("notes", version, json!({"tools": tools(names)}));
        index.publish(date, release.set("dependencies", json!({"helper": "1"})));
    }
    assert_eq!(breaks(&service.scan("npm:notes", "02-20T18:00")).len(), 1);
    let downloads = index.take_requests().iter().filter(|(path, _)| path.contains("helper-")).count();
    let evidence = service.evidence("npm:notes");
    let sets = evidence["observations"][1]["conditions"].as_array().unwrap();
    let installs = sets.iter().map(|set| format!("{} {}", set["installer"], set["dependencies"]["helper"][0]));
    (installs.map(|install| install.replace('"', "")).collect(), downloads)
}

#[test]
fn files_are_unpacked_again_only_where_npm_chooses_others() {
    assert_eq!(confirm_with_helper("*"), (vec!["bun 1.1.0".into(), "npm 1.1.0".into()], 1));
    // npm alone avoids a version that rules out its Node.
    let (installs, _) = confirm_with_helper(">=900");
    assert_eq!(installs, ["bun 1.1.0", "npm 1.0.0"]);
}

#[test]
fn a_package_that_bun_nests_deeper_is_moved_to_where_npm_puts_it() {
    let service = Service::on_sqlite();
    let index = &service.machine.index;
    let tells_its_folder = "module.exports = [{name: 'where', description: __dirname, inputSchema: {type: 'object'}}]";
    for (name, version, dependencies, source) in [
        ("outer", "1.0.0", json!({"middle": "1"}), "module.exports = require('middle')"),
        ("outer", "2.0.0", json!({"middle": "2"}), ""),
        ("middle", "1.0.0", json!({"inner": "1"}), "module.exports = require('inner')"),
        ("middle", "2.0.0", json!({"inner": "2"}), ""),
        ("inner", "1.0.0", json!({}), tells_its_folder),
        ("inner", "2.0.0", json!({}), ""),
    ] {
        let library = Npm::library(name, version).set("dependencies", dependencies);
        index.publish("2026-12-01", library.file("index.js", source));
    }
    for (date, version, names) in [("2027-01-01", "1.0.0", "a b"), ("2027-02-01", "1.1.0", "a")] {
        let release = Npm::server("notes", version, json!({"tools": tools(names), "requires": "old-outer"}));
        index.publish(
            date,
            release.set("dependencies", json!({"old-outer": "npm:outer@1", "outer": "2", "middle": "2", "inner": "2"})),
        );
    }
    assert_eq!(breaks(&service.scan("npm:notes", "02-20T18:00")).len(), 1);
    let downloads = index.take_requests().iter().filter(|(path, _)| path.contains("inner-1")).count();
    assert_eq!(downloads, 1);
    let captures = &service.evidence("npm:notes")["observations"][1]["captures"];
    assert_eq!(captures[0][1]["description"], "/app/node_modules/old-outer/node_modules/middle/node_modules/inner");
    assert_eq!(captures[4][1]["description"], "/app/node_modules/old-outer/node_modules/inner");
}
