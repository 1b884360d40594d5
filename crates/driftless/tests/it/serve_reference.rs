//! The API's page: its samples and its recipe are what the service does.

use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::site::{Site, broken_history, seen};
use crate::support::{Behaviour, Npm, Ran, Service, fixture_path, npm_entry, remote_entry, tools};

on_both_databases!(a_copy_equals_a_fresh_export_after_days_of_crawling);

const MAX_SAMPLE_LINES: usize = 14;

/// With one item of each list, and without the times of this run.
fn as_a_sample(value: Value) -> Value {
    let is_of_this_run = |text: &str| text.parse::<jiff::Timestamp>().is_ok_and(|time| time.subsec_nanosecond() > 0);
    match value {
        Value::Array(items) => items.into_iter().take(1).map(as_a_sample).collect(),
        Value::Object(members) => members.into_iter().map(|(key, inner)| (key, as_a_sample(inner))).collect(),
        Value::String(text) if is_of_this_run(&text) => json!("2027-06-30T18:00:00Z"),
        other => other,
    }
}

#[test]
fn the_samples_are_what_the_service_answers() {
    let service = Service::on_sqlite();
    service.registry.publish("2027-01-01", "notes", npm_entry("notes"));
    service.crawl("06-30T09:00");
    service.seed("npm:notes", broken_history());
    service.seed("pypi:notes", vec![seen("01-01", "1.0.0", tools("find"))]);
    service.execute("UPDATE feed SET body = json_set(body, '$.at', '2027-06-30T18:00:00Z')");
    let site = Site::in_process(&service);
    let file = fixture_path("../../web/static/samples.json");
    let written: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let hash = site.api("score?target=npm:notes")["releases"][0]["hash"].take();

    let mut samples = written.clone();
    // These two need a credential.
    for (_, sample) in
        samples.as_object_mut().unwrap().iter_mut().filter(|(id, _)| !["report", "void"].contains(&id.as_str()))
    {
        let path = sample["path"].as_str().unwrap().replace("HASH", hash.as_str().unwrap());
        let reply = match sample.get("body") {
            Some(body) => site.send(Method::POST, &path, &[], body.to_string()),
            None => site.get(&path),
        };
        assert!(reply.status < 300, "{path}: {}", reply.text);
        let first_line = serde_json::from_str(reply.text.lines().next().unwrap());
        let lines = Vec::from_iter(reply.text.lines().filter(|line| !line.trim().is_empty()).take(MAX_SAMPLE_LINES));
        sample["answer"] = first_line.map_or(json!(lines.join("\n")), as_a_sample);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(file, format!("{samples:#}\n")).unwrap();
    }
    assert_eq!(samples, written, "UPDATE_DOCS=1 writes them anew");

    let document = site.get("/api/openapi.json").json();
    for operation in
        document["paths"].as_object().unwrap().values().flat_map(|methods| methods.as_object().unwrap().values())
    {
        assert!(written.get(operation["operationId"].as_str().unwrap()).is_some(), "{operation}");
    }
    let page = site.get("/api.md").text;
    let is_of_the_source = |line: &&str| ["`None`", "None ", "::", "`Some"].iter().any(|word| line.contains(word));
    assert_eq!(page.lines().find(is_of_the_source), None);
}

fn a_copy_equals_a_fresh_export_after_days_of_crawling(service: Service) {
    service.machine.index.publish("2027-01-01", Npm::server("notes", "1.0.0", json!({"tools": tools("a")})));
    service.registry.publish("2027-01-01", "notes", npm_entry("notes"));
    let steady = service.host("steady", Behaviour::Lists(tools("a")));
    service.host("breaks", Behaviour::Lists(tools("a b")));
    service.host("gone", Behaviour::Lists(tools("a")));
    for day in 1..=5 {
        let now = format!("03-0{day}T09:00");
        match day {
            2 => service.registry.set_status("2027-03-02", "gone", "deleted"),
            3 => drop(service.endpoints.set("/breaks", Behaviour::Lists(tools("a")))),
            4 => service.registry.publish("2027-03-04", "second-name", remote_entry(&steady)),
            _ => {}
        }
        service.crawl(&now);
        let site = Site::start_at(&service, &format!("2027-{now}Z"));
        let recipe = std::fs::read_to_string(fixture_path("../../web/static/copy.py")).unwrap();
        let mut python = Command::new("python3");
        python.args(["-c", &recipe.replace("SERVICE", site.url())]).env("no_proxy", "127.0.0.1");
        Ran::of(python.current_dir(service.machine.folder.path())).exits(0);

        let copy: Value = serde_json::from_slice(&std::fs::read(service.machine.path("scores.json")).unwrap()).unwrap();
        let export = site.get("/api/v1/export").text;
        let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let exported: Value = lines.map(|score| (score["target"].as_str().unwrap().to_owned(), score)).collect();
        assert_eq!(copy["scores"], exported, "on day {day}");
        assert_eq!(exported[&steady]["listings"].as_array().unwrap().len(), 1 + usize::from(day > 3));
        assert_eq!(export.contains("Stale: last checked on 1 Mar"), day > 2);
    }
}
