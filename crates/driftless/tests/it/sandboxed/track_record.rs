//! The track record looks further back than the score, and never moves it.

use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::site::Site;
use crate::support::{Npm, Service, breaks, npm_entry, tools};

on_both_databases!(a_first_scan_names_spans_and_an_idle_service_finds_the_releases);

const NOW: &str = "06-30T18:00";

fn publish(service: &Service, date: &str, version: &str, fixture: Value) {
    service.machine.index.publish(date, Npm::server("notes", version, fixture));
}

/// On 30 June 2027, 1.0.0 is a year old and 1.2.0 half a year. The two releases that broke something are between the ages.
fn publish_a_year(service: &Service) {
    for (date, version, names) in [
        ("2026-01-01", "1.0.0", "a b c d"),
        ("2026-09-01", "1.1.0", "a b c"),
        ("2026-10-01", "1.2.0", "a b c"),
        ("2027-04-10", "2.0.0", "a b"),
        ("2027-05-01", "2.0.1", "a b"),
    ] {
        publish(service, date, version, json!({"tools": tools(names)}));
    }
}

fn ages(score: &Value) -> Vec<String> {
    let age = |one: &Value| {
        format!("{} {} {}/{}", one["days"], one["version"], one["surviving"], one["tools"]).replace('"', "")
    };
    score["track_record"].as_array().unwrap().iter().map(age).collect()
}

fn formula(score: &Value) -> Value {
    json!([score["status"], score["score"], score["days"], score["changes"], score["could_not_tell"]])
}

fn a_first_scan_names_spans_and_an_idle_service_finds_the_releases(service: Service) {
    publish_a_year(&service);
    let window = service.scan_with("npm:notes", NOW, &["--window-only"]);
    assert!(ages(&window).is_empty());
    let report = service.machine.run(&["scan", "npm:notes", "--now", "2027-06-30T18:00Z"]).exits(0);
    report
        .says("stable 100/100 for the last 30 days")
        .says("somewhere after 1.2.0, by 2.0.1  1 tool broke: every call fails in 1 tool");

    let score = service.scan("npm:notes", NOW);
    assert_eq!(ages(&score), ["90 1.2.0 2/3", "180 1.2.0 2/3", "365 1.0.0 2/4"]);
    assert_eq!((formula(&score), breaks(&score).len()), (formula(&window), 0));
    let year = |score: &Value| {
        ["is_complete", "breaks", "unannounced", "last_break", "last_break_after"]
            .map(|field| score["year"][field].clone())
    };
    assert_eq!(json!(year(&score)), json!([false, 2, 0, "2027-05-01", "2027-04-10"]));
    let file = service.machine.write("evidence.json", service.evidence("npm:notes").to_string());
    assert_eq!(service.machine.json(&["score", &file, "--as-of", "2027-06-30"]), score);
    // 1.1.0 was in force a year before that day, and is not captured.
    assert_eq!(
        ages(&service.machine.json(&["score", &file, "--as-of", "2027-09-15"])),
        ["90 2.0.1 2/2", "180 1.2.0 2/3"]
    );

    let site = Site::in_process(&service);
    site.get("/server?target=npm:notes").says("2 of 4").says("No one release is blamed").says("at least 2 such breaks");

    service.registry.publish("2027-01-01", "notes", npm_entry("notes"));
    service.crawl("06-30T19:00");
    let whole = service.score("npm:notes");
    assert_eq!((formula(&whole), ages(&whole), &whole["spans"]), (formula(&window), ages(&score), &json!([])));
    assert_eq!(breaks(&whole), ["1.0.0 1.1.0", "1.2.0 2.0.0"]);
    assert_eq!(json!(year(&whole)), json!([true, 2, 1, "2027-04-10", null]));
    assert!(!site.get("/api/v1/changes").text.contains("correction"));
}

#[test]
fn an_earlier_release_is_scored_once_a_scan_reaches_back_to_it() {
    let service = Service::on_sqlite();
    publish_a_year(&service);
    service.scan("npm:notes", NOW);
    let past = service.scan_with("npm:notes", NOW, &["--as-of=2026-09-10", "--window-only"]);
    assert_eq!((&past["status"], breaks(&past)), (&json!("unstable"), vec!["1.0.0 1.1.0".into()]));
    assert!(service.evidence("npm:notes").get("earlier_observations").is_none());
}

#[test]
fn an_old_capture_does_not_give_a_score_to_a_package_that_has_none() {
    let service = Service::on_sqlite();
    publish(&service, "2026-01-01", "1.0.0", json!({"tools": tools("a b")}));
    for minor in 1..=4 {
        publish(&service, &format!("2027-05-0{minor}"), &format!("1.{minor}.0"), json!({"crashes": "boom"}));
    }
    publish(&service, "2027-06-20", "1.5.0", json!({"tools": tools("a")}));
    let window = service.scan_with("npm:notes", NOW, &["--window-only"]);
    let score = service.scan("npm:notes", NOW);
    assert_eq!((formula(&score), &score["spans"][0]["to"]), (formula(&window), &json!("1.5.0")));
}

#[test]
fn an_age_that_cannot_be_compared_is_left_out() {
    let service = Service::on_sqlite();
    let old =
        Npm::server("notes", "1.0.0", json!({"tools": tools("a b")})).set("scripts", json!({"install": "exit 1"}));
    service.machine.index.publish("2026-01-01", old);
    publish(&service, "2027-02-01", "1.1.0", json!({"tools": tools("a")}));
    assert_eq!(ages(&service.scan("npm:notes", NOW)), ["90 1.1.0 1/1"]);
}

#[test]
fn a_track_record_says_where_it_ends_when_the_newest_release_does_not_start() {
    let service = Service::on_sqlite();
    let (index, machine) = (&service.machine.index, &service.machine);
    index.publish("2026-01-01", Npm::server("notes", "1.0.0", json!({"tools": tools("a")})));
    index.publish("2026-12-01", Npm::server("notes", "1.1.0", json!({"crashes": "oops"})));
    let ran = machine.run(&["scan", "npm:notes", "--now=2027-01-20T12:00Z"]).exits(3);
    ran.says("1 of 1 tools still take").says("That holds up to 1.0.0.");
}
